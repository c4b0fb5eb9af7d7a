"""The steps that a project may use. Every compile imports this, so it imports next to nothing."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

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
        self._definitions: dict[StepKey, Definition] = {}
        if steps or macro_bodies or sql_bodies:
            from bloomery_core.steps.definition import pair_up

            self._definitions = pair_up(steps or {}, macro_bodies or {}, sql_bodies or {})

    def __bool__(self) -> bool:
        return bool(self._definitions)


EMPTY_REGISTRY = StepRegistry()
