"""Emitters turn a compiled project into files. Four are built in, and more can be registered."""

from importlib import import_module

from bloomery_core.base.errors import EmitError, suggest
from bloomery_core.emit import TargetEmitter

_BUILT_IN = {
    "cube": "bloomery_core.metrics.exports.cube",
    "dbt": "bloomery_dbt.emitter",
    "metricflow": "bloomery_core.metrics.exports.metricflow",
    "sqlmesh": "bloomery_sqlmesh.emitter",
}
_registered: dict[str, TargetEmitter] = {}


def register_emitter(emitter: TargetEmitter) -> None:
    """Make `emitter.name` a target of `compile_project`, for the rest of the process."""
    if emitter.name in _BUILT_IN or emitter.name in _registered:
        raise EmitError(
            f"there already is an emitter named '{emitter.name}'", hint="give yours another name"
        )
    _registered[emitter.name] = emitter


def get_emitter(name: str) -> TargetEmitter:
    if name in _BUILT_IN:
        emitter: TargetEmitter = import_module(_BUILT_IN[name]).EMITTER
        return emitter
    if name not in _registered:
        raise EmitError(f"unknown target '{name}'", hint=suggest(name, [*_BUILT_IN, *_registered]))
    return _registered[name]
