"""Derives the manifest of an annotated function, or of a SQL file with directives."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any, get_args

from bloomery_core.base.errors import Failures, StepError, suggest
from bloomery_core.base.location import Location
from bloomery_core.ir.steps import Module, PythonBody
from bloomery_core.project.steps.modules import import_module, imports_of, needed_by, where_raised
from bloomery_core.project.steps.schemas import (
    Places,
    docstring,
    is_schema,
    read_schema,
    type_hints,
)
from bloomery_core.steps.annotations import MODEL_MARK, RUNTIME_MARK, Model
from bloomery_core.steps.bodies import Body
from bloomery_core.steps.definition import Definition, Input
from bloomery_core.steps.directives import directives_of, with_stated_classes, with_stated_key

_NAME = re.compile(r"[a-z][a-z0-9_]*")
_PYTHON_VERSION = re.compile(r"3\.\d+(\.\d+)?")
_PIN = re.compile(r"\d[\w.!+]*")
_UNPINNED = "unpinned"
_Function = Callable[..., object]


class AnnotatedModules:
    """The modules of a steps folder that use bloomery's annotations. No others are imported."""

    def __init__(self, modules: Mapping[str, Module], failures: Failures) -> None:
        self._modules, self._imported = modules, dict[str, ModuleType]()
        users = {
            name
            for name, module in modules.items()
            if any(each.partition(".")[0] == "bloomery" for each in imports_of(module))
        }
        wanted = [n for n in modules if users.intersection(m.name for m in needed_by(n, modules))]
        for name in wanted:
            with failures.gathering():
                self._imported[name] = self._import(modules[name])
        self.is_complete = len(self._imported) == len(wanted)
        self._places = Places({m.__name__: modules[name] for name, m in self._imported.items()})

    def python_models(self, failures: Failures) -> Iterator[Definition]:
        for name, imported in self._imported.items():
            for attribute, value in vars(imported).items():
                is_own = callable(value) and getattr(value, "__module__", "") == imported.__name__
                if is_own and getattr(value, "__name__", "") == attribute:
                    with failures.gathering():
                        yield from self._python_model(value, self._modules[name])

    def sql_model(self, body: Body) -> Definition:
        path = body.at.file
        settings = {key: items[0] for key, items in directives_of(body).items()}
        name, at = settings.get("name", (PurePosixPath(path).stem, Location(path, 1, 1)))
        outputs = {}
        if "output_schema" in settings:
            written, schema_at = settings["output_schema"]
            output = read_schema(self._schema(written, schema_at), self._places, schema_at)
            outputs[name] = with_stated_key(with_stated_classes(output, body), body)
        elif body.dialect:
            raise StepError(
                f"SQL in a `dialect` is not checked, so '{name}' must declare what it returns",
                at=settings["dialect"][1],
                hint="add `-- bloomery: output_schema = NAME`, for a TableSchema in a module here; "
                "or give it a manifest",
            )
        return Definition(
            ref=_checked_name(name, at),
            kind="sql_model",
            runtime_lock=_UNPINNED,
            body=body,
            outputs=outputs,
            is_annotated=bool(outputs),
            at=at,
        )

    def _import(self, module: Module) -> ModuleType:
        everything = tuple(self._modules.values())
        try:
            with redirect_stdout(sys.stderr):  # stdout is for a command's results
                return import_module(module.name, everything)
        except (Exception, SystemExit) as error:
            is_missing = isinstance(error, ModuleNotFoundError)
            raise StepError(
                f"importing this module raised {type(error).__name__}: {error}",
                at=where_raised(error, everything) or Location(module.path),
                hint="install it, or import it inside the function that needs it"
                if is_missing
                else "bloomery imports the module to read its annotations; correct this line",
            ) from error

    def _schema(self, written: str, at: Location) -> type:
        named: dict[str, set[type]] = {}
        for module, imported in self._imported.items():
            for attribute, value in vars(imported).items():
                if is_schema(value):
                    named.setdefault(attribute, set()).add(value)
                    named[f"{module}.{attribute}"] = {value}
        if written not in named:
            message = f"no module of the steps folder has a TableSchema named '{written}'"
            raise StepError(
                message, at=at, hint=suggest(written, (n for n in named if "." not in n))
            )
        if len(named[written]) > 1:
            choices = " or ".join(name for name in named if name.endswith(f".{written}"))
            raise StepError(
                f"several schemas are named '{written}'", at=at, hint=f"write {choices}"
            )
        return next(iter(named[written]))

    def _python_model(self, function: _Function, module: Module) -> Iterator[Definition]:
        name, at = function.__name__, self._places.of(function, "", Location(module.path))
        if not hasattr(function, MODEL_MARK):
            if hasattr(function, RUNTIME_MARK):
                message = f"'{name}' has `@bloomery.python`, and is no model"
                raise StepError(message, at=at, hint="add `@bloomery.model()`")
            return
        hints, failures, inputs = type_hints(function, at), Failures(), {}
        for parameter in inspect.signature(function).parameters.values():
            with failures.gathering():
                place = self._places.of(function, parameter.name, at)
                if found := self._input(parameter, hints.get(parameter.name), place):
                    inputs[parameter.name] = found
        with failures.gathering():
            python, pins = _runtime(function, at)
        with failures.gathering():
            frame = _frame([hints[each] for each in inputs], name, at)
        with failures.gathering():
            output = read_schema(_returned_schema(hints, name, at), self._places, at)
        failures.raise_any()
        body = PythonBody(
            entrypoint=f"{module.name}:{name}",
            frame="pandas" if frame == "pandas" else "arrow",
            modules=needed_by(module.name, self._modules),
            python=python,
            pins=pins,
        )
        yield Definition(
            ref=_checked_name(name, at),
            kind="python_model",
            runtime_lock=_lock(python, pins),
            body=body,
            inputs=inputs,
            outputs={name: replace(output, description=docstring(function) or output.description)},
            is_annotated=True,
            at=at,
        )

    def _input(self, parameter: inspect.Parameter, hint: object, at: Location) -> Input | None:
        models = [each for each in _metadata(hint) if isinstance(each, Model)]
        if not models and parameter.default is not parameter.empty:
            return None
        by_keyword = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if len(models) != 1 or not isinstance(models[0].name, str) or not by_keyword:
            raise StepError(
                f"the parameter '{parameter.name}' does not name one input",
                at=at,
                hint='annotate it as `Annotated[pyarrow.Table, bloomery.Model("name")]`',
            )
        if (schema := models[0].projection_schema) is None:
            return Input(relation=models[0].name, at=at)
        if not is_schema(schema):
            message = f"the projection of '{parameter.name}' is not a schema"
            raise StepError(message, at=at, hint="give a subclass of bloomery.TableSchema")
        return Input(
            relation=models[0].name, projection=read_schema(schema, self._places, at), at=at
        )


