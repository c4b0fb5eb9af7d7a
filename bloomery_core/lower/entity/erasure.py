"""Forgetting people: the table of requests, and what it takes out of judged and stored rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import Erasure, Mapping, Rule
from bloomery_core.ir.hidden_paths import from_the_row, overlap
from bloomery_core.ir.node import SENSITIVE, Disposition
from bloomery_core.ir.terms import Call, Read, Ref, SourcePath, Term, names_in, paths_in
from bloomery_core.lower import redaction, sql, statements
from bloomery_core.lower.blueprint import Column, Own, Published, Relation, Stored, Upserted
from bloomery_core.lower.entity.layout import (
    EXCLUDED,
    IGNORED,
    OWN_BLOCKING,
    OWN_FAILED,
    RAW,
    RECORDED,
    REFUSED,
    SOURCE,
    UNCONVERTED,
    Layout,
    distinct_text,
    erased_mark,
)
from bloomery_core.lower.entity.name_lists import has_name, names_of
from bloomery_core.lower.gates import GATE, breach, gate, is_blocked
from bloomery_core.lower.mapping.reading import read_rejects, read_source
from bloomery_core.lower.terms import as_text, inline, read_inline

IS_JUST_ERASED = "_quality_is_just_erased"
_TIDYING = ("trim", "ltrim", "rtrim", "lower", "upper", "replace", "regex_replace")
_PASSING = ("cast", "fit", "nullif", "fill", "coalesce")
_REQUEST = Column("request", types.STRING, True, "A hash of the values that name a person.")


def requests_table(layout: Layout, erasure: Erasure) -> Relation:
    """It keeps each request for good, and no value that names anyone."""
    assert erasure.requests
    by = layout.columns(*erasure.by)
    fields = tuple(layout.entity.field_named[name] for name in erasure.by)
    entity = replace(layout.entity, fields=fields, quarantine=None)
    reading = read_source(layout.context, entity, erasure.requests)
    rules = (
        Rule(name="", kind="coercible", disposition=Disposition.FAIL, field=n) for n in erasure.by
    )
    hidden = (replace(column, classification="pii") for column in by)
    last = next(reversed(reading.ctes))
    # Passed over, such a request would leave its person in every table.
    unreadable = sql.select(
        breach("erasure_coercible", hidden), last, where=sql.any_of(map(reading.violated, rules))
    )
    readable = gate(f"entity '{layout.entity.name}'", [unreadable])
    assert readable
    name = layout.helper("erased")
    spelt = (
        sql.select(each, last, where=sql.all_present(erasure.by))
        for each in _spellings(layout, erasure)
    )
    ctes = {**reading.ctes, GATE: readable, "spelt": sql.union_all([*spelt])}
    ctes["requested"] = sql.select({_REQUEST.name: _request(erasure, by)}, "spelt")
    requests: list[exp.Query] = [sql.select({}, "requested", star=True)]
    for each in layout.entity.erasures:
        if each.is_by_key and each.entity == erasure.entity:
            requests.append(_keys_requested(layout, erasure, each, ctes))
    ctes["found"] = sql.union_all(requests)
    found = sql.select(sql.columns([_REQUEST.name]), "found").distinct(copy=False)
    stopped = sql.select({_REQUEST.name: sql.null(types.STRING)}, GATE, where=is_blocked())
    return layout.relation(
        name,
        f"The people of {layout.entity.name} who are to be forgotten.",
        columns=(_REQUEST,),
        query=sql.with_ctes(ctes, sql.union_all([found, stopped])),
        storage=Upserted((_REQUEST.name,), is_permanent=True),
    )


def _spellings(layout: Layout, erasure: Erasure) -> Iterator[dict[str, exp.Expr]]:
    """A request for ` Ann@Example.com` must find the row that was stored as `ann@example.com`."""

    def tidied(term: Term, mapping: Mapping, name: str) -> Term:
        match term:
            case Call(op, (first, *rest), types.STRING) if op in _TIDYING and not any(
                map(_reads, rest)
            ):
                return replace(term, args=(tidied(first, mapping, name), *rest))
            case Call(op, (first, *_), types.STRING) if op in _PASSING:
                return tidied(first, mapping, name)
            case Ref(other) if other in mapping.field_named and term.type == types.STRING:
                return tidied(mapping.field_named[other].value, mapping, name)
        return Ref(name, layout.entity.field_named[name].type)

    given = tuple(Ref(each.name, each.type) for each in layout.columns(*erasure.by))
    spellings: list[tuple[Term, ...]] = [given]
    for mapping in layout.entity.mappings:
        spellings.append(tuple(tidied(each, mapping, each.name) for each in given))
    for terms in dict.fromkeys(spellings):
        yield dict(zip(erasure.by, map(inline, terms), strict=True))


def _reads(term: Term) -> bool:
    return bool(names_in(term) or paths_in(term))


def _keys_requested(
    layout: Layout, erasure: Erasure, by_key: Erasure, ctes: dict[str, exp.Query]
) -> exp.Query:
    """The keys of the rows that a request names, in a source or as published. Adds to `ctes`."""
    columns = layout.columns(*dict.fromkeys((*erasure.by, *by_key.by)))
    texts = {each.name: replace(each, type=types.STRING) for each in columns}
    published = sql.table(Published(layout.published, tuple(texts.values())), "published")
    rows = [sql.select(sql.columns(texts), published)]
    entity = replace(layout.entity, quarantine=None)
    for number, mapping in enumerate(entity.mappings, 1):
        naming = _naming(mapping, texts)
        ctes |= read_source(layout.context, entity, naming, prefix=f"rows_{number}_").ctes
        values = {each.name: as_text(sql.column(each.name), each.type) for each in columns}
        rows.append(sql.select(values, next(reversed(ctes))))
    ctes["named"] = sql.union_all(rows)
    earlier = Stored(layout.helper("erased"), (_REQUEST,))
    known = sql.union_all(
        [sql.select(sql.columns([_REQUEST.name]), each) for each in ("requested", earlier)]
    )
    is_theirs = sql.is_among([_request(erasure, (texts[name] for name in erasure.by))], known)
    return sql.select(
        {_REQUEST.name: _request(by_key, (texts[name] for name in by_key.by))},
        "named",
        where=sql.all_of([is_theirs, sql.all_present(by_key.by)]),
    )


def is_requested(layout: Layout, erasure: Erasure, by: Iterable[Column] | None = None) -> exp.Expr:
    """Whether a row is of someone who is to be forgotten. It is never NULL."""
    requests = sql.select(
        sql.columns([_REQUEST.name]), layout.context.silver(erasure.entity, "erased")
    )
    return sql.is_among([_request(erasure, by or layout.columns(*erasure.by))], requests)


def erased_rows(layout: Layout) -> exp.Expr | None:
    """The condition on a table of the entity's rows; None if nobody can be erased."""
    erasures = layout.entity.erasures
    return sql.any_of(is_requested(layout, each) for each in erasures) if erasures else None


