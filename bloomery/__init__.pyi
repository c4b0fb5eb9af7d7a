from bloomery.health.history import BuildCounts as BuildCounts
from bloomery.health.status import (
    EntityStatus as EntityStatus,
    ModelStatus as ModelStatus,
    Status as Status,
    project_status as project_status,
)
from bloomery.health.unusual import Finding as Finding
from bloomery.onboarding.importing.api import import_dbt as import_dbt
from bloomery.onboarding.importing.report import (
    ImportedModel as ImportedModel,
    ImportReport as ImportReport,
    ModelForm as ModelForm,
    Remark as Remark,
    RowComparison as RowComparison,
)
from bloomery.preflight.sources import SourceReport as SourceReport, check_sources as check_sources
from bloomery.preview.data_plan import DataPlan as DataPlan, plan_data as plan_data
from bloomery.preview.figures import MetricChange as MetricChange
from bloomery.preview.rows import TableChange as TableChange
from bloomery.stories.story import (
    KeyStory as KeyStory,
    Reason as Reason,
    StoryRow as StoryRow,
    Withheld as Withheld,
)
from bloomery.stories.telling import explain_key as explain_key
from bloomery.targets.compile import Target as Target, compile_project as compile_project
from bloomery.targets.emitters import register_emitter as register_emitter
from bloomery.testing.results import (
    DifferingRow as DifferingRow,
    SpecTestFailure as SpecTestFailure,
    SpecTestResult as SpecTestResult,
)
from bloomery.testing.running import run_tests as run_tests
from bloomery_core import __version__ as __version__
from bloomery_core.analysis.changes.plan import (
    BackfillScope as BackfillScope,
    Change as Change,
    Plan as Plan,
    ReplayScope as ReplayScope,
    plan as plan,
)
from bloomery_core.analysis.changes.timeline import (
    FacetDelta as FacetDelta,
    MatchedBy as MatchedBy,
    SpecVersion as SpecVersion,
    Timeline as Timeline,
    TimelineChange as TimelineChange,
    TimelineEntry as TimelineEntry,
    timeline as timeline,
)
from bloomery_core.analysis.changes.traits import ChangeClass as ChangeClass, Facet as Facet
from bloomery_core.analysis.evidence import (
    Advisory as Advisory,
    CheckedSurfaces as CheckedSurfaces,
    Gap as Gap,
    MartSummary as MartSummary,
    OpenDecision as OpenDecision,
    RecipeOption as RecipeOption,
    SpecEvidence as SpecEvidence,
    evaluate as evaluate,
)
from bloomery_core.analysis.json_schema import (
    JsonDict as JsonDict,
    all_spec_schemas as all_spec_schemas,
    spec_json_schema as spec_json_schema,
)
from bloomery_core.analysis.lineage.declared import node_labels as node_labels
from bloomery_core.analysis.lineage.graph import (
    Edge as Edge,
    Graph as Graph,
    Node as Node,
    NodeKind as NodeKind,
)
from bloomery_core.analysis.lineage.walk import (
    Direction as Direction,
    Lineage as Lineage,
    lineage as lineage,
)
from bloomery_core.analysis.resolution import (
    FieldProvenance as FieldProvenance,
    Provenance as Provenance,
    Resolution as Resolution,
    resolve as resolve,
)
from bloomery_core.base.errors import (
    BloomeryError as BloomeryError,
    MeasureRef as MeasureRef,
    SpecWarning as SpecWarning,
)
from bloomery_core.base.location import Location as Location
from bloomery_core.base.naming import (
    DefaultNaming as DefaultNaming,
    Layer as Layer,
    NamingPolicy as NamingPolicy,
    PrefixNaming as PrefixNaming,
)
from bloomery_core.base.types import LogicalType as LogicalType
from bloomery_core.compiler import (
    Stage as Stage,
    build_project_ir as build_project_ir,
    project_fingerprint as project_fingerprint,
)
from bloomery_core.emit import (
    ArtifactKind as ArtifactKind,
    EmitContext as EmitContext,
    EmittedArtifact as EmittedArtifact,
    TargetEmitter as TargetEmitter,
)
from bloomery_core.engines import Dialect as Dialect
from bloomery_core.ir.node import Materialization as Materialization
from bloomery_core.ir.project import ProjectIR as ProjectIR
from bloomery_core.metrics.planner.errors import MartCoverage as MartCoverage
from bloomery_core.metrics.planner.hydration import (
    HydrationKey as HydrationKey,
    LruManifestHydrator as LruManifestHydrator,
)
from bloomery_core.metrics.planner.plan import (
    BranchSource as BranchSource,
    ColumnDescriptor as ColumnDescriptor,
    ColumnRole as ColumnRole,
    Explanation as Explanation,
    MeasureExplanation as MeasureExplanation,
    QueryPlan as QueryPlan,
)
from bloomery_core.metrics.planner.planner import MetricFlowPlanner as MetricFlowPlanner
from bloomery_core.metrics.planner.request import (
    AnyOf as AnyOf,
    Clause as Clause,
    MetricRequest as MetricRequest,
    Op as Op,
    OrderDirection as OrderDirection,
    OrderSpec as OrderSpec,
    Predicate as Predicate,
    RowPolicy as RowPolicy,
    Scalar as Scalar,
    TimeGrain as TimeGrain,
)
from bloomery_core.resolve.reachability import UnreachableMetric as UnreachableMetric
from bloomery_core.spec import (
    Catalog as Catalog,
    Project as Project,
    SpecKind as SpecKind,
    load_catalog as load_catalog,
    load_project as load_project,
)
from bloomery_core.steps.annotations import (
    Any as Any,
    Binary as Binary,
    Bool as Bool,
    Date32 as Date32,
    Date64 as Date64,
    Decimal as Decimal,
    Float64 as Float64,
    Int32 as Int32,
    Int64 as Int64,
    Model as Model,
    SchemaColumn as SchemaColumn,
    String as String,
    TableField as TableField,
    TableSchema as TableSchema,
    TimestampMicro as TimestampMicro,
    TimestampMicroUTC as TimestampMicroUTC,
    TimestampNano as TimestampNano,
    TimestampNanoUTC as TimestampNanoUTC,
    model as model,
    python as python,
)
from bloomery_core.steps.manifest import StepManifest as StepManifest
from bloomery_core.steps.registry import (
    EMPTY_REGISTRY as EMPTY_REGISTRY,
    StepRegistry as StepRegistry,
)
from bloomery_core.typecheck.transforms import (
    ArgKind as ArgKind,
    Builder as Builder,
    OutputType as OutputType,
    TransformSpec as TransformSpec,
    register_transform as register_transform,
)
