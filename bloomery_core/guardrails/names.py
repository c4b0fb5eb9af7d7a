"""Names that an engine or a host would take for one another."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bloomery_core.base.engine_names import STRICTEST_ENGINE
from bloomery_core.base.errors import GuardrailError, ReservedEntityName
from bloomery_core.base.location import NOWHERE, Location
from bloomery_core.base.naming import MAX_NAME_BYTES
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.marts import QualityFlagged
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_HISTORY, QUALITY_MART
from bloomery_core.spec.reserved import RESERVED_ENTITIES, is_reserved

MAX_COLUMNS = 1500
"""PostgreSQL allows 1,600, and some are generated."""

_ENTITY_HELPERS = ("staged", "ledger", "history", "reject", "built", "erased")
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_unique_key", "dbt_change_type")
_RECONCILE_COLUMNS = ("left_value", "right_value", "difference", "within_tolerance")
_COVERAGE_COLUMNS = ("child_rows", "is_covered")


class _Claim(NamedTuple):
    name: str
    owner: str
    at: Location = NOWHERE
    """Nowhere for a generated name, which the author cannot change."""


def entities_are_not_reserved(ir: ProjectIR) -> Iterator[GuardrailError]:
    for entity in ir.entities:
        if entity.name in RESERVED_ENTITIES:
            yield ReservedEntityName(
                f"an entity cannot be named '{entity.name}': lineage ids start with that word",
                at=entity.at,
                hint=f"choose another name, such as {entity.name}_record",
            )


def relations_are_distinct(ir: ProjectIR) -> Iterator[GuardrailError]:
    """Across schemas too, because dbt knows a model by its name alone."""
    generated = [
        _Claim(f"mart_{QUALITY_MART.name}", "the data quality mart"),
        _Claim(f"mart_{QUALITY_HISTORY}", "the history of the data quality mart"),
    ]
    # A table, the kind and the name of what makes it, its helpers, and the place.
    named: list[tuple[str, str, str, tuple[str, ...], Location]] = []
    named += [(e.name, "entity", e.name, _ENTITY_HELPERS, e.at) for e in ir.entities]
    named += [(ir.model_of(m), "mart", m.name, ("staged",), m.at) for m in ir.marts]
    named += [(f"mart_{r.name}", "rollup", r.name, (), r.at) for r in ir.rollups]
    named += [(f"{c.name}__reconcile", "check", c.name, (), c.at) for c in ir.reconcile]
    named += [(f"{c.name}__coverage", "check", c.name, (), c.at) for c in ir.coverage]
    named += [(f"{s.ref}__result", "step", s.ref, (), s.at) for s in ir.steps]
    if calendar := ir.date_dimension:
        named.insert(0, (calendar.name, "date dimension", calendar.name, (), calendar.at))
    written = []
    for table, noun, name, helpers, at in named:
        owner = f"the {noun} '{name}'"
        tables = [table, *(f"{table}__{word}" for word in helpers)]
        if (excess := max(map(len, tables)) - MAX_NAME_BYTES) > 0:
            yield GuardrailError(
                f"the tables of {owner} would have names that {STRICTEST_ENGINE} cuts short",
                at=at,
                hint=f"use at most {len(name) - excess} characters",
            )
        elif table.startswith(f"{generated[0].name}__"):
            message = f"{owner} takes a name that is kept for the data quality mart"
            yield GuardrailError(message, at=at, hint="rename it")
        else:
            generated += (_Claim(each, f"a helper table of {owner}") for each in tables[1:])
            written.append(_Claim(table, owner, at))
    yield from _clashes("table", generated, written)
    aliased = (each for each in ir.marts if each.table != ir.model_of(each))
    yield from _clashes(
        "table", (), [_Claim(m.table, f"the mart '{m.name}'", m.at) for m in aliased]
    )


def columns_are_distinct(ir: ProjectIR) -> Iterator[GuardrailError]:
    in_entities = [error for entity in ir.entities for error in _entity_columns(entity)]
    yield from in_entities
    if in_entities:  # the marts would repeat them
        return
    for mart in ir.marts:
        own = (each for each in mart.columns if not isinstance(each.origin, QualityFlagged))
        columns = [_Claim(each.name, f"the column '{each.name}'", each.at) for each in own]
        yield from _table_columns(mart.name, (), columns, mart.at)
    for rollup in ir.rollups:
        stored = (*rollup.keep, *rollup.measures)
        yield from _clashes("column", (), [_Claim(m.name, f"'{m.name}'", m.at) for m in stored])
    metrics = (_Claim(m.name, f"the metric '{m.name}'", m.at) for m in ir.metrics)
    yield from _clashes("column", (), sorted(metrics, key=lambda claim: bool(claim.at.file)))
    for check in ir.reconcile:
        yield from _evidence_columns(check.name, check.left.by, _RECONCILE_COLUMNS, check.at)
    for each in ir.coverage:
        key = ir.entity_named[each.parent].key
        yield from _evidence_columns(each.name, key, _COVERAGE_COLUMNS, each.at)


def too_many_columns(table: str, count: int, at: Location) -> Iterator[GuardrailError]:
    if count > MAX_COLUMNS:
        message = f"'{table}' has {count:,} columns, and the limit is {MAX_COLUMNS:,}"
        yield GuardrailError(message, at=at, hint="split it in two")


def _entity_columns(entity: Entity) -> Iterator[GuardrailError]:
    fields = [_Claim(f.name, f"the field '{f.name}'", f.at) for f in entity.fields]
    for field in entity.fields:
        if field.renamed_from:
            fields.append(_Claim(field.renamed_from, f"the old name of '{field.name}'", field.at))
    return _table_columns(entity.name, _generated_columns(entity), fields, entity.at)


def _evidence_columns(
    check: str, keys: Iterable[str], results: Iterable[str], at: Location
) -> Iterator[GuardrailError]:
    generated = (_Claim(name, f"a result of the check '{check}'") for name in results)
    return _clashes("column", generated, (_Claim(key, f"the field '{key}'", at) for key in keys))


def _generated_columns(entity: Entity) -> Iterator[_Claim]:
    for filled in (filled for mapping in entity.mappings for filled in mapping.fields):
        if filled.direct:
            yield _Claim(f"{filled.field}__direct", f"the `direct` value of '{filled.field}'")
    if entity.history and not entity.history.changed_at:
        yield from (_Claim(name, "a column of dbt's snapshots") for name in _SNAPSHOT_COLUMNS)


def _table_columns(
    table: str, generated: Iterable[_Claim], columns: list[_Claim], at: Location
) -> Iterator[GuardrailError]:
    yield from too_many_columns(table, len(columns), at)
    for column in columns:
        if is_reserved(column.name):
            message = f"{column.owner} of '{table}' has a reserved name"
            yield GuardrailError(message, at=column.at, hint="rename it")
    yield from _clashes("column", generated, columns)


def _clashes(
    kind: str, fixed: Iterable[_Claim], written: Iterable[_Claim]
) -> Iterator[GuardrailError]:
    taken = {_as_stored(claim.name): claim for claim in fixed}
    for claim in written:
        if (first := taken.setdefault(_as_stored(claim.name), claim)) is claim:
            continue
        if first.name == claim.name:
            reason = f"both take the {kind} name '{claim.name}'"
        elif first.name.lower() == claim.name.lower():
            reason = "differ only in case, which the engines ignore"
        else:
            reason = f"differ only after the {MAX_NAME_BYTES} bytes that {STRICTEST_ENGINE} keeps"
        other = f"the other is at {first.at}; rename one" if first.at.file else "rename it"
        yield GuardrailError(f"{claim.owner} and {first.owner} {reason}", at=claim.at, hint=other)


def _as_stored(name: str) -> str:
    return name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").lower()
