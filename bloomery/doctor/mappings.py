"""Builds a mapping from terse descriptions, and reads source rows through it."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from itertools import zip_longest
from typing import Any

from sqlglot import exp

from bloomery.doctor.session import Session
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.base.types import STRING, parse_type
from bloomery_core.base.values import Scalar
from bloomery_core.ir.entities import Entity, Field, FieldMapping, Mapping, Quarantine, Rule, Source
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import FxRates, ProjectIR
from bloomery_core.ir.terms import SourcePath, Term
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.mapping.reading import Reading, read_source
from bloomery_core.typecheck.chains import ChainContext, Link, check_chain
from bloomery_core.typecheck.paths import parse_path

Written = str | tuple[Any, ...]
"""A link of a chain: its name, or that and its arguments."""

FAILS = "<fails>"
RATES = FxRates(
    relation="rates",
    from_currency="base",
    to_currency="quote",
    rate="rate",
    valid_from="starts",
    valid_to="ends",
)
CONTEXT = Context(ProjectIR(fx_rates=RATES), DefaultNaming())


def path(text: str) -> SourcePath:
    return parse_path(text, NOWHERE, in_each=True)


def chain(declared: str, *links: Written, start: str | list[str] = "$.v", **context: Any) -> Term:
    parts = [(link,) if isinstance(link, str) else link for link in links]
    built = [Link(name, tuple(Scalar(str(arg)) for arg in args)) for name, *args in parts]
    paths = [*map(path, [start] if isinstance(start, str) else start)]
    return check_chain(paths, built, parse_type(declared), ChainContext(**context), NOWHERE)


def entity_of(
    fields: dict[str, Term], redact: Iterable[str] = (), secret: Sequence[str] = (), **mapping: Any
) -> Entity:
    filled = tuple(FieldMapping(field=name, value=term) for name, term in fields.items())
    return Entity(
        name="thing",
        grain="one row per thing",
        key=(),
        fields=tuple(
            Field(name=name, type=term.type, classification="secret" if name in secret else None)
            for name, term in fields.items()
        ),
        mappings=(Mapping(source=Source(name="things"), fields=filled, **mapping),),
        quarantine=Quarantine(retention=timedelta(days=1), redact=tuple(map(path, redact))),
    )


def reading_of(entity: Entity, **options: Any) -> Reading:
    return read_source(CONTEXT, entity, entity.mappings[0], **options)


def judged(session: Session, entity: Entity, reading: Reading, **tables: str) -> list[list[Any]]:
    """The fields of each row that is not excluded, with FAILS where `coercible` fires."""
    outputs: dict[str, exp.Expr] = {}
    for name in entity.field_named:
        rule = Rule(name=name, kind="coercible", disposition=Disposition.FLAG, field=name)
        outputs |= {name: sql.column(name), f"{name}_fails": reading.violated(rule)}
    excluded = reading.excluded()
    query = sql.Pipeline(reading.ctes).finish(outputs, excluded and sql.negate(excluded))
    return [[*map(_outcome, row[::2], row[1::2])] for row in session.rows(query, **tables)]


def _outcome(value: object, fails: bool) -> object:
    """A value that fails must be NULL."""
    if not fails:
        return value
    return FAILS if value is None else (FAILS, value)


def outcomes(
    session: Session, cases: Sequence[tuple[str, Sequence[Written], Iterable[str | None]]]
) -> list[dict[str | None, Any]]:
    """For each type, chain and texts, what each text gives. One query runs them all."""
    inputs = [list(texts) for *_, texts in cases]
    source = session.table({f"v{n}": STRING for n in range(len(cases))}, [*zip_longest(*inputs)])
    fields = {
        f"x{n}": chain(declared, *links, start=f"$.v{n}")
        for n, (declared, links, _) in enumerate(cases)
    }
    columns = zip(*read(session, fields, source), strict=True)
    return [dict(zip(*pair, strict=False)) for pair in zip(inputs, columns, strict=True)]


def read(
    session: Session, fields: dict[str, Term], things: str, rates: str = "", **mapping: Any
) -> list[list[Any]]:
    """The values of `fields`, in the order of the source's column `n`."""
    entity = entity_of({"n": chain("int", start="$.n"), **fields}, **mapping)
    rows = judged(session, entity, reading_of(entity), things=things, rates=rates)
    return [row[1:] for row in sorted(rows, key=lambda row: (row[0], repr(row)))]
