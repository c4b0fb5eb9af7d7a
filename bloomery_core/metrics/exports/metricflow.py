"""MetricFlow's semantic models and metrics: each model reads one mart, with no joins."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from bloomery_core.base.errors import SpecWarning
from bloomery_core.base.naming import NamingPolicy
from bloomery_core.emit import ArtifactKind, EmitContext, EmittedArtifact
from bloomery_core.engines import Dialect, Embedding
from bloomery_core.ir.dimensions import days_of, role_of
from bloomery_core.ir.marts import BUCKETS, Bucket, Mart, MartColumn
from bloomery_core.ir.metric_kinds import Balance, Formula, Measure, Running, Span, StartOf
from bloomery_core.ir.metrics import Metric, inputs_of
from bloomery_core.ir.project import DateDimension, ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.shared_dimensions import shared_columns
from bloomery_core.ir.terms import Ref, walk
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.context import Context
from bloomery_core.lower.rollups import own_filter
from bloomery_core.lower.terms import as_text, inline
from bloomery_core.metrics.exports.library import transformed
from bloomery_core.metrics.exports.metricflow_limits import balance_dimensions, obstacle, role_over
from bloomery_core.metrics.exports.metricflow_parts import rewritten
from bloomery_core.metrics.exports.shared import (
    OMITTED,
    Document,
    SafeNames,
    described,
    description_of,
    dimensions_of,
    expressible,
    home_of,
    inert_sql,
    is_own_period,
    served_marts,
)
from bloomery_core.metrics.formulas import formula_sql

_Shown = tuple[MartColumn, ...]
"""The columns that a semantic model has as dimensions."""
_DAILY = {"time_granularity": "day"}
_RESERVED = {
    *BUCKETS,
    *("nanosecond", "microsecond", "millisecond", "second", "minute", "hour"),
    *("metric_time", "mf_internal_uuid"),
    *("and", "as", "create", "distinct", "for", "from", "full", "having", "in", "inner", "into"),
    *("is", "join", "left", "like", "natural", "not", "null", "on", "or", "right", "select"),
    *("union", "using", "where", "with"),
}


class Manifest:
    """A measure belongs to the cheapest mart that carries it, and runs along its default role."""

    def __init__(
        self, ir: ProjectIR, dialect: Dialect, naming: NamingPolicy, *, for_dbt_v2: bool = False
    ) -> None:
        self._ir, self._dialect, self._context = ir, dialect, Context(ir, naming)
        expressed, notes = _expressible(ir, dialect, for_dbt_v2)
        parts = rewritten(ir, expressed)
        # Dimensions, entities and measures share one namespace across all models.
        self._elements, self._model_names = SafeNames(_is_reserved), SafeNames(_is_reserved)
        self._metric_names = SafeNames(lambda n: _is_reserved(n) or n in dialect.reserved_words)
        self._grains: set[str] = set()
        for metric in sorted(expressed, key=lambda each: not each.name.islower()):
            self._metric_names.of(metric.name, "metric")
        self._labelled = Counter(each.label for each in parts.values())
        self._plain_names = {self._metric_names.of(name, "metric") for name in parts}
        self._over_time = {home_of(parts, each) for each in _read_over_time(parts)}
        homed: dict[str, list[Metric]] = {mart.name: [] for mart in served_marts(ir)}
        for part in parts.values():
            homed[home_of(parts, part)].append(part)
        self._models = {name: self._models_for(mart_of(ir, name), homed[name]) for name in homed}
        self.metrics = {name: [*map(self._metric, homed[name])] for name in homed}
        """By the name of the mart that they read first."""
        for name, note in notes.items():
            model = self.models_of(home_of(ir.metric_named, ir.metric_named[name]))[0]
            meta = model.setdefault("config", {"meta": {OMITTED: []}})["meta"]
            meta[OMITTED].append(note.message)

    def models_of(self, mart: str) -> list[Document]:
        """The semantic models that read a mart, each without its relation."""
        return [*self._models[mart].values()]

    def document(self) -> Document:
        calendar = self._context.gold((self._ir.date_dimension or DateDimension()).name)
        spine = {
            "node_relation": self._relation(calendar),
            "primary_column": {"name": "date_day", **_DAILY},
        }
        return {
            "semantic_models": [
                {**model, "node_relation": self._relation(self._context.mart(name))}
                for name in self._models
                for model in self.models_of(name)
            ],
            "metrics": [metric for metrics in self.metrics.values() for metric in metrics],
            "project_configuration": {"time_spines": [spine]},
        }

    def _relation(self, relation: Own) -> Document:
        quoted = Embedding(self._dialect).relation(relation)
        return {"schema_name": relation.schema, "alias": relation.name, "relation_name": quoted}

    def _models_for(self, mart: Mart, metrics: list[Metric]) -> dict[_Shown, Document]:
        """One model for each set of dimensions that its measures can be asked by."""
        measures = [each for each in metrics if isinstance(each.definition, Measure)]
        models: dict[_Shown, Document] = {}
        for metric in sorted(measures, key=lambda each: each.additivity == "semi_additive"):
            assert isinstance(metric.definition, Measure)
            if (shown := self._shown(mart, metric.definition)) not in models:
                models[shown] = self._model(mart, shown, metric.name if models else None)
        return models or {(): self._model(mart, self._shown(mart, None), None)}

    def _shown(self, mart: Mart, measure: Measure | None) -> _Shown:
        if isinstance(measure, Balance):
            return tuple(balance_dimensions(mart, measure))
        if mart.name not in self._over_time:
            return tuple(dimensions_of(mart))
        # MetricFlow knows a role only by its day. The column behind it, or a period of our own
        # calendar, would cut a window short.
        return tuple(c for c in dimensions_of(mart) if not (days_of(mart, c) or is_own_period(c)))

    def _model(self, mart: Mart, shown: _Shown, metric: str | None) -> Document:
        """A mart's further models go by the name of a `metric` in them."""
        # Two models of one entity may not share a dimension, so later ones go by the mart's name.
        kind = f"of_{mart.name}" if mart.grain in self._grains else "entity"
        self._grains.add(mart.grain)
        suffix = f" {metric}" if metric else ""
        roles = sorted(
            filter(None, map(role_of, shown)), key=lambda each: each != mart.default_role
        )
        return {
            "name": self._model_names.of(mart.name + suffix, "mart"),
            **described(mart.metadata.description),
            "primary_entity": self._elements.of(mart.grain + suffix, kind),
            **({"defaults": {"agg_time_dimension": self._days(roles[0])}} if roles else {}),
            "entities": [*self._shared_dimensions(mart, shown)],
            "dimensions": [*map(self._dimension, shown)],
            "measures": [],
        }

    def _shared_dimensions(self, mart: Mart, shown: _Shown) -> Iterator[Document]:
        """An entity is the one thing that MetricFlow can group two models by."""
        for name, column in shared_columns(self._ir, mart).items():
            if column in shown:
                expr = self._dialect.quote(column.name)
                yield {"name": self._elements.of(name, "shared"), "type": "foreign", "expr": expr}

    def _label(self, metric: Metric, name: str) -> str:
        """MetricFlow wants each to be unique."""
        label = metric.label or name
        is_taken = self._labelled[label] > 1 or (label != name and label in self._plain_names)
        return f"{label} ({name})" if metric.label and is_taken else label

    def _days(self, role: str) -> str:
        return self._elements.of(f"{role}_day", "time")

    def _dimension(self, column: MartColumn) -> Document:
        if isinstance(column.origin, Bucket) and not is_own_period(column):
            kind = {
                "name": self._days(column.origin.role),
                "type": "time",
                "type_params": {**_DAILY},
            }
        else:
            kind = {"name": self._elements.of(column.name, "dimension"), "type": "categorical"}
        about = described(description_of(self._ir, column))
        about |= {} if column.name.isascii() else {"label": column.name}
        return {**kind, "expr": self._dialect.quote(column.name), **about}

    def _metric(self, metric: Metric) -> Document:
        name, definition = self._metric_names.of(metric.name, "metric"), metric.definition
        head: Document = {
            "name": name,
            "label": self._label(metric, name),
            **described(metric.metadata.description),
        }
        head |= {"config": {"meta": {"format": metric.format}}} if metric.format else {}
        if isinstance(definition, Formula):
            return head | {"type": "derived", "type_params": self._formula(definition)}
        assert isinstance(definition, Measure)
        mart = mart_of(self._ir, metric.marts[0].name)
        model = self._models[mart.name][self._shown(mart, definition)]
        measure = self._add_measure(model, mart, metric, definition)
        params: Document = {"measure": {"name": measure}}
        if isinstance(definition, Running):
            params["cumulative_type_params"] = _cumulative(definition)
        head |= {"type": "cumulative" if isinstance(definition, Running) else "simple"}
        if definition.filters:
            head["filter"] = self._add_filter(model, name, definition)
        return head | {"type_params": params}

    def _add_measure(self, model: Document, mart: Mart, metric: Metric, measure: Measure) -> str:
        value = inline(measure.value)
        # MetricFlow makes a metric of each measure that a cumulative metric reads.
        name = self._elements.of(metric.name + "_daily" * isinstance(measure, Running), "measure")
        if measure.agg in ("sum", "median", "percentile") and metric.type != measure.value.type:
            value = sql.cast(value, metric.type)  # engines keep the scale of what they average
        document: Document = {"name": name, "agg": measure.agg, "expr": self._sql(value)}
        if measure.p is not None:
            document["agg_params"] = {"percentile": float(measure.p)}
        if isinstance(policy := measure, Balance):
            days = self._days(role_over(mart, policy.over) or "")
            document["agg_time_dimension"] = days
            document["non_additive_dimension"] = {
                "name": days,
                "window_choice": "max" if policy.rule == "last" else "min",
                "window_groupings": [self._add_entity(model, mart, each) for each in policy.per],
            }
        model["measures"].append(document)
        return name

    def _add_entity(self, model: Document, mart: Mart, column: str) -> str:
        """MetricFlow joins on it, so NULL is spelled as a text that no value gives."""
        name = self._elements.of(f"{mart.name}_{column}", "key")
        text = as_text(sql.column(column), mart.column_named[column].type)
        key = sql.coalesce(sql.op("concat", "=", text), "")
        entity = {"name": name, "type": "foreign", "expr": self._sql(key)}
        if entity not in model["entities"]:
            model["entities"].append(entity)
        return name

    def _add_filter(self, model: Document, metric: str, measure: Measure) -> str:
        """A filter is a Jinja template, so its values go into a dimension that it only names."""
        name = self._elements.of(f"is_in_{metric}", "filter")
        expr = self._sql(exp.Paren(this=own_filter(measure)))
        model["dimensions"].append({"name": name, "type": "categorical", "expr": expr})
        return f"{{{{ Dimension('{model['primary_entity']}__{name}') }}}}"

    def _formula(self, formula: Formula) -> Document:
        """Ratios too, since MetricFlow's own divide floats."""
        names = SafeNames(_is_reserved)
        aliases = {each.alias: names.of(f"{each.alias}_value", "input") for each in formula.inputs}
        typed = {each.name: each.type for each in walk(formula.value) if isinstance(each, Ref)}
        value = formula_sql(formula, lambda n: sql.cast(sql.column(aliases[n]), typed[n]))
        inputs = [
            {"name": self._metric_names.of(each.metric, "metric"), "alias": aliases[each.alias]}
            | ({"offset_window": str(each.offset)} if each.offset else {})
            for each in formula.inputs
        ]
        return {"expr": self._sql(value), "metrics": inputs}

    def _sql(self, tree: exp.Expr) -> str:
        return inert_sql(self._dialect, tree)


