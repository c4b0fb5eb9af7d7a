"""A step's manifest, as it is written."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from bloomery_core.base import types
from bloomery_core.base.errors import SpecParseError, suggest
from bloomery_core.ir.node import Classification
from bloomery_core.ir.steps import Module, PythonBody, StepColumn
from bloomery_core.spec.model import SpecModel
from bloomery_core.spec.scalars import (
    IDENTIFIER,
    NOT_EMPTY,
    Constant,
    Filled,
    LowerName,
    Name,
    Names,
    matching,
    read_type,
)
from bloomery_core.steps.bodies import Body
from bloomery_core.steps.definition import Definition, Determinism, Input, Kind, Parameter, Table


def _type_name(text: str) -> str:
    return str(read_type(text))


TypeName = Annotated[str, AfterValidator(_type_name)]
ParameterType = Annotated[
    str, AfterValidator(lambda text: text if text == "decimal" else _type_name(text))
]
Entrypoint = Annotated[
    str,
    matching(
        rf"{IDENTIFIER}(\.{IDENTIFIER})*:{IDENTIFIER}", "an entry point", "write module:function"
    ),
]

_KIND_WITH = {"entrypoint": "python_model", "frame": "python_model", "accepts": "sql_macro"}


class StepInput(SpecModel):
    noun = "an input"

    grain: str
    requires: Names = ()
    """The columns that the step reads. The relation may have more."""


class StepProduces(SpecModel):
    noun = "a column"

    type: TypeName
    required: bool = False
    classification: Classification | None = None
    """By default, the highest of those that its value reads."""


class StepOutput(SpecModel):
    noun = "an output"

    grain: str
    key: Names = ()
    produces: Annotated[dict[Name, StepProduces], NOT_EMPTY]
    references: dict[str, str] = Field(default_factory=dict)
    """For a column, the sibling output whose key it holds."""

    def conflicts(self) -> Iterator[SpecParseError]:
        named = {name: self.at("key", position) for position, name in enumerate(self.key)}
        named |= {name: self.key_at("references", name) for name in self.references}
        for name, at in named.items():
            if name not in self.produces:
                hint = suggest(name, self.produces)
                yield SpecParseError(f"the output does not produce '{name}'", at=at, hint=hint)

    def table(self) -> Table:
        columns = (
            StepColumn(
                name=str(name),
                type=types.parse_type(column.type),
                required=column.required or name in self.key,
                classification=column.classification,
                classified_at=column.at("classification"),
                at=self.key_at("produces", name),
            )
            for name, column in self.produces.items()
        )
        return Table(
            columns=tuple(columns),
            at=self.at(),
            key=self.key,
            grain=self.grain,
            references=self.references,
        )


class StepParameter(SpecModel):
    noun = "a parameter"

    type: ParameterType
    default: Constant | None = None
    min: Decimal | None = None
    max: Decimal | None = None

    def conflicts(self) -> Iterator[SpecParseError]:
        is_number = self.type.startswith(("int", "decimal", "float"))
        if not is_number and (self.min, self.max) != (None, None):
            message = f"a {self.type} has no `min` or `max`"
            yield SpecParseError(message, at=self.at(), hint="remove the bound")
        if self.min is not None and self.max is not None and self.min > self.max:
            yield SpecParseError("`min` is above `max`", at=self.at("min"), hint="swap them")

    def parameter(self, name: str) -> Parameter:
        return Parameter(
            name=name,
            type=None if self.type == "decimal" else types.parse_type(self.type),
            default=self.default,
            minimum=self.min,
            maximum=self.max,
            at=self.at("default"),
        )


class StepManifest(SpecModel):
    """What a step reads, what it returns, and what its answer depends on."""

    noun = "a manifest"

    ref: LowerName
    version: Annotated[int, Field(ge=1)]
    kind: Kind
    determinism: Determinism
    runtime_lock: Filled
    """A hash of the libraries that the step runs on. A new one restates its outputs."""
    outputs: Annotated[dict[Name, StepOutput], NOT_EMPTY]
    inputs: dict[Name, StepInput] = Field(default_factory=dict)
    parameters: dict[Name, StepParameter] = Field(default_factory=dict)
    accepts: dict[Name, TypeName] = Field(default_factory=dict)
    lineage: Literal["coarse", "column"] = "column"
    """Whether lineage follows each column through the body, or links all inputs to all outputs."""
    entrypoint: Entrypoint | None = None
    frame: Literal["arrow", "pandas"] = "arrow"

    def conflicts(self) -> Iterator[SpecParseError]:
        for key, kind in _KIND_WITH.items():
            if self.kind != kind and getattr(self, key) not in (None, {}, "arrow"):
                hint = f"remove it; it belongs to a {kind}"
                yield SpecParseError(
                    f"a {self.kind} has no `{key}`", at=self.key_at(key), hint=hint
                )
        if self.kind == "python_model" and not self.entrypoint:
            hint = "add `entrypoint: module:function`"
            yield SpecParseError("a python_model needs a function", at=self.at("kind"), hint=hint)
        if self.kind == "sql_model" and not self._outputs_are_alike():
            yield SpecParseError(
                "a sql_model returns one table, so its outputs have the same columns, "
                "and no `references`",
                at=self.at("outputs"),
                hint="write a step for each, or a python_model",
            )
        if self.kind == "sql_macro" and sum(len(o.produces) for o in self.outputs.values()) > 1:
            hint = "write a macro for each column"
            yield SpecParseError("a sql_macro produces one value", at=self.at("outputs"), hint=hint)
        produced = (c for output in self.outputs.values() for c in output.produces.values())
        for column in produced if self.kind == "sql_macro" else ():
            if column.classification:
                message, at = "a sql_macro has no column to classify", column.at("classification")
                yield SpecParseError(message, at=at, hint="classify the field that it fills")
        yield from self._shared_names()
        yield from self._bad_references()

    def definition(self, body: Body | None, modules: tuple[Module, ...] = ()) -> Definition:
        function = self.entrypoint and PythonBody(
            entrypoint=self.entrypoint, frame=self.frame, modules=modules
        )
        return Definition(
            ref=self.ref,
            version=self.version,
            kind=self.kind,
            determinism=self.determinism,
            runtime_lock=self.runtime_lock,
            body=function or body,
            inputs={
                name: Input(requires=each.requires, at=each.at())
                for name, each in self.inputs.items()
            },
            outputs={name: each.table() for name, each in self.outputs.items()},
            parameters={name: each.parameter(name) for name, each in self.parameters.items()},
            accepts={name: types.parse_type(each) for name, each in self.accepts.items()},
            lineage=self.lineage if "lineage" in self.model_fields_set else None,
            at=self.at("ref"),
        )

    def _outputs_are_alike(self) -> bool:
        outputs = self.outputs.values()
        shapes = {frozenset((n, c.type) for n, c in each.produces.items()) for each in outputs}
        return len(outputs) < 2 or (len(shapes) == 1 and not any(o.references for o in outputs))

    def _shared_names(self) -> Iterator[SpecParseError]:
        """Inputs, parameters and the seed all reach the step by name."""
        taken = {*self.accepts, *(self.inputs if self.kind == "python_model" else ())}
        taken |= {"seed"} if self.determinism == "seeded" else set()
        for name in self.parameters:
            if name in taken:
                message = f"the step is already given something named '{name}'"
                at = self.key_at("parameters", name)
                yield SpecParseError(message, at=at, hint="rename the parameter")

    def _bad_references(self) -> Iterator[SpecParseError]:
        for name, output in self.outputs.items():
            siblings = {other: each for other, each in self.outputs.items() if other != name}
            for column, target in output.references.items():
                at, parent = output.at("references", column), siblings.get(target)
                if parent is None:
                    message = f"'{target}' is not another output of this step"
                    yield SpecParseError(message, at=at, hint=suggest(target, siblings))
                    continue
                key = [parent.produces[each].type for each in parent.key if each in parent.produces]
                if column in output.produces and key != [output.produces[column].type]:
                    message = f"'{column}' cannot hold the key of '{target}'"
                    yield SpecParseError(message, at=at, hint="the key is one column, of this type")
