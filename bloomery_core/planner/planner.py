"""Plans a request: check that marts cover it, compose its SQL, and fill in its filters."""

import hashlib
from dataclasses import dataclass, replace

from bloomery_core.dialects import get_dialect
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.context import Context
from bloomery_core.naming import NamingPolicy
from bloomery_core.planner.composition import Composition, Ordering
from bloomery_core.planner.coverage import Shape, cover
from bloomery_core.planner.draft import Template
from bloomery_core.planner.filters import described
from bloomery_core.planner.hydration import LruManifestHydrator
from bloomery_core.planner.plan import BranchSource, Explanation, QueryPlan, explain_metric
from bloomery_core.planner.request import MetricRequest, RowPolicy, check_limit, predicates_of
from bloomery_core.planner.scans import role_of


@dataclass(frozen=True)
class _Prepared:
    """All of a plan that does not depend on the values of the filters."""

    template: Template
    plan: QueryPlan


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
    ) -> QueryPlan:
        clauses = (policy.as_clause(), *request.filters) if policy else request.filters
        shape = Shape(
            request.metrics,
            request.dimensions,
            request.time_grain,
            tuple(
                tuple((each.dimension, each.op) for each in predicates_of(one)) for one in clauses
            ),
            has_policy=policy is not None,
        )
        members = (*request.dimensions, *request.metrics)
        ordering = tuple((members.index(term.field), term.direction) for term in request.order_by)
        limit, warnings = self._limit(request)

        prepared = self._hydrator.remembered(ir, self._prepare, shape, ordering, limit, dialect)
        sql, plan = prepared.template.fill(clauses), prepared.plan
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
        self, ir: ProjectIR, shape: Shape, ordering: Ordering, limit: int | None, dialect: str
    ) -> _Prepared:
        engine, context = get_dialect(dialect), Context(ir, self._naming)
        coverage = cover(ir, shape)
        composition = Composition(context, coverage)
        grains = dict(sorted((scan.source, scan.mart.grain) for scan in composition.scans))
        sources = [BranchSource(str(context.mart(name)), grain) for name, grain in grains.items()]
        warnings = []
        if shape.time_grain and not any(map(role_of, composition.scans[0].groups.values())):
            warnings.append(
                f"time_grain '{shape.time_grain}' is ignored: no date role is requested"
            )
        explanation = Explanation(
            mart=sources[0].mart,
            grain=sources[0].grain,
            measures=tuple(explain_metric(ir, metric) for metric in coverage.metrics),
            filters=(),
            policy_applied=shape.has_policy,
            branches=tuple(sources) if len(sources) > 1 else (),
        )
        marts = tuple(grains)
        plan = QueryPlan("", composition.columns, marts[0], tuple(warnings), explanation, "", marts)
        return _Prepared(composition.template(ordering, limit, engine), plan)
