"""Steps that write relations. Each output is also an entity, which marts and metrics read."""

from dataclasses import dataclass
from typing import Literal

from bloomery_core.ir.entities import Source
from bloomery_core.ir.node import Node
from bloomery_core.ir.terms import Const
from bloomery_core.types import INT, LogicalType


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
    inputs: tuple[StepInput, ...]
    """Those that are wired, and every other relation that a query reads."""
    outputs: tuple[StepOutput, ...]
    parameters: tuple[tuple[str, Const], ...] = ()
    seed: int | None = None
    is_traced: bool = False
    """Lineage follows each column through the query."""
    hides_columns: bool = False
    """Only a run can tell which columns the query returns."""

    @property
    def use(self) -> str:
        return f"{self.ref}@{self.version}"

    @property
    def arguments(self) -> dict[str, Const]:
        """The parameters, and `seed` if there is one."""
        seed = {} if self.seed is None else {"seed": Const(self.seed, INT)}
        return dict(self.parameters) | seed
