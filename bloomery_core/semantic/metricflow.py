"""MetricFlow's semantic models and metrics: one model for each mart, and no joins."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from bloomery_core.dialects import Dialect, Embedding
from bloomery_core.emit import ArtifactKind, EmitContext, EmittedArtifact
from bloomery_core.errors import UnsupportedByTarget, batch
from bloomery_core.ir.dimensions import roles_of
from bloomery_core.ir.marts import BUCKETS, Bucket, Mart, MartColumn
from bloomery_core.ir.metrics import (
    Cumulative,
    Formula,
    Measure,
    Metric,
    MetricInput,
    Span,
    measures_behind,
)
from bloomery_core.ir.node import Metadata
from bloomery_core.ir.project import DateDimension, ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.terms import Ref, walk
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.context import Context
from bloomery_core.lower.rollups import own_filter
from bloomery_core.lower.terms import as_text, inline
from bloomery_core.naming import NamingPolicy
from bloomery_core.semantic.library import transformed
from bloomery_core.semantic.metricflow_limits import obstacle, role_over
from bloomery_core.semantic.shared import (
    Document,
    SafeNames,
    described,
    description_of,
    dimensions_of,
    expressible,
    inert_sql,
    served_marts,
)
from bloomery_core.typecheck.operations import aggregate_type, call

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
    """A measure belongs to the cheapest mart that carries it, and runs along its first role."""

    def __init__(self, ir: ProjectIR, dialect: Dialect, naming: NamingPolicy) -> None:
        self._ir, self._dialect, self._context = ir, dialect, Context(ir, naming)
        expressed, refusals = expressible(ir, "MetricFlow", partial(obstacle, ir, dialect))
        # Dimensions, entities and measures share one namespace across all models.
        self._elements, self._model_names = SafeNames(_is_reserved), SafeNames(_is_reserved)
        self._metric_names = SafeNames(lambda n: _is_reserved(n) or n in dialect.reserved_words)
        self._grains: set[str] = set()
        for metric in sorted(expressed, key=lambda each: not each.name.islower()):
            self._metric_names.of(metric.name, "metric")
        self.models = {mart.name: self._model(mart) for mart in served_marts(ir)}
        """By the mart's name, each without its relation."""
        self.metrics: dict[str, list[Document]] = {name: [] for name in self.models}
        for metric in expressed:
            self.metrics[self._home(metric)] += map(self._metric, _parts(metric))
        self.omitted: dict[str, list[UnsupportedByTarget]] = {name: [] for name in self.models}
        for name, refusal in refusals.items():
            self.omitted[self._home(ir.metric_named[name])].append(refusal)

    def document(self) -> Document:
        calendar = self._context.gold((self._ir.date_dimension or DateDimension()).name)
        spine = {
            "node_relation": self._relation(calendar),
            "primary_column": {"name": "date_day", **_DAILY},
        }
        return {
            "semantic_models": [
                {**model, "node_relation": self._relation(self._context.mart(name))}
                for name, model in self.models.items()
            ],
            "metrics": [metric for metrics in self.metrics.values() for metric in metrics],
            "project_configuration": {"time_spines": [spine]},
        }

    def _home(self, metric: Metric) -> str:
        first = next(iter(measures_behind(metric, self._ir.metric_named)))
        return self._ir.metric_named[first].marts[0].name

    def _relation(self, relation: Own) -> Document:
        quoted = Embedding(self._dialect).relation(relation)
        return {"schema_name": relation.schema, "alias": relation.name, "relation_name": quoted}

    def _model(self, mart: Mart) -> Document:
        # Two models of one entity may not share a dimension, so later ones go by the mart's name.
        kind = f"of_{mart.name}" if mart.grain in self._grains else "entity"
        self._grains.add(mart.grain)
        roles = roles_of(mart)
        return {
            "name": self._model_names.of(mart.name, "mart"),
            **described(mart.metadata.description),
            "primary_entity": self._elements.of(mart.grain, kind),
            **({"defaults": {"agg_time_dimension": self._days(roles[0])}} if roles else {}),
            "entities": [],
            "dimensions": [*map(self._dimension, dimensions_of(mart))],
            "measures": [],
        }

    def _days(self, role: str) -> str:
        return self._elements.of(f"{role}_day", "time")

    def _dimension(self, column: MartColumn) -> Document:
        if isinstance(column.origin, Bucket):
            kind = {
                "name": self._days(column.origin.role),
                "type": "time",
                "type_params": {**_DAILY},
            }
        else:
            kind = {"name": self._elements.of(column.name, "dimension"), "type": "categorical"}
        about = described(description_of(self._ir, column))
        return {**kind, "expr": self._dialect.quote(column.name), **about}

    def _metric(self, metric: Metric) -> Document:
        name, definition = self._metric_names.of(metric.name, "metric"), metric.definition
        head = {"name": name, "label": name, **described(metric.metadata.description)}
        if isinstance(definition, Formula):
            return head | {"type": "derived", "type_params": self._formula(definition)}
        assert isinstance(definition, Measure)
        mart = mart_of(self._ir, metric.marts[0].name)
        params: Document = {"measure": {"name": self._add_measure(mart, metric, definition)}}
        if definition.cumulative:
            params["cumulative_type_params"] = _cumulative(definition.cumulative)
        head |= {"type": "cumulative" if definition.cumulative else "simple"}
        if definition.filters:
            head["filter"] = self._add_filter(mart, name, definition)
        return head | {"type_params": params}

    def _add_measure(self, mart: Mart, metric: Metric, measure: Measure) -> str:
        model, value = self.models[mart.name], inline(measure.value)
        # MetricFlow makes a metric of each measure that a cumulative metric reads.
        name = self._elements.of(metric.name + "_daily" * bool(measure.cumulative), "measure")
        if measure.agg in ("sum", "median") and metric.type != measure.value.type:
            value = sql.cast(value, metric.type)  # engines keep the scale of what they average
        document: Document = {"name": name, "agg": measure.agg, "expr": self._sql(value)}
        if policy := measure.semi_additive:
            days = self._days(role_over(mart, policy.over) or "")
            document["agg_time_dimension"] = days
            document["non_additive_dimension"] = {
                "name": days,
                "window_choice": "max" if policy.rule == "last" else "min",
                "window_groupings": [self._add_entity(mart, each) for each in policy.per],
            }
        model["measures"].append(document)
        return name

    def _add_entity(self, mart: Mart, column: str) -> str:
        """MetricFlow joins on it, so NULL is spelled as a text that no value gives."""
        name = self._elements.of(f"{mart.name}_{column}", "key")
        text = as_text(sql.column(column), mart.column_named[column].type)
        key = sql.coalesce(sql.op("concat", "=", text), "")
        entity = {"name": name, "type": "foreign", "expr": self._sql(key)}
        if entity not in self.models[mart.name]["entities"]:
            self.models[mart.name]["entities"].append(entity)
        return name

    def _add_filter(self, mart: Mart, metric: str, measure: Measure) -> str:
        """A filter is a Jinja template, so its values go into a dimension that it only names."""
        model, name = self.models[mart.name], self._elements.of(f"is_in_{metric}", "filter")
        expr = self._sql(exp.Paren(this=own_filter(measure)))
        model["dimensions"].append({"name": name, "type": "categorical", "expr": expr})
        return f"{{{{ Dimension('{model['primary_entity']}__{name}') }}}}"

    def _formula(self, formula: Formula) -> Document:
        """Ratios too, since MetricFlow's own divide floats."""
        names = SafeNames(_is_reserved)
        aliases = {each.alias: names.of(f"{each.alias}_value", "input") for each in formula.inputs}
        typed = {each.name: each.type for each in walk(formula.value) if isinstance(each, Ref)}
        value = inline(formula.value, lambda n: sql.cast(sql.column(aliases[n]), typed[n]))
        inputs = [
            {"name": self._metric_names.of(each.metric, "metric"), "alias": aliases[each.alias]}
            | _offset(each)
            for each in formula.inputs
        ]
        return {"expr": self._sql(value), "metrics": inputs}

    def _sql(self, tree: exp.Expr) -> str:
        return inert_sql(self._dialect, tree)


