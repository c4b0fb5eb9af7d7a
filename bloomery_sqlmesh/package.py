"""A project as SQLMesh's own text. The loader caches it, so this module imports no compiler."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class ModelFile:
    path: str
    """Under `models/`, and under `audits/` for the audits."""
    spec_file: str
    text: str
    audits: str = ""

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py")


@dataclass(frozen=True)
class Package:
    models: tuple[ModelFile, ...]
    replays: Mapping[str, str]
    """Plain SQL, by entity."""
    sources: tuple[str, ...]
    """The names of the external models."""
    source_audits: str
