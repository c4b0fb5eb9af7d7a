"""Put staged rows into the warehouse, all of them or none."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime

from bloomery.onboarding.loading.cells import date_form
from bloomery.onboarding.loading.keys import key_of
from bloomery.onboarding.loading.options import Mode
from bloomery.onboarding.loading.overlap import PART, Comparison
from bloomery.onboarding.loading.plans import Plan, plan_table
from bloomery.onboarding.loading.scratch import Scratch, text
from bloomery.onboarding.loading.shape import is_named_as_a_label
from bloomery.onboarding.loading.staging import Batch
from bloomery.onboarding.loading.transfer import ROW_NUMBER, Transfer, open_transfer
from bloomery.onboarding.progress import Progress
from bloomery.onboarding.tables import in_bronze, tables_in
from bloomery_core.base.errors import Failures
from bloomery_core.base.types import TIMESTAMP
from bloomery_core.ir.entities import INGESTED_AT, INGESTION_TYPES, LOAD_ID, SOURCE_ROW_ID
from bloomery_core.ir.project import ProjectIR
from bloomery_core.warehouse import Warehouse

_AMOUNT = r"[^\pL\d]*\d{1,7}([.,\s']\d+)*[^\pL\d]*"


def land(
    batches: Sequence[Batch],
    warehouse: Warehouse,
    scratch: Scratch,
    progress: Progress,
    mode: Mode,
    read_specs: Callable[[], ProjectIR | None],
) -> list[Plan]:
    """The specs are read only where a file may overlap another."""
    bronze = in_bronze(warehouse, batches[0].table)
    listed = tables_in(warehouse, bronze.schema, bronze.catalog)
    existing = {name.lower(): columns for name, columns in listed.items()}
    failures, plans = Failures(), []
    for name in dict.fromkeys(batch.table for batch in batches):
        with failures.gathering():
            theirs, stored = [b for b in batches if b.table == name], existing.get(name, {})
            plans.append(plan_table(theirs, stored, warehouse, scratch, mode == "replace"))
    failures.raise_any()
    for plan in (plan for plan in plans if not plan.stored):
        _note_twin(plan, existing)
    if not (changing := [plan for plan in plans if plan.times]):
        return plans

    width = max(len(plan.columns) for plan in changing)
    with open_transfer(warehouse, bronze, scratch, progress, width) as transfer:
        statements: list[str] = []
        for plan in changing:
            landing = _Landing(plan, transfer)
            if mode != "append" and landing.may_overlap:
                progress.begin(f"comparing the rows of {plan.table}")
                with failures.gathering():
                    landing.leave_out_repeats(read_specs())
            statements += landing.statements()
        failures.raise_any()
        rows = sum(batch.size for plan in changing for batch in plan.incoming)
        progress.begin(f"writing {rows:,} rows", rows * 100)
        transfer.write(statements)
    return plans


def _note_twin(plan: Plan, tables: Mapping[str, Mapping[str, object]]) -> None:
    """The next day's export often has another name, and no spec would read its table."""
    columns = {*plan.columns, *INGESTION_TYPES}
    if twin := min((name for name in tables if tables[name].keys() == columns), default=None):
        for batch in plan.incoming:
            batch.file.notes.append(
                f"this is a new table, though {twin} has the same columns; to add the rows to "
                f"that one, pass --table {twin}"
            )


