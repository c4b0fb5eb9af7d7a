"""The facts of a table: those of its columns, and which of its values determine which.

A value is repeated where what it varies by does not determine the row. Keys, joins, groups and
filters all come down to such dependencies.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple, Self

from bloomery_core.facts.columns import (
    UNCLASSIFIED,
    Addend,
    Currency,
    Facts,
    Privacy,
    Symbol,
    Symbols,
)
from bloomery_core.facts.versions import VERSION_END, VERSION_START

MANY_ROWS, MAX_COPIES = 50, 4
"""A table may hold the facts of any number of joined rows, but few copies of a table with many."""

_NONE: Symbols = frozenset()
_MOST_PRODUCTS = 16
_MOST_HIDDEN_READINGS = 8


class TooEntangled(Exception):
    """A query reads a table that is past `MAX_COPIES`."""


class Origin(NamedTuple):
    """The row of an entity that some of a table's values were read from."""

    entity: str
    key: tuple[Symbol, ...]
    values: dict[str, Symbol]
    """By the entity's names for them."""
    is_chosen: bool = False
    """Whether a condition may have left one version of each key, though that is not proved."""

    def renamed(self, new: Callable[[Symbol], Symbol | None]) -> "Origin | None":
        """Less the values that have no new symbol. Without its key it tells nothing."""
        key = tuple(filter(None, map(new, self.key)))
        values = {name: found for name, old in self.values.items() if (found := new(old))}
        return self._replace(key=key, values=values) if len(key) == len(self.key) else None


