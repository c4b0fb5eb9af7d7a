"""What an entry in an engine's table of operations is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from bloomery_core.base.types import LogicalType
from bloomery_core.lower.operations import Translated


@dataclass(frozen=True)
class Invocation:
    """One use of an operation, for a translation that depends on types or on constants."""

    args: Sequence[exp.Expr]
    operands: Sequence[LogicalType]
    result: LogicalType

    @property
    def steps(self) -> list[str | int]:
        """The keys and positions that follow a JSON document."""
        return [arg.name if arg.is_string else int(arg.name) for arg in self.args[1:]]

    def replacing(self, position: int, text: str) -> list[exp.Expr]:
        return [*self.args[:position], exp.Literal.string(text), *self.args[position + 1 :]]


Rewrite = tuple[str, Sequence[exp.Expr]]
"""A template with other arguments than the operation had."""

Translation = str | Callable[[Invocation], str | Rewrite]
"""SQL with holes. It is safe as an operand: an infix form brings its parentheses.

`{x}` `{y}` `{z}` `{w}`  the arguments
`{all}` `{joined}`       all of them, with commas or with `||` between
`{pairs}`                all of them, two to a line
`{conditions}`           the condition of each, where each is a `when`
`{type}`                 the result's type
`{whole_digits}` `{scale}`  its digits before and after the point, where it is a decimal

Text from a spec goes only through holes, where the host can escape it. Hosts read `{{`, `{%` and
`{#` as Jinja, so no translation has them."""

Translations = dict[Translated, Translation]


def by_operand(otherwise: str, **by_kind: Translation) -> Translation:
    """A translation for each kind of first operand."""

    def translation(call: Invocation) -> str | Rewrite:
        chosen = by_kind.get(call.operands[0].kind, otherwise) if call.operands else otherwise
        return chosen if isinstance(chosen, str) else chosen(call)

    return translation


def by_unit(otherwise: str, special: Mapping[str, str] | None = None) -> Translation:
    """A translation for each date part, which is the first argument and fills `{unit}`."""

    def translation(call: Invocation) -> str:
        unit = call.args[0].name
        return (special or {}).get(unit, otherwise).replace("{unit}", unit.upper())

    return translation
