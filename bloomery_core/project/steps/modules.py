"""Imports the Python modules of a steps folder from their text.

They live in a package of their own, named after their content. So `steps/models.py` or
`steps/email.py` shadows nothing, and two versions of a project can be loaded side by side.
"""

import ast
import builtins
import hashlib
import importlib
import linecache
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from bloomery_core.base.graphs import closure
from bloomery_core.base.location import Location
from bloomery_core.ir.steps import Module
from bloomery_core.project.root import find_project


def import_module(name: str, modules: Sequence[Module]) -> ModuleType:
    """The module `name`, from among `modules` or else from the environment."""
    if not modules:
        return importlib.import_module(name)
    package = "_bloomery_steps_" + hashlib.sha256(repr(modules).encode()).hexdigest()[:12]
    if package not in sys.modules:
        sys.meta_path.insert(0, _Importer(package, modules))
    return importlib.import_module(f"{package}.{name}")


def needed_by(name: str, modules: Mapping[str, Module]) -> tuple[Module, ...]:
    """The module `name` and all that it imports from `modules`, directly or not, by name."""

    def own(names: Iterable[str]) -> Iterator[str]:
        return (each for name in names for each in _with_packages(name) if each in modules)

    needed = closure(own([name]), lambda each: own(imports_of(modules[each])))
    return tuple(modules[each] for each in sorted(needed))


@lru_cache(maxsize=4096)
def imports_of(module: Module) -> tuple[str, ...]:
    """The absolute names that a module's import statements may load."""
    return tuple(_imports(module))


def _imports(module: Module) -> Iterator[str]:
    parts = module.name.split(".")
    package = parts if _is_package(module) else parts[:-1]
    for node in ast.walk(ast.parse(module.source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else []
            origin = [*start, node.module] if node.module else start
            yield from (".".join([*origin, alias.name]) for alias in node.names)


def where_raised(error: BaseException, modules: Sequence[Module]) -> Location | None:
    """The innermost line of `modules` in the error's traceback."""
    paths = {module.path for module in modules}
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename in paths and frame.lineno:
            start, end = frame.colno or 0, frame.end_colno or 0
            length = end - start if frame.end_lineno == frame.lineno else 1
            return Location(frame.filename, frame.lineno, start + 1, length)
    return None


def _with_packages(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def _is_package(module: Module) -> bool:
    return module.path.endswith("/__init__.py")


class _Importer:
    """The finder and loader of one private package."""

    def __init__(self, package: str, modules: Sequence[Module]) -> None:
        self.package = package
        self.modules = {f"{package}.{module.name}": module for module in modules}
        self.names = {each for name in self.modules for each in _with_packages(name)}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.names:
            return None
        is_package = name not in self.modules or _is_package(self.modules[name])
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, target: ModuleType) -> None:
        if module := self.modules.get(target.__name__):
            lines = module.source.splitlines(keepends=True)
            linecache.cache[module.path] = (len(module.source), None, lines, module.path)
            # A step may keep data files beside its code.
            target.__file__ = str((find_project(Path.cwd()) or Path.cwd()) / module.path)
            vars(target)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(module.source, module.path, "exec", dont_inherit=True), vars(target))

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = f"{self.package}.{name.partition('.')[0]}"
        if level or top not in self.names:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[top]
