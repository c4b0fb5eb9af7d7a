"""`@frozen` makes an immutable dataclass, at a quarter of the cost of `@dataclass(frozen=True)`.

That writes six methods as source and compiles them, for each of our 200 classes and in every
process. Here only `__init__` is compiled. A subclass takes the same decorator as its base.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, NoReturn, TypeVar, dataclass_transform, overload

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
    dataclass(init=False, repr=False, eq=False, kw_only=kw_only)(cls)
    for method in (_initializer(cls), *_value_methods(cls)):
        if vars(cls).get(method.__name__) is None:
            setattr(cls, method.__name__, method)
    cls.__setattr__ = cls.__delattr__ = _refuse_change
    return cls


def _initializer(cls: Any) -> Callable[..., None]:
    positional, by_keyword, body = ["self"], ["*"], []
    scope: dict[str, Any] = {"_set": object.__setattr__, "_MISSING": MISSING}
    for each in fields(cls):
        name = parameter = value = each.name
        if each.default is not MISSING:
            scope[f"_default_{name}"], parameter = each.default, f"{name}=_default_{name}"
        elif each.default_factory is not MISSING:
            scope[f"_make_{name}"], parameter = each.default_factory, f"{name}=_MISSING"
            value = f"_make_{name}() if {name} is _MISSING else {name}"
        (by_keyword if each.kw_only else positional).append(parameter)
        body.append(f"_set(self, {name!r}, {value})")
    body += ["self.__post_init__()"] * hasattr(cls, "__post_init__")
    parameters = positional + by_keyword if by_keyword[1:] else positional
    exec(f"def __init__({', '.join(parameters)}): {'; '.join(body) or 'pass'}", scope)
    initializer: Callable[..., None] = scope.pop("__init__")
    initializer.__qualname__ = f"{cls.__qualname__}.__init__"
    return initializer


def _value_methods(cls: Any) -> tuple[Callable[..., object], ...]:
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


def _refuse_change(self: object, name: str, value: object = None) -> NoReturn:
    raise FrozenInstanceError(f"cannot change '{name}' of a frozen {type(self).__name__}")
