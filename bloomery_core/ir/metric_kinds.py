"""The kinds of metric.

Each says here what it reads and how it is put in words, which serves lineage, `plan`, `explain`
and the docs page. The planner and the exports match on `Kind` to the end, so mypy lists the places
that a new one needs.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal

from bloomery_core.base.location import NOWHERE, Location
from bloomery_core.base.values import Value
from bloomery_core.ir.node import Node
from bloomery_core.ir.terms import Term, names_in

REAGGREGATED_BY = {"sum": "sum", "count": "sum", "min": "min", "max": "max"}
"""The aggregates whose partial results combine, and what combines them."""

Spelling = Callable[[str], str]
"""How to write the name of a column."""


@dataclass(frozen=True)
class Mention(Node):
    """A name in a list, with its place there."""

    name: str


@dataclass(frozen=True)
class Span:
    """A length of calendar time, such as 7 days."""

    count: int
    grain: str

    def __str__(self) -> str:
        return f"{self.count} {self.grain}{'s' if self.count != 1 else ''}"


@dataclass(frozen=True)
class StartOf:
    """Back to the start of the enclosing week, month, ..."""

    grain: str


@dataclass(frozen=True)
class AllTime:
    """Back to the first row."""


Reach = Span | StartOf
"""How far a window or an offset looks back."""


@dataclass(frozen=True, kw_only=True)
class MetricFilter(Node):
    dimension: str
    op: str
    values: tuple[Value, ...] = ()
    column: str | None = None
    condition: Term


@dataclass(frozen=True, kw_only=True)
class Measure(Node):
    """An aggregate of rows. Its terms read columns that each mart carrying it has."""

    agg: str
    p: Decimal | None = None
    """Which percentile, from 0 to 1."""
    value: Term
    text: str = field(compare=False)
    """`expr` as it was written."""
    filters: tuple[MetricFilter, ...] = ()
    is_flow: bool = False
    per_row: bool = False
    currency_columns: tuple[str, ...] = ()
    """The columns that hold the currency of what it sums or averages, less any that its own
    filters or `expr` fix. A request groups by each, or filters it to one value."""

    @property
    def columns_read(self) -> list[str]:
        terms = (self.value, *(each.condition for each in self.filters))
        return [name for term in terms for name in names_in(term)]

    @property
    def is_sum_or_count(self) -> bool:
        return self.agg in ("sum", "count", "count_distinct")

    @property
    def is_zero_without_rows(self) -> bool:
        """Whether 0 is a true value for a group that has none of its rows."""
        return self.is_sum_or_count

    @property
    def adds_its_results(self) -> bool:
        """Whether the results of `agg` are then summed or averaged."""
        return False

    @property
    def rollup_obstacle(self) -> str | None:
        """Why it cannot be stored for groups, and combined from them."""
        if self.agg in REAGGREGATED_BY:
            return None
        return f"the {self.agg} of a whole does not follow from that of its parts"

    def over_time(self, spell: Spelling = str) -> tuple[str, str] | None:
        """The key that says how it runs over time, and that key's value in words."""
        return None


@dataclass(frozen=True, kw_only=True)
class Total(Measure):
    """Of all of a group's rows, and of no others."""


@dataclass(frozen=True, kw_only=True)
class Balance(Measure):
    """Of the rows of some snapshots: `semi_additive`."""

    over: str
    rule: str
    per: tuple[str, ...] = ()
    over_at: Location = field(default=NOWHERE, compare=False, repr=False)

    @property
    def columns_read(self) -> list[str]:
        return [*super().columns_read, self.over, *self.per]

    @property
    def is_zero_without_rows(self) -> bool:
        return False  # a period without a snapshot is unknown

    @property
    def adds_its_results(self) -> bool:
        return self.rule == "avg" or bool(self.per)

    @property
    def rollup_obstacle(self) -> str | None:
        return f"its values cannot be summed over {self.over}"

    def over_time(self, spell: Spelling = str) -> tuple[str, str]:
        per = f" per {', '.join(map(spell, self.per))}" if self.per else ""
        return "semi_additive", f"{self.rule} over {spell(self.over)}{per}"


@dataclass(frozen=True, kw_only=True)
class Running(Measure):
    """Of the rows in a window of days: `cumulative`."""

    window: Reach | AllTime
    period_agg: str = "last"

    @property
    def is_zero_without_rows(self) -> bool:
        return self.is_sum_or_count and self.period_agg != "average"

    @property
    def adds_its_results(self) -> bool:
        return self.period_agg == "average"

    @property
    def rollup_obstacle(self) -> str | None:
        return "its windows overlap, so their values cannot be summed"

    def over_time(self, spell: Spelling = str) -> tuple[str, str]:
        match self.window:
            case Span():
                covered = f"the last {self.window}"
            case StartOf(grain):
                covered = f"its {grain.replace('_', ' ')} so far"
            case AllTime():
                covered = "all rows so far"
        is_average = self.period_agg == "average"
        shown = "the average of its days" if is_average else f"its {self.period_agg} day"
        return "cumulative", f"each day covers {covered}, and a longer period shows {shown}"


@dataclass(frozen=True, kw_only=True)
class MetricInput(Node):
    alias: str
    metric: str
    offset: Reach | None = None
    ignore: tuple[Mention, ...] = ()
    """The dimensions that it is totalled over."""
    ignored_columns: tuple[tuple[str, str], ...] = ()
    """Each mart and column that those stand for."""
    zero_beside: tuple[str, ...] = ()
    """The aliases of the inputs beside whose rows it is 0, where it has none of its own."""


@dataclass(frozen=True, kw_only=True)
class Composite(Node):
    """Made of other metrics, so no mart carries it."""

    inputs: tuple[MetricInput, ...]
    text: str = field(compare=False)


@dataclass(frozen=True, kw_only=True)
class Formula(Composite):
    """Composite after aggregation. `value` reads the inputs by their aliases."""

    value: Term
    has_mixed_inputs: bool = False


@dataclass(frozen=True, kw_only=True)
class Derived(Formula):
    """Any expression over its inputs."""


@dataclass(frozen=True, kw_only=True)
class Ratio(Formula):
    """Its inputs are the numerator, then the denominator."""

    includes_zero_denominator: bool = False


@dataclass(frozen=True, kw_only=True)
class Conversion(Composite):
    """The share of things with a row of the second input soon after one of the first."""

    by: str
    window: Span
    to_mart: str
    """Where the second input is read."""
    things: tuple[tuple[str, str], ...]
    """The column that holds `by`, on `to_mart` and on each mart of the first input."""


MeasureKind = Total | Balance | Running
Kind = MeasureKind | Derived | Ratio | Conversion


def looking_back(reach: Reach) -> str:
    match reach:
        case Span():
            return f"{reach} back"
        case StartOf():
            return f"to the {reach.grain}'s start back"