@dataclass(eq=False)
class Table:
    row: Symbol
    columns: dict[str, Facts] = field(default_factory=dict)
    """By name in lower case."""
    dependencies: dict[Symbols, Symbols] = field(default_factory=dict)
    constants: dict[Symbol, object] = field(default_factory=dict)
    """The values that all rows share; None where the specs do not say which it is."""
    synonyms: list[tuple[Symbol, Symbol]] = field(default_factory=list)
    """Pairs that name the same thing, as `cur` and `UPPER(cur)` do, or the two sides of a join."""
    equalities: list[tuple[Symbol, Symbol]] = field(default_factory=list)
    """Those of `synonyms` that are the very same value."""
    origins: tuple[Origin, ...] = ()
    events: Symbols = _NONE
    """Rows of entities that hold each thing once, and not anew for each date or version."""
    unlisted: Privacy = UNCLASSIFIED
    """That of any column that is not in `columns`."""
    is_outside: bool = False
    """Whether the rows come from outside the project, which knows neither columns nor key."""
    is_open: bool = False
    """Whether a star has brought columns that `columns` lacks, so that their order is unknown."""
    copies: int = 0
    """How many readings of tables with `MANY_ROWS` went into it."""

    @classmethod
    def of(cls, name: str, *, is_outside: bool = False) -> Self:
        return cls(Symbol(name), is_outside=is_outside)

    def copy(self) -> Self:
        """The same rows and columns, for a filter to narrow."""
        return replace(
            self,
            dependencies=dict(self.dependencies),
            constants=dict(self.constants),
            synonyms=list(self.synonyms),
            equalities=list(self.equalities),
        )

    def column(self, name: str) -> Facts:
        name = name.lower()
        if name not in self.columns:
            shadowed = self.columns.get(name.removesuffix("__direct"))
            facts = shadowed or Facts(self.row, self.own, privacy=self.unlisted)
            self.columns[name] = facts._replace(symbol=self.value(name, facts.varies_by))
        return self.columns[name]

    @property
    def own(self) -> tuple[Addend, ...]:
        """The addends of a value that each row has for itself."""
        return (Addend(frozenset((self.row,)), self.row.name),)

    @property
    def privacy(self) -> Privacy:
        return Privacy.highest([self.unlisted, *(each.privacy for each in self.columns.values())])

    @property
    def has_a_row_per_event(self) -> bool:
        events = self.events & self.determined([self.row])
        return any(self.row in self.determined([each]) for each in events)

    def value(self, name: str, computed_from: Iterable[Symbol]) -> Symbol:
        symbol = Symbol(name)
        self.depend(computed_from, symbol)
        return symbol

    def depend(self, determinant: Iterable[Symbol], *dependents: Symbol) -> None:
        key = frozenset(determinant)
        self.dependencies[key] = self.dependencies.get(key, _NONE).union(dependents)

    def add_key(self, names: Iterable[str]) -> None:
        self.depend([self.column(name).symbol for name in names], self.row)

    def equate(self, first: Symbol, second: Symbol) -> None:
        self.depend([first], second)
        self.depend([second], first)
        self.synonyms.append((first, second))
        self.equalities.append((first, second))

    def absorb(self, other: "Table") -> None:
        for determinant, dependents in other.dependencies.items():
            self.depend(determinant, *dependents)
        self.copies += other.copies
        self.constants |= other.constants
        self.events |= other.events
        self.synonyms += other.synonyms
        self.equalities += other.equalities
        self.origins += tuple(each for each in other.origins if each not in self.origins)

    def identify(self) -> None:
        """Two readings of an entity that are joined on its key are one row, with equal values."""
        known = None
        while known != len(self.equalities):
            known = len(self.equalities)
            for ours, theirs in combinations(self.origins, 2):
                keys = zip(ours.key, theirs.key, strict=False)
                if ours.entity == theirs.entity and all(b in self.equals_of([a]) for a, b in keys):
                    self._equate_values(ours, theirs)

    def _equate_values(self, ours: Origin, theirs: Origin) -> None:
        fixed = self.determined(())  # an outer join's filter says nothing of its other side
        for name, value in ours.values.items():
            other = theirs.values.get(name, value)
            if fixed.isdisjoint((value, other)) and other not in self.equals_of([value]):
                self.equate(value, other)

    def join(self, other: "Table") -> None:
        """Each row becomes a pair of rows, until conditions say that one determines the other."""
        self.absorb(other)
        pair = (self.row, other.row)
        self.row = self.value(" and ".join(dict.fromkeys(each.name for each in pair)), pair)
        self.depend([self.row], *pair)

    def group(self, by: Iterable[Symbol], name: str) -> Symbol:
        """Stands for the rows that agree in `by`."""
        by = tuple(by)
        group = self.value(name, by)
        self.depend([group], *by)
        return group

    def determined(self, by: Iterable[Symbol]) -> set[Symbol]:
        known, pending = {*by, *self.constants}, list(self.dependencies.items())
        while True:
            waiting = []
            for determinant, dependents in pending:
                if determinant <= known:
                    known |= dependents
                else:
                    waiting.append((determinant, dependents))
            if len(waiting) == len(pending):
                return known
            pending = waiting

    def repeats(self, addend: Addend, within: Symbols = _NONE) -> bool:
        """Whether two rows that agree in `within` may hold the very same value."""
        by = addend.varies_by | within
        return self.row not in by and self.row not in self.determined(by)

    def has_versions_of(self, origin: Origin, within: Symbols = _NONE) -> bool:
        """Whether rows that agree in `within` may be several versions of one key.

        Versions that are grouped by their own dates stand for changes, and each counts.
        """
        *key, version = origin.key
        return (
            version.name == VERSION_START
            and not origin.is_chosen
            and version in self.determined([self.row]) - self.determined([*key, *within])
            and within.isdisjoint(self._dates_of(origin, VERSION_START, VERSION_END))
        )

    def choose_versions(self, tested: Symbols) -> None:
        self.origins = tuple(
            each._replace(is_chosen=True) if tested & self._dates_of(each, VERSION_END) else each
            for each in self.origins
        )

    def _dates_of(self, origin: Origin, *names: str) -> set[Symbol]:
        """With all that is computed from them alone."""
        dates = [each for each in origin.values.values() if each.name in names]
        return self.determined(dates) - self.determined(()) if dates else set()

    def synonyms_of(self, symbol: Symbol) -> list[Symbol]:
        return _linked([symbol], self.synonyms)

    def equals_of(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        return _linked(symbols, self.equalities)

    def constant(self, symbol: Symbol) -> object:
        values = (self.constants.get(each) for each in self.synonyms_of(symbol))
        return next((value for value in values if value is not None), None)

    def fixes(self, currency: str | Symbol, by: Iterable[Symbol] = ()) -> bool:
        """Whether rows that agree in `by` are in one currency."""
        if isinstance(currency, str):
            return True
        return not self.determined(by).isdisjoint(self.synonyms_of(currency))

    def settled(self, currency: Currency) -> Currency:
        """Without synonyms, and with its code for each that a filter has fixed."""
        if not currency:
            return currency
        found: set[str | Symbol] = set()
        for each in currency:
            if isinstance(each, str):
                found.add(each)
            elif isinstance(code := self.constant(each), str):
                found.add(code.upper())
            elif not self.fixes(each) and found.isdisjoint(self.synonyms_of(each)):
                found.add(each)
        return frozenset(found)

    def holder_of(self, currency: Symbol) -> str | None:
        """The column that says which currency a row is in."""
        for symbol in self.synonyms_of(currency):
            for name, facts in self.columns.items():
                if facts.symbol is symbol:
                    return name
        reach = {name: self.determined([each.symbol]) for name, each in self.columns.items()}
        telling = (n for n, found in reach.items() if currency in found and self.row not in found)
        return min(telling, key=lambda name: len(reach[name]), default=None)

    def another(self) -> "Table":
        """The table read once more. Its rows are not tied to those of any other reading."""
        new: Callable[[Symbol], Symbol] = cache(lambda symbol: Symbol(symbol.name))

        @cache
        def addends(old: tuple[Addend, ...]) -> tuple[Addend, ...]:
            return tuple(a._replace(varies_by=frozenset(map(new, a.varies_by))) for a in old)

        def renamed(old: Facts) -> Facts:
            held = old.currency and (c if isinstance(c, str) else new(c) for c in old.currency)
            privacy = old.privacy.renamed(partial(map, new))
            return Facts(new(old.symbol), addends(old.addends), frozenset(held), privacy)

        return replace(
            self,
            row=new(self.row),
            events=frozenset(map(new, self.events)),
            columns={name: renamed(facts) for name, facts in self.columns.items()},
            dependencies={
                frozenset(map(new, determinant)): frozenset(map(new, dependents))
                for determinant, dependents in self.dependencies.items()
            },
            constants={new(symbol): value for symbol, value in self.constants.items()},
            synonyms=[(new(first), new(second)) for first, second in self.synonyms],
            equalities=[(new(first), new(second)) for first, second in self.equalities],
            origins=tuple(filter(None, (each.renamed(new) for each in self.origins))),
        )

    def read_by_query(self) -> "Table":
        """`another`, for SQL. Each self-join of a self-join may double what a table holds."""
        facts = self.columns.values()
        hidden: set[object] = {symbol for by in self.dependencies for symbol in by}
        hidden.update(*(each.varies_by for each in facts), *(each.currency for each in facts))
        hidden.update(*(each.privacy.subjects for each in facts))
        is_large = max(len(hidden), len(self.dependencies) // 2) > MANY_ROWS + 2 * len(facts)
        if is_large and self.copies > MAX_COPIES:
            raise TooEntangled
        table = self.another()
        table.copies = max(self.copies, 1) if is_large else 0
        return table

    def stored(self, columns: dict[str, Facts], name: str | None = None) -> "Table":
        """A table of `columns`, without what only its query knew. `name` then owns its values."""
        row, own = self.row, self.own
        row.name = name or row.name

        @cache
        def addends(old: tuple[Addend, ...]) -> tuple[Addend, ...]:
            kept = (
                Addend(each.varies_by, *each[1:5])
                if self.repeats(each)
                else Addend(own[0].varies_by, name or each.owner, *each[2:5])
                for each in old or own
            )
            return tuple(dict.fromkeys(kept))

        columns = {
            each: Facts(
                old.symbol,
                addends(old.addends),
                self.settled(old.currency),
                old.privacy.renamed(self.equals_of),
            )
            for each, old in columns.items()
        }
        shown = {row, *(facts.symbol for facts in columns.values())}
        varying = {s for f in columns.values() for each in f.addends for s in each.varies_by}
        shown |= varying
        shown.update(c for f in columns.values() for c in f.currency if isinstance(c, Symbol))
        origins = self._origins_in(shown, varying)
        shown.update(symbol for each in origins for symbol in each.values.values())
        table = replace(
            self,
            columns=columns,
            dependencies={},
            constants={},
            synonyms=[],
            equalities=[],
            origins=origins,
            events=frozenset((row,)) if self.has_a_row_per_event else _NONE,
        )
        for determinant, dependents in _projected(self, shown):
            table.depend(determinant, *dependents)
        table.depend([row], *(facts.symbol for facts in columns.values()))
        table.constants = {each: self.constant(each) for each in shown & self.determined(())}
        for symbol in dict.fromkeys(s for pair in self.synonyms for s in pair if s in shown):
            table.synonyms += [(symbol, s) for s in self.synonyms_of(symbol)[1:] if s in shown]
            table.equalities += [(symbol, s) for s in self.equals_of([symbol])[1:] if s in shown]
        return table

    def _origins_in(self, shown: set[Symbol], owners: set[Symbol]) -> tuple[Origin, ...]:
        """A hidden value stays if it names one of `owners`, since a join may bring it back, or
        if a later sum needs it to tell that these rows are versions."""
        owners = owners - {self.row}
        telling = {symbol for determinant in self.dependencies for symbol in determinant}
        versioned = (each.values.values() for each in self.origins if self.has_versions_of(each))
        of_versions = telling.intersection(symbol for each in versioned for symbol in each)

        @cache
        def kept(symbol: Symbol) -> Symbol | None:
            if symbol in shown:
                return symbol
            if equal := next((each for each in self.equals_of([symbol]) if each in shown), None):
                return equal
            names_owner = owners and symbol in telling and owners & self.determined([symbol])
            return symbol if names_owner or symbol in of_versions else None

        found: dict[tuple[str, tuple[Symbol, ...]], Origin] = {}
        hidden_readings = Counter[str]()
        for each in self.origins:
            if origin := each.renamed(kept):
                # Self-joins double these. To forget one can only make a value seem repeated.
                is_hidden = not shown.issuperset(origin.key)
                hidden_readings[origin.entity] += is_hidden
                if not is_hidden or hidden_readings[origin.entity] <= _MOST_HIDDEN_READINGS:
                    found.setdefault(origin[:2], origin).values.update(origin.values)
        return tuple(found.values())


def _linked(start: Iterable[Symbol], pairs: Sequence[tuple[Symbol, Symbol]]) -> list[Symbol]:
    found, partners = list(start), defaultdict(list)
    for first, second in pairs:
        partners[first].append(second)
        partners[second].append(first)
    seen = set(found)
    for each in found:
        for other in partners[each]:
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def _projected(table: Table, shown: set[Symbol]) -> list[tuple[Symbols, Symbols]]:
    """The dependencies among `shown`. Left in, the others would double with each self-join."""
    fixed = table.determined(())
    found = _merged((by - fixed, of - fixed) for by, of in table.dependencies.items())
    pending = deque({symbol for by in found for symbol in by} - shown)
    postponed, shown = set(), set(shown)
    while pending:
        hidden = pending.popleft()
        ways = [by for by, of in found.items() if hidden in of and hidden not in by]
        # What both follows from it and determines it can stand for it. Trying every way instead
        # would multiply the dependencies with each join, so that comes last.
        implied = found.get(frozenset((hidden,)), _NONE)
        twin = min((way for way in ways if way <= implied), key=len, default=_NONE)
        if not twin and len(ways) > 1 and hidden not in postponed:
            postponed.add(hidden)
            pending.append(hidden)
            continue
        if not twin and len(ways) > 1 and _would_multiply(hidden, len(ways), found):
            shown.add(hidden)  # it says the same in fewer dependencies
            continue
        found = _merged(
            (each, of - {hidden} | twin if hidden in of else of)
            for by, of in found.items()
            for each in (
                [by - {hidden} | way for way in ([twin] if twin else ways)]
                if hidden in by
                else [by]
            )
        )
    return [(by, of & shown - by) for by, of in found.items() if not (of & shown) <= by]


def _would_multiply(hidden: Symbol, ways: int, determinants: Iterable[Symbols]) -> bool:
    return ways * sum(hidden in each for each in determinants) > _MOST_PRODUCTS


def _merged(dependencies: Iterable[tuple[Symbols, Symbols]]) -> dict[Symbols, Symbols]:
    found: dict[Symbols, Symbols] = {}
    for by, of in dependencies:
        if not of <= by:
            found[by] = found[by] | of if by in found else of
    return found


def union(branches: Sequence[Table], name: str) -> Table:
    """The rows of all `branches`, whose columns have the same names."""
    table = Table.of(name, is_outside=all(each.is_outside for each in branches))
    table.unlisted = Privacy.highest(each.unlisted for each in branches)
    table.copies = sum(each.copies for each in branches)
    if all(each.has_a_row_per_event for each in branches):
        table.events = frozenset((table.row,))
    symbols = {column: table.value(column, [table.row]) for column in branches[0].columns}

    def across(branch: Table, old: Symbols) -> Iterator[Symbol]:
        equals = branch.equals_of(old)
        return (new for name, new in symbols.items() if branch.column(name).symbol in equals)

    for column, symbol in symbols.items():
        addends = (a for each in branches for a in _addends_across(each, column, table, symbols))
        table.columns[column] = Facts(
            symbol,
            tuple(dict.fromkeys(addends)),
            _currency_across(branches, column, table, symbols),
            Privacy.highest(b.column(column).privacy.renamed(partial(across, b)) for b in branches),
        )

    def origins(branch: Table) -> list[Origin]:
        found = (
            each.renamed(lambda old: next(across(branch, frozenset((old,))), None))
            for each in branch.origins
        )
        return [*filter(None, found)]

    first, *others = map(origins, branches)
    table.origins = tuple(each for each in first if all(each in other for other in others))
    return table


def _addends_across(
    branch: Table, column: str, table: Table, symbols: dict[str, Symbol]
) -> Iterator[Addend]:
    """A value that is repeated in its branch stays tied to the columns that it was tied to."""
    value = branch.column(column)
    for addend in value.addends or branch.own:
        owner = table.row
        if branch.repeats(addend):
            owner, known = Symbol(addend.owner), branch.determined(addend.varies_by)
            for name, symbol in symbols.items():
                theirs = branch.column(name).symbol
                if theirs in known:
                    table.depend([owner], symbol)
                if value.symbol in branch.determined([theirs]):
                    table.depend([symbol], symbols[column])
        yield addend._replace(varies_by=frozenset((owner,)))


def _currency_across(
    branches: Sequence[Table], column: str, table: Table, symbols: dict[str, Symbol]
) -> Currency:
    held = [(each, found) for each in branches if (found := each.column(column).currency)]
    held = [(branch, found) for branch, old in held if (found := branch.settled(old))]
    distinct = {found for _, found in held}
    if len(distinct) < 2 and all(isinstance(c, str) for found in distinct for c in found):
        return next(iter(distinct), frozenset())
    if any(len(found) > 1 for found in distinct):
        return frozenset((Symbol("currency"),))

    def tells(name: str) -> bool:
        """Whether the column holds the code, or else one constant for each currency."""
        meaning: dict[object, str | Symbol] = {}
        for branch, (currency,) in held:
            symbol = branch.column(name).symbol
            if isinstance(currency, Symbol):
                if symbol not in branch.synonyms_of(currency):
                    return False
            elif (value := branch.constant(symbol)) is None or (
                meaning.setdefault(value, currency) != currency
            ):
                return False
        return True

    def spells(name: str) -> bool:
        codes = ((b, c) for b, (c,) in held if isinstance(c, str))
        return all(branch.constant(branch.column(name).symbol) == code for branch, code in codes)

    telling = [name for name in symbols if tells(name)]
    if spelling := next(filter(spells, telling), None):
        return frozenset((symbols[spelling],))
    currency = Symbol("currency")
    for name in telling:
        table.depend([symbols[name]], currency)
    return frozenset((currency,))
