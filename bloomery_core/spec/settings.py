"""`bloomery.yaml`."""

from typing import Annotated

from pydantic import Tag

from bloomery_core.spec.loader import load_model
from bloomery_core.spec.model import SpecModel
from bloomery_core.spec.scalars import TEXT_OR_MAP, Filled, matching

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
    """One prefix, or one for each dbt target."""


def load_settings(text: str, name: str) -> Settings:
    return load_model(Settings, text, name)