def erase(layout: Layout, pipeline: sql.Pipeline, names: Iterable[str]) -> None:
    """Add stages that give the columns `names` of judged rows again, and `IS_JUST_ERASED`."""
    erasures = layout.entity.erasures
    if not erasures:
        return
    found = {each: f"_quality_is_requested_{number}" for number, each in enumerate(erasures, 1)}
    pipeline.extend(
        "requested",
        {
            name: sql.any_of(
                [sql.is_true(sql.column(erased_mark(each))), is_requested(layout, each)]
            )
            for each, name in found.items()
        },
    )

    def loses(fields: Iterable[str | None]) -> list[exp.Expr]:
        wanted = set(fields)
        return [sql.column(name) for each, name in found.items() if wanted & set(each.fields)]

    values = sql.columns(names)
    for field, column in _columns_by_field(layout):
        if reasons := loses([field]):
            values[column.name] = sql.when(sql.negate(sql.any_of(reasons)), values[column.name])
    if goes := loses(layout.entity.key):
        for name in (EXCLUDED, IGNORED):
            values[name] = sql.any_of([sql.is_true(values[name]), *(each.copy() for each in goes)])
    is_erased = sql.any_of(map(sql.column, found.values())).copy
    for name, value in _verdict(layout, loses, values.get(EXCLUDED)).items():
        if name in values:
            values[name] = sql.case((is_erased(), value), otherwise=values[name])
    if layout.has_rejects:
        cleaned = _cleaned(layout, sql.column(RAW), layout.source_name)
        values[RAW] = sql.case((is_erased(), cleaned), otherwise=values[RAW])
    values |= {erased_mark(each): sql.column(name) for each, name in found.items()}
    values[IS_JUST_ERASED] = sql.any_of(
        sql.op("distinct_from", sql.column(name), sql.column(erased_mark(each)))
        for each, name in found.items()
    )
    pipeline.ctes["erased"] = sql.select(values, pipeline.last)


def from_rejects(layout: Layout, rejects: Own) -> Iterator[exp.Expr]:
    """Statements for the stored rejects, resolved ones too."""
    for each in layout.entity.erasures:
        is_theirs = sql.is_among([sql.column("reject_id")], _rejects_of(layout, each, rejects))
        if layout.loses_key(each):
            yield statements.delete(rejects, is_theirs)
        else:
            cleaned = _cleaned(layout, sql.column("raw"), lambda: sql.column("source_relation"))
            yield statements.update(rejects, {"raw": cleaned}, is_theirs)


def erased_columns(layout: Layout, erasure: Erasure) -> list[Column]:
    return [column for field, column in _columns_by_field(layout) if field in erasure.fields]


def _columns_by_field(layout: Layout) -> Iterator[tuple[str, Column]]:
    """Each column that holds a field's value, in any form."""
    yield from ((each.name.removesuffix("__direct"), each) for each in layout.values)
    yield from layout.amount_fields.items()


