"""Tests of the specs: the rows that go in, and what must come out."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Any

from pydantic import PlainValidator, WithJsonSchema

from bloomery_core.base.errors import SpecParseError
from bloomery_core.spec.loader import describe
from bloomery_core.spec.model import Refusal, SpecModel
from bloomery_core.spec.scalars import LowerName, NameOrNames, Version, matching
from bloomery_core.spec.written import Items, Keys, Text

_ROWS_HINT = "write [{id: 1}, {id: 2}], [] for no rows, or the path of a CSV file"


def _rows(value: object) -> Items | Text:
    if isinstance(value, Text) and value.lower().endswith((".csv", ".tsv")):
        return value
    if not isinstance(value, Items):
        raise Refusal(f"rows are needed here, and this is {describe(value)}", _ROWS_HINT)
    for row in value:
        if not isinstance(row, Keys):
            raise Refusal(f"a row must be a map, not {describe(row)}", "write {id: 1}", row)
    return value


def _answer(value: object) -> Items:
    hint = "write each row as a list, with the values of `by` and then the metrics: [[paid, 7]]"
    if not isinstance(value, Items):
        raise Refusal(f"'rows' must be a list, not {describe(value)}", hint)
    for row in value:
        if not isinstance(row, Items):
            raise Refusal(f"a row must be a list, not {describe(row)}", hint, row)
    return value


def _filter(value: object) -> Keys:
    if not isinstance(value, Keys):
        raise Refusal(f"a filter must be a map, not {describe(value)}", "write {status: paid}")
    return value


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError as error:
        raise Refusal(f"the calendar has no {text}", "write year-month-day") from error


_ROWS_SCHEMA = {
    "anyOf": [
        {"type": "array", "items": {"type": "object"}},
        {"type": "string", "pattern": r"\.[cCtT][sS][vV]$"},
    ]
}
Rows = Annotated[Items | Text, PlainValidator(_rows), WithJsonSchema(_ROWS_SCHEMA)]
"""Maps as they were written, since only a column's type tells what a value is. Or a path."""
Answer = Annotated[
    Items, PlainValidator(_answer), WithJsonSchema({"type": "array", "items": {"type": "array"}})
]
Filter = Annotated[Keys, PlainValidator(_filter), WithJsonSchema({"type": "object"})]
Day = Annotated[
    date, matching("[0-9]{4}-[0-9]{2}-[0-9]{2}", "a date", "write it like 2024-01-31", _day)
]


class AnswerSpec(SpecModel):
    noun = "a test's request"

    metrics: NameOrNames
    """The metrics to compute."""
    by: NameOrNames = ()
    """The dimensions to group by."""
    where: Filter | None = None
    """A filter, as `bloomery query --where` takes it."""
    rows: Answer
    """The whole answer, in any order. A row has the values of `by`, and then the metrics."""

    def conflicts(self) -> Iterator[SpecParseError]:
        columns = (*self.by, *self.metrics)
        if not self.metrics:
            yield SpecParseError("'metrics' is empty", at=self.at("metrics"), hint="name a metric")
            return
        for position, row in enumerate(self.rows):
            if len(row) != len(columns):
                yield SpecParseError(
                    f"this row has {len(row)} value(s), and the answer has {len(columns)}",
                    at=self.at("rows", position),
                    hint=f"write [{', '.join(columns)}]",
                )


class BuildSpec(SpecModel):
    noun = "a test's build"

    given_: dict[str, Rows] = {}  # noqa: RUF012
    """The rows of sources, or of entities and models, which then stand in for all upstream."""
    expect: dict[str, Rows] = {}  # noqa: RUF012
    """All the rows of each of these tables, in any order. Only the columns named are compared."""
    metrics: tuple[AnswerSpec, ...] = ()
    """Requests for metrics, with their answers."""
    blocked: NameOrNames = ()
    """The checks that must stop this build."""
    run_date: Day | None = None
    """The date of this build."""

    @property
    def expects_anything(self) -> bool:
        return bool(self.expect or self.metrics or self.blocked)


class SpecTest(BuildSpec):
    noun = "a test"

    description: str | None = None
    """What it shows."""
    then: tuple[BuildSpec, ...] = ()
    """Later builds. Their `given` replaces the rows of the sources that it names."""

    @property
    def builds(self) -> tuple[BuildSpec, ...]:
        return (self, *self.then)

    @property
    def subjects(self) -> set[str]:
        """The tables, marts and metrics that it expects something of, without schema or suffix."""
        tables = {name.rpartition(".")[2] for build in self.builds for name in build.expect}
        tables |= {name.removesuffix("__reject") for name in tables}
        metrics = (name for b in self.builds for each in b.metrics for name in each.metrics)
        return {*tables, *(name.removeprefix("mart_") for name in tables), *metrics}

    def conflicts(self) -> Iterator[SpecParseError]:
        if not any(build.expects_anything for build in self.builds):
            hint = "add `expect`, `metrics` or `blocked`"
            yield SpecParseError("this test expects nothing", at=self.at(), hint=hint)

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        needed = ("expect", "metrics", "blocked", "then")
        return keys | {"anyOf": [{"required": [key]} for key in needed]}


class SpecTestDocument(SpecModel):
    """Tests that `bloomery test` runs. They change nothing that is built."""

    noun = "a document of tests"

    tests_version: Version
    """Marks a document of tests."""
    tests: dict[LowerName, SpecTest]
    """Tests by name."""
