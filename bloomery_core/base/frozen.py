"""`@frozen` is `@dataclass(frozen=True)`, at half the cost to import.

`dataclass` writes each method of each class as source, and compiles it in every process. The
compiler has some 200 such classes, so here `==`, `hash` and `repr` are closures instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

_T = TypeVar("_T")


@overload
def frozen(cls: type[_T], /) -> type[_T]: ...
@overload
def frozen(*, kw_only: bool) -> Callable[[type[_T]], type[_T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, kw_only: bool = False) -> Any:
    if cls is None:
        return partial(frozen, kw_only=kw_only)
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would work out its signature
    dataclass(frozen=True, kw_only=kw_only, eq=False, repr=False)(cls)
    for method in _methods(cls):
        if vars(cls).get(method.__name__) is None:
            setattr(cls, method.__name__, method)
    return cls


def _methods(cls: Any) -> tuple[Callable[..., object], ...]:
    found = fields(cls)
    compared = attrgetter("__class__", *(each.name for each in found if each.compare))
    shown = ", ".join(f"{each.name}={{0.{each.name}!r}}" for each in found if each.repr)

    def __eq__(self: object, other: object) -> bool:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    def __hash__(self: object) -> int:
        return hash(compared(self))

    def __repr__(self: object) -> str:
        return f"{type(self).__qualname__}({shown.format(self)})"

    return __eq__, __hash__, __repr__