def _expressible(
    ir: ProjectIR, dialect: Dialect, for_dbt_v2: bool = False
) -> tuple[list[Metric], dict[str, SpecWarning]]:
    return expressible(ir, "MetricFlow", partial(obstacle, ir, dialect, for_dbt_v2))


def _read_over_time(parts: dict[str, Metric]) -> Iterator[Metric]:
    """The measures with a window, and those that are read at an offset."""
    for metric in parts.values():
        if isinstance(metric.definition, Running):
            yield metric
        yield from (parts[each.metric] for each in inputs_of(metric) if each.offset)


def _cumulative(cumulative: Running) -> Document:
    window = cumulative.window
    reach = {"window": str(window)} if isinstance(window, Span) else {}
    reach |= {"grain_to_date": window.grain} if isinstance(window, StartOf) else {}
    return {**reach, "period_agg": cumulative.period_agg}


def _is_reserved(name: str) -> bool:
    return len(name) < 2 or name in _RESERVED


class MetricFlowEmitter:
    name = "metricflow"

    def emit(self, ir: ProjectIR, ctx: EmitContext) -> tuple[EmittedArtifact, ...]:
        if not ir.marts:
            return ()
        manifest = Manifest(ir, ctx.dialect, ctx.naming)
        document = json.loads(transformed(manifest.document()).json())
        for metric in document["metrics"]:  # MetricFlow gathers these in a set
            metric["type_params"]["input_measures"].sort(key=json.dumps)
        content = json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
        path = "semantic_manifest.json"
        return (EmittedArtifact.create(path=path, content=content, kind=ArtifactKind.CONFIG),)

    def left_out(self, ir: ProjectIR, dialect: Dialect) -> list[SpecWarning]:
        return [*_expressible(ir, dialect)[1].values()]


EMITTER = MetricFlowEmitter()
