"""Marts, and the rollups that store their measures at a coarser grain."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from bloomery_core.base.errors import SpecParseError
from bloomery_core.spec.entities import GrantsSpec, MaterializationName
from bloomery_core.spec.metrics import PER_ROW_AGGREGATES, Aggregation
from bloomery_core.spec.model import Refusal, SpecModel, keys_of
from bloomery_core.spec.rules import each_required, needs_any
from bloomery_core.spec.scalars import (
    NOT_EMPTY,
    TEXT_OR_MAP,
    CheckName,
    Constant,
    Filled,
    LowerName,
    Name,
    Names,
    PartitionText,
    SomeNames,
    Type,
    Version,
)

MAX_FLATTEN_STEPS = 100
MAX_COMPUTED_COLUMNS = 200

SummaryAggregation = Literal[Aggregation, "percentile", "first", "last", "string_agg", "any", "all"]
_OWN_KEYS = {
    "order_by": ("first", "last", "string_agg"),
    "separator": ("string_agg",),
    "p": ("percentile",),
}
"""The keys that only some aggregates take."""
_NEEDED = {"first": "order_by", "last": "order_by", "percentile": "p"}

TextOrTexts = Annotated[
    Annotated[str, Tag("text")] | Annotated[tuple[str, ...], NOT_EMPTY, Tag("list")],
    Discriminator(lambda value: "text" if isinstance(value, str) else "list"),
]


class ViaStep(SpecModel):
    noun = "a `via` step"

    via: str
    """A to-one relationship from the base, or from an entity flattened earlier."""
    prefix: Name
    """Put before the name of each field of the related entity."""
    fields: Names | None = None
    """The related entity's fields to keep; all of them by default."""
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
    default: bool = False
    """The role that `--by month` means, where the mart has several."""


class SummaryColumnSpec(SpecModel):
    noun = "a summarized column"

    agg: SummaryAggregation
    """The aggregate."""
    expr: str
    """A SQL expression over the child's fields, and its parents' as `relationship.field`."""
    where: str | None = None
    """Only child rows for which this is true count."""
    order_by: TextOrTexts | None = None
    """For first, last and string_agg: expressions, each of which may end in `desc`."""
    separator: str | None = None
    """For string_agg: the text between two values; a comma by default."""
    p: Constant | None = None
    """For percentile: from 0 to 1."""
    default: Constant | None = None
    """The value where no child counts, in place of NULL."""
    per_row: bool = False
    """Confirms that a parent's value, or an average, is meant once for each child row."""

    def conflicts(self) -> Iterator[SpecParseError]:
        for key in self.given(*_OWN_KEYS):
            if self.agg not in _OWN_KEYS[key]:
                hint = f"remove it; it goes with {', '.join(_OWN_KEYS[key])}"
                yield SpecParseError(f"{self.agg} takes no `{key}`", at=self.key_at(key), hint=hint)
        if (needed := _NEEDED.get(self.agg)) and not self.given(needed):
            example = "0.9" if needed == "p" else "[created_at]"
            hint = f"add it, as in `{needed}: {example}`"
            yield SpecParseError(f"{self.agg} needs `{needed}`", at=self.at("agg"), hint=hint)
        if self.per_row and self.agg not in (*PER_ROW_AGGREGATES, "percentile"):
            message = f"a {self.agg} is the same however often a value is repeated"
            yield SpecParseError(message, at=self.key_at("per_row"), hint="remove `per_row`")


class SummarizeStep(SpecModel):
    noun = "a `summarize` step"

    summarize: TextOrTexts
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


class ComputedColumnSpec(SpecModel):
    noun = "a computed column"

    expr: str
    """A SQL expression over the columns before it. It may hold windows."""
    type: Type | None = None
    """That of the expression by default."""
    description: str | None = None
    """Reaches the docs and the column's comment."""
    classification: Literal["public", "internal", "pii", "secret"] | None = None
    """The highest of those that it reads by default."""


ComputedColumn = Annotated[
    Annotated[str, Tag("text")] | Annotated[ComputedColumnSpec, Tag("map")], TEXT_OR_MAP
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
    grants: GrantsSpec | None = None
    """Who may read it."""


class MartSpec(_GoldSpec):
    noun = "a mart"

    grain: str | None = None
    """The entity that each row is one of. It follows from the base."""
    base: str
    """The entity, model or mart that gives the mart its rows."""
    fields: SomeNames | None = None
    """The base's fields to keep, its key among them; all of them by default."""
    flatten: Annotated[tuple[FlattenStep, ...], Field(max_length=MAX_FLATTEN_STEPS)] = ()
    """Joins, date roles and summaries of children, each of which adds columns."""
    where: str | None = None
    """Keeps the rows for which this is true. It reads the base and the flattened columns."""
    columns: Annotated[dict[Name, ComputedColumn], Field(max_length=MAX_COMPUTED_COLUMNS)] = Field(
        default_factory=dict
    )
    """Computed after `flatten` and `where`, in order."""
    measures: Names = ()
    """The metrics that it serves. They need a date role."""
    reading: Literal["current"] | None = None
    """For a type2 base: one row for each key, at its current version."""
    cost_hint: Annotated[int, Field(ge=1)] = 1
    """Among the marts that can answer a request, the lowest wins."""
    assert_: tuple[MartAssertSpec, ...] = ()
    """Bounds on aggregates of the mart."""
    table: LowerName | None = None
    """Its name in `gold`; `mart_<name>` by default."""
    materialization: Literal["view", MaterializationName] | None = None
    """Whichever is given, it has the same rows. An incremental kind writes only what changed."""
    cluster_by: Names = ()
    """Columns to cluster, sort or index the table by, as the engine can."""
    tags: tuple[Filled, ...] = ()
    """The host's tags, for selecting models."""
    owner: str | None = None
    """Who answers for it."""
    description: str | None = None
    """Reaches the docs and the table's comment."""

    def conflicts(self) -> Iterator[SpecParseError]:
        marked = [step for step in self.flatten if isinstance(step, DateStep) and step.default]
        for step in marked[1:]:
            message = f"the role '{marked[0].role}' is the default already"
            yield SpecParseError(message, at=step.key_at("default"), hint="mark only one")
        is_view = self.materialization == "view"
        for key in self.given("partition_by", "cluster_by") if is_view else ():
            hint = "remove it, or write `materialization: full`"
            message = f"a view stores no rows, so it has no `{key}`"
            yield SpecParseError(message, at=self.key_at(key), hint=hint)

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
    materialization: MaterializationName | None = None
    """Whichever is given, the table always equals its full rebuild."""


class MartDocument(SpecModel):
    """Wide tables that answer questions without a join."""

    noun = "a document of marts"

    marts_version: Version
    """Marks a document of marts."""
    marts: dict[LowerName, MartSpec]
    """Each becomes the table `gold.mart_<name>`, unless it names another."""
    rollups: dict[LowerName, RollupSpec] = Field(default_factory=dict)
    """Measures of a mart, stored at a coarser grain in `gold.mart_<name>`."""
