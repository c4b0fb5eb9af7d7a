"""What a hover says of a thing, in Markdown."""

import re
from collections.abc import Iterator

from bloomery_core.analysis.editing.library import Usable
from bloomery_core.analysis.editing.vocabulary import Thing, Vocabulary
from bloomery_core.facts.columns import Symbol
from bloomery_core.facts.tables import Table
from bloomery_core.ir.catalog import CanonicalField
from bloomery_core.ir.entities import Entity, Field, Relationship
from bloomery_core.ir.marts import Bucket, Mart, MartColumn
from bloomery_core.ir.metrics import Metric, Rollup

_MARKUP = re.compile(r"[][\\`*_<>&!#|~]")
_Lines = Iterator[tuple[str, object]]


def summary(thing: Thing) -> str:
    """A few words, for a list of completions."""
    match node := thing.node:
        case Entity() if node.step:
            return "model"
        case Relationship():
            return f"{node.from_entity} to {node.to_entity}, {node.cardinality}"
    return str(getattr(node, "type", thing.kind))


def description(thing: Thing, known: Vocabulary) -> str:
    owner = thing.owner.rpartition(":")[2] if thing.kind != "cte" else ""
    title = f"`{'.'.join(filter(None, (owner, thing.name)))}`: {summary(thing)}"
    written = getattr(getattr(thing.node, "metadata", thing.node), "description", None)
    facts = [f"- {label}: {value}" for label, value in _facts(thing, known) if value]
    return "\n\n".join(filter(None, (title, as_text(written or ""), "\n".join(facts))))


def as_text(text: str) -> str:
    """A user's words are shown as they are, and are never a link or an image."""
    return _MARKUP.sub(r"\\\g<0>", text.strip())


def _facts(thing: Thing, known: Vocabulary) -> _Lines:
    match node := thing.node:
        case Field() | MartColumn():
            yield from _of_column(thing, node, known)
        case Entity():
            yield "Grain", as_text(node.grain)
            yield "Key", _listed(*node.key)
            yield "History", node.history and "a row for each version"
        case Mart():
            yield "Table", _listed(f"gold.{node.table}")
            yield "Base", _listed(node.stacked_on or node.base)
            yield "Key", _listed(*node.key)
            yield "Measures", _listed(*node.measures)
        case Rollup():
            yield "Of", _listed(node.of)
        case Relationship():
            pairs = (f"{node.from_entity}.{a} = {node.to_entity}.{b}" for a, b in node.via)
            yield "On", _listed(*pairs)
        case Metric():
            yield "Grain", node.grain and _listed(node.grain)
            yield "Additivity", _listed(node.additivity)
            yield "Marts", _listed(*(each.name for each in node.marts))
            yield "Currency", ", ".join(each or "that of each row" for each in node.currencies)
            yield "Classification", node.classification
        case CanonicalField():
            yield "Entity", _listed(node.entity)
            yield "Currency", node.currency
        case Usable():
            yield "Takes", _listed(*node.takes)
            yield "Parameters", _listed(*node.parameters)
            yield "Computes", as_text(node.expr or "")


def _of_column(thing: Thing, column: Field | MartColumn, known: Vocabulary) -> _Lines:
    entity = known.ir.entity_named.get(thing.owner) if thing.kind == "field" else None
    if entity and column.name in entity.key:
        yield "Key", "yes" if len(entity.key) == 1 else f"part of {_listed(*entity.key)}"
    elif entity and entity.key:
        yield "One value for each", _listed(*entity.key)
    if isinstance(column, MartColumn) and isinstance(column.origin, Bucket):
        yield "The start of", f"the {column.origin.period} of `{column.origin.column}`"
    relation, name = f"silver.{thing.owner}", column.name
    if thing.shown_as:
        relation, name = f"gold.{thing.shown_as[0].table}", thing.shown_as[1].name
    table = known.tables.get(relation.lower())
    facts = table.columns.get(name.lower()) if table else None
    if table and facts:
        yield "Currency", ", ".join(sorted(_currency(each, table) for each in facts.currency))
    yield "Classification", column.classification or (facts and facts.privacy.level)


def _currency(currency: str | Symbol, table: Table) -> str:
    if isinstance(currency, str):
        return currency
    holder = table.holder_of(currency)
    return f"each row's `{holder}`" if holder else "differs by row"


def _listed(*names: str) -> str:
    return ", ".join(f"`{each}`" for each in names)
