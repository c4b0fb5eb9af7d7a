"""The sample project, and edits of it."""

from pathlib import Path

from bloomery_core.base.naming import DefaultNaming
from bloomery_core.compiler import build_project_ir
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.context import Context
from bloomery_core.spec import load_project
from tests.support.bare_host import BareHost

FILE = "sample.yaml"
SAMPLE = Path(__file__).with_name(FILE).read_text("utf-8")


def edited(edits: dict[str, str]) -> str:
    """The sample with the first occurrence of each text replaced."""
    text = SAMPLE
    for old, new in edits.items():
        assert old in text, old
        text = text.replace(old, new, 1)
    return text


def compiled(text: str = SAMPLE) -> ProjectIR:
    return build_project_ir(load_project({FILE: text}))


def build_on_empty_sources(text, ir):
    host, context, tables = BareHost(), Context(ir, DefaultNaming()), {}
    if rates := ir.fx_rates:
        tables[context.supplied(rates.relation)] = {
            **dict.fromkeys((rates.from_currency, rates.to_currency), "text"),
            **dict.fromkeys((rates.valid_from, rates.valid_to), "date"),
            rates.rate: "decimal(18,9)",
        }
    for mapping in (mapping for entity in ir.entities for mapping in entity.mappings):
        paths = (*mapping.paths_read, *mapping.unmapped, *filter(None, [mapping.each]))
        columns = tables.setdefault(context.source(mapping.source), {"present": "text"})
        columns |= {path.column.lower(): "text" for path in paths if path.column}
    for table, columns in tables.items():
        if not isinstance(table, Own):
            listed = ", ".join(f"{host.identifier(name)} {kind}" for name, kind in columns.items())
            host.fetch(
                f"create schema if not exists {host.identifier(getattr(table, 'schema', 'main'))}"
            )
            host.fetch(f"create table {host.relation(table)} ({listed})")
    host.load(text)
    host.build()
    return host
