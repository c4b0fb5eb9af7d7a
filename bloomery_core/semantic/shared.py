"""What the semantic layers have in common: safe names, inert SQL, and what each leaves out."""

import re
from collections.abc import Callable, Hashable, Iterator
from itertools import chain, count
from typing import Any

from sqlglot import exp

from bloomery_core import types
from bloomery_core.dialects import Dialect, Embedding
from bloomery_core.errors import UnsupportedByTarget
from bloomery_core.ir.marts import Bucket, Flattened, Mart, MartColumn
from bloomery_core.ir.metrics import Formula, Measure, Metric, metrics_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_MART
from bloomery_core.ir.row_sets import disagreeing_operands

Document = dict[str, Any]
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
    """Distinct lower-case names. One that a tool reserves gains its kind: `day_dimension`."""

    def __init__(self, is_reserved: Callable[[str], bool]) -> None:
        self._is_reserved = is_reserved
        self._given: dict[Hashable, str] = {}
        self._taken: set[str] = set()

    def of(self, wanted: str, kind: str) -> str:
        if (wanted, kind) not in self._given:
            stem = re.sub("[ _]+", "_", wanted.lower()).strip("_")
            stem = stem if stem[:1].isalpha() else f"{kind}_{stem}".rstrip("_")
            numbered = (f"{stem}_{kind}_{number}" for number in count(2))
            options = chain([stem, f"{stem}_{kind}"], numbered)
            name = next(n for n in options if n not in self._taken and not self._is_reserved(n))
            self._taken.add(name)
            self._given[wanted, kind] = name
        return self._given[wanted, kind]


def served_marts(ir: ProjectIR) -> tuple[Mart, ...]:
    """The project's marts; and the quality mart, if there are rules for it to report on."""
    has_rules = ir.date_dimension and any(entity.declares_rules for entity in ir.entities)
    return (*ir.marts, QUALITY_MART) if has_rules else ir.marts


def _answerable_metrics(ir: ProjectIR) -> Iterator[Metric]:
    """Those that the planner answers too. `check` warns of the unreachable and the unsound."""
    served = {mart.name for mart in served_marts(ir)}

    def is_answerable(metric: Metric) -> bool:
        if isinstance(metric.definition, Measure):
            return any(mart.name in served for mart in metric.marts)
        return isinstance(metric.definition, Formula) and not disagreeing_operands(ir, metric)

    for metric in ir.metrics:
        if all(map(is_answerable, metrics_behind(metric, ir.metric_named))):
            yield metric


def expressible(
    ir: ProjectIR, target: str, obstacle: Callable[[Metric], str | None]
) -> tuple[list[Metric], dict[str, UnsupportedByTarget]]:
    """The metrics that a target can express, and a refusal for each of the others."""
    answerable = list(_answerable_metrics(ir))
    reasons = {metric.name: obstacle(metric) for metric in answerable}
    expressed, refusals = [], {}
    for metric in answerable:
        behind = metrics_behind(metric, ir.metric_named)
        if culprit := next((each.name for each in behind if reasons[each.name]), None):
            reason = reasons[culprit] if culprit == metric.name else f"it reads '{culprit}'"
            message = f"{target} cannot express the metric '{metric.name}': {reason}"
            hint = "`bloomery query` answers it; leave it out of the specs for this target"
            refusals[metric.name] = UnsupportedByTarget(message, at=metric.at, hint=hint)
        else:
            expressed.append(metric)
    return expressed, refusals


def dimensions_of(mart: Mart) -> Iterator[MartColumn]:
    """Of a date role only the days: these tools make the longer periods themselves."""
    for column in mart.columns:
        is_period = isinstance(column.origin, Bucket) and column.origin.grain != "day"
        if not is_period and column.type != types.VARIANT:
            yield column


def description_of(ir: ProjectIR, column: MartColumn) -> str | None:
    origin = column.origin
    if isinstance(origin, Flattened) and origin.entity in ir.entity_named:
        return ir.entity_named[origin.entity].field_named[origin.field].description
    return None


def described(description: str | None) -> dict[str, str]:
    return {"description": description} if description else {}
