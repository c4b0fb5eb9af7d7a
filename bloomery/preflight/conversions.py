"""Values in a sample of a source that a build could not convert."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from bloomery.preflight.readers import SourceUse
from bloomery.preflight.sample import Sample
from bloomery_core.base import types
from bloomery_core.base.errors import BloomeryError, SpecWarning
from bloomery_core.base.naming import unused
from bloomery_core.ir.entities import Entity, Field, FieldMapping, Mapping, Rule
from bloomery_core.ir.hidden_paths import beyond, from_the_row
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.terms import Call, Const, Read, SourcePath, Term, paths_in, rewritten
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.mapping.reading import Reading, read_source

_EXAMPLES, _LONGEST_EXAMPLE = 3, 40
_FATES = {
    Disposition.FAIL: "a build would be blocked",
    Disposition.QUARANTINE: "a build would reject those rows",
}


class UnconvertibleValues(BloomeryError):
    """A source has values that would block a build."""


def failed_conversions(
    context: Context, use: SourceUse, entity: Entity, mapping: Mapping, sample: Sample
) -> Iterator[BloomeryError | SpecWarning]:
    """An error where a build is sure to be blocked, and otherwise a warning."""
    unread = {name for name, path in mapping.ingestion if path.column in sample.missing}
    rules = [r for r in mapping.rules if r.kind in ("coercible", "ingestion")]
    mapping = replace(
        mapping,
        fields=tuple(replace(f, value=rewritten(f.value, _at_par)) for f in mapping.fields),
        rules=tuple(rule for rule in rules if rule.field not in unread),
    )
    reading = read_source(context, entity, mapping)
    counts = [sql.count(_breaks(reading, rule)) for rule in mapping.rules]
    [(total, *failures)] = sample.rows(_over(reading, [sql.count(), *counts]))
    for rule, failed in zip(mapping.rules, failures, strict=True):
        if not failed:
            continue
        field = entity.field_named.get(str(rule.field))
        fault = f"convert to {field.type}" if field else "convert, or is missing"
        message = (
            f"in {failed:,} of {total:,} sampled rows of {mapping.source}, "
            f"{entity.name}.{rule.field} does not {fault}"
        )
        if examples := _examples(context, use, entity, mapping, rule, sample):
            message += f": {', '.join(examples)}"
        at = field.at if field else rule.at
        # Rules do not judge a row that another has outranked.
        may_lose = entity.dedupe and rule.kind == "coercible" and rule.field not in entity.key
        if rule.disposition == Disposition.FAIL and not may_lose:
            hint = "a build would be blocked; correct the source"
            hint += ", the type or the transform, or add a `quarantine`" if field else ""
            yield UnconvertibleValues(message, at=at, hint=hint)
        else:
            fate = _FATES.get(rule.disposition, "a build would flag those rows")
            fate += ", unless newer ones replace them" if may_lose else ""
            yield SpecWarning("UnconvertibleValues", message, at, fate)


def _at_par(term: Term) -> Term | None:
    """The rates may not be built yet, and a missing one is no fault of this source."""
    is_rate = isinstance(term, Call) and term.op == "fx_rate"
    return Const(1, term.type) if is_rate else None


def _breaks(reading: Reading, rule: Rule) -> exp.Expr:
    excluded = reading.ignored() if rule.kind == "ingestion" else reading.excluded()
    return sql.all_of([reading.violated(rule), *([sql.negate(excluded)] if excluded else [])])


def _over(reading: Reading, values: Sequence[exp.Expr], where: exp.Expr | None = None) -> exp.Query:
    return sql.with_ctes(reading.ctes, sql.unnamed(values, next(reversed(reading.ctes)), where))


def _examples(
    context: Context, use: SourceUse, entity: Entity, mapping: Mapping, rule: Rule, sample: Sample
) -> list[str]:
    """Source values, where the field reads just one and no spec calls it private."""
    filled = mapping.field_named.get(str(rule.field))
    paths = paths_in(filled.value) if filled else ()
    if len(paths) != 1 or _is_private(paths[0], use, mapping):
        return []
    name = unused("example", {each.lower() for each in entity.field_named})
    text = FieldMapping(field=name, value=Read(paths[0], types.STRING))
    reading = read_source(
        context,
        replace(entity, fields=(*entity.fields, Field(name=name, type=types.STRING))),
        replace(mapping, fields=(*mapping.fields, text)),
    )
    is_example = sql.all_of([_breaks(reading, rule), sql.not_null(sql.column(name))])
    start = sql.op("left", sql.column(name), _LONGEST_EXAMPLE + 1)
    found = sorted({value for (value,) in sample.rows(_over(reading, [start], is_example))})
    cut = (each[:_LONGEST_EXAMPLE] + "..." * (len(each) > _LONGEST_EXAMPLE) for each in found)
    return [*map(repr, cut)][:_EXAMPLES]


def _is_private(path: SourcePath, use: SourceUse, mapping: Mapping) -> bool:
    return any(beyond(from_the_row(path, mapping), each) is not None for each in use.private)
