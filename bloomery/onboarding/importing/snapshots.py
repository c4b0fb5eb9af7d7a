"""A snapshot holds history that no source has. It stays in dbt, and an entity reads all of it."""

from dataclasses import replace

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.drafts import Draft, Key
from bloomery.onboarding.importing.originals import Originals
from bloomery.onboarding.importing.report import ModelForm
from bloomery_core.spec.reserved import VALIDITY_COLUMNS

_META_COLUMNS = ("dbt_valid_from", "dbt_valid_to", "dbt_scd_id", "dbt_updated_at")


def versions(rows: Draft, name: str, originals: Originals) -> tuple[Draft, str]:
    """The type2 entity, and the field that dates its versions. `rows` is the snapshot's input."""
    config = rows.node.config
    if config.get("invalidate_hard_deletes") or config.get("hard_deletes") not in (None, "ignore"):
        raise Untranslatable("it records deletions, which a dated history cannot take from it")
    names = config.get("snapshot_meta_column_names") or {}
    start, *others = (rows.column(names.get(each) or each) for each in _META_COLUMNS)
    key = tuple(filter(None, map(rows.column, rows.node.unique_key)))
    if not start or len(key) != len(rows.node.unique_key):
        raise Untranslatable("its `unique_key` is not a list of columns")
    fields = {column: each for column, each in rows.fields.items() if column not in others}
    if taken := fields.keys() & VALIDITY_COLUMNS:
        raise Untranslatable(f"a type2 entity cannot have its column '{min(taken)}'")
    listed = [*map(originals.dialect.quote, (*key, start))]
    if originals.fetch(
        f"SELECT 1 FROM {originals.handle[rows.node]} GROUP BY {', '.join(listed)} "
        f"HAVING COUNT(*) > 1 OR {' OR '.join(f'{each} IS NULL' for each in listed)} LIMIT 1",
        [rows.node],
    ):
        raise Untranslatable("it has a NULL key, or two versions of a key that start together")
    entity = replace(rows, name=name, form=ModelForm.ENTITY, fields=fields, key=Key(key, True))
    return replace(entity, is_input=False, can_be_entity=True, wired={}, notes=[]), start
