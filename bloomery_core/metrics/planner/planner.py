"""Plans a request: check that marts cover it, compose its SQL, and fill in its filters."""

import hashlib
from dataclasses import dataclass, replace

from bloomery_core.base.naming import NamingPolicy
from bloomery_core.engines import get_dialect
from bloomery_core.ir.dimensions import role_of
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.context import Context
from bloomery_core.metrics.planner.composition import Composition
from bloomery_core.metrics.planner.coverage import Comparison, Shape, cover
from bloomery_core.metrics.planner.currencies import UngroupedCurrency, ungrouped_currencies
from bloomery_core.metrics.planner.draft import Template
from bloomery_core.metrics.planner.filters import described
from bloomery_core.metrics.planner.hydration import LruManifestHydrator
from bloomery_core.metrics.planner.listing import Listing
from bloomery_core.metrics.planner.plan import BranchSource, Explanation, QueryPlan, explain_metric
from bloomery_core.metrics.planner.privacy import refuse_personal_data
from bloomery_core.metrics.planner.request import (
    MetricRequest,
    OrderSpec,
    RowPolicy,
    check_limit,
    predicates_of,
)


@dataclass(frozen=True)
class _Prepared:
    """All of a plan that does not depend on the values of the filters."""

    template: Template
    plan: QueryPlan
    currencies: tuple[UngroupedCurrency, ...]


class MetricFlowPlanner:
    """Turns requests into SQL, and runs nothing. One planner may serve many threads.

    `naming` must be the policy that the warehouse was built with; the default is the hydrator's.
    """

    def __init__(
        self,
        hydrator: LruManifestHydrator,
        max_limit: int = 50_000,
        default_limit: int | None = None,
        *,
        naming: NamingPolicy | None = None,
    ) -> None:
        self._hydrator = hydrator
        self._max_limit = check_limit(max_limit)
        self._default_limit = None if default_limit is None else check_limit(default_limit)
        self._naming = naming or hydrator.naming

    def plan(
        self,
        ir: ProjectIR,
        request: MetricRequest,
        *,
        dialect: str,
        policy: RowPolicy | None = None,
        allow_pii: bool = True,
    ) -> QueryPlan:
        clauses = (policy.as_clause(), *request.filters) if policy else request.filters
        shape = Shape(
            request.metrics,
            request.dimensions,
            request.time_grain,
            tuple(tuple(map(Comparison.of, predicates_of(one))) for one in clauses),
            has_policy=policy is not None,
            fill=request.fill,
            lists_rows=request.rows,
            allows_pii=allow_pii,
        )
        ordering = request.order_by
        limit, warnings = self._limit(request)

        prepared = self._hydrator.remembered(ir, self._prepare, shape, ordering, limit, dialect)
        sql, plan = prepared.template.fill(clauses), prepared.plan
        for currency in prepared.currencies:
            currency.require_one(clauses)
        return replace(
            plan,
            sql=sql,
            fingerprint=hashlib.sha256(sql.encode()).hexdigest(),
            warnings=(*plan.warnings, *warnings),
            explanation=replace(plan.explanation, filters=tuple(map(described, request.filters))),
        )

    def _limit(self, request: MetricRequest) -> tuple[int | None, tuple[str, ...]]:
        limit, most = request.limit or self._default_limit, self._max_limit
        if limit is None or limit <= most:
            return limit, ()
        return most, (f"the limit {limit} is above max_limit, and was clamped to {most}",)

    def _prepare(
        self,
        ir: ProjectIR,
        shape: Shape,
        ordering: tuple[OrderSpec, ...],
        limit: int | None,
        dialect: str,
    ) -> _Prepared:
        engine, context = get_dialect(dialect), Context(ir, self._naming)
        coverage = cover(ir, shape)
        if not shape.allows_pii:
            refuse_personal_data(ir, coverage)
        composition = (Listing if shape.lists_rows else Composition)(context, coverage, engine)
        scans = [*composition.scans, *filter(None, (scan.target for scan in composition.scans))]
        read = {scan.source: scan.mart for scan in sorted(scans, key=lambda scan: scan.source)}
        sources = [
            BranchSource(str(context.mart(name)), mart.grain, mart.where_text)
            for name, mart in read.items()
        ]
        warnings = []
        grouped = (column for each in coverage.dimensions for column in each.columns.values())
        if shape.time_grain and not any(map(role_of, grouped)):
            warnings.append(
                f"time_grain '{shape.time_grain}' is ignored: no date role is requested"
            )
        unfiltered = (
            f"an input ignores '{coverage.clauses[n][0].name}', so the filter on it does not "
            f"apply to the total of '{scan.operands[0].metric.name}'"
            for scan in composition.scans
            for n in sorted(scan.omitted.clauses)
        )
        warnings += dict.fromkeys(unfiltered)
        explanation = Explanation(
            mart=sources[0].mart,
            grain=sources[0].grain,
            measures=tuple(explain_metric(ir, metric) for metric in coverage.metrics),
            filters=(),
            policy_applied=shape.has_policy,
            branches=tuple(sources) if len(sources) > 1 else (),
            where=sources[0].where,
        )
        marts = tuple(read)
        plan = QueryPlan("", composition.columns, marts[0], tuple(warnings), explanation, "", marts)
        template = composition.template(ordering, limit)
        currencies = () if shape.lists_rows else tuple(ungrouped_currencies(ir, coverage))
        return _Prepared(template, plan, currencies)