def _parts(metric: Metric) -> Iterator[Metric]:
    """An average is its sum over its count, since an engine's own is rounded."""
    measure = metric.definition
    if not isinstance(measure, Measure) or measure.agg != "avg":
        yield metric
        return
    terms = [
        Ref(agg, aggregate_type(agg, measure.value.type, metric.at)) for agg in ("sum", "count")
    ]
    # No metric of the specs has a space in its name.
    inputs = tuple(
        MetricInput(alias=term.name, metric=f"{metric.name} {term.name}") for term in terms
    )
    for each, term in zip(inputs, terms, strict=True):
        part = replace(measure, agg=term.name)
        yield replace(
            metric, name=each.metric, definition=part, type=term.type, metadata=Metadata()
        )
    quotient = Formula(value=call("divide", *terms, at=metric.at), text="", inputs=inputs)
    yield replace(metric, definition=quotient)


def _cumulative(cumulative: Cumulative) -> Document:
    window = cumulative.window
    reach = {"window": str(window)} if isinstance(window, Span) else {"grain_to_date": window.grain}
    return {**reach, "period_agg": cumulative.period_agg}


def _offset(each: MetricInput) -> Document:
    if isinstance(each.offset, Span):
        return {"offset_window": str(each.offset)}
    return {"offset_to_grain": each.offset.grain} if each.offset else {}


def _is_reserved(name: str) -> bool:
    return len(name) < 2 or name in _RESERVED


class MetricFlowEmitter:
    name = "metricflow"

    def emit(self, ir: ProjectIR, ctx: EmitContext) -> tuple[EmittedArtifact, ...]:
        if not ir.marts:
            return ()
        manifest = Manifest(ir, ctx.dialect, ctx.naming)
        if refusals := [each for omitted in manifest.omitted.values() for each in omitted]:
            raise batch(refusals)
        document = json.loads(transformed(manifest.document()).json())
        for metric in document["metrics"]:  # MetricFlow gathers these in a set
            metric["type_params"]["input_measures"].sort(key=json.dumps)
        content = json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
        path = "semantic_manifest.json"
        return (EmittedArtifact.create(path=path, content=content, kind=ArtifactKind.CONFIG),)


EMITTER = MetricFlowEmitter()
