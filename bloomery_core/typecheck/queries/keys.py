"""Which values tell a query's rows apart. Here two NULLs are alike, as they are in a group."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bloomery_core.base import types
from bloomery_core.ir.aggregates import Aggregate, Window
from bloomery_core.ir.queries import Join, Keys, Select, TableColumn, columns_in, implied_by
from bloomery_core.ir.terms import Call, Const, Term, walk
from bloomery_core.typecheck.queries.scopes import Shape

Atom = Hashable
"""A term; or an alias, which stands for that table's row."""
_Dependency = tuple[frozenset[Atom], frozenset[Atom]]

_GROUP = "the group"
_MOST_KEYS = 8
_NEVER_NULL = ("count", "count_distinct", "row_number", "rank", "dense_rank", "ntile", "run_date")
_NULL_IF_ANY_IS = ("date_trunc", "date_part", "date_add", "cast", "concat", "add", "subtract")
_SORTABLE = (*types.SIMPLE_TYPES, "decimal")


@dataclass
class Rows:
    """The rows of a FROM clause, and then of the clauses that follow it."""

    aliases: list[str] = field(default_factory=list)
    identity: list[Atom] = field(default_factory=list)
    """Rows that agree in all of these are one row."""
    dependencies: list[_Dependency] = field(default_factory=list)
    required: set[Atom] = field(default_factory=set)
    unique: list[_Dependency] = field(default_factory=list)
    """Dependencies that hold once their determinants are known not to be NULL."""
    versions: list[tuple[str, frozenset[Atom]]] = field(default_factory=list)
    """The alias and the key of each type2 entity."""
    telling: list[Term] = field(default_factory=list)
    """Each table's key, or else all of its columns."""

    @classmethod
    def of(cls, alias: str, shape: Shape, given: Iterable[Atom] = ()) -> "Rows":
        """The keys of a lateral subquery hold for each value of what it is `given`."""
        columns, rows = shape.read_as(alias), cls([alias], [alias])

        def named(names: Iterable[str]) -> frozenset[Atom]:
            return frozenset(columns[name] for name in names)

        rows.depend([alias], columns.values())
        for key in shape.keys:
            rows.depend(named(key).union(given), [alias])
        rows.required = {alias, *named(shape.required)}
        rows.unique = [(named(each), frozenset([alias])) for each in shape.unique]
        rows.versions = [(alias, named(shape.versioned_by))] if shape.versioned_by else []
        telling = (columns[name] for name in (shape.keys[0] if shape.keys else shape.columns))
        rows.telling = [each for each in telling if each.type.kind in _SORTABLE]
        return rows

    def depend(self, determinant: Iterable[Atom], dependents: Iterable[Atom]) -> None:
        self.dependencies.append((frozenset(determinant), frozenset(dependents)))

    def join(self, other: "Rows", join: Join) -> None:
        if join.side == "left":
            other._pad(join)
        elif join.side == "right":
            self._pad(join)
        elif join.side == "full":
            merged = [*self._merged_keys(other, join)]
            self._pad(None)
            other._pad(None)
            for key in merged:
                self.depend(key, [*self.identity, *other.identity])
        self.aliases += other.aliases
        self.identity += other.identity
        self.dependencies += other.dependencies
        self.required |= other.required
        self.unique += other.unique
        self.versions += other.versions
        self.telling += other.telling
        if join.side == "inner":
            self.require(join.on)

    def require(self, condition: Term | None, only_own: bool = False) -> None:
        """Leaves the rows that meet `condition`. With `only_own`, it says nothing of others."""
        parts = [*implied_by(condition)]
        for given, value, is_strict in (each for part in parts for each in _equalities(part)):
            if not only_own or self._owns(value):
                self.depend([given], [value])
                self.required |= {value} if is_strict else set()
        for part in parts:
            match part:
                case Call("not", (Call("is_null", (value,)),)) if self._owns(value):
                    self.required.add(value)
        for alias, key in self.versions:
            for moment in _moments(parts, alias):
                self.depend([moment, *key], [alias])
        self.dependencies += [each for each in self.unique if each[0] <= self.required]
        self.unique = [each for each in self.unique if not each[0] <= self.required]

    def group(self, by: Sequence[Term]) -> None:
        self.depend(by, [_GROUP])
        self.depend([_GROUP], by)
        self.identity, self.telling = [_GROUP], list(by)

    def compute(self, terms: Iterable[Term]) -> None:
        """Notes the values that tell rows apart, or that tell what they were made from."""
        for part in (part for term in terms for part in walk(term)):
            match part:
                case Window("row_number"):
                    self.depend([part, *part.partition], self.identity)
                case Call("to_text", (value,)) if value.type in (types.INT, types.DATE):
                    self.depend([part], [value])

    def ties(self, fixed: Sequence[Term] = ()) -> tuple[Term, ...]:
        """The key of the rows that agree in `fixed`. Rows that agree in it too are all alike."""
        kept = list(dict.fromkeys(self.telling))
        for each in kept[::-1]:
            if self.known([*fixed, *(other for other in kept if other is not each)])(each):
                kept.remove(each)
        return tuple(kept)

    def known(self, given: Iterable[Atom], outside: bool = True) -> Callable[[Atom], bool]:
        """Tests whether rows that agree in `given` agree in another value."""
        found = set(given)

        def is_known(atom: Atom) -> bool:
            match atom:
                case _ if atom in found:
                    return True
                case TableColumn():  # of a query around this one, which runs for each of its rows
                    return outside and atom.table not in self.aliases
                case Aggregate():
                    return _GROUP in found
                case Window():
                    return found.issuperset(self.identity)
                case Call():
                    return all(map(is_known, atom.args))
            return isinstance(atom, Const)

        pending, before = self.dependencies, None
        while len(pending) != before:
            waiting, before = [], len(pending)
            for dependency in pending:
                if all(map(is_known, dependency[0])):
                    found |= dependency[1]
                else:
                    waiting.append(dependency)
            pending = waiting
        return is_known

    def keys(self, columns: Sequence[tuple[str, Term]], is_distinct: bool) -> Keys:
        values = dict(columns)
        terms = {each for by, _ in self.dependencies for each in by if isinstance(each, Term)}
        deciding = {part for each in terms for part in walk(each)}
        useful = [name for name, value in columns if is_distinct or value in deciding]
        useful.sort(key=lambda name: isinstance(values[name], Window))

        def is_key(names: Iterable[str]) -> bool:
            is_known = self.known(values[name] for name in names)
            return all(map(is_known, values.values() if is_distinct else self.identity))

        def least(names: list[str]) -> tuple[str, ...]:
            for name in names[::-1]:
                if is_key(fewer := [each for each in names if each != name]):
                    names = fewer
            return tuple(names)

        found = [least(useful)] if is_key(useful) else []
        for key in found:
            for name in key:
                others = [each for each in useful if each != name]
                if (
                    len(found) < _MOST_KEYS
                    and is_key(others)
                    and (new := least(others)) not in found
                ):
                    found.append(new)
        return tuple(found)

    def is_never_null(self, term: Term) -> bool:
        match term:
            case _ if term in self.required:
                return True
            case Call("coalesce", args):
                return any(map(self.is_never_null, args))
            case Call(op, args) if op in _NULL_IF_ANY_IS:
                return all(map(self.is_never_null, args))
            case Call(op):
                return op in _NEVER_NULL
        return isinstance(term, Const) and term.value is not None

    def _owns(self, term: Term) -> bool:
        is_scalar = not any(isinstance(part, Aggregate | Window) for part in walk(term))
        return is_scalar and all(each.table in self.aliases for each in columns_in(term))

    def _pad(self, join: Join | None) -> None:
        """An outer join adds a row of NULLs. What held before holds on either side of that."""
        is_there = object()
        if join:
            self.require(join.on, only_own=True)
        self.dependencies = [(by | {is_there}, of) for by, of in self.dependencies]
        for each in self.required:
            if isinstance(each, str | TableColumn):
                self.depend([each], [is_there])
        if join:
            read = (*columns_in(join.on), *join.lateral)
            self.depend([each for each in read if each.table not in self.aliases], [is_there])
        self.required = set()

    def _merged_keys(self, other: "Rows", join: Join) -> Iterator[list[Term]]:
        """In a full join on both keys, the first of each pair that is there tells rows apart."""
        pairs = []
        for part in implied_by(join.on):
            sides = [(a, b, s) for a, b, s in _equalities(part) if self._owns(a) and other._owns(b)]
            if not (sides and all(isinstance(each, TableColumn) for each in sides[0][:2])):
                return
            pairs.append(sides[0])
        ours, theirs, strict = zip(*pairs, strict=True)
        both = ((self, ours), (other, theirs))
        are_keys = all(all(map(rows.known(by, False), rows.identity)) for rows, by in both)
        if are_keys and (not any(strict) or any(rows.required >= {*by} for rows, by in both)):
            yield [Call("coalesce", (a, b), a.type) for a, b, _ in pairs]
            yield [Call("coalesce", (b, a), a.type) for a, b, _ in pairs]


