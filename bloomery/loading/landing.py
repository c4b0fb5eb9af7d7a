"""Put staged rows into the warehouse, all of them or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bloomery.loading.scratch import Scratch
from bloomery.loading.staging import Batch
from bloomery.loading.transfer import ROW_NUMBER, open_transfer
from bloomery.progress import Progress
from bloomery.tables import in_bronze, qualified, tables_in, text
from bloomery_core.errors import Failures
from bloomery_core.ir.entities import INGESTED_AT, INGESTION_TYPES, LOAD_ID, SOURCE_ROW_ID
from bloomery_core.types import STRING, LogicalType
from bloomery_core.warehouse import Warehouse

Columns = dict[str, LogicalType]


@dataclass(frozen=True)
class Landing:
    """What becomes of one table."""

    table: str
    """As SQL names it."""
    stored: Columns
    """Its columns today; none if it does not exist."""
    columns: Columns
    batches: list[Batch]
    """Those that it does not hold yet."""
    starts_afresh: bool


def land(
    batches: Sequence[Batch],
    warehouse: Warehouse,
    scratch: Scratch,
    progress: Progress,
    *,
    replace: bool,
) -> list[Landing]:
    schema = in_bronze(warehouse, batches[0].table).schema
    existing = {name.lower(): columns for name, columns in tables_in(warehouse, schema).items()}
    failures, landings = Failures(), []
    for name in dict.fromkeys(batch.table for batch in batches):
        with failures.gathering():
            theirs = [batch for batch in batches if batch.table == name]
            landings.append(_plan(warehouse, theirs, existing.get(name, {}), replace))
    failures.raise_any()

    if changing := [landing for landing in landings if landing.batches]:
        with open_transfer(warehouse, schema, scratch, progress) as transfer:
            statements = []
            for landing in changing:
                selects = [
                    _select(warehouse, landing, batch, transfer.send(batch))
                    for batch in landing.batches
                ]
                statements += _statements(warehouse, landing, "\nUNION ALL\n".join(selects))
            rows = sum(batch.size for landing in changing for batch in landing.batches)
            progress.begin(f"writing {rows:,} rows", rows * 100)
            transfer.write(statements, max(len(landing.columns) for landing in changing))
    return landings


def _plan(warehouse: Warehouse, batches: list[Batch], stored: Columns, replace: bool) -> Landing:
    table = qualified(warehouse, in_bronze(warehouse, batches[0].table))
    is_ours = stored.keys() >= INGESTION_TYPES.keys()
    if stored and not is_ours and not replace:
        raise batches[0].file.refusal(
            f"{table} exists, and `bloomery load` did not make it",
            "name another table with --table, or overwrite this one with --replace",
        )
    loads = warehouse.fetch(f"SELECT DISTINCT {LOAD_ID} FROM {table}") if is_ours else []
    held = {str(load_id).rpartition("@")[2] for (load_id,) in loads}
    starts_afresh = not stored or (replace and held != {batch.digest for batch in batches})
    if starts_afresh:
        held = set()

    columns = {} if starts_afresh else {n: t for n, t in stored.items() if n not in INGESTION_TYPES}
    new = []
    for batch in batches:
        if batch.digest not in held:
            _admit(batch, table, columns)
            held.add(batch.digest)
            new.append(batch)
    if new and not starts_afresh:
        new[0].file.notes.append(
            f"{table} also holds earlier loads; if this file supersedes them, use --replace"
        )
    return Landing(table, stored, columns | INGESTION_TYPES, new, starts_afresh)


def _admit(batch: Batch, table: str, columns: Columns) -> None:
    """Add the batch's columns to the table's, if they agree."""
    hint = "name another table with --table, or load only this file with --replace"
    if columns and columns.keys().isdisjoint(batch.columns):
        raise batch.file.refusal(f"the file has none of the columns of {table}", hint)
    for name, kind in batch.columns.items():
        if columns.get(name, kind) not in (kind, STRING):
            raise batch.file.refusal(
                f"the column {name} is {kind} here, and {columns[name]} in {table}", hint
            )
    if missing := [name for name in columns if name not in batch.columns]:
        batch.file.notes.append(f"its rows are NULL in the columns it lacks: {', '.join(missing)}")
    added = {name: kind for name, kind in batch.columns.items() if name not in columns}
    if columns and added:
        batch.file.notes.append(f"added columns to {table}: {', '.join(added)}")
    columns |= added


def _select(warehouse: Warehouse, landing: Landing, batch: Batch, source: str) -> str:
    values = {name: f"c{position}" for position, name in enumerate(batch.columns)} | {
        LOAD_ID: text(batch.load_id),
        INGESTED_AT: text(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"),
        # Padded, so that a later row of a file also sorts later.
        SOURCE_ROW_ID: f"'{batch.digest}:' || lpad(CAST({ROW_NUMBER} AS VARCHAR), 10, '0')",
    }
    dialect = warehouse.dialect
    casts = {
        dialect.quote(name): f"CAST({values.get(name, 'NULL')} AS {dialect.physical_type(kind)})"
        for name, kind in landing.columns.items()
    }
    return f"SELECT {', '.join(f'{cast} AS {name}' for name, cast in casts.items())} FROM {source}"


def _statements(warehouse: Warehouse, landing: Landing, rows: str) -> list[str]:
    """On Trino, which has no transactions, a single statement writes the table's rows."""
    dialect, table = warehouse.dialect, landing.table
    insert = f"INSERT INTO {table} ({', '.join(map(dialect.quote, landing.columns))}) {rows}"
    if not landing.starts_afresh:
        added = (
            f"ALTER TABLE {table} ADD COLUMN {dialect.quote(name)} {dialect.physical_type(kind)}"
            for name, kind in landing.columns.items()
            if name not in landing.stored
        )
        return [*added, insert]
    if dialect.name != "postgres":
        return [f"CREATE OR REPLACE TABLE {table} AS {rows}"]
    if landing.stored == landing.columns:
        return [f"TRUNCATE {table}", insert]  # keeps its grants, and the views on it
    return [f"DROP TABLE IF EXISTS {table}", f"CREATE TABLE {table} AS {rows}"]
