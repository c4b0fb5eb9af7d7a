"""The semantic models and metrics of the dbt package, and the YAML in which dbt 1.x reads them."""

from dataclasses import dataclass

from bloomery_core.emit import EmitContext
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.context import Context
from bloomery_core.metrics.exports.metricflow import Manifest
from bloomery_core.metrics.exports.shared import Document
from bloomery_dbt.embedding import refer_to
from bloomery_dbt.text import inert_values

LEGACY_FOLDER, V2_FOLDER = "models/semantic", "models/semantic_v2"
"""Each version of dbt reads one of them."""


@dataclass(frozen=True)
class MartSemantics:
    name: str
    models: list[Document]
    metrics: list[Document]


SemanticLayer = dict[Own, MartSemantics]


def semantic_layer(ir: ProjectIR, ctx: EmitContext, for_dbt_v2: bool) -> SemanticLayer:
    """A metric that MetricFlow cannot express must not stop a build, so it is left out, and
    named with the reason in the `meta` of its mart's semantic model.
    """
    if not any(mart.measures for mart in ir.marts):
        return {}
    manifest = Manifest(ir, ctx.dialect, ctx.naming, for_dbt_v2=for_dbt_v2)
    context = Context(ir, ctx.naming)
    return {
        context.mart(mart): MartSemantics(mart, models, metrics)
        for mart, metrics in manifest.metrics.items()
        if (models := [m for m in manifest.models_of(mart) if m["measures"] or "config" in m])
    }


def legacy_documents(layer: SemanticLayer) -> dict[str, Document]:
    """By path."""
    return {
        f"{LEGACY_FOLDER}/{page.name}.yml": inert_values(
            {
                "semantic_models": [{**each, "model": refer_to(mart)} for each in page.models],
                "metrics": page.metrics,
            }
        )
        for mart, page in layer.items()
    }