def _request(erasure: Erasure, by: Iterable[Column]) -> exp.Expr:
    text = distinct_text(by)
    return sql.op("md5", sql.op("concat", "key ", text) if erasure.is_by_key else text)


def _verdict(
    layout: Layout,
    loses: Callable[[Iterable[str | None]], list[exp.Expr]],
    excluded: exp.Expr | None,
) -> dict[str, exp.Expr]:
    """A row's own verdict, less the rules that read what is erased, and the hashes of text."""

    def broken(stored: str, *dispositions: Disposition) -> dict[str, exp.Expr]:
        found: dict[str, list[exp.Expr]] = {}
        for mapping in layout.entity.mappings:
            ours = [sql.eq(sql.column(SOURCE), str(mapping.source))] * layout.is_merged
            for rule in mapping.rules:
                if rule.disposition in dispositions and not rule.spans_rows:
                    spared = loses(
                        [rule.field, *(names_in(rule.violation) if rule.violation else ())]
                    )
                    holds = [has_name(stored, rule.name), *ours, *map(sql.negate, spared)]
                    found.setdefault(rule.name, []).append(sql.all_of(holds).copy())
        return {name: sql.any_of(conditions) for name, conditions in found.items()}

    refused = [sql.is_true(sql.any_of(broken(OWN_FAILED, Disposition.QUARANTINE).values()))]
    return {
        OWN_FAILED: names_of(broken(OWN_FAILED, *RECORDED).items()),
        OWN_BLOCKING: names_of(broken(OWN_BLOCKING, Disposition.FAIL).items()),
        UNCONVERTED: sql.literal("", types.STRING),
        REFUSED: sql.all_of([*refused, *([sql.negate(excluded.copy())] if excluded else [])]),
    }


def _cleaned(layout: Layout, raw: exp.Expr, source: Callable[[], exp.Expr]) -> exp.Expr:
    """`raw` with only the values that today's specs read and do not call personal.

    What is `unmapped`, or was read by earlier specs, has no class, and may well be personal.
    """
    is_derived = any(each.entity != layout.entity.name for each in layout.entity.erasures)
    # There a field with a lower class may be computed from a private column of the source.
    classes = (*SENSITIVE, "internal", "public") if is_derived else SENSITIVE
    branches = []
    for mapping in layout.entity.mappings:
        hidden = redaction.hidden_in_raw(layout.entity, mapping, classes)
        needed = (*mapping.paths_read, *filter(None, [mapping.each]))
        for path in mapping.unmapped:
            if not any(overlap(path, each, mapping) for each in needed):
                hidden.add(from_the_row(path, mapping), is_secret=True)
        members = [each.column for each in (*needed, *mapping.unmapped) if each.column]
        members += map(
            str, (SourcePath(None), SourcePath(None, is_index=True)) if mapping.each else ()
        )
        document = sql.op("json_document", as_text(raw.copy(), types.VARIANT))
        kept: dict[str, tuple[exp.Expr, types.LogicalType]] = {
            name: (sql.op("json_text", document.copy(), name), types.STRING) for name in members
        }
        branches.append((sql.eq(source(), str(mapping.source)), redaction.record(kept, hidden)))
    return sql.when(sql.not_null(raw.copy()), sql.case(*branches))


def _rejects_of(layout: Layout, erasure: Erasure, rejects: Own) -> exp.Query:
    """The ids of the rejects whose key names such a person, or else whose `raw` does."""
    ids, ctes = sql.columns(["reject_id"]), dict[str, exp.Query]()
    if set(erasure.by) <= set(layout.entity.key):
        key = {
            each.name: read_inline(Read(SourcePath("key_values", (each.name,)), each.type))
            for each in layout.columns(*erasure.by)
        }
        named = [sql.select(ids | key, rejects)]
    else:
        named = []
        for number, mapping in enumerate(layout.entity.mappings, 1):
            rows, prefix = f"rejects_{number}", f"rejects_{number}_"
            ours = sql.eq(sql.column("source_relation"), str(mapping.source))
            ctes[rows] = sql.select(
                {"_raw": sql.column("raw")} | sql.columns(ids), rejects, where=ours
            )
            entity = replace(layout.entity, quarantine=None)
            naming = _naming(mapping, erasure.by)
            ctes |= read_rejects(layout.context, entity, naming, rows, [*ids], prefix=prefix).ctes
            named.append(sql.select(sql.columns([*ids, *erasure.by]), next(reversed(ctes))))
    ctes["named"] = sql.union_all(named)
    return sql.with_ctes(
        ctes, sql.select(sql.columns(ids), "named", where=is_requested(layout, erasure))
    )


def _naming(mapping: Mapping, by: Iterable[str]) -> Mapping:
    """As much of the mapping as gives the fields `by`."""
    needed = set(by)
    for each in reversed(mapping.fields):
        if each.field in needed:
            needed.update(names_in(each.value))
    fields = tuple(replace(each, direct=None) for each in mapping.fields if each.field in needed)
    return Mapping(source=mapping.source, fields=fields, each=mapping.each)
