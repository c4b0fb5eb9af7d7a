"""dbt has one semantic layer for all packages, so ours gives way where it clashes with theirs."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from dbt.contracts.graph import semantic_manifest
from dbt.contracts.graph.manifest import Manifest

from bloomery_dbt import PACKAGE_NAME

_LEGACY_TIME_SPINE = "metricflow_time_spine"
_COARSER_THAN_A_DAY = ("week", "month", "quarter", "year")


def is_shared(manifest: Manifest) -> bool:
    """Whether both the specs and the project add to the semantic layer."""
    parts = chain(manifest.semantic_models.values(), manifest.metrics.values(), _spines(manifest))
    return all(_ours_and_theirs(parts))


def give_way(manifest: Any) -> list[str]:
    """Take what clashes out of the manifest, with all that is built on it, and name it."""
    left_out = []
    our_spines, their_spines = _ours_and_theirs(_spines(manifest))
    for calendar in our_spines if their_spines else ():
        calendar.time_spine = None
        left_out.append(f"time spine {calendar.name}")

    our_models, their_models = _ours_and_theirs(manifest.semantic_models.values())
    their_measures = {each.name for model in their_models for each in model.measures}
    for model in our_models:
        model.measures = [each for each in model.measures if each.name not in their_measures]
    our_metrics, their_metrics = _ours_and_theirs(manifest.metrics.values())
    taken = {name for each in their_metrics for name in (each.name, each.label)}
    left_out += _drop(manifest, [each for each in our_metrics if {each.name, each.label} & taken])
    left_out += _drop(manifest, [*_clashing_models(manifest)])
    manifest.build_flat_graph()
    return left_out


def _clashing_models(manifest: Manifest) -> Iterator[Any]:
    """Names, entities and dimensions can clash in many ways, so MetricFlow's rules decide."""
    library: Any = semantic_manifest
    whole = library.SemanticManifest(manifest)._get_pydantic_semantic_manifest()
    described = dict(zip(manifest.semantic_models, whole.semantic_models, strict=True))

    def errors(models: Iterable[Any]) -> set[str]:
        chosen = [described[model.unique_id] for model in models]
        part = whole.copy(update={"semantic_models": chosen, "metrics": [], "saved_queries": []})
        found = library.SemanticManifestValidator().validate_semantic_manifest(part)
        return {issue.message for issue in found.errors}

    ours, theirs = _ours_and_theirs(manifest.semantic_models.values())
    if theirs and errors([*theirs, *ours]) - (known := errors(theirs)):
        yield from (model for model in ours if errors([*theirs, model]) - known)


def _drop(manifest: Any, parts: list[Any]) -> list[str]:
    """Inputs go by name, so a metric that stayed would read the project's input of that name."""
    names = []
    while True:
        for part in parts:
            manifest.metrics.pop(part.unique_id, None)
            manifest.semantic_models.pop(part.unique_id, None)
            names.append(f"{str(part.resource_type).replace('_', ' ')} {part.name}")
        gone = {part.unique_id for part in parts}
        users = (manifest.exposures, manifest.saved_queries, manifest.metrics)
        for user in chain.from_iterable(each.values() for each in users):
            user.depends_on.nodes = [each for each in user.depends_on.nodes if each not in gone]
        if not (parts := [*_without_inputs(manifest)]):
            return names


def _without_inputs(manifest: Manifest) -> Iterator[Any]:
    models, _ = _ours_and_theirs(manifest.semantic_models.values())
    metrics, _ = _ours_and_theirs(manifest.metrics.values())
    measures = {each.name for model in models for each in model.measures}
    names = {each.name for each in metrics}
    for metric in metrics:
        measure, inputs = metric.type_params.measure, metric.type_params.metrics or ()
        if (measure and measure.name not in measures) or any(i.name not in names for i in inputs):
            yield metric


def _spines(manifest: Manifest) -> Iterator[Any]:
    node: Any
    for node in manifest.nodes.values():
        if spine := getattr(node, "time_spine", None):
            grain = node.columns[spine.standard_granularity_column].granularity
            if grain.value not in _COARSER_THAN_A_DAY:
                yield node
        elif node.name == _LEGACY_TIME_SPINE:
            yield node


def _ours_and_theirs(parts: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    sides: tuple[list[Any], list[Any]] = [], []
    for part in parts:
        sides[part.package_name != PACKAGE_NAME].append(part)
    return sides
