"""Short YAML specs become a checked warehouse under plain dbt and SQLMesh.

`__init__.pyi` lists the public names. Each is imported on first use, so `import bloomery` loads
no host and no MetricFlow.
"""

import ast
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

_HOMES = {
    alias.name: statement.module
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}

__all__ = sorted(name for name in _HOMES if not name.startswith("_"))


class _LazyPackage(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name in _HOMES:
            return getattr(import_module(_HOMES[name]), name)
        try:
            return import_module(f"{__name__}.{name}")
        except ModuleNotFoundError as error:
            if error.name != f"{__name__}.{name}":
                raise
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")

    def __dir__(self) -> list[str]:
        return sorted(_HOMES)


sys.modules[__name__].__class__ = _LazyPackage