def _equalities(condition: Term) -> Iterator[tuple[Term, Term, bool]]:
    """A value, one that it settles, and whether neither can be NULL."""
    match condition:
        case Call("eq" | "in", (left, right)):
            yield from ((left, right, True), (right, left, True))
        case Call("not", (Call("is_distinct", (left, right)),)):
            yield from ((left, right, False), (right, left, False))
        case Call("is_null", (value,)):
            yield Const(None, value.type), value, False
        case Call("lte" | "lt" as op, (Window("row_number") as number, Const(most) as bound)):
            if (op, most) in (("lte", 1), ("lt", 2)):
                yield bound, number, True


def _moments(conditions: Collection[Term], alias: str) -> Iterator[Term]:
    """Each value that the conditions put in the half-open range of a version."""
    start, end = (TableColumn(n, types.TIMESTAMP, table=alias) for n in ("valid_from", "valid_to"))

    def bounded(condition: Term, op: str, mirrored: str) -> tuple[Term, ...]:
        if not (isinstance(condition, Call) and condition.op in (op, mirrored)):
            return ()
        return condition.args if condition.op == op else condition.args[::-1]

    def is_before_end(moment: Term, condition: Term) -> bool:
        if isinstance(condition, Call) and condition.op == "or":
            is_open = Call("is_null", (end,), types.BOOL)
            return all(each == is_open or is_before_end(moment, each) for each in condition.args)
        match bounded(condition, "lt", "gt"):
            case (value, Call("coalesce", (bound, *_))) | (value, bound):
                return (value, bound) == (moment, end)
        return False

    for condition in conditions:
        match bounded(condition, "gte", "lte"):
            case (moment, bound) if bound == start:
                if any(is_before_end(moment, each) for each in conditions):
                    yield moment


def union_keys(branches: Sequence[Select]) -> Keys:
    """A column with another constant in each branch keeps their keys apart."""
    if not all(each.keys for each in branches):
        return ()
    names = [name for name, _ in branches[0].columns]
    shared = {name for each in branches for name in each.keys[0]}
    cells = zip(names, zip(*(each.values for each in branches), strict=True), strict=True)
    constants = {n: c for n, c in cells if all(isinstance(each, Const) for each in c)}
    choices = [*([name] for name in constants), [*constants]] if constants else []
    tags = (t for t in choices if len({*zip(*map(constants.get, t), strict=True)}) == len(branches))
    found = [tuple(name for name in names if name in shared or name in tag) for tag in tags]
    return tuple(dict.fromkeys(found))[:_MOST_KEYS]
