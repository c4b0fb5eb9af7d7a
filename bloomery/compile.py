"""The whole pipeline as one pure function."""

from enum import StrEnum

from bloomery.emit import get_emitter
from bloomery_core.compiler import build_project_ir, project_fingerprint
from bloomery_core.dialects import get_dialect
from bloomery_core.emit import EmitContext, EmittedArtifact
from bloomery_core.ir.project import ProjectIR
from bloomery_core.memory import collection_paused
from bloomery_core.naming import DefaultNaming, NamingPolicy
from bloomery_core.spec import Catalog, Project
from bloomery_core.steps.registry import EMPTY_REGISTRY, StepRegistry

__all__ = ["Target", "compile_project"]


class Target(StrEnum):
    SQLMESH = "sqlmesh"
    CUBE = "cube"
    DBT = "dbt"
    METRICFLOW = "metricflow"


def compile_project(
    project: Project,
    *,
    target: Target | str,
    dialect: str,
    naming: NamingPolicy | None = None,
    catalog: Catalog | None = None,
    steps: StepRegistry = EMPTY_REGISTRY,
) -> tuple[EmittedArtifact, ...]:
    """The files of `target`, sorted by path. The same specs always give the same bytes."""
    ir = build_project_ir(project, catalog, steps=steps)
    return artifacts_of(ir, target, dialect, naming or DefaultNaming())


@collection_paused()
def artifacts_of(
    ir: ProjectIR, target: str, dialect: str, naming: NamingPolicy
) -> tuple[EmittedArtifact, ...]:
    context = EmitContext(get_dialect(dialect), naming, project_fingerprint(ir))
    return tuple(sorted(get_emitter(target).emit(ir, context), key=lambda artifact: artifact.path))
