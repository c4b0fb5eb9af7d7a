"""What a draft knows about the tables. Each stage fills in its part."""

from dataclasses import dataclass, field
from typing import Any

from bloomery.drafting.spellings import Spelling
from bloomery_core.ir.terms import SourcePath
from bloomery_core.types import LogicalType


@dataclass(frozen=True)
class Statistics:
    filled: int = 0
    distinct: int = 0
    lowest: Any = None
    """Of numbers only, like `highest`."""
    highest: Any = None


@dataclass(eq=False)
class Field:
    name: str
    path: SourcePath
    word: str
    """Its column's name without a prefix that all columns share; what the hunches look at."""
    spelling: Spelling
    sql: str
    """Its value, as the built entity will have it, from a row of the source."""
    statistics: Statistics = Statistics()
    evidence: str = ""
    is_personal: bool = False
    question: str = ""
    """What the values leave open."""
    choices: tuple[Spelling, ...] = ()

    @property
    def type(self) -> LogicalType:
        return self.spelling.type


@dataclass(eq=False)
class Entity:
    name: str
    source: str
    """As a spec names it."""
    table: str
    """As SQL names it."""
    rows: int
    fields: list[Field]
    files: tuple[str, ...] = ()
    """Those that `bloomery load` filled it from."""
    has_ingestion: bool = False
    is_new: bool = True
    """Otherwise the specs have it already, and it is here only to be referred to."""
    key: tuple[Field, ...] = ()
    key_evidence: str = ""
    needs_dedupe: bool = False
    is_historical: bool = False
    question: str = ""
    parents: list["Reference"] = field(default_factory=list)

    @property
    def origin(self) -> str:
        return ", ".join(self.files) or self.table


@dataclass(frozen=True)
class Reference:
    name: str
    role: str
    """What the child calls the parent."""
    fields: tuple[Field, ...]
    """The child's, in the order of the parent's key."""
    parent: Entity
    is_one_to_one: bool
    evidence: str


@dataclass(frozen=True)
class Metric:
    name: str
    agg: str
    field: Field
    evidence: str = ""
    is_flow: bool = False
    level_over: str | None = None


@dataclass
class Mart:
    name: str
    evidence: str
    joins: dict[str, str]
    """The prefix for each relationship."""
    dates: dict[str, str]
    """The column for each role."""
    date_evidence: str
    metrics: list[Metric] = field(default_factory=list)
