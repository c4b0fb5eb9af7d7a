"""The steps that a project may use. Every compile imports this, so it imports next to nothing."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self

from bloomery_core.base.errors import StepError, UnknownStep, suggest
from bloomery_core.base.location import Location

if TYPE_CHECKING:
    from bloomery_core.steps.definition import Definition
    from bloomery_core.steps.manifest import StepManifest

StepKey = tuple[str, int]
"""A ref and a version."""


class StepRegistry:
    """Manifests, and the bodies of those that are SQL, each by ref and version."""

    def __init__(
        self,
        steps: "Mapping[StepKey, StepManifest] | None" = None,
        *,
        macro_bodies: Mapping[StepKey, str] | None = None,
        sql_bodies: Mapping[StepKey, str] | None = None,
    ) -> None:
        self.steps = tuple(sorted((steps or {}).items()))
        self._macro_bodies, self._sql_bodies = dict(macro_bodies or {}), dict(sql_bodies or {})
        self._definitions = {key: self._define(key, manifest) for key, manifest in self.steps}

    @classmethod
    def of(cls, definitions: "Iterable[Definition]") -> Self:
        """The registry of a steps folder, where not every manifest is a written one."""
        registry = cls()
        registry._definitions = {(each.ref, each.version): each for each in definitions}
        return registry

    def __bool__(self) -> bool:
        return bool(self._definitions)

    def get(self, ref: str, version: int) -> "StepManifest | None":
        return dict(self.steps).get((ref, version))

    def resolve(self, ref: str, version: int, *, source_path: str | None = None) -> "StepManifest":
        if manifest := self.get(ref, version):
            return manifest
        raise self._unknown(ref, version, None, source_path)

    def versions_of(self, ref: str) -> tuple[int, ...]:
        return tuple(sorted(version for name, version in self._definitions if name == ref))

    def macro_body(self, ref: str, version: int) -> str | None:
        return self._macro_bodies.get((ref, version))

    def sql_body(self, ref: str, version: int) -> str | None:
        return self._sql_bodies.get((ref, version))

    @property
    def definitions(self) -> "list[Definition]":
        return [*self._definitions.values()]

    @property
    def annotated(self) -> "list[Definition]":
        return [each for each in self._definitions.values() if each.is_annotated]

    @property
    def bare(self) -> "list[Definition]":
        return [each for each in self._definitions.values() if each.is_bare]

    @property
    def macros(self) -> "list[Definition]":
        return [each for each in self._definitions.values() if each.kind == "sql_macro"]

    def definition(self, use: str, at: Location) -> "Definition":
        """The step that a spec means by `ref@version`."""
        ref, _, version = use.partition("@")
        if not (version.isascii() and version.isdigit() and len(version) < 19):
            raise StepError(
                f"'{use}' is not a step", at=at, hint="write ref@version, as in clean@1"
            )
        if found := self._definitions.get((ref, int(version))):
            return found
        raise self._unknown(ref, int(version), at)

    def _define(self, key: StepKey, manifest: "StepManifest") -> "Definition":
        from bloomery_core.steps.bodies import Body
        from bloomery_core.steps.directives import in_stated_dialect

        if key != (own := (manifest.ref, manifest.version)):
            raise StepError(f"the manifest {own} is registered as {key}", hint="make the two agree")
        text = (self._macro_bodies if manifest.kind == "sql_macro" else self._sql_bodies).get(key)
        return manifest.definition(None if text is None else in_stated_dialect(Body(text)))

    def _unknown(
        self, ref: str, version: int, at: Location | None, source_path: str | None = None
    ) -> UnknownStep:
        if versions := self.versions_of(ref):
            hint = f"use {' or '.join(f'{ref}@{each}' for each in versions)}"
        elif self:
            hint = suggest(ref, {name for name, _ in self._definitions})
        else:
            hint = (
                "put its manifest in the steps folder; from Python, pass `steps=StepRegistry(...)`"
            )
        return UnknownStep(
            f"there is no step '{ref}@{version}'",
            available_versions=versions,
            source_path=source_path,
            at=at,
            hint=hint,
        )


EMPTY_REGISTRY = StepRegistry()
