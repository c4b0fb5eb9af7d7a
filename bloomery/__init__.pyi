from bloomery.compile import Target as Target, compile_project as compile_project
from bloomery.emit import register_emitter as register_emitter
from bloomery_core import __version__ as __version__
from bloomery_core.compiler import (
    build_project_ir as build_project_ir,
    project_fingerprint as project_fingerprint,
)
from bloomery_core.emit import (
    ArtifactKind as ArtifactKind,
    EmitContext as EmitContext,
    EmittedArtifact as EmittedArtifact,
    TargetEmitter as TargetEmitter,
)
from bloomery_core.errors import BloomeryError as BloomeryError, MeasureRef as MeasureRef
from bloomery_core.ir.project import ProjectIR as ProjectIR
from bloomery_core.naming import (
    DefaultNaming as DefaultNaming,
    Layer as Layer,
    NamingPolicy as NamingPolicy,
    PrefixNaming as PrefixNaming,
)
from bloomery_core.spec import (
    Catalog as Catalog,
    Project as Project,
    load_catalog as load_catalog,
    load_project as load_project,
)
from bloomery_core.steps.registry import (
    EMPTY_REGISTRY as EMPTY_REGISTRY,
    StepRegistry as StepRegistry,
)
from bloomery_core.typecheck.transforms import (
    ArgKind as ArgKind,
    TransformSpec as TransformSpec,
    register_transform as register_transform,
)
from bloomery_core.types import LogicalType as LogicalType
