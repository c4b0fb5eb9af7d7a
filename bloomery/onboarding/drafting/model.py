"""What a draft knows about the tables. Each stage fills in its part."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from bloomery.onboarding.drafting import vocabulary
from bloomery_core.base import types
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.entities import INGESTED_AT
from bloomery_core.ir.terms import SourcePath

Link = tuple[str, tuple[str | int, ...]]


@dataclass(frozen=True)
class Notation:
    """A way to read a column's text."""

    type: LogicalType
    links: tuple[Link, ...] = ()
    convention: str = ""
    """Notations of different conventions would give different values for the same text."""
    evidence: str = ""
    unit: str = ""
    """The sign or word beside a number."""
    places: int = 0
    """The most decimal places that a value shows."""
    earliest: str = ""
    """For a time written as a number: a day before which the number must be in another unit."""


Candidate = tuple[Notation, Callable[[str], object]]
"""A notation, and a test of whether a value looks as if it were written in it."""


@dataclass(frozen=True)
class Statistics:
    filled: int = 0
    distinct: int = 0
    lowest: Any = None
    """Of numbers and times only, like `highest`."""
    highest: Any = None


@dataclass(eq=False)
class Field:
    name: str
    path: SourcePath
    word: str
    """Its column's name without a prefix that all columns share; what the hunches look at."""
    notation: Notation
    sql: str
    """Its value, as the built entity will have it, from a row of the source."""
    statistics: Statistics = Statistics()
    examples: tuple[str, ...] = ()
    """Of a column of text: some values of each shape."""
    evidence: str = ""
    classification: Literal["pii", "secret"] | None = None
    currency: "Field | None" = None
    question: str = ""
    """What the values leave open."""
    choices: tuple[Notation, ...] = ()

    @property
    def type(self) -> LogicalType:
        return self.notation.type

    @property
    def is_secret(self) -> bool:
        return self.classification == "secret"

    @property
    def is_load_time(self) -> bool:
        return self.path.column == INGESTED_AT or bool(vocabulary.LOADED.search(self.word))


@dataclass(eq=False)
class Entity:
    name: str
    source: str
    """As a spec names it."""
    table: str
    """As SQL names it."""
    from_sql: str
    """For a FROM clause: the table without its collations, as a build reads it."""
    rows: int
    fields: list[Field]
    files: tuple[str, ...] = ()
    """Those that `bloomery load` filled it from."""
    has_ingestion: bool = False
    is_new: bool = True
    """Otherwise the specs have it already, and it is here only to be referred to."""
    key: tuple[Field, ...] = ()
    key_evidence: str = ""
    is_key_sure: bool = True
    """Otherwise the key may be unique by chance."""
    has_lines: bool = False
    """Whether several rows may make one of the things that the table is named after."""
    repeated_id: Field | None = None
    """The id that those rows share, where it is clear."""
    needs_dedupe: bool = False
    is_historical: bool = False
    question: str = ""
    parents: list["Reference"] = field(default_factory=list)

    @property
    def origin(self) -> str:
        return ", ".join(self.files) or self.table

    @property
    def dates(self) -> list[Field]:
        """The fields that say when something happened."""
        times = (each for each in self.fields if isinstance(each.type, types.TEMPORAL))
        return [each for each in times if not (each.classification or each.is_load_time)]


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
    doubt: str = ""
    """Why it is only offered, as a comment."""
    needs_review: bool = False
    """Whether its name promises a sum, so that the user will miss it."""


@dataclass
class Mart:
    name: str
    evidence: str
    joins: dict[Reference, str]
    """The prefix for each relationship."""
    dates: dict[str, str]
    """The column for each role."""
    date_evidence: str = ""
    question: str = ""
    metrics: list[Metric] = field(default_factory=list)

    @property
    def measures(self) -> list[Metric]:
        return [metric for metric in self.metrics if not metric.doubt]
