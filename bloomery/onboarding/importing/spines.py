"""`date_spine` asks the warehouse how many rows it needs. A model counts them with `periods`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from bloomery.onboarding.importing.written_sql import Edits
from bloomery_core.steps.bodies import is_volatile
from bloomery_core.typecheck.functions import DATE_UNITS

_CTES = ("rawdata", "all_periods", "filtered")


@dataclass(frozen=True)
class Spine:
    numbers: exp.Expr
    """The query that gives as many rows as dbt counted today."""
    periods: exp.Expr
    filtered: exp.Expr

    @property
    def moves(self) -> bool:
        parts = [*self.periods.walk(), *self.filtered.walk()]
        read = {each.name.lower() for each in parts if isinstance(each, exp.Table)}
        return any(map(is_volatile, parts)) or bool(read - {*_CTES})

    @property
    def bounds(self) -> tuple[exp.Expr, exp.Expr, str] | None:
        """The start, the end and the unit, if `periods` can count them."""
        match self.periods.args.get("expressions"), self.filtered.args.get("where"):
            case [exp.Alias() as period], exp.Where(this=exp.LTE(expression=end)):
                unit, moved = period.alias.lower().removeprefix("date_"), period.this.unnest()
                if unit in DATE_UNITS and isinstance(moved, exp.Add | exp.DateAdd):
                    return moved.this, end, unit
        return None


def spines_in(tree: exp.Expr) -> Iterator[Spine]:
    for clause in tree.find_all(exp.With):
        if tuple(each.alias.lower() for each in clause.expressions) == _CTES:
            yield Spine(*(each.this for each in clause.expressions))


def count_with_periods(edits: Edits) -> None:
    """To be called after the edits to each spine's ends, which it repeats."""
    for spine in spines_in(edits.sql.tree):
        if not spine.bounds:
            continue
        *ends, unit = spine.bounds
        first, last = (_as_date(each, edits) for each in ends)
        if unit == "week":  # dbt counts Sundays, and a period starts on Monday
            first, last = f"{first} + 1", f"{last} + 1"
        assert spine.numbers.parent
        edits.replace(
            spine.numbers.parent,
            "rawdata as (\n\n"
            "    select row_number() over (order by p.start) as generated_number\n"
            f"    from periods({first}, {last}, '{unit}') as p(start)\n"
            f"    where p.start > {first}\n\n)",
        )


def _as_date(end: exp.Expr, edits: Edits) -> str:
    text = edits.applied_to(end)
    if not (isinstance(end, exp.Cast) and end.to.is_type("date")):
        return f"CAST({text} AS DATE)"
    widened = re.fullmatch(r"(?s)CAST\((.*) AS TIMESTAMP\)", text)
    return widened[1] if widened else text
