"""Marts, and the rollups that store their measures at a coarser grain."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from bloomery_core.errors import SpecParseError
from bloomery_core.spec.entities import GrantsSpec, MaterializationName
from bloomery_core.spec.metrics import Aggregation
from bloomery_core.spec.model import Refusal, SpecModel, keys_of
from bloomery_core.spec.rules import each_required, needs_any
from bloomery_core.spec.scalars import (
    NOT_EMPTY,
    CheckName,
    Constant,
    LowerName,
    Name,
    Names,
    PartitionText,
    SomeNames,
    Version,
)

MAX_FLATTEN_STEPS = 100


class ViaStep(SpecModel):
    noun = "a `via` step"

    via: str
    """A to-one relationship from the base, or from an entity flattened earlier."""
    prefix: Name
    """Put before the name of each field of the related entity."""
    as_of: str | None = None
    """For a type2 entity: the mart's date or timestamp column at which to read it."""
    reading: Literal["current"] | None = None
    """For a type2 entity: read its current version."""


class DateStep(SpecModel):
    noun = "a `date` step"

    date: str
    """A date or timestamp column of the mart."""
    role: Name
    """Adds `<role>_day`, `_week`, `_month`, `_quarter` and `_year`."""
    zone: str | None = None
    """The IANA zone whose calendar a timestamp is read in; UTC by default."""


class SummaryColumnSpec(SpecModel):
    noun = "a summarized column"

    agg: Aggregation
    """The aggregate."""
    expr: str
    """A SQL expression over the child's fields."""
    where: str | None = None
    """Only child rows for which this is true count."""


class SummarizeStep(SpecModel):
    noun = "a `summarize` step"

    summarize: Annotated[
        Annotated[str, Tag("text")] | Annotated[tuple[str, ...], NOT_EMPTY, Tag("list")],
        Discriminator(lambda value: "text" if isinstance(value, str) else "list"),
    ]
    """A relationship, or a list of them from the child up to the base."""
    columns: Annotated[dict[Name, SummaryColumnSpec], NOT_EMPTY]
    """Aggregates of each base row's children."""

    @property
    def path(self) -> tuple[str, ...]:
        return (self.summarize,) if isinstance(self.summarize, str) else self.summarize


_STEPS: dict[str, type[SpecModel]] = {"via": ViaStep, "date": DateStep, "summarize": SummarizeStep}


def _step_kind(value: Any) -> str | None:
    """By the key that marks a step or, where that is misspelt, by its other keys."""
    given = dict(value) if isinstance(value, dict | SpecModel) else {}
    marked = [kind for kind in _STEPS if kind in given]
    likely = [kind for kind, step in _STEPS.items() if any(key in given for key in keys_of(step))]
    return next(iter(marked + likely), None)


def _known_step(value: Any) -> Any:
    if _step_kind(value) is None:
        hint = "write {via, prefix}, {date, role} or {summarize, columns}"
        raise Refusal("this is not a flatten step", hint)
    return value


FlattenStep = Annotated[
    Annotated[ViaStep, Tag("via")]
    | Annotated[DateStep, Tag("date")]
    | Annotated[SummarizeStep, Tag("summarize")],
    Discriminator(_step_kind),
    BeforeValidator(_known_step),
]


class MartAssertSpec(SpecModel):
    noun = "a mart's assert"

    name: CheckName
    """The name under which a failure is reported."""
    measure: str
    """The column of the mart to aggregate."""
    agg: Aggregation
    """The aggregate."""
    by: Names = ()
    """Columns to group by. Without them the whole mart is one group."""
    min: Constant | None = None
    """The least value that passes."""
    max: Constant | None = None
    """The greatest value that passes."""
    on_fail: Literal["flag", "fail"]
    """Report a group that is out of bounds, or keep the last good mart."""

    def conflicts(self) -> Iterator[SpecParseError]:
        return needs_any(self, self.noun, "min", "max")

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        return keys | {"anyOf": each_required("min", "max")}


class _GoldSpec(SpecModel):
    partition_by: tuple[PartitionText, ...] = ()
    """Columns, or hours(column), days(column), months(column), years(column)."""
    materialization: MaterializationName | None = None
    """Whichever is given, the table always equals its full rebuild."""
    grants: GrantsSpec | None = None
    """Who may read it."""


class MartSpec(_GoldSpec):
    noun = "a mart"

    grain: str
    """The entity that each row is one of. It must be the base."""
    base: str
    """The entity that gives the mart its rows."""
    flatten: Annotated[tuple[FlattenStep, ...], Field(max_length=MAX_FLATTEN_STEPS)] = ()
    """Joins, date roles and summaries of children, each of which adds columns."""
    measures: Names = ()
    """The metrics that it serves. They need a date role."""
    reading: Literal["current"] | None = None
    """For a type2 base: one row for each key, at its current version."""
    cost_hint: Annotated[int, Field(ge=1)] = 1
    """Among the marts that can answer a request, the lowest wins."""
    assert_: tuple[MartAssertSpec, ...] = ()
    """Bounds on aggregates of the mart."""
    owner: str | None = None
    """Who answers for it."""
    description: str | None = None
    """Reaches the docs and the table's comment."""

    @property
    def relationships(self) -> Iterator[str]:
        """Those that its steps join on."""
        for step in self.flatten:
            if isinstance(step, ViaStep):
                yield step.via
            elif isinstance(step, SummarizeStep):
                yield from step.path


class RollupSpec(_GoldSpec):
    noun = "a rollup"

    of: str
    """The mart to aggregate."""
    keep: SomeNames
    """The mart's columns to group by."""
    measures: SomeNames
    """The mart's measures to store."""


class MartDocument(SpecModel):
    """Wide tables that answer questions without a join."""

    noun = "a document of marts"

    marts_version: Version
    """Marks a document of marts."""
    marts: dict[LowerName, MartSpec]
    """Each becomes the table `gold.mart_<name>`."""
    rollups: dict[LowerName, RollupSpec] = Field(default_factory=dict)
    """Measures of a mart, stored at a coarser grain in `gold.mart_<name>`."""
