"""What an entry in a dialect's table of operations is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from bloomery_core.types import LogicalType


@dataclass(frozen=True)
class Use:
    """One use of an operation, for a spelling that depends on types or on constants."""

    args: Sequence[exp.Expr]
    operands: Sequence[LogicalType]
    result: LogicalType

    @property
    def steps(self) -> list[str | int]:
        """The keys and positions that follow a JSON document."""
        return [arg.name if arg.is_string else int(arg.name) for arg in self.args[1:]]

    def replacing(self, position: int, text: str) -> list[exp.Expr]:
        return [*self.args[:position], exp.Literal.string(text), *self.args[position + 1 :]]


Respelt = tuple[str, Sequence[exp.Expr]]
"""A template with other arguments than the operation had."""

Spelling = str | Callable[[Use], str | Respelt]
"""SQL with holes. It is safe as an operand: an infix form brings its parentheses.

`{x}` `{y}` `{z}` `{w}`  the arguments
`{all}` `{joined}`       all of them, with commas or with `||` between
`{pairs}`                all of them, two to a line
`{conditions}`           the condition of each, where each is a `when`
`{else}`                 the second argument, as the last branches of a CASE
`{type}`                 the result's type

Text from a spec goes only through holes, where the host can escape it. Hosts read `{{`, `{%` and
`{#` as Jinja, so no spelling has them."""


def by_operand(otherwise: str, **by_kind: Spelling) -> Spelling:
    """A spelling for each kind of first operand."""

    def spelling(use: Use) -> str | Respelt:
        chosen = by_kind.get(use.operands[0].kind, otherwise) if use.operands else otherwise
        return chosen if isinstance(chosen, str) else chosen(use)

    return spelling


def by_unit(otherwise: str, special: Mapping[str, str] | None = None) -> Spelling:
    """A spelling for each date part, which is the first argument and fills `{unit}`."""

    def spelling(use: Use) -> str:
        unit = use.args[0].name
        return (special or {}).get(unit, otherwise).replace("{unit}", unit.upper())

    return spelling
