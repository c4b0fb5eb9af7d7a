"""What the pass meets on its way, for the guardrails to judge."""

from collections import ChainMap
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from bloomery_core.base.location import Location
from bloomery_core.facts.columns import Facts, Holder, Privacy, Symbols
from bloomery_core.facts.tables import Table
from bloomery_core.ir.node import Classification


@dataclass(frozen=True, kw_only=True)
class Aggregation:
    """One value from many rows."""

    kind: Literal["metric", "summary", "window", "step"]
    agg: str
    value: Facts
    rows: Table
    by: Symbols = frozenset()
    """What the rows of a group agree in. A value counts once in each such group."""
    currency_by: Symbols = frozenset()
    """What they agree in besides. It keeps currencies apart, and excuses no repeated value."""
    per_row: bool = False
    is_added_up: bool = False
    """Whether its results are summed or averaged in turn, whatever `agg` is."""
    is_balance: bool = False
    output: str = ""
    """The column of a query that it is computed for."""
    at: Location

    @property
    def needs_one_currency(self) -> bool:
        return self.agg in ("sum", "avg", "median", "percentile") or self.is_added_up


@dataclass(frozen=True)
class Addition:
    """A `+` or a `-` between amounts in two currencies, of which at least one is fixed."""

    left: str
    left_code: str
    right: str
    right_code: str
    at: Location


@dataclass(frozen=True)
class Statement:
    """A class that a spec states, beside the one that the value has inherited."""

    holder: Holder
    stated: Classification
    inherited: Privacy
    at: Location


class Share(NamedTuple):
    """What deriving one relation adds to the findings."""

    tables: dict[str, Table]
    aggregations: list[Aggregation]
    additions: list[Addition]
    statements: list[Statement]


@dataclass
class Findings:
    tables: MutableMapping[str, Table] = field(default_factory=dict)
    """By the name that specs read them by, such as `gold.mart_orders`, in lower case."""
    aggregations: list[Aggregation] = field(default_factory=list)
    additions: list[Addition] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    flows: set[str] = field(default_factory=set)
    """The metrics whose values provably add up over time."""
    handed: dict[str, Privacy] = field(default_factory=dict)
    """By each step's ref, the class of all that it is handed."""
    mart_tables: dict[str, str] = field(default_factory=dict)
    """By a mart's name, that of its table."""

    def silver(self, name: str) -> Table:
        return self.tables[f"silver.{name}".lower()]

    def gold(self, name: str) -> Table:
        return self.tables[f"gold.{self.mart_tables.get(name, f'mart_{name}')}".lower()]

    def share_of(self, name: str, derive: Callable[[], Table]) -> Share:
        """Takes out what `derive` adds, so that this compile and later ones can `add` it."""
        whole = self.tables, self.aggregations, self.additions, self.statements
        share = Share({}, [], [], [])
        self.tables = ChainMap(share.tables, self.tables)
        self.aggregations, self.additions, self.statements = share[1:]
        share.tables[name] = derive()
        self.tables, self.aggregations, self.additions, self.statements = whole
        return share

    def add(self, share: Share) -> None:
        for name, table in share.tables.items():
            # A table gains a column when one is asked for, which must not outlast this compile.
            self.tables[name] = replace(table.copy(), columns=dict(table.columns))
        self.aggregations += share.aggregations
        self.additions += share.additions
        self.statements += share.statements

    def classified(
        self, facts: Facts, holder: Holder, stated: Classification | None, at: Location
    ) -> Facts:
        """The facts of the column that stores a value."""
        if not (stated or facts.privacy.level):
            return facts
        if stated:
            self.statements.append(Statement(holder, stated, facts.privacy, at))
        return facts._replace(privacy=facts.privacy.stored(holder, stated))
