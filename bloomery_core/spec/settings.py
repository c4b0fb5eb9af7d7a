"""`bloomery.yaml`."""

from datetime import timedelta
from difflib import get_close_matches
from typing import Annotated

from pydantic import Field, Tag

from bloomery_core.base.engine_names import DIALECT_NAMES
from bloomery_core.base.errors import SpecParseError
from bloomery_core.base.naming import Layer
from bloomery_core.spec.loader import load_model
from bloomery_core.spec.model import SpecModel
from bloomery_core.spec.scalars import TEXT_OR_MAP, Filled, Retention, matching

# With `_silver` and the names that the hosts derive from it, a schema must fit in 63 bytes.
Prefix = Annotated[
    str,
    matching(
        "([a-z_][a-z0-9_]{0,39}|~)?",
        "a schema prefix",
        "use up to 40 lower-case letters, digits and _, a letter first",
        lambda text: "" if text in ("~", "null") else text,
    ),
]
SchemaName = Annotated[
    str,
    matching(r"[^.\x00-\x1f]+(\.[^.\x00-\x1f]+)?", "a schema", "write schema or catalog.schema"),
]
SchemaByTarget = Annotated[
    Annotated[SchemaName, Tag("text")] | Annotated[dict[str, SchemaName], Tag("map")], TEXT_OR_MAP
]
OTHER_TARGETS = "default"
KEPT_BUILDS = timedelta(days=400)


class CommittedOutput(SpecModel):
    noun = "`committed`"

    out: Filled
    """The folder that `packages.yml` lists."""
    dialect: Annotated[
        str, matching("|".join(DIALECT_NAMES), "an engine", f"use {' or '.join(DIALECT_NAMES)}")
    ]
    """The engine that the project's targets run on."""


class DbtSettings(SpecModel):
    noun = "`dbt`"

    semantic_layer: bool = True
    """Whether the package has semantic models and metrics."""
    committed: CommittedOutput | None = None
    """What `bloomery compile` writes, where dbt runs no plugin."""


class Settings(SpecModel):
    noun = "bloomery.yaml"

    specs: Filled = "specs"
    steps: Filled = "steps"
    catalog: Filled | None = None
    schema_prefix: (
        Annotated[
            Annotated[Prefix, Tag("text")] | Annotated[dict[str, Prefix], Tag("map")],
            TEXT_OR_MAP,
        ]
        | None
    ) = None
    """One prefix, or one for each dbt target or SQLMesh gateway."""
    source_schemas: dict[str, SchemaByTarget] = Field(default_factory=dict)
    """Where a schema that specs name really is, for all targets or for each."""
    quality_history: Retention = KEPT_BUILDS
    """How long `gold.mart_data_quality_history` keeps the rows of a build."""
    dbt: DbtSettings = Field(default_factory=DbtSettings.model_construct)

    def prefix_for(self, target: str | None) -> str | None:
        """None where nothing is said about this target."""
        prefix = self.schema_prefix
        return prefix.get(target or "") if isinstance(prefix, dict) else prefix

    def source_schemas_for(self, target: str | None) -> dict[str, str]:
        chosen = {
            named: real
            if isinstance(real, str)
            else real.get(target or "", real.get(OTHER_TARGETS))
            for named, real in self.source_schemas.items()
        }
        return {named: real for named, real in chosen.items() if real}

    def require_known_schemas(self, named: set[str]) -> None:
        """A misspelt key would leave a target reading the schema that it was to be kept from."""
        named = named | {Layer.BRONZE.value}
        unmoved = sorted(named - self.source_schemas.keys())
        for key in sorted(self.source_schemas.keys() - named):
            if meant := get_close_matches(key.lower(), unmoved, n=1, cutoff=0.8):
                raise SpecParseError(
                    f"no spec names the schema '{key}'",
                    at=self.key_at("source_schemas", key),
                    hint=f"did you mean '{meant[0]}'?",
                )


def load_settings(text: str, name: str) -> Settings:
    return load_model(Settings, text, name)
