"""Transforms that users add to the built-in ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from bloomery_core.base.errors import TransformRegistrationError
from bloomery_core.base.types import LogicalType
from bloomery_core.typecheck.links import BUILT_IN, ArgKind

__all__ = ["ArgKind", "Builder", "OutputType", "TransformSpec", "register_transform", "registered"]

Builder = Callable[..., exp.Expr]
OutputType = Callable[[LogicalType, tuple[Any, ...]], LogicalType]


@dataclass(frozen=True)
class TransformSpec:
    """A link that chains may use by `name`.

    `builder` takes the running value as a SQLGlot tree, then the link's arguments, and also
    `input_type=` if `types` is set. A `variadic` link repeats its group of arguments. One that
    `nullifies` may give NULL for a value; from any other, that is a failed conversion.
    """

    name: str
    arity: int
    arg_kinds: tuple[ArgKind, ...]
    input_domain: tuple[type[LogicalType], ...]
    output_type: OutputType
    builder: Builder
    variadic: bool = False
    nullifies: bool = False
    types: bool = False


registered: dict[str, TransformSpec] = {}


def register_transform(spec: TransformSpec) -> None:
    """Make `spec` available to every later compilation in this process."""
    if spec.name in BUILT_IN or spec.name in registered or spec.name == "step":
        fault = "its name is taken"
    elif not spec.name.isidentifier():
        fault = "its name is not an identifier"
    elif spec.arity != len(spec.arg_kinds):
        fault = f"its arity is {spec.arity}, and it has {len(spec.arg_kinds)} argument kinds"
    elif spec.variadic and not spec.arity:
        fault = "it is variadic, and has no arguments to repeat"
    elif not spec.input_domain:
        fault = "its input domain is empty"
    else:
        registered[spec.name] = spec
        return
    raise TransformRegistrationError(f"cannot register the transform '{spec.name}': {fault}")
