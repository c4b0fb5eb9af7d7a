"""A use of a SQL macro, as a term."""

from dataclasses import dataclass

from bloomery_core.ir.terms import Call, Term


@dataclass(frozen=True, kw_only=True)
class MacroCall(Call):
    """`body`, in which a `Ref` to one of `names` stands for the argument in that position."""

    use: str
    """`ref@version`."""
    runtime_lock: str
    names: tuple[str, ...]
    body: Term
