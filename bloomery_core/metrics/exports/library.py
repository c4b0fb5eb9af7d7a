"""The MetricFlow library, which is optional and slow to import."""

import json
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any

from bloomery_core.base.errors import PlannerError

if TYPE_CHECKING:
    from metricflow_semantic_interfaces.implementations.semantic_manifest import (
        PydanticSemanticManifest,
    )
    from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup


@lru_cache(maxsize=1)
def metricflow_version() -> str:
    """Empty if it is not installed."""
    try:
        return version("metricflow")
    except PackageNotFoundError:
        return ""


def transformed(manifest: dict[str, Any]) -> "PydanticSemanticManifest":
    """A manifest as it is written, completed by MetricFlow's own rules."""
    if not metricflow_version():
        raise PlannerError(
            "a semantic manifest needs MetricFlow, which is not installed",
            hint="install bloomery as you did before, with the extra [metrics]",
        )
    from metricflow_semantic_interfaces.implementations import semantic_manifest
    from metricflow_semantic_interfaces.transformations.semantic_manifest_transformer import (
        PydanticSemanticManifestTransformer,
    )

    parsed = semantic_manifest.PydanticSemanticManifest.parse_obj(manifest)
    _list_input_measures(parsed)
    return PydanticSemanticManifestTransformer.transform(parsed)


def _list_input_measures(manifest: "PydanticSemanticManifest") -> None:
    """MetricFlow would follow every path to a measure, and paths can double with each level."""
    named = {metric.name: metric for metric in manifest.metrics}

    @cache
    def measures_of(name: str) -> set[Any]:
        metric = named[name]
        own = filter(None, [metric.type_params.measure])
        return set(own).union(*(measures_of(each.name) for each in metric.input_metrics))

    for name, metric in named.items():
        metric.type_params.input_measures = [*measures_of(name)]


def lookup_of(manifest: bytes | dict[str, Any]) -> "SemanticManifestLookup":
    complete = transformed(json.loads(manifest) if isinstance(manifest, bytes) else manifest)
    from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

    return SemanticManifestLookup(complete)
