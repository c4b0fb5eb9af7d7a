"""Which of a row's values a story may show."""

from dataclasses import dataclass

from bloomery.stories.story import Withheld
from bloomery_core.ir.entities import SOURCE_ROW_ID, Entity, Mapping
from bloomery_core.ir.hidden_paths import beyond, from_the_row, secret_paths
from bloomery_core.ir.terms import SourcePath
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.context import Context

PII, SECRET = Withheld("pii"), Withheld("secret")
REDACTED, ERASED = Withheld("redacted"), Withheld("erased")


@dataclass(frozen=True)
class Visibility:
    context: Context
    entity: Entity
    allows_pii: bool

    def of_column(self, name: str) -> Withheld | None:
        entity = self.entity
        if field := entity.field_named.get(name):
            return self._of_class(field.classification)
        # An ingestion column is a copy of a path, and loaders often make a row id from the key.
        found = [self.of_path(m, p) for m in entity.mappings for n, p in m.ingestion if n == name]
        found += map(self.of_column, entity.key) if name == SOURCE_ROW_ID else ()
        return next(filter(None, found), None)

    def of_path(self, mapping: Mapping, path: SourcePath) -> Withheld | None:
        """What any entity says of a source holds for all that read it."""
        if path.is_index:
            return None
        context, steps = self.context, from_the_row(path, mapping)
        found = [self._of_class(self._upstream_class(mapping, str(steps[0])))]
        for entity in context.entities:
            for other in entity.mappings:
                if context.source(other.source) != context.source(mapping.source):
                    continue
                hidden = {
                    SECRET: secret_paths(entity, other),
                    REDACTED: entity.quarantine.redact if entity.quarantine else (),
                    PII: () if self.allows_pii else secret_paths(entity, other, ("pii",)),
                }
                found += (
                    why
                    for why, paths in hidden.items()
                    if any(beyond(steps, from_the_row(each, other)) is not None for each in paths)
                )
        if mapping.ingestion and dict(mapping.ingestion).get(SOURCE_ROW_ID) == path:
            found += map(self.of_column, self.entity.key)
        return next((why for why in (SECRET, REDACTED, PII) if why in found), None)

    def _upstream_class(self, mapping: Mapping, column: str) -> str | None:
        """That of a column of one of the project's own tables."""
        table, ir = self.context.source(mapping.source), self.context.ir
        if not isinstance(table, Own):
            return None
        classes: dict[str, str | None] = {}
        if upstream := ir.entity_in(mapping.source):
            if column == SOURCE_ROW_ID and any(
                upstream.field_named[n].is_sensitive for n in upstream.key
            ):
                return "secret"
            classes = {each.name.lower(): each.classification for each in upstream.fields}
            return classes.get(column.removesuffix("__direct"))
        for mart in (each for each in ir.marts if self.context.mart(each.name) == table):
            classes = {each.name.lower(): each.classification for each in mart.columns}
        return classes.get(column, "pii")  # such as the `raw` of a reject

    def _of_class(self, classification: str | None) -> Withheld | None:
        if classification == "secret":
            return SECRET
        return PII if classification == "pii" and not self.allows_pii else None