class _Landing:
    """The SQL that carries out a plan."""

    def __init__(self, plan: Plan, transfer: Transfer) -> None:
        self._plan, self._transfer = plan, transfer
        self._dialect = transfer.warehouse.dialect
        self._columns = plan.columns | INGESTION_TYPES
        self._selects = [self._select(batch) for batch in plan.incoming]
        self._repeated_ids: str | None = None

    @property
    def may_overlap(self) -> bool:
        return bool(self._selects) and len(self._selects) + len(self._plan.loads) > 1

    def leave_out_repeats(self, ir: ProjectIR | None) -> None:
        plan, transfer = self._plan, self._transfer
        parts, having = dict(enumerate(self._selects, 1)), [*map(set, plan.incoming.values())]
        if plan.loads:
            parts[0] = self._select_stored()
            having.append(set(plan.stored))
        rows = "\nUNION ALL\n".join(
            f"SELECT {n} AS {PART}, part.* FROM ({select}) AS part" for n, select in parts.items()
        )
        shared = [name for name in plan.columns if all(name in each for each in having)]
        if plan.loads and shared:
            shared = self._spelled_alike(shared)
        labels = [name for name in shared if not self._is_amount(name)]
        comparison = Comparison(
            transfer, plan.table, [*plan.incoming], rows, [*plan.columns], shared, labels
        )
        key = key_of(plan.name, transfer.bronze.schema, plan.columns, ir)
        plan.repeats, self._repeated_ids = comparison.repeats(key)

    def statements(self) -> Iterator[str]:
        """Not every engine has transactions, so a single statement writes the new rows."""
        plan, dialect, table = self._plan, self._dialect, self._plan.table
        rows = "\nUNION ALL\n".join(self._selects)
        if self._repeated_ids:
            rows = _without(rows, self._repeated_ids)
        insert = f"INSERT INTO {table} ({', '.join(map(dialect.quote, self._columns))}) {rows}"
        if not plan.starts_afresh:
            for name, kind in plan.columns.items():
                if name not in plan.stored:
                    column = f"{dialect.quote(name)} {dialect.column_type(kind)}"
                    yield f"ALTER TABLE {table} ADD COLUMN {column}"
            if plan.renewed:
                ids = ", ".join(self._load_id(batch) for batch in plan.renewed)
                renewal = f"{INGESTED_AT} = {self._stored_time()} WHERE {LOAD_ID} IN ({ids})"
                yield f"UPDATE {table} SET {renewal}"
            if rows:
                yield insert
        else:
            has_same_columns = plan.stored == self._columns
            if dialect.storage.decimal_column:  # the next file is compared with these digits
                columns = self._columns.items()
                declared = (f"{dialect.quote(n)} {dialect.column_type(t)}" for n, t in columns)
                table += f" ({', '.join(declared)})"
            yield from dialect.client.replace_table(
                table, rows, insert if has_same_columns else None
            )

    def _select(self, batch: Batch) -> str:
        plan, columns = self._plan, self._plan.incoming[batch]
        source = self._transfer.send(
            batch, [(c.value, plan.columns[n]) for n, c in columns.items()]
        )
        number = self._dialect.as_text(ROW_NUMBER)
        values = {name: f"c{position}" for position, name in enumerate(columns)} | {
            LOAD_ID: self._load_id(batch),
            INGESTED_AT: self._time(plan.times[batch]),
            # Padded, so that a later row of a file also sorts later.
            SOURCE_ROW_ID: f"'{batch.digest}:' || lpad({number}, 10, '0')",
        }
        select = self._typed(values, source)
        if batch.digest in plan.loads:
            return _without(select, f"SELECT {SOURCE_ROW_ID} AS id FROM {plan.table}")
        return select

    def _select_stored(self) -> str:
        values = {name: self._dialect.quote(name) for name in self._plan.stored}
        return self._typed(values | {INGESTED_AT: self._stored_time()}, self._plan.table)

    def _typed(self, values: Mapping[str, str], source: str) -> str:
        dialect = self._dialect
        casts = (
            f"CAST({values.get(name, 'NULL')} AS {dialect.physical_type(kind)})"
            f" AS {dialect.quote(name)}"
            for name, kind in self._columns.items()
        )
        return f"SELECT {', '.join(casts)} FROM {source}"

    def _stored_time(self) -> str:
        """A stored row's `_ingested_at`, once the renewed loads are the newest."""
        cases = "".join(
            f"WHEN {self._load_id(batch)} THEN {self._time(self._plan.times[batch])} "
            for batch in self._plan.renewed
        )
        return f"CASE {LOAD_ID} {cases}ELSE {INGESTED_AT} END" if cases else INGESTED_AT

    def _load_id(self, batch: Batch) -> str:
        stored = self._plan.loads.get(batch.digest)
        return self._dialect.string(stored.id if stored else batch.load_id)

    def _time(self, at: datetime) -> str:
        return f"CAST('{at:%Y-%m-%d %H:%M:%S.%f}' AS {self._dialect.physical_type(TIMESTAMP)})"

    def _spelled_alike(self, names: Sequence[str]) -> list[str]:
        """A copy that went through a spreadsheet may have the same dates in another form."""
        batch, columns = next(iter(self._plan.incoming.items()))
        values = ", ".join(columns[name].value for name in names)
        stored = ", ".join(map(self._dialect.quote, names))
        rows = [
            *self._transfer.scratch.fetch(f"SELECT {values} FROM {batch.scratch_table} LIMIT 1"),
            *self._transfer.fetch(f"SELECT {stored} FROM {self._plan.table} LIMIT 1"),
        ]
        forms = [{date_form(str(row[n])) for row in rows} - {None} for n in range(len(names))]
        return [name for name, found in zip(names, forms, strict=True) if len(found) < 2]

    def _is_amount(self, name: str) -> bool:
        batch, columns = next(iter(self._plan.incoming.items()))
        value = f"CAST({columns[name].value} AS VARCHAR)"
        is_date = f"regexp_matches({value}, '\\d[.]\\d\\d?[.]\\d')"
        others = f"NOT regexp_full_match({value}, {text(_AMOUNT)}) OR {is_date}"
        first_rows = f"(FROM {batch.scratch_table} LIMIT 1000) WHERE {others}"
        return not is_named_as_a_label(name) and not self._transfer.scratch.count(first_rows)


def _without(rows: str, ids: str) -> str:
    found = f"SELECT 1 FROM ({ids}) AS held WHERE held.id = incoming.{SOURCE_ROW_ID}"
    return f"SELECT * FROM ({rows}) AS incoming WHERE NOT EXISTS ({found})"
