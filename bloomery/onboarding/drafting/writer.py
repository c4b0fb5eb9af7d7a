"""Prints one entity's draft: the entity, its relationships, its metrics and its mart."""

import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import wrap

from bloomery.onboarding.drafting.model import (
    Entity,
    Field,
    Link,
    Mart,
    Metric,
    Notation,
    Reference,
)
from bloomery.onboarding.scaffold.editor import schema_hint
from bloomery_core.base import types
from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.location import NOWHERE
from bloomery_core.ir.entities import INGESTION_TYPES
from bloomery_core.spec.fields import NUMBER_FORMAT
from bloomery_core.typecheck.expressions import names_read

_WIDTH = 100
_ADDITIVITY = {"avg": "non_additive", "count_distinct": "distinct_count"}
_CLASSIFIED = {None: "", "pii": "looks like personal data", "secret": "looks like a credential"}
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
    noun = entity.name.replace("_", " ")
    yield f"    grain: one row per {f'{noun} line' if entity.has_lines else noun}"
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
        ways = ("", " If so, put this in place of the line below it:")
        several = " Put one of these in place of the line below them:"
        choose = several if len(field.choices) > 1 else ways[len(field.choices)]
        yield from _comment(f"REVIEW: {field.question}.{choose}", 6)
    for notation in field.choices:
        yield f"      # {_declaration(field, notation)}  # {notation.evidence}"
    remarks = [
        field.evidence,
        "the zone is assumed" if _has_wall_clock(field.notation) else "",
        _CLASSIFIED[field.classification],
    ]
    remark = "; ".join(filter(None, remarks))
    yield f"      {_declaration(field, field.notation)}" + (remark and f"  # {remark}")


def _declaration(field: Field, notation: Notation) -> str:
    keys = {}
    if (path := _path(field)) != f"$.{field.name}":
        keys["from"] = _quoted(path)
    if notation.links:
        keys["transform"] = f"[{', '.join(map(_link, notation.links))}]"
    if _has_wall_clock(notation):
        keys["zone_in"] = "UTC"
    if notation.earliest:
        keys["assert"] = _map({"min": _quoted(notation.earliest)})
    if field.currency and isinstance(notation.type, types.NUMERIC):
        keys["currency_in"] = _map({"column": _name(field.currency.name)})
    if field.classification:
        keys["classification"] = field.classification
    if not keys:
        return f"{_name(field.name)}: {notation.type}"
    kind = _quoted(str(notation.type)) if "," in str(notation.type) else str(notation.type)
    return f"{_name(field.name)}: {_map({'type': kind} | keys)}"


def _path(field: Field) -> str:
    """After `$.` a name may not have the vowel signs of Indic and Thai scripts."""
    written = str(field.path)
    return written if re.fullmatch(r"\$(\.\w+|\[.*)", written, re.S) else f"$['{written[2:]}']"


def _has_wall_clock(notation: Notation) -> bool:
    formats = [str(args[0]) for name, args in notation.links if name == "parse_ts"]
    return notation.type == types.TIMESTAMP and any(
        not (each.startswith("epoch") or "%z" in each.lower()) for each in formats
    )


def _link(link: Link) -> str:
    name, args = link
    written = [_quoted(arg) if isinstance(arg, str) else str(arg) for arg in args]
    if not written:
        return name
    if name == "parse_number":
        given = zip(NUMBER_FORMAT, args, written, strict=True)
        keys = {key: text for key, arg, text in given if arg}
        return _map({name: _map(keys | {"strict": "true"})})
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
    for metric in mart.measures:
        yield from _comment(metric.evidence, 2)
        yield f"  {metric.name}: {_map(_metric(entity, metric))}"
    if offered := [metric for metric in mart.metrics if metric.doubt]:
        yield from _comment("To use one of these, uncomment it here and under `measures`.", 2)
    for metric in offered:
        yield from _comment(f"{'REVIEW: ' * metric.needs_review}{metric.doubt}.", 2)
        yield f"  # {metric.name}: {_map(_metric(entity, metric))}"


def _metric(entity: Entity, metric: Metric) -> dict[str, str]:
    keys = {"grain": _name(entity.name), "agg": metric.agg, "expr": _expression(metric.field.name)}
    if metric.level_over:
        rule = _map({"over": _name(metric.level_over), "rule": "last"})
        return keys | {"additivity": "semi_additive", "semi_additive": rule}
    return (
        keys
        | {"additivity": _ADDITIVITY.get(metric.agg, "additive")}
        | ({"flow": "true"} if metric.is_flow else {})
    )


def _mart(entity: Entity, mart: Mart) -> Iterator[str]:
    yield "marts_version: 1"
    yield "marts:"
    yield f"  {_name(mart.name)}:  # {entity.name} is taken for a fact, because {mart.evidence}"
    yield f"    grain: {_name(entity.name)}"
    yield f"    base: {_name(entity.name)}"
    if kept := _without_secrets(entity):
        yield f"    fields: {kept}  # all but the secrets"
    if mart.joins or mart.dates:
        yield "    flatten:"
    for reference, prefix in mart.joins.items():
        step = {"via": reference.name, "prefix": prefix}
        kept = _without_secrets(reference.parent)
        yield f"      - {_map(step | ({'fields': kept} if kept else {}))}"
    yield from _comment(mart.question and f"REVIEW: {mart.question}.", 6)
    yield from _comment(mart.date_evidence, 6)
    for role, column in mart.dates.items():
        yield f"      - {_map({'date': _name(column), 'role': _name(role)})}"
    if mart.metrics:
        yield "    measures:"
    for metric in sorted(mart.metrics, key=lambda each: bool(each.doubt)):
        yield f"      {'# ' * bool(metric.doubt)}- {metric.name}"


def _without_secrets(entity: Entity) -> str:
    """The list of its other fields, if it has any secret."""
    kept = [_name(field.name) for field in entity.fields if not field.is_secret]
    return f"[{', '.join(kept)}]" if len(kept) < len(entity.fields) else ""


def _map(entries: dict[str, str]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in entries.items()) + "}"


def _name(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d_][\w.]*", name) and not _NOT_TEXT.fullmatch(name.lower())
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
