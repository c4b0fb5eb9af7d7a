"""What an import did, and what it left undone."""

from dataclasses import dataclass
from enum import StrEnum

from bloomery_core.base.errors import SpecWarning


class ModelForm(StrEnum):
    ENTITY = "entity"
    MODEL = "SQL model"
    COPY = "copy"
    """A step that lists the columns of one of dbt's tables, which has no key."""
    AS_WRITTEN = "as written"
    """A step whose SQL is not checked, and runs on this engine only."""


@dataclass(frozen=True)
class ImportedModel:
    original: str
    """Its name in dbt."""
    name: str
    form: ModelForm
    files: tuple[str, ...]
    original_file: str


@dataclass(frozen=True)
class Remark:
    kind: str
    """`model`, `snapshot`, `test`, `metric` and so on."""
    name: str
    text: str


@dataclass(frozen=True)
class RowComparison:
    """An imported model's table against the original's."""

    name: str
    rows: int = 0
    missing: int = 0
    """Rows that only the original has."""
    extra: int = 0
    columns: tuple[str, ...] = ()
    """Those whose values differ."""
    error: str | None = None
    """Why the two could not be compared."""
    cause: str | None = None
    """What may make the original's own rows differ from one build to the next."""

    @property
    def is_equal(self) -> bool:
        return not (self.missing or self.extra or self.error)


@dataclass(frozen=True)
class ImportReport:
    models: tuple[ImportedModel, ...] = ()
    earlier: tuple[str, ...] = ()
    """The models that an earlier import wrote."""
    left: tuple[Remark, ...] = ()
    """What stays in dbt, each with the reason."""
    notes: tuple[Remark, ...] = ()
    findings: tuple[SpecWarning, ...] = ()
    """Totals in the project's own SQL and metrics that may be wrong."""
    files: tuple[str, ...] = ()
    """All that were written, by their paths from the project's root."""
    setup: tuple[str, ...] = ()
    """What it took to add bloomery to the project."""
    comparisons: tuple[RowComparison, ...] = ()
