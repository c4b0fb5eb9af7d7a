"""What the semantic layers have in common: safe names, inert SQL, and what each leaves out."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.errors import SpecWarning
from bloomery_core.base.naming import unused
from bloomery_core.engines import Dialect, Embedding
from bloomery_core.ir.marts import Bucket, Flattened, Mart, MartColumn
from bloomery_core.ir.metric_kinds import Composite, Measure
from bloomery_core.ir.metrics import Metric, measures_behind, metrics_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import quality_mart
from bloomery_core.ir.row_sets import disagreeing_operands

Document = dict[str, Any]
OMITTED = "omitted_metrics"
"""The key in `meta` under which a model or a cube says what it lacks, and why."""
_ACTIVE = re.compile(r"([{}\\$`\x00-\x1f\x7f-\x9f\u2028\u2029])")


class Inert(Embedding):
    """These tools template and re-indent SQL, so what they would act on is spelled by its code."""

    def string(self, text: str) -> str:
        plain = super().string
        parts = [
            f"CHR({ord(part)})" if position % 2 else plain(part)
            for position, part in enumerate(_ACTIVE.split(text))
            if part
        ]
        return f"({' || '.join(parts)})" if _ACTIVE.search(text) else plain(text)


def inert_sql(dialect: Dialect, tree: exp.Expr) -> str:
    return dialect.render(tree, Inert(dialect))


class SafeNames:
    """Distinct lower-case ASCII names. One that a tool reserves gains its kind: `day_dimension`."""

    def __init__(self, is_reserved: Callable[[str], bool]) -> None:
        self._is_reserved = is_reserved
        self._given: dict[Hashable, str] = {}
        self._taken: set[str] = set()

    def of(self, wanted: str, kind: str) -> str:
        if (wanted, kind) not in self._given:
            stem = re.sub("[^a-z0-9]+", "_", wanted.lower()).strip("_")
            stem = stem if stem[:1].isalpha() else f"{kind}_{stem}".rstrip("_")
            name = unused(f"{stem}_{kind}", self._is_taken) if self._is_taken(stem) else stem
            self._taken.add(name)
            self._given[wanted, kind] = name
        return self._given[wanted, kind]

    def _is_taken(self, name: str) -> bool:
        return name in self._taken or self._is_reserved(name)


def served_marts(ir: ProjectIR) -> tuple[Mart, ...]:
    """The project's marts; and the quality mart, if there are rules for it to report on."""
    has_rules = ir.date_dimension and any(entity.declares_rules for entity in ir.entities)
    return (*ir.marts, quality_mart(ir.calendar)) if has_rules else ir.marts


def _answerable_metrics(ir: ProjectIR) -> Iterator[Metric]:
    """Those that the planner answers too. `check` warns of the unreachable and the unsound."""
    served = {mart.name for mart in served_marts(ir)}

    def is_answerable(metric: Metric) -> bool:
        if isinstance(metric.definition, Measure):
            return any(mart.name in served for mart in metric.marts)
        return isinstance(metric.definition, Composite) and not disagreeing_operands(ir, metric)

    for metric in ir.metrics:
        if all(map(is_answerable, metrics_behind(metric, ir.metric_named))):
            yield metric


def expressible(
    ir: ProjectIR, target: str, obstacle: Callable[[Metric], str | None]
) -> tuple[list[Metric], dict[str, SpecWarning]]:
    """The metrics that a target would answer as we do, and a note on each of the others."""
    answerable = list(_answerable_metrics(ir))
    reasons = {metric.name: _needs_currency(metric) or obstacle(metric) for metric in answerable}
    expressed, notes = [], {}
    for metric in answerable:
        behind = metrics_behind(metric, ir.metric_named)
        if culprit := next((each.name for each in behind if reasons[each.name]), None):
            through = "" if culprit == metric.name else f"it reads '{culprit}', which is left out: "
            message = f"the metric '{metric.name}' is left out of {target}: {through}"
            hint = "`bloomery query` answers it"
            note = SpecWarning("MetricLeftOut", f"{message}{reasons[culprit]}", metric.at, hint)
            notes[metric.name] = note
        else:
            expressed.append(metric)
    return expressed, notes


def _needs_currency(metric: Metric) -> str | None:
    if isinstance(metric.definition, Measure) and (columns := metric.definition.currency_columns):
        return f"a question that ignores '{columns[0]}' would add up different currencies"
    return None


def home_of(named: Mapping[str, Metric], metric: Metric) -> str:
    """The cheapest mart of the first measure that `metric` reads."""
    return named[next(iter(measures_behind(metric, named)))].marts[0].name


def dimensions_of(mart: Mart) -> Iterator[MartColumn]:
    """Of a date role the days, and just those longer periods that these tools cannot make."""
    for column in mart.columns:
        is_period = isinstance(column.origin, Bucket) and column.origin.grain != "day"
        if (not is_period or is_own_period(column)) and column.type != types.VARIANT:
            yield column


def is_own_period(column: MartColumn) -> bool:
    """Whether it is a fiscal period, or a week that does not start on Monday."""
    origin = column.origin
    return isinstance(origin, Bucket) and not origin.calendar.is_standard(origin.grain)


def description_of(ir: ProjectIR, column: MartColumn) -> str | None:
    origin = column.origin
    if isinstance(origin, Flattened) and origin.entity in ir.entity_named:
        return ir.entity_named[origin.entity].field_named[origin.field].description
    return None


def described(description: str | None) -> dict[str, str]:
    return {"description": description} if description else {}
