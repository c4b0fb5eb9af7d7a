"""Checks each source's table, its columns, and a sample of its rows. It only reads."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from bloomery.preflight.conversions import failed_conversions
from bloomery.preflight.paths import absent_paths
from bloomery.preflight.readers import SourceUse, source_uses
from bloomery.preflight.sample import Sample
from bloomery.targets.hosts import open_warehouse
from bloomery.targets.live_tables import LiveTables
from bloomery_core.base.errors import BloomeryError, MissingReference, SpecWarning, suggest
from bloomery_core.base.naming import Address, TargetNaming
from bloomery_core.ir.entities import INGESTED_AT, INGESTION_TYPES
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import SourcePath
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import External
from bloomery_core.lower.context import Context
from bloomery_core.project.folder import read_folder
from bloomery_core.warehouse import Warehouse, WarehouseError

Found = Iterator[BloomeryError | SpecWarning]


@dataclass(frozen=True)
class SourceReport:
    sources: tuple[str, ...]
    """The tables that the specs read."""
    errors: tuple[BloomeryError, ...]
    """What would stop a build."""
    warnings: tuple[SpecWarning, ...]


def check_sources(path: Path | str = ".", *, target: str | None = None) -> SourceReport:
    """Hold the specs of the project in a folder against its warehouse."""
    folder = read_folder(Path(path))
    ir = folder.build_ir()
    with open_warehouse(folder, target) as warehouse:
        return source_report(ir, warehouse)


def source_report(
    ir: ProjectIR, warehouse: Warehouse, *, progress: Callable[[str], object] = lambda step: None
) -> SourceReport:
    context, tables = Context(ir, warehouse.naming), LiveTables(warehouse)
    uses = source_uses(context)
    found: list[BloomeryError | SpecWarning] = []
    for number, use in enumerate(uses, 1):
        progress(f"Checking {_name(use)} ({number} of {len(uses)})")
        try:
            found += _check(context, use, tables)
        except WarehouseError as error:
            # An engine may quote the value that it stumbled over.
            reason = "" if use.private else f": {error.message.splitlines()[0]}"
            hint = "select from it, as the user that builds, to see why"
            found.append(WarehouseError(f"cannot read {_name(use)}{reason}", at=use.at, hint=hint))
    return SourceReport(
        tuple(map(_name, uses)),
        tuple(each for each in found if isinstance(each, BloomeryError)),
        tuple(dict.fromkeys(each for each in found if isinstance(each, SpecWarning))),
    )


def _name(use: SourceUse) -> str:
    table = use.table
    if isinstance(table, External):
        return ".".join(filter(None, (table.catalog, table.schema, table.name)))
    return table.name


def _check(context: Context, use: SourceUse, tables: LiveTables) -> Found:
    if not tables.column_types(use.table):
        yield _missing_table(context, use, tables)
        return
    missing = [name for name in use.columns if not tables.has_column(use.table, name)]
    yield from _columns(use, missing, tables)
    if not tables.run(sql.unnamed([1], use.table).limit(1)):
        if use.mappings:
            hint = "load it, to have its paths and values checked"
            yield SpecWarning("EmptySource", f"{_name(use)} has no rows", use.at, hint)
        return
    for entity, mapping in use.mappings:
        stamp = dict(mapping.ingestion).get(INGESTED_AT)
        by = stamp.column if stamp and not stamp.steps and stamp.column not in missing else None
        sample = Sample(tables, missing, by)
        yield from absent_paths(use, mapping, sample)
        yield from failed_conversions(context, use, entity, mapping, sample)


def _missing_table(
    context: Context, use: SourceUse, tables: LiveTables
) -> BloomeryError | SpecWarning:
    table, naming = use.table, context.naming
    model = naming.host_model(table.name, None) if isinstance(naming, TargetNaming) else None
    is_ref = any(m.source.is_ref and not m.source.declared_in for _, m in use.mappings)
    if is_ref or not isinstance(table, External) or model == _address(table):
        message = f"{_name(use)} is not built yet, and so was not checked"
        return SpecWarning("UnbuiltSource", message, use.at, "build that model or seed first")
    if others := tables.neighbours(table):
        hint = suggest(table.name, others)
    else:
        hint = f"nothing is in {table.schema}; load it, or set `source_schemas` in bloomery.yaml"
    return MissingReference(f"the warehouse has no table {_name(use)}", at=use.at, hint=hint)


def _address(table: External) -> Address:
    return Address(table.catalog, table.schema, table.name)


def _columns(use: SourceUse, missing: list[str], tables: LiveTables) -> Found:
    fold = tables.folded
    # A name with capitals is listed twice where the engine ignores them, and first as it is.
    held = {fold(name): name for name in reversed([*tables.column_types(use.table)])}
    known = {*map(fold, (*use.columns, *use.mentioned, *INGESTION_TYPES))}
    unread = [held[each] for each in reversed(held) if each not in known]
    for name in missing:
        meant = _nearest(name, unread) or _nearest(name, held.values())
        if meant and meant != meant.lower():
            hint = f"did you mean '{meant}'? Its path is {SourcePath(meant)}"
        else:
            hint = f"did you mean '{meant}'?" if meant else suggest(name, held.values())
        unread = [each for each in unread if each != meant]
        message = f"{_name(use)} has no column '{name}'"
        yield MissingReference(message, at=use.columns[name], hint=hint)
    for name, at in use.mentioned.items():
        if fold(name) not in held and name not in missing:
            message = f"{_name(use)} has no column '{name}', which `unmapped` lists"
            yield SpecWarning("AbsentColumn", message, at, "take it off the list")
    if unread and not use.is_read_whole:
        message = f"no spec reads these columns of {_name(use)}: {', '.join(unread)}"
        hint = "map them, or list them under `unmapped`"
        yield SpecWarning("UnreadColumns", message, use.at, hint)


def _nearest(name: str, choices: Iterable[str]) -> str | None:
    by_lower = {each.lower(): each for each in choices}
    return next((by_lower[each] for each in get_close_matches(name.lower(), by_lower, n=1)), None)
