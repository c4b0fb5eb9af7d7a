"""What is about to be written for each of dbt's tables."""

from dataclasses import dataclass, field
from typing import Any

from bloomery.onboarding.importing.manifest import Node
from bloomery.onboarding.importing.report import ModelForm
from bloomery_core.typecheck.queries.scopes import Shape

Yaml = dict[str, Any]


@dataclass(frozen=True)
class Key:
    columns: tuple[str, ...] = ()
    is_stated: bool = False
    """The project says that the columns are unique."""
    doubt: str | None = None
    """What each build will check that dbt did not."""


@dataclass(eq=False)
class Draft:
    """An imported model, or an input: a table that stays in dbt and that models read."""

    node: Node
    name: str
    form: ModelForm
    shape: Shape
    key: Key = Key()
    is_input: bool = False
    is_earlier: bool = False
    """An earlier import wrote it."""
    reads: list["Draft"] = field(default_factory=list)
    source: Node | None = None
    """The table that an entity or a copy reads, unless that is in `reads`."""
    wired: dict[str, Node] = field(default_factory=dict)
    """The tables of dbt that a step reads, by the name that its SQL has for them."""
    sql: str = ""
    fields: dict[str, Yaml] = field(default_factory=dict)
    """How an entity fills each of its fields."""
    is_whole_copy: bool = False
    """It has the very rows and columns of a source or a seed."""
    reads_today: bool = False
    """Its SQL is kept as written, and so reads the build's date from a table."""
    can_be_entity: bool = False
    has_entity: bool = False
    """It is written as one, or under one. This is known once its files are."""
    notes: list[str] = field(default_factory=list)

    @property
    def is_incremental(self) -> bool:
        """Only an entity can be, and only by the key that dbt merges on."""
        if self.is_input or self.node.config.get("materialized") != "incremental":
            return False
        merged = {*map(self.column, self.node.unique_key)}
        return self.has_entity and merged == {*self.key.columns}

    def column(self, written: object) -> str | None:
        """The column that a test or a setting means."""
        wanted = str(written).strip().strip('"').lower()
        return next((name for name in self.shape.columns if name.lower() == wanted), None)


@dataclass
class Setbacks:
    """What the compiler has refused so far, and how each refusal was met."""

    forms: dict[tuple[Node, ModelForm], str] = field(default_factory=dict)
    per_row: dict[Node, list[str]] = field(default_factory=dict)
    parts: dict[tuple[str, str], str] = field(default_factory=dict)
    """By kind and name: the tests, metrics, joins, marts and exposures that are given up."""
    metric_keys: dict[str, Yaml] = field(default_factory=dict)
