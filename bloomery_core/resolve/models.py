"""A bare SQL file is a model: its columns, their types and its key follow from what it reads."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.base.errors import (
    CircularDerivation,
    Failures,
    MissingReference,
    SpecWarning,
    TypeCheckError,
    suggest,
)
from bloomery_core.base.location import Location
from bloomery_core.base.reuse import shelf
from bloomery_core.ir.entities import Source
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.queries import Query
from bloomery_core.ir.steps import Step, StepColumn, StepInput, StepOutput
from bloomery_core.resolve.entities import with_outputs
from bloomery_core.resolve.marts import resolve_marts
from bloomery_core.resolve.relationships import resolve_relationships
from bloomery_core.resolve.shapes import shape_of
from bloomery_core.resolve.step_outputs import output_entity
from bloomery_core.resolve.step_wiring import Use
from bloomery_core.spec import Project
from bloomery_core.spec.scalars import IDENTIFIER
from bloomery_core.steps.bodies import Body
from bloomery_core.steps.definition import Definition, Table
from bloomery_core.steps.directives import (
    description_of,
    per_row_columns,
    with_stated_classes,
    with_stated_key,
)
from bloomery_core.typecheck.queries.scopes import Shape
from bloomery_core.typecheck.queries.statements import Statement


class _Waits(Exception):
    """For a model or a mart whose columns are not known yet."""

    def __init__(self, source: Source) -> None:
        self.source = source


def with_models(
    project: Project, models: Sequence[Definition], ir: ProjectIR, failures: Failures
) -> ProjectIR:
    """`ir` with each model, as an entity and as the step that writes it."""
    pending = {each.ref: each for each in models}
    ir = replace(ir, unresolved=tuple(pending))
    waits: dict[str, Source] = {}
    mart_failures = Failures()
    while pending:
        before = (len(pending), len(ir.marts))
        for name, model in list(pending.items()):
            if name in waits and not shape_of(waits[name], project, ir):
                continue
            try:
                with failures.gathering():
                    ir = _with_model(model, project, ir, failures)
                del pending[name]
            except _Waits as waiting:
                waits[name] = waiting.source
        if any(waits[name].schema == "gold" for name in pending):
            # A model may read a mart of other models. Its faults are reported with all marts'.
            mart_failures = Failures()
            linked = resolve_relationships(project, ir, mart_failures)
            ir = replace(ir, marts=resolve_marts(project, linked, mart_failures))
        if before == (len(pending), len(ir.marts)):
            if not (failures.found or mart_failures.found):
                failures.add(_cycle({name: waits[name] for name in pending}, project))
            break
    return replace(ir, marts=())


def _with_model(
    model: Definition, project: Project, ir: ProjectIR, failures: Failures
) -> ProjectIR:
    body, inputs = model.sql_body(model.at), dict[str, StepInput]()

    def relation(written: str, at: Location) -> Shape:
        source = _source(written, at, model.ref, project, ir)
        if (shape := shape_of(source, project, ir)) is None:
            raise _Waits(source)
        entity = source.name if source.schema == "silver" else None
        inputs.setdefault(written, StepInput(name=written, source=source, entity=entity, at=at))
        return shape

    query, warnings = _typed(body, relation)
    table = with_stated_key(with_stated_classes(_table(query, model.at), body), body)
    grain = f"one row per {' and '.join(table.key)}" if table.key else "the rows of its query"
    table = replace(table, grain=grain, description=description_of(body))
    output = StepOutput(
        name=model.ref,
        entity=model.ref,
        columns=table.columns,
        key=table.key,
        is_key_proven=not table.states_key,
        at=model.at,
    )
    step = Step(
        ref=model.ref,
        version=model.version,
        runtime_lock=model.runtime_lock,
        body=body.text,
        query=query,
        inputs=tuple(each for _, each in sorted(inputs.items())),
        outputs=(output,),
        is_inferred=True,
        is_traced=True,
        per_row=per_row_columns(body),
        body_at=body.at,
        at=model.at,
    )
    use = Use(replace(model, outputs={model.ref: table}))
    return replace(
        ir,
        entities=with_outputs(
            ir.entities, [output_entity(use, model.ref, None, failures)], failures
        ),
        steps=(*ir.steps, step),
        warnings=(*ir.warnings, *warnings),
        unresolved=tuple(name for name in ir.unresolved if name != model.ref),
    )


def _typed(
    body: Body, relation: Callable[[str, Location], Shape]
) -> tuple[Query, list[SpecWarning]]:
    """The query, as it was last time if its text and the shapes of its tables are."""
    kept = shelf("queries")
    if kept is not None and body.at.file in kept:
        earlier, read, query, warnings = kept[body.at.file]
        if earlier == body and all(repr(relation(*table)) == shape for table, shape in read):
            return query, warnings
    read = []

    def noted(written: str, at: Location) -> Shape:
        shape = relation(written, at)
        read.append(((written, at), repr(shape)))
        return shape

    statement = Statement(body, relation if kept is None else noted)
    query = statement.query()
    if kept is not None:
        kept[body.at.file] = body, read, query, statement.warnings
    return query, statement.warnings


def _table(query: Query, at: Location) -> Table:
    failures, body = Failures(), query.body
    key = next(iter(body.keys), ())
    for name, value in body.columns:
        place = value.at if value.at.line else at
        if not re.fullmatch(IDENTIFIER, name):
            hint = "use letters, digits and _, and start with a letter"
            failures.add(TypeCheckError(f"'{name}' cannot name a column", at=place, hint=hint))
        if value.type == types.UNKNOWN:
            hint = "give it one, as in CAST(NULL AS int)"
            failures.add(TypeCheckError(f"the column '{name}' has no type", at=place, hint=hint))
    failures.raise_any()
    columns = (
        StepColumn(
            name=name,
            type=value.type,
            required=name in key and name in body.required,
            at=value.at if value.at.line else at,
        )
        for name, value in body.columns
    )
    return Table(columns=tuple(columns), key=key, at=at)


def _source(written: str, at: Location, reader: str, project: Project, ir: ProjectIR) -> Source:
    """An entity or a model; or else a mart, by its name or by its table's."""
    known: dict[str, Source] = {}
    for name, source in _readable(reader, project, ir):
        known.setdefault(name.lower(), source)
        known.setdefault(str(source).lower(), source)
    if written not in known:
        hint = suggest(written, (name for name in known if "." not in name))
        sources = {each.source_name.lower().rpartition(".")[2] for each in project.mappings}
        if written.rpartition(".")[2] in sources or not hint.startswith("did you"):
            hint += (
                ". To read a source, map it into an entity, or declare the result with "
                "`-- bloomery: output_schema = NAME`"
            )
        raise MissingReference(f"no entity, model or mart is named '{written}'", at=at, hint=hint)
    return replace(known[written], at=at)


