"""What an emitter is given, and what it returns."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, runtime_checkable

from bloomery_core.base.errors import SpecWarning
from bloomery_core.base.naming import NamingPolicy
from bloomery_core.engines import Dialect
from bloomery_core.ir.project import ProjectIR


class ArtifactKind(StrEnum):
    MODEL = "model"
    AUDIT = "audit"
    CONFIG = "config"
    REPLAY = "replay"


@dataclass(frozen=True)
class EmittedArtifact:
    path: str
    content: str
    kind: ArtifactKind
    checksum: str

    @classmethod
    def create(cls, *, path: str, content: str, kind: ArtifactKind) -> "EmittedArtifact":
        return cls(path, content, kind, hashlib.sha256(content.encode()).hexdigest())


@dataclass(frozen=True)
class EmitContext:
    dialect: Dialect
    naming: NamingPolicy
    fingerprint: str


class TargetEmitter(Protocol):
    name: str

    def emit(self, ir: ProjectIR, ctx: EmitContext) -> tuple[EmittedArtifact, ...]: ...


@runtime_checkable
class SemanticLayer(Protocol):
    """An emitter that leaves out the metrics which its tool would answer wrongly."""

    def left_out(self, ir: ProjectIR, dialect: Dialect) -> list[SpecWarning]: ...
