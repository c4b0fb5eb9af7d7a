"""The semantic layer in the YAML of dbt v2, where it is among a model's properties.

That has no measures, and one semantic model for each model. So a measure becomes a simple metric,
and a mart's further semantic models each get a view of it.
"""

from collections.abc import Iterator, Mapping

from bloomery_core.base.naming import unused
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Own, Relation, View
from bloomery_core.metrics.exports.shared import Document
from bloomery_dbt.semantic import SemanticLayer
from bloomery_dbt.text import inert_values, present


def inline_properties(layer: SemanticLayer) -> dict[Own, list[Document]]:
    """For each mart, its own properties and then those of its views."""
    taken = {each["name"] for page in layer.values() for each in page.metrics}
    properties = {}
    for mart, page in layer.items():
        metrics: dict[str, list[Document]] = {model["name"]: [] for model in page.models}
        measures = {
            each["name"]: (model, each) for model in page.models for each in model["measures"]
        }
        for metric in page.metrics:
            if measured := metric["type_params"].get("measure"):
                model, measure = measures[measured["name"]]
                metrics[model["name"]] += _measuring(metric, measure, taken)
            else:
                metrics[page.models[0]["name"]].append(_derived(metric))
        properties[mart] = [inert_values(_model(m, metrics[m["name"]])) for m in page.models]
    return properties


def with_views(
    relation: Relation, properties: Mapping[Own, list[Document]]
) -> Iterator[tuple[Relation, Document]]:
    own, *further = properties.get(relation.name, [{}])
    yield relation, own
    names = [column.name for column in relation.columns]
    for number, each in enumerate(further, start=2):
        view = Relation(
            name=Own(relation.name.schema, f"{relation.name.name[:56]}__sm{number}"),
            subject=relation.subject,
            spec_file=relation.spec_file,
            columns=relation.columns,
            query=sql.select(sql.columns(names), sql.table(relation.name, "mart")),
            storage=View(),
            metadata=relation.metadata,
        )
        yield view, each


def _model(model: Document, metrics: list[Document]) -> Document:
    return present(
        semantic_model=present(enabled=True, name=model["name"], config=model.get("config")),
        primary_entity=model["primary_entity"],
        agg_time_dimension=model.get("defaults", {}).get("agg_time_dimension"),
        derived_semantics=present(
            entities=model["entities"], dimensions=[*map(_dimension, model["dimensions"])]
        ),
        metrics=metrics,
    )


def _dimension(dimension: Document) -> Document:
    grain = dimension.get("type_params", {}).get("time_granularity")
    return present(**_without(dimension, "type_params"), granularity=grain)


def _measuring(metric: Document, measure: Document, taken: set[str]) -> Iterator[Document]:
    head, balance = _without(metric, "type_params"), measure.get("non_additive_dimension")
    aggregate = present(
        agg=measure["agg"],
        expr=measure["expr"],
        percentile=measure.get("agg_params", {}).get("percentile"),
        agg_time_dimension=measure.get("agg_time_dimension"),
        non_additive_dimension=balance
        and present(
            name=balance["name"],
            window_agg=balance["window_choice"],
            group_by=balance["window_groupings"],
        ),
        filter=head.pop("filter", None),
    )
    if window := metric["type_params"].get("cumulative_type_params"):
        taken.add(name := unused(measure["name"], taken))
        yield {"name": name, "label": name, "type": "simple", "hidden": True, **aggregate}
        yield {**head, "input_metric": name, **window}
    else:
        yield head | aggregate


def _derived(metric: Document) -> Document:
    formula = metric["type_params"]
    head = _without(metric, "type_params")
    return {**head, "expr": formula["expr"], "input_metrics": formula["metrics"]}


def _without(document: Document, key: str) -> Document:
    return {name: value for name, value in document.items() if name != key}