def _readable(reader: str, project: Project, ir: ProjectIR) -> Iterator[tuple[str, Source]]:
    silver = (*ir.entity_named, *ir.unresolved, *sorted(project.wired_outputs))
    yield from ((name, Source(name=name, schema="silver")) for name in silver if name != reader)
    for table, name in project.mart_tables.items():
        yield from ((each, Source(name=table, schema="gold")) for each in (name, table))
    if calendar := ir.date_dimension:
        yield calendar.name, Source(name=calendar.name, schema="gold")
    yield reader, Source(name=reader, schema="silver")


def _cycle(waits: dict[str, Source], project: Project) -> CircularDerivation:
    """Each model that is left waits for another, perhaps behind a mart."""
    path, name = list[str](), min(waits)
    while f"silver.{name}" not in path:
        source = waits[name]
        path += [f"silver.{name}", *[str(source)] * (source.schema == "gold")]
        names = [project.mart_tables[source.name] if source.schema == "gold" else source.name]
        for mart in (project.marts[each] for each in names if each in project.marts):
            links = (project.relationships[each] for each in mart.relationships)
            ends = (mart.base, *(end for link in links for end in (link.from_, link.to)))
            names += [each for each in ends if each not in names]
        name = next((each for each in names[source.schema == "gold" :] if each in waits), name)
    loop = [*path[path.index(f"silver.{name}") :], f"silver.{name}"]
    return CircularDerivation(
        f"{loop[0]} would have to be built before itself: {' -> '.join(loop)}",
        at=waits[name].at,
        hint="have one of them read what lies under the other",
    )
