"""Only like amounts are added: the same unit, and the same tax basis."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from bloomery_core.base import types
from bloomery_core.base.errors import (
    GrainMismatch,
    GuardrailError,
    TaxBasisMismatch,
    UnitMismatch,
)
from bloomery_core.base.location import Location
from bloomery_core.guardrails.usage import Usage, measured_field, usages
from bloomery_core.ir.catalog import CanonicalField
from bloomery_core.ir.metric_kinds import Formula, Measure
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Call, Const, Read, Ref, Term

_BASES = ("net", "gross")
_RESULTS = {"case": slice(1, None, 2), "switch": slice(2, None, 2)}
"""The arguments that a choice may give, besides its last."""
_KEEP_MEANING = (
    *("cast", "fit", "rescale", "to_float", "negate", "abs", "round", "floor", "ceil", "modulo"),
    *("coalesce", "nullif", "greatest", "least"),
)


@dataclass(frozen=True)
class Amount:
    """What the catalog says of a number. A literal has none, and goes with anything."""

    name: str
    unit: str | None = None
    tax_basis: str | None = None

    @classmethod
    def of(cls, name: str, canonical: CanonicalField | None) -> "Amount":
        if canonical is None:
            return cls(name)
        return cls(name, canonical.unit, canonical.tax_basis)

    @property
    def is_money(self) -> bool:
        return self.unit == "currency"


def sums_agree(ir: ProjectIR) -> Iterator[GuardrailError]:
    if not ir.canonical_fields:
        return
    for usage in usages(ir):
        arithmetic = _Arithmetic(partial(_amount_in, ir, usage))
        arithmetic.amount(usage.term)
        yield from arithmetic.refusals
    metrics = _MetricAmounts(ir)
    for metric in ir.metrics:
        metrics.amount(metric.name)
    yield from metrics.refusals


def _amount_in(ir: ProjectIR, usage: Usage, leaf: Ref | Read) -> Amount:
    if isinstance(leaf, Ref):
        found = usage.field_of(leaf.name)
        return Amount.of(leaf.name, ir.canonical_of(*found) if found else None)
    operand = dict(usage.filling.operands if usage.filling else ()).get(leaf.path)
    return Amount.of(operand or str(leaf.path), ir.canonical_named.get(operand or ""))


@dataclass
class _Arithmetic:
    amount_of: Callable[[Ref | Read], Amount | None]
    needs_basis: bool = True
    refusals: list[GuardrailError] = field(default_factory=list)

    def amount(self, term: Term) -> Amount | None:
        if isinstance(term, Const):
            return None
        if not isinstance(term, Call):
            return self.amount_of(term) if isinstance(term.type, types.NUMERIC) else None
        match term:
            case Call("parse", (Call("to_text", (number,)),)):
                return self.amount(number)
        parts = [self.amount(arg) for arg in term.args]
        if term.op in _RESULTS:
            parts = [*parts[_RESULTS[term.op]], parts[-1]]
        known = [part for part in parts if part]
        if not known or not isinstance(term.type, types.NUMERIC):
            return None
        if term.op in ("add", "subtract"):
            if len(known) == 2 and (found := self._disagreement(known[0], known[1], term.at)):
                self.refusals.append(found)
                return None  # so that the next `+` does not report it again
        elif term.op == "divide" and parts[1] and (parts[1].is_money or not parts[0]):
            return None  # a pure number, such as a share
        elif term.op in ("multiply", "divide"):
            if len(known) == 2 and not any(part.is_money for part in known):
                return max(known, key=lambda part: part.unit is None)
        elif term.op not in (*_KEEP_MEANING, *_RESULTS):
            return None
        return max(known, key=lambda p: (p.is_money, bool(p.unit)))

    def _disagreement(self, left: Amount, right: Amount, at: Location) -> GuardrailError | None:
        def both(ours: str | None, theirs: str | None) -> str:
            return f"'{left.name}' is {ours} and '{right.name}' is {theirs}, so they do not add up"

        if left.unit and right.unit and left.unit != right.unit:
            nouns = ("money", "a count")[:: 1 if left.is_money else -1]
            return UnitMismatch(both(*nouns), at=at, hint="multiply the count by a price first")
        if {left.tax_basis, right.tax_basis} == set(_BASES):
            hint = "give the converted amount a canonical field of its own, and use that"
            return TaxBasisMismatch(both(left.tax_basis, right.tax_basis), at=at, hint=hint)
        unknown = [each for each in (left, right) if each.tax_basis not in _BASES]
        if self.needs_basis and unknown and (left.is_money or right.is_money):
            return TaxBasisMismatch(
                f"'{left.name}' and '{right.name}' are added as money, "
                f"and nothing says whether '{unknown[0].name}' is net or gross",
                at=at,
                hint="link it to a canonical field with `tax_basis: net` or `gross`",
            )
        return None


class _MetricAmounts:
    """A derived metric adds other metrics, each of which is an amount of what it aggregates."""

    def __init__(self, ir: ProjectIR) -> None:
        self.ir = ir
        self.refusals: list[GuardrailError] = []
        self._known: dict[str, Amount | None] = {}

    def amount(self, name: str) -> Amount | None:
        if name not in self._known:
            self._known[name] = self._computed(name)
        return self._known[name]

    def _computed(self, name: str) -> Amount | None:
        metric = self.ir.metric_named[name]
        match metric.definition:
            case Measure(agg=agg, value=value) if not (
                agg.startswith("count") or metric.is_builtin
            ):
                usage = Usage(value, partial(measured_field, self.ir, metric))
                return _Arithmetic(partial(_amount_in, self.ir, usage)).amount(value)
            case Formula(value=value, inputs=inputs):
                amounts = {each.alias: self.amount(each.metric) for each in inputs}
                arithmetic = _Arithmetic(
                    lambda leaf: amounts.get(leaf.name) if isinstance(leaf, Ref) else None,
                    needs_basis=False,
                    refusals=self.refusals,
                )
                return arithmetic.amount(value)
        return None


def recipes_keep_their_grain(ir: ProjectIR) -> Iterator[GuardrailError]:
    for entity in ir.entities:
        for filled in (filled for mapping in entity.mappings for filled in mapping.fields):
            for _, operand in filled.operands:
                home = ir.canonical_named[operand].entity
                if not ir.share_grain(entity.name, home):
                    yield GrainMismatch(
                        f"the recipe '{filled.recipe}' puts '{operand}', which is stated once per "
                        f"{home}, on every {entity.name}, so a sum would count it many times",
                        at=filled.recipe_at,
                        hint=f"compute it on {home}, or have the source allocate it",
                    )
