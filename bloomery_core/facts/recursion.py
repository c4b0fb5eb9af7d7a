"""What the rounds of a recursive CTE repeat.

Each row stems from one of the first rows, its seed, and a value that is carried along belongs to
that seed. A walk that ends is never in one place twice, so a seed and a place tell the row.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from bloomery_core.facts.columns import Addend, Symbol
from bloomery_core.facts.tables import Table


@dataclass(frozen=True)
class Rounds:
    firsts: Sequence[Table]
    step: Table
    previous: Table
    """The CTE, as `step` reads it."""
    starts_at_roots: bool
    """Whether no seed lies below another."""

    def describe(self, union: Table) -> None:
        step, seed = self.step, union.value(self.firsts[0].row.name, [union.row])
        carried = [n for n in union.columns if self._new(n) in step.equals_of([self._old(n)])]
        union.depend([seed], *(union.column(name).symbol for name in carried))
        for names in ([], *([name] for name in carried), carried):
            if self._tell_the_seed(names):
                union.depend([union.column(name).symbol for name in names], seed)
        for name in carried:
            self._own(union, name, seed, ())
        for place in self._places(carried):
            symbol = union.column(place).symbol
            union.depend([seed, symbol], union.row)
            if self.starts_at_roots and self._descends(place):
                union.depend([symbol], seed)
            for name in union.columns:
                if name not in carried and self._is_of_the_place(name, place):
                    addends = step.column(name).addends
                    self._own(union, name, union.group([symbol], addends[0].owner), addends)

    def _old(self, name: str) -> Symbol:
        return self.previous.column(name).symbol

    def _new(self, name: str) -> Symbol:
        return self.step.column(name).symbol

    def _tell_the_seed(self, names: Sequence[str]) -> bool:
        first, *others = self.firsts
        return not others and first.row in first.determined(first.column(n).symbol for n in names)

    def _places(self, carried: Sequence[str]) -> list[str]:
        """The columns that tell how far a walk has come."""
        step, kept = self.step, [*map(self._old, carried)]
        fixed, is_one_path = step.determined(kept), step.row in step.determined([self.previous.row])
        moving = [name for name in step.columns if self._new(name) not in fixed]
        places = {
            self._new(name)
            for name in moving
            if self._descends(name)
            or (is_one_path and self._new(name) in step.determined([*kept, self._old(name)]))
        }
        return [name for name in moving if places & step.determined([self._new(name)])]

    def _descends(self, name: str) -> bool:
        """Whether each place is reached from just one other, as in a tree."""
        step, new = self.step, self._new(name)
        is_one_row = step.row in step.determined([new, self.previous.row])
        return is_one_row and self._old(name) in step.determined([new])

    def _is_of_the_place(self, name: str, place: str) -> bool:
        step, here, addends = self.step, self._new(place), self.step.column(name).addends
        known = step.determined([here])
        return bool(addends) and all(
            each.varies_by <= known and here in step.determined(each.varies_by) for each in addends
        )

    def _own(self, union: Table, name: str, owner: Symbol, later: Sequence[Addend]) -> None:
        """Gives a column one value for each `owner`, unless the first rows repeat it already."""
        addends = [
            each._replace(varies_by=frozenset((Symbol(each.owner) if is_repeated else owner,)))
            for each, is_repeated in (
                *((a, t.repeats(a)) for t in self.firsts for a in t.column(name).addends),
                *((a, False) for a in later),
            )
        ]
        if addends:
            union.columns[name] = union.columns[name]._replace(addends=tuple(addends))
