"""The semantic models and metrics of the dbt package, in the YAML that dbt 1.11 reads."""

from typing import Any

from bloomery_core.emit import EmitContext
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.context import Context
from bloomery_core.metrics.exports.metricflow import Manifest
from bloomery_dbt.embedding import refer_to


def semantic_documents(ir: ProjectIR, ctx: EmitContext) -> dict[str, Any]:
    """By path. A metric that MetricFlow cannot express must not stop a build, so it is left
    out, and named with the reason in the `meta` of its mart's semantic model.
    """
    if not any(mart.measures for mart in ir.marts):
        return {}
    manifest, context = Manifest(ir, ctx.dialect, ctx.naming), Context(ir, ctx.naming)
    documents: dict[str, Any] = {}
    for mart, metrics in manifest.metrics.items():
        if models := [m for m in manifest.models_of(mart) if m["measures"] or "config" in m]:
            declared = [{**each, "model": refer_to(context.mart(mart))} for each in models]
            documents[f"models/semantic/{mart}.yml"] = {
                "semantic_models": declared,
                "metrics": metrics,
            }
    return documents
