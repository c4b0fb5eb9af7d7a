"""What each tool does. A call reads the specs as they now are, and holds no connection after it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from bloomery import (
    DefaultNaming,
    LruManifestHydrator,
    MetricFlowPlanner,
    MetricRequest,
    NamingPolicy,
    ProjectIR,
    QueryPlan,
    RowPolicy,
    lineage,
    load_project,
    node_labels,
    resolve,
)
from bloomery.errors import (
    BloomeryError,
    InvariantViolated,
    UnreachableAtGrain,
    WarehouseError,
)
from bloomery.questions.arguments import read_request
from bloomery.questions.records import records
from bloomery.servers.mcp import arguments
from bloomery.targets.compile import checked_ir
from bloomery.targets.hosts import default_engine, open_warehouse, reader_naming
from bloomery_core.analysis.lineage.graph import metric_node
from bloomery_core.base.engine_names import DEFAULT_ENGINE
from bloomery_core.ir.metrics import Metric
from bloomery_core.metrics.planner.dimensions import unknown
from bloomery_core.metrics.planner.offerings import Offering, Reader, counting_rows
from bloomery_core.metrics.planner.plan import explain_metric
from bloomery_core.project.folder import ProjectFolder, read_folder
from bloomery_core.project.report import as_entry

Result = dict[str, Any]

_IF_LOCKED = "if a build is running, ask again when it has ended"
_IF_UNBUILT = "if the specs have changed, build first: `dbt build` or `sqlmesh plan`"


@dataclass
class Tools:
    root: Path
    catalog: Path | None = None
    target: str | None = None
    policy: RowPolicy | None = None
    allow_pii: bool = False
    max_rows: int = 500
    _compiled: dict[str, ProjectIR] = field(default_factory=dict, init=False, repr=False)
    """The latest specs, by their digest."""

    def list_metrics(self, _: arguments.ListMetrics) -> Result:
        _folder, ir = self._project()
        offered = self._reader(ir).offerings()
        return {"metrics": [_summary(ir.metric_named[each.metric], each) for each in offered]}

    def describe_metric(self, asked: arguments.DescribeMetric) -> Result:
        folder, ir = self._project()
        metric = _metric(ir, asked.metric)
        offering = self._reader(ir).offering(metric)
        found = _summary(metric, offering)
        if not offering.refusal:
            meaning = explain_metric(ir, metric)
            found |= {"definition": meaning.expr, "computed": meaning.note, "type": metric.type}
        if offering.currencies:
            found["group_by_or_filter_to_one"] = offering.currencies
        return found | {"dimensions": offering.dimensions, "lineage": _lineage(folder, metric)}

    def dimension_values(self, asked: arguments.DimensionValues) -> Result:
        folder, ir = self._project()
        metrics = [_metric(ir, asked.metric)] if asked.metric else ir.metrics
        counting = counting_rows(ir, self._reader(ir).marts_with(asked.dimension, metrics))
        counts = [each.name for each in counting.metrics]
        request = read_request(counts, where=asked.where, limit=asked.limit)
        request = replace(request, dimensions=(asked.dimension,))
        try:
            _plan, rows, ending = self._fetch(folder, counting, request)
        except UnreachableAtGrain as error:
            error.hint = "name a `metric`, to say which is meant" if counts[1:] else error.hint
            raise
        return {"values": [row[0] for row in rows]} | ending

    def query_metrics(self, asked: arguments.QueryMetrics) -> Result:
        plan, rows, ending = self._fetch(*self._project(), asked.request())
        names = [each.name for each in plan.columns]
        return {"columns": _columns(plan), "rows": records(names, rows)} | ending

    def explain_metrics(self, asked: arguments.ExplainMetrics) -> Result:
        (folder, ir), request = self._project(), asked.request()
        dialect = asked.dialect or default_engine(folder.root)
        plan = self._plan(ir, request, reader_naming(folder, self.target), dialect)
        sql = plan.sql
        if self._reader(ir).has_personal_policy:
            sql = "(withheld, since the server's policy names personal data)"
        found = {"sql": sql, "columns": _columns(plan), "explanation": plan.explanation.render()}
        return found | {"dialect": dialect, "warnings": plan.warnings}

    def check_specs(self, _: arguments.CheckSpecs) -> Result:
        try:
            ir = checked_ir(read_folder(self.root, self.catalog))
        except InvariantViolated:
            raise
        except BloomeryError as error:
            return {"errors": [*map(as_entry, error.failures)], "warnings": []}
        return {"errors": [], "warnings": [*map(as_entry, ir.warnings)]}

    def _project(self) -> tuple[ProjectFolder, ProjectIR]:
        """Specs with errors answer nothing. The last good ones may call less data personal."""
        folder = read_folder(self.root, self.catalog)
        if folder.digest not in self._compiled:
            self._compiled = {folder.digest: folder.build_ir()}
        return folder, self._compiled[folder.digest]

    def _reader(self, ir: ProjectIR) -> Reader:
        return Reader(ir, self.policy, self.allow_pii)

    def _plan(
        self, ir: ProjectIR, request: MetricRequest, naming: NamingPolicy, dialect: str
    ) -> QueryPlan:
        planner = MetricFlowPlanner(LruManifestHydrator(naming), max_limit=self.max_rows + 1)
        plan = partial(planner.plan, ir, request, dialect=dialect, allow_pii=self.allow_pii)
        try:
            return plan(policy=self.policy)
        except BloomeryError as error:
            plan(policy=None)  # raises if the request is at fault
            # The agent cannot mend the policy, and the refusal may quote its values.
            logging.error("the policy does not apply: %s", error)
            raise UnreachableAtGrain(
                "the server's row policy puts this out of reach",
                hint="ask for another metric; the server's log has the cause",
            ) from None

    def _fetch(
        self, folder: ProjectFolder, ir: ProjectIR, request: MetricRequest
    ) -> tuple[QueryPlan, list[tuple[Any, ...]], Result]:
        """With the rows comes what must be said of them."""
        most = min(request.limit or self.max_rows, self.max_rows)
        request = replace(request, limit=most + 1)
        # The warehouse is locked neither for a refusal, nor while the host looks for its tables.
        self._plan(ir, request, DefaultNaming(), DEFAULT_ENGINE)
        reader_naming(folder, self.target)
        with ExitStack() as stack:
            with _unquoted("could not connect to the warehouse", _IF_LOCKED):
                warehouse = stack.enter_context(open_warehouse(folder, self.target))
            with _unquoted("the warehouse refused the query", _IF_UNBUILT):
                plan = self._plan(ir, request, warehouse.naming, warehouse.dialect.name)
                rows = warehouse.fetch(plan.sql)
        warnings = [*plan.warnings]
        if rows[most:] and most == self.max_rows:
            warnings.append(f"these are only the first {most} rows; filter, or group more coarsely")
        return plan, rows[:most], {"truncated": bool(rows[most:]), "warnings": warnings}


@contextmanager
def _unquoted(message: str, hint: str) -> Iterator[None]:
    """An engine's own words may quote a value, the policy or a password. They go to the log."""
    try:
        yield
    except WarehouseError as error:
        logging.error("%s: %s", message, error)
        raise WarehouseError(message, hint=f"{hint}; the server's log has the cause") from None


def _metric(ir: ProjectIR, name: str) -> Metric:
    if name not in ir.metric_named:
        raise unknown(f"no metric '{name}'", name, list(ir.metric_named))
    return ir.metric_named[name]


def _summary(metric: Metric, offering: Offering) -> Result:
    return _present(
        name=metric.name,
        label=metric.label,
        description=offering.description,
        format=metric.format,
        refusal=offering.refusal,
    )


def _columns(plan: QueryPlan) -> list[Result]:
    return [
        _present(name=c.name, type=c.type, label=c.heading != c.name and c.heading, format=c.format)
        for c in plan.columns
    ]


def _present(**values: object) -> Result:
    return {name: value for name, value in values.items() if value}


def _lineage(folder: ProjectFolder, metric: Metric) -> list[str]:
    project = load_project(folder.sources)
    graph, labels = resolve(project, steps=folder.steps).graph, node_labels(project)
    edges = lineage(graph, metric_node(metric.name, metric.id), columns=True).edges
    ends = ((e.src.name, e.dst.name, f" ({e.label})" * e.decides_rows) for e in edges)
    return [*dict.fromkeys(f"{labels.get(a, a)} -> {labels.get(b, b)}{how}" for a, b, how in ends)]
