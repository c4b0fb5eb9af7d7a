"""A step's manifest in the one form that the compiler reads, whether written or derived."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from bloomery_core.base import types
from bloomery_core.base.errors import Failures, StepError, suggest
from bloomery_core.base.location import Location
from bloomery_core.base.types import LogicalType
from bloomery_core.base.values import Scalar, number_type, parse_value
from bloomery_core.ir.steps import PythonBody, StepColumn
from bloomery_core.ir.terms import Const
from bloomery_core.steps.bodies import Body

Kind = Literal["sql_macro", "sql_model", "python_model"]
Determinism = Literal["pure", "seeded", "nondeterministic"]
Written = Mapping[str, tuple[Scalar, Location]]
"""Parameters as a spec gives them."""


@dataclass(frozen=True)
class Claim:
    """That `column` comes from `origin_column` of a schema class, or of a relation."""

    column: str
    origin: type | str
    origin_column: str
    at: Location


@dataclass(frozen=True, kw_only=True)
class Table:
    """The columns of an output, or of an input's projection."""

    columns: tuple[StepColumn, ...]
    at: Location
    key: tuple[str, ...] = ()
    states_key: bool = False
    """Whether `key` is a directive's."""
    grain: str = ""
    description: str | None = None
    references: Mapping[str, str] = field(default_factory=dict)
    schema: type | None = None
    claims: tuple[Claim, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Input:
    at: Location
    requires: tuple[str, ...] = ()
    projection: Table | None = None
    relation: str | None = None
    """What an annotation names. A manifest leaves that to the wiring."""


@dataclass(frozen=True, kw_only=True)
class Parameter:
    name: str
    type: LogicalType | None
    """None is a decimal of any precision."""
    at: Location
    default: Scalar | None = None
    minimum: Decimal | None = None
    maximum: Decimal | None = None

    def value_of(self, written: Scalar, at: Location) -> Const:
        is_number = parse_value(written.text, types.FLOAT) is not None
        number = Decimal(written.text.strip()) if is_number else None
        declared = self.type or _fitting_decimal(number or Decimal(0))
        value = parse_value(written.text, declared)
        if value is None or (isinstance(value, Decimal) and value != number):
            raise StepError(
                f"the parameter '{self.name}' is {self.type or 'decimal'}, "
                f"and '{written.text}' is not",
                at=at,
                hint="give a value that the type holds exactly",
            )
        if number is not None:
            if self.minimum is not None and number < self.minimum:
                raise self._out_of_bounds(written, f"at least {self.minimum}", at)
            if self.maximum is not None and number > self.maximum:
                raise self._out_of_bounds(written, f"at most {self.maximum}", at)
        return Const(value, declared, at=at)

    def _out_of_bounds(self, written: Scalar, bound: str, at: Location) -> StepError:
        return StepError(
            f"the parameter '{self.name}' is {written.text}, and must be {bound}",
            at=at,
            hint="change the value, or the bound in the manifest",
        )


@dataclass(frozen=True, kw_only=True)
class Definition:
    ref: str
    version: int = 1
    kind: Kind
    determinism: Determinism = "pure"
    runtime_lock: str
    body: Body | PythonBody | None
    outputs: Mapping[str, Table]
    at: Location
    inputs: Mapping[str, Input] = field(default_factory=dict)
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    accepts: Mapping[str, LogicalType] = field(default_factory=dict)
    lineage: Literal["coarse", "column"] | None = None
    """None is as fine as the kind allows."""
    is_annotated: bool = False
    """It needs no wiring: it names its own inputs, and writes `silver.<ref>`."""

    @property
    def use(self) -> str:
        return f"{self.ref}@{self.version}"

    @property
    def is_bare(self) -> bool:
        """A SQL file that declares no result."""
        return not self.outputs

    def sql_body(self, at: Location) -> Body:
        if isinstance(self.body, Body):
            return self.body
        argument = "macro_bodies" if self.kind == "sql_macro" else "sql_bodies"
        raise StepError(
            f"step '{self.use}' has no SQL body",
            at=at,
            hint=f"put it in a .sql file named as the manifest is, or in StepRegistry({argument}=)",
        )

    def arguments(self, written: Written, at: Location) -> dict[str, Const]:
        """The value of each parameter, by name. A function may have a default of its own."""
        failures, values = Failures(), {}
        for name, (_, place) in written.items():
            if name not in self.parameters:
                message = f"step '{self.use}' has no parameter '{name}'"
                failures.add(StepError(message, at=place, hint=suggest(name, self.parameters)))
        for name, parameter in sorted(self.parameters.items()):
            with failures.gathering():
                if name in written:
                    values[name] = parameter.value_of(*written[name])
                elif parameter.default is not None:
                    values[name] = parameter.value_of(parameter.default, parameter.at)
                elif self.kind != "python_model":
                    raise StepError(
                        f"the parameter '{name}' of step '{self.use}' has no value",
                        at=at,
                        hint="set it under `parameters`, or give it a default in the manifest",
                    )
        failures.raise_any()
        return values

    def require_placeholders(self, body: Body, values: Mapping[str, Const]) -> None:
        """The body and the manifest name the same set, and each value can be a literal."""
        failures, declared = Failures(), [*self.accepts, *self.parameters]
        for name, at in body.placeholders.items():
            if name not in declared and name not in values:
                message = f"step '{self.use}' declares nothing named ':{name}'"
                failures.add(StepError(message, at=at, hint=suggest(name, declared)))
        for name in declared:
            if name not in body.placeholders:
                message = f"step '{self.use}' declares '{name}', which its body never uses"
                hint = f"use `:{name}` in the body, or remove it from the manifest"
                at = values[name].at if name in values else body.place()
                failures.add(StepError(message, at=at, hint=hint))
        for name, value in values.items():
            if value.type == types.VARIANT:
                message = f"the parameter '{name}' is a variant, which has no literal in SQL"
                failures.add(
                    StepError(message, at=value.at, hint="pass text, and cast it in the body")
                )
        failures.raise_any()


def _fitting_decimal(number: Decimal) -> LogicalType:
    fitting = number_type(number)
    return fitting if isinstance(fitting, types.DecimalType) else types.DecimalType(38, 0)
