"""Steps that write relations. Each output is also an entity, which marts and metrics read."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from bloomery_core.base.location import NOWHERE, Location
from bloomery_core.base.types import INT, LogicalType
from bloomery_core.ir.entities import Source
from bloomery_core.ir.node import Classification, Node
from bloomery_core.ir.terms import Const

if TYPE_CHECKING:
    from bloomery_core.ir.queries import Query


@dataclass(frozen=True, kw_only=True)
class StepColumn(Node):
    name: str
    type: LogicalType
    required: bool = False
    arrow: str | None = None
    """The annotation, such as `Int32`, where Python's side is held to one Arrow type."""
    description: str | None = None
    lineage: tuple[tuple[str, str], ...] = ()
    """The relations, as specs write them, and the columns that it is declared to come from."""
    classification: Classification | None = None
    """As stated, or else the highest of those that its value reads."""
    erased_with: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    """For a model's declared key, the entities and fields whose erasure makes it NULL."""
    classified_at: Location = field(default=NOWHERE, compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class StepInput(Node):
    name: str
    source: Source
    """Spelled as a mapping would: `silver.<entity>` for an entity or another step's output."""
    entity: str | None = None
    """The entity behind `source`, if the project has one."""
    requires: tuple[str, ...] = ()
    columns: tuple[StepColumn, ...] | None = None
    """What the step is handed; None is whatever the relation has."""
    order: tuple[str, ...] = ()
    """The entity's key. Engines return rows in any order, and a function must see just one."""


@dataclass(frozen=True, kw_only=True)
class StepOutput(Node):
    name: str
    entity: str
    columns: tuple[StepColumn, ...]
    """The entity's fields, and the columns that specs cannot use."""
    key: tuple[str, ...]
    is_key_proven: bool = False
    """It follows from the query, so no build has to check it."""
    references: tuple[tuple[str, str], ...] = ()
    """Pairs of a column, and the sibling output whose key it holds."""


@dataclass(frozen=True)
class Module:
    """Python source from the steps folder. It travels with the step, as a SQL body does."""

    path: str
    """From the project's root."""
    name: str
    source: str


@dataclass(frozen=True, kw_only=True)
class PythonBody:
    entrypoint: str
    frame: Literal["arrow", "pandas"] = "arrow"
    modules: tuple[Module, ...] = ()
    """The entry point's module and those it imports. Empty if it is an installed one."""
    python: str | None = None
    pins: tuple[tuple[str, str], ...] = ()
    """Distributions and their versions."""


@dataclass(frozen=True, kw_only=True)
class Step(Node):
    ref: str
    version: int
    id: str | None = None
    runtime_lock: str
    body: str | PythonBody
    """A query with `:name` placeholders, or a function."""
    query: "Query | None" = None
    """What the body means on every engine, where it could be checked."""
    dialect: str | None = None
    """The one engine that is to run the body, as it is written."""
    is_inferred: bool = False
    """Nothing declares its result: that follows from `query`."""
    inputs: tuple[StepInput, ...]
    """Those that are wired, and every other relation that a query reads."""
    outputs: tuple[StepOutput, ...]
    parameters: tuple[tuple[str, Const], ...] = ()
    seed: int | None = None
    is_traced: bool = False
    """Lineage follows each column through the query."""
    hides_columns: bool = False
    """Only a run can tell which columns the query returns."""
    reads_private: bool = False
    """Whether it is handed a pii or secret column."""
    per_row: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The columns that a query means once for each of its rows, as its directives say."""
    dialect_at: Location = field(default=NOWHERE, compare=False, repr=False)
    body_at: Location = field(default=NOWHERE, compare=False, repr=False)

    @property
    def use(self) -> str:
        return f"{self.ref}@{self.version}"

    @property
    def arguments(self) -> dict[str, Const]:
        """The parameters, and `seed` if there is one."""
        seed = {} if self.seed is None else {"seed": Const(self.seed, INT)}
        return dict(self.parameters) | seed
