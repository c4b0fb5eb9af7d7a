"""What a load will do to one table: which files it takes, under which columns, in which order."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from bloomery.onboarding.loading.column_names import column_names
from bloomery.onboarding.loading.scratch import LOCAL, Column, Scratch
from bloomery.onboarding.loading.staging import Batch
from bloomery.onboarding.tables import in_bronze, qualified
from bloomery_core.base.types import DATE, NUMERIC, STRING, TIMESTAMP, LogicalType
from bloomery_core.ir.entities import INGESTED_AT, INGESTION_TYPES, LOAD_ID
from bloomery_core.warehouse import Warehouse

Columns = dict[str, LogicalType]

_MOMENT = timedelta(milliseconds=1)
_ISO = {DATE: r"\d{4}-\d\d-\d\d", TIMESTAMP: r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d[\d:.]*)?"}


@dataclass(frozen=True)
class StoredLoad:
    id: str
    size: int
    at: datetime


@dataclass
class Plan:
    name: str
    table: str
    """As SQL names it."""
    stored: Columns
    """Its columns today; none if it does not exist."""
    starts_afresh: bool
    loads: dict[str, StoredLoad]
    """Those that stay, by digest."""
    columns: Columns = field(default_factory=dict)
    """Without the ingestion columns."""
    incoming: dict[Batch, dict[str, Column]] = field(default_factory=dict)
    """The files that have rows to add, with their columns by name."""
    renewed: list[Batch] = field(default_factory=list)
    """The files that it holds, and that become the newest again."""
    times: dict[Batch, datetime] = field(default_factory=dict)
    repeats: dict[Batch, int] = field(default_factory=dict)
    """How many rows of a file are there already, and are not added."""


def plan_table(
    batches: Sequence[Batch], stored: Columns, warehouse: Warehouse, scratch: Scratch, replace: bool
) -> Plan:
    name = batches[0].table
    table = qualified(warehouse, in_bronze(warehouse, name))
    is_ours = stored.keys() >= INGESTION_TYPES.keys()
    if stored and not is_ours and not replace:
        raise batches[0].file.refusal(
            f"{table} exists, and `bloomery load` did not make it",
            "name another table with --table, or overwrite this one with --replace",
        )
    if replace and (empty := next((batch for batch in batches if not batch.size), None)):
        raise empty.file.refusal(
            f"the file has no rows, so --replace would leave {table} without them",
            "export it again; to empty the table, drop it in the warehouse",
        )

    loads = _stored_loads(warehouse, table) if is_ours else {}
    latest = max((load.at for load in loads.values()), default=datetime.min)
    # Of two equal files, the later one has the say in the order.
    distinct = [*{batch.digest: batch for batch in reversed(batches)}.values()][::-1]
    named = {batch: _named(batch, stored) for batch in distinct}
    starts_afresh = not stored or (replace and not _holds_only(named, stored, loads))
    plan = Plan(name, table, stored, starts_afresh, {} if starts_afresh else loads)
    if not starts_afresh:
        plan.columns = {n: kind for n, kind in stored.items() if n not in INGESTION_TYPES}

    held = [batch for batch in distinct if batch.digest in plan.loads]
    if _is_superseded(held, plan.loads):
        plan.renewed = held
    for batch in distinct:
        load = plan.loads.get(batch.digest)
        # A load is smaller than its file where rows were there already. They may differ by now.
        if load is None or (batch in plan.renewed and load.size < batch.size):
            _admit(batch, named[batch], plan, scratch)
        elif load.size > batch.size or (load.size < batch.size and batch.file.options.keep):
            batch.file.notes.append(
                f"{table} has {load.size:,} rows from this file, which now gives {batch.size:,}; "
                "to read it afresh, pass --replace"
            )

    now = max(datetime.now(UTC).replace(tzinfo=None), latest + _MOMENT)
    in_order = dict.fromkeys([*plan.renewed, *plan.incoming])
    plan.times = {batch: now + position * _MOMENT for position, batch in enumerate(in_order)}
    return plan


def _stored_loads(warehouse: Warehouse, table: str) -> dict[str, StoredLoad]:
    at = f"CAST(max({INGESTED_AT}) AS {warehouse.dialect.physical_type(TIMESTAMP)})"
    rows = warehouse.fetch(f"SELECT {LOAD_ID}, count(*), {at} FROM {table} GROUP BY 1")
    return {
        str(load_id).rpartition("@")[2]: StoredLoad(str(load_id), size, at or datetime.min)
        for load_id, size, at in rows
    }


def _named(batch: Batch, stored: Columns) -> dict[str, Column]:
    names = column_names([column.header for column in batch.columns], stored)
    return dict(zip(names, batch.columns, strict=True))


def _holds_only(
    named: dict[Batch, dict[str, Column]], stored: Columns, loads: dict[str, StoredLoad]
) -> bool:
    """Other flags can make other rows of the same text, so only a plain reading counts."""
    sizes = {digest: load.size for digest, load in loads.items()}
    columns = {name for each in named.values() for name in each}
    return (
        sizes == {batch.digest: batch.size for batch in named}
        and columns == stored.keys() - INGESTION_TYPES.keys()
        and not any(batch.file.options.shapes_rows for batch in named)
    )


def _is_superseded(held: Sequence[Batch], loads: dict[str, StoredLoad]) -> bool:
    """Whether a load that is not named now came after one that is."""
    digests = {batch.digest for batch in held}
    others = [load.at for digest, load in loads.items() if digest not in digests]
    return bool(held and others) and max(others) >= min(loads[each].at for each in digests)


def _admit(batch: Batch, columns: dict[str, Column], plan: Plan, scratch: Scratch) -> None:
    """Add the batch's columns to the table's, if they agree."""
    hint = "name another table with --table, or load only this file with --replace"
    known, notes = plan.columns, batch.file.notes
    if known and known.keys().isdisjoint(columns):
        raise batch.file.refusal(f"the file has none of the columns of {plan.table}", hint)
    _require_same_currencies(batch, columns, plan)
    for name, column in columns.items():
        if name not in known or _fits(batch, column, known[name], scratch):
            continue
        is_stored = name in plan.stored and not plan.starts_afresh
        earlier = ((b, theirs[name]) for b, theirs in plan.incoming.items() if name in theirs)
        if is_stored or not all(_fits(*each, column.type, scratch) for each in earlier):
            raise batch.file.refusal(
                f"the column {name} is {column.type} here, and {known[name]} in {plan.table}", hint
            )
        known[name] = column.type
    if missing := [name for name in known if name not in columns]:
        notes.append(f"its rows are NULL in the columns it lacks: {', '.join(missing)}")
    added = {name: column.type for name, column in columns.items() if name not in known}
    if known and added:
        notes.append(f"added columns to {plan.table}: {', '.join(added)}")
    if missing and added:
        both = f'["$.{next(iter(added))}", "$.{missing[0]}"]'
        notes.append(f"a column that was renamed is read under both names by `from: {both}`")
    for name, column in columns.items():
        if name in known and name != column_names([column.header])[0] == f"{name}_pct":
            notes.append(f"'{column.header}' joins {name}; if that is no share, rename the header")
    known |= added
    plan.incoming[batch] = columns


def _require_same_currencies(batch: Batch, columns: dict[str, Column], plan: Plan) -> None:
    """A column's name drops the sign of `Amount ($)`."""

    def signs(column: Column) -> set[str]:
        return {char for char in column.header if unicodedata.category(char) == "Sc"}

    for other, theirs in plan.incoming.items():
        for name in (name for name in columns if name in theirs):
            if signs(columns[name]) - signs(theirs[name]) and signs(theirs[name]):
                raise batch.file.refusal(
                    f"'{columns[name].header}' would share the column {name} with "
                    f"'{theirs[name].header}' of {other.file}, which is in another currency",
                    "load it into another table, or name the currency in the header, as in "
                    "'Amount EUR'",
                )


def _fits(batch: Batch, column: Column, kind: LogicalType, scratch: Scratch) -> bool:
    if kind in (column.type, STRING) or (column.type, kind) == (DATE, TIMESTAMP):
        return True
    value, reads = column.value, "false"  # a column with no values fits any type
    if column.type == STRING and kind in _ISO:
        reads = f"regexp_full_match({value}, '{_ISO[kind]}')"
        reads += f" AND TRY_CAST({value} AS TIMESTAMP) NOTNULL"
    elif isinstance(column.type, NUMERIC) and isinstance(kind, NUMERIC):
        # A data frame takes each file's type from its values.
        there, back = LOCAL.physical_type(kind), LOCAL.physical_type(column.type)
        reads = f"TRY_CAST(TRY_CAST({value} AS {there}) AS {back}) IS NOT DISTINCT FROM {value}"
    return not scratch.count(f"{batch.scratch_table} WHERE {value} NOTNULL AND NOT ({reads})")
