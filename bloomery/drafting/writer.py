"""Prints one entity's draft: the entity, its relationships, its metrics and its mart."""

import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import wrap

from bloomery.drafting.model import Entity, Field, Mart, Metric, Reference
from bloomery.drafting.spellings import Link, Spelling
from bloomery.scaffold.editor import schema_hint
from bloomery_core import types
from bloomery_core.errors import BloomeryError
from bloomery_core.ir.entities import INGESTION_TYPES
from bloomery_core.location import NOWHERE
from bloomery_core.typecheck.expressions import names_read

_WIDTH = 100
# Other YAML readers, an editor's among them, take these for booleans or nothing.
_NOT_TEXT = re.compile("null|true|false|yes|no|on|off")


def write_draft(entity: Entity, mart: Mart | None, schemas: str | None) -> str:
    """`schemas` is the way from the file to the folder of JSON schemas, if there is one."""
    documents = {"entity_model": _entity(entity)}
    if mart and mart.metrics:
        documents["metrics"] = _metrics(entity, mart)
    if mart:
        documents["marts"] = _mart(entity, mart)
    texts = (
        "\n".join([schema_hint(schemas, kind), *lines] if schemas else lines)
        for kind, lines in documents.items()
    )
    return "\n\n---\n".join(texts) + "\n"


def _entity(entity: Entity) -> Iterator[str]:
    yield from _comment(
        f"Drafted from the {entity.rows:,} rows of {entity.origin}. Every value converts to its "
        "type, and comments give the evidence for the other guesses. This file is yours to edit."
    )
    yield "spec_version: 1"
    yield "entities:"
    yield f"  {_name(entity.name)}:"
    yield f"    grain: one row per {entity.name.replace('_', ' ')}"
    yield from _comment(entity.question and f"REVIEW: {entity.question}.", 4)
    key = ", ".join(_name(part.name) for part in entity.key)
    yield f"    key: [{key}]  # {entity.key_evidence}"
    if entity.needs_dedupe:
        yield "    dedupe: {keep: latest_by, field: _ingested_at, tie_break: [_load_id]}"
    yield f"    source: {_name(entity.source)}"
    if entity.has_ingestion:
        read = {field.path.column for field in entity.fields}
        paths = (f'"$.{column}"' for column in INGESTION_TYPES if column not in read)
        yield f"    unmapped: [{', '.join(paths)}]"
    yield "    fields:"
    for field in entity.fields:
        yield from _field(field)
    if entity.parents:
        yield "relationships:"
    for reference in entity.parents:
        yield from _relationship(entity, reference)


def _field(field: Field) -> Iterator[str]:
    if field.question:
        choose = " Put one of these in place of the line below them:" if field.choices else ""
        yield from _comment(f"REVIEW: {field.question}.{choose}", 6)
    for spelling in field.choices:
        yield f"      # {_declaration(field, spelling)}  # {spelling.evidence}"
    remarks = [
        field.evidence,
        "the zone is assumed" if _has_wall_clock(field.spelling) else "",
        "looks like personal data" if field.is_personal else "",
    ]
    remark = "; ".join(filter(None, remarks))
    yield f"      {_declaration(field, field.spelling)}" + (remark and f"  # {remark}")


def _declaration(field: Field, spelling: Spelling) -> str:
    keys = {}
    if field.path.column != field.name:
        keys["from"] = _quoted(str(field.path))
    if spelling.links:
        keys["transform"] = f"[{', '.join(map(_link, spelling.links))}]"
    if _has_wall_clock(spelling):
        keys["zone_in"] = "UTC"
    if field.is_personal:
        keys["classification"] = "pii"
    if not keys:
        return f"{_name(field.name)}: {spelling.type}"
    kind = _quoted(str(spelling.type)) if "," in str(spelling.type) else str(spelling.type)
    return f"{_name(field.name)}: {_map({'type': kind} | keys)}"


def _has_wall_clock(spelling: Spelling) -> bool:
    formats = [str(args[0]) for name, args in spelling.links if name == "parse_ts"]
    return spelling.type == types.TIMESTAMP and any(not f.startswith("epoch") for f in formats)


def _link(link: Link) -> str:
    name, args = link
    written = [_quoted(arg) if isinstance(arg, str) else str(arg) for arg in args]
    if not written:
        return name
    return _map({name: written[0] if len(written) == 1 else f"[{', '.join(written)}]"})


def _relationship(entity: Entity, reference: Reference) -> Iterator[str]:
    pairs = zip(reference.fields, reference.parent.key, strict=True)
    yield from _comment(reference.evidence, 2)
    yield f"  - name: {reference.name}"
    yield f"    from: {_name(entity.name)}"
    yield f"    to: {_name(reference.parent.name)}"
    yield f"    via: {_map({_name(ours.name): _name(theirs.name) for ours, theirs in pairs})}"
    yield f"    cardinality: {'one' if reference.is_one_to_one else 'many'}_to_one"


def _metrics(entity: Entity, mart: Mart) -> Iterator[str]:
    yield "metrics_version: 1"
    yield "metrics:"
    for metric in mart.metrics:
        yield from _comment(metric.evidence, 2)
        yield f"  {metric.name}: {_map(_metric(entity, metric))}"


def _metric(entity: Entity, metric: Metric) -> dict[str, str]:
    keys = {"grain": _name(entity.name), "agg": metric.agg, "expr": _expression(metric.field.name)}
    if metric.level_over:
        rule = _map({"over": _name(metric.level_over), "rule": "last"})
        return keys | {"additivity": "semi_additive", "semi_additive": rule}
    return keys | {"additivity": "additive"} | ({"flow": "true"} if metric.is_flow else {})


def _mart(entity: Entity, mart: Mart) -> Iterator[str]:
    yield "marts_version: 1"
    yield "marts:"
    yield f"  {_name(mart.name)}:  # {entity.name} is taken for a fact, because {mart.evidence}"
    yield f"    grain: {_name(entity.name)}"
    yield f"    base: {_name(entity.name)}"
    if mart.joins or mart.dates:
        yield "    flatten:"
    for relationship, prefix in mart.joins.items():
        yield f"      - {_map({'via': relationship, 'prefix': prefix})}"
    yield from _comment(mart.date_evidence, 6)
    for role, column in mart.dates.items():
        yield f"      - {_map({'date': _name(column), 'role': _name(role)})}"
    if mart.metrics:
        yield f"    measures: [{', '.join(metric.name for metric in mart.metrics)}]"


def _map(entries: dict[str, str]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in entries.items()) + "}"


def _name(name: str) -> str:
    is_plain = re.fullmatch(r"[a-z][a-z0-9_.]*", name) and not _NOT_TEXT.fullmatch(name)
    return name if is_plain else _quoted(name)


def _expression(name: str) -> str:
    """A name that an expression takes for a keyword, such as `from`, needs SQL's quotes too."""
    with suppress(BloomeryError):
        if names_read(name, NOWHERE) == (name,):
            return _name(name)
    return f"'\"{name}\"'"


def _quoted(text: str) -> str:
    return '"' + _visible(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _comment(text: str, indent: int = 0) -> list[str]:
    start = " " * indent + "# "
    return wrap(_visible(text), _WIDTH, initial_indent=start, subsequent_indent=start)


def _visible(text: str) -> str:
    """Python's escapes are YAML's too."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