def _returned_schema(hints: Mapping[str, Any], name: str, at: Location) -> type:
    schemas: list[type] = [each for each in _metadata(hints.get("return")) if is_schema(each)]
    if len(schemas) != 1:
        raise StepError(
            f"the model '{name}' does not say what it returns",
            at=at,
            hint="annotate it with `-> Annotated[pyarrow.Table, Schema]`, for a TableSchema",
        )
    return schemas[0]


def _frame(hints: list[Any], name: str, at: Location) -> str:
    libraries = {get_args(hint)[0].__module__.partition(".")[0] for hint in hints}
    if len(libraries) > 1 or not libraries <= {"pyarrow", "pandas"}:
        raise StepError(
            f"the model '{name}' asks for tables that it cannot be given",
            at=at,
            hint="annotate all of its inputs as pyarrow.Table, or all as pandas.DataFrame",
        )
    return next(iter(libraries), "pyarrow")


def _runtime(function: _Function, at: Location) -> tuple[str | None, tuple[tuple[str, str], ...]]:
    version, pip = getattr(function, RUNTIME_MARK, (None, {}))
    if version is not None and not (
        isinstance(version, str) and _PYTHON_VERSION.fullmatch(version)
    ):
        raise StepError(f"{version!r} is no Python version", at=at, hint='write it as "3.11"')
    is_pinned = isinstance(pip, Mapping) and all(
        isinstance(name, str) and isinstance(pin, str) and _PIN.fullmatch(pin)
        for name, pin in pip.items()
    )
    if not is_pinned:
        hint = 'give each library one exact version: pip={"rapidfuzz": "3.14.3"}'
        raise StepError(f"`pip` is {pip!r}, which pins nothing", at=at, hint=hint)
    return version, tuple(sorted(pip.items()))


def _metadata(hint: object) -> tuple[Any, ...]:
    return getattr(hint, "__metadata__", ())


def _checked_name(name: str, at: Location) -> str:
    if not _NAME.fullmatch(name):
        hint = "use lower-case letters, digits and underscores, and start with a letter"
        raise StepError(f"'{name}' cannot name a model", at=at, hint=hint)
    return name


def _lock(python: str | None, pins: tuple[tuple[str, str], ...]) -> str:
    """The code needs no part in it, since the body is in the step's identity already."""
    pinned = [("python", python), *pins] if python else pins
    return ", ".join(f"{name} {version}" for name, version in pinned) or _UNPINNED
