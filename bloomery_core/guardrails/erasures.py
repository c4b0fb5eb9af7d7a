"""An erasure must reach every value that it is for, and change no total."""

from collections.abc import Iterator

from bloomery_core.base.errors import GuardrailError
from bloomery_core.ir.dimensions import bucketed, definition
from bloomery_core.ir.entities import Entity, Erasure
from bloomery_core.ir.hidden_paths import overlap, secret_paths
from bloomery_core.ir.marts import Aggregate, Computed, Flattened, Mart
from bloomery_core.ir.node import SENSITIVE, Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.steps import Step, StepInput
from bloomery_core.ir.terms import Call, Const, Term, names_in, walk

_TAKES_NULL = ("is_null", "coalesce", "is_distinct")


def erasures_can_be_kept(ir: ProjectIR) -> Iterator[GuardrailError]:
    for entity in ir.entities:
        found = (
            *(fault for each in entity.erasures for fault in _faults(entity, each)),
            *(fault for each in entity.untraced_erasures for fault in _untraced(entity, each)),
        )
        yield from {str(each): each for each in found}.values()
    for step in ir.steps:
        for given in step.inputs:
            yield from _required_inputs(step, given, ir)
        yield from _filled_keys(step)


def erasures_orphan_no_rows(ir: ProjectIR) -> Iterator[GuardrailError]:
    """An erased parent cannot be found by its personal value, so its children would be orphans."""
    for entity in ir.entities:
        rules = (rule for mapping in entity.mappings for rule in mapping.rules)
        for rule in {each.name: each for each in rules if each.relationship}.values():
            link = ir.relationship_named[rule.relationship or ""]
            is_forward = link.from_entity == entity.name
            parent = ir.entity_named[link.to_entity if is_forward else link.from_entity]
            via = link.via if is_forward else link.via_reversed
            ours, theirs = zip(*via, strict=True)
            spared = _requests(ir, entity, ours) if parent is not entity else set()
            if rule.disposition != Disposition.FLAG and _requests(ir, parent, theirs) - spared:
                yield GuardrailError(
                    f"an erasure takes {' and '.join(theirs)} from '{parent.name}', "
                    f"so the person's rows of '{entity.name}' would break '{rule.name}'",
                    at=rule.at,
                    hint="relate them by a field that is not personal, erase this entity's "
                    "field by the same requests, or write `on_missing: flag`",
                )


def _requests(ir: ProjectIR, entity: Entity, fields: tuple[str, ...]) -> set[str]:
    """The tables of requests that erase one of these fields."""
    erasures = (*entity.erasures, *entity.untraced_erasures)
    stating = (ir.entity_named[each.entity] for each in erasures if {*each.fields} & {*fields})
    return {str(e.requests.source) for each in stating for e in each.erasures if e.requests}


def erasures_filter_no_rows(ir: ProjectIR) -> Iterator[GuardrailError]:
    """A NULL passes no test, so an erasure would take the person's rows out of each total."""
    filtering = {e.name: e for mart in ir.marts if mart.measures for e in mart.stack if e.where}
    for mart in filtering.values():
        assert mart.where
        if found := next(_erased_in(ir, mart, mart.where.condition), None):
            yield GuardrailError(
                f"the `where` of '{mart.name}' reads {found}, which is NULL once its person "
                "is erased, so an erasure would change its totals",
                at=mart.where.at,
                hint="compute the test in the entity, as a field with `classification: internal`; "
                "or say what becomes of such rows, with IS NULL or COALESCE",
            )


def _erased_in(ir: ProjectIR, mart: Mart, condition: Term) -> Iterator[str]:
    for name, field in _fields_behind(mart, condition):
        entity = ir.entity_named[name]
        erasures = (*entity.erasures, *entity.untraced_erasures)
        if any(field in each.fields and not each.removes_rows for each in erasures):
            yield f"{name}.{field}"


def _fields_behind(mart: Mart, condition: Term) -> Iterator[tuple[str, str]]:
    """Those that a condition reads, less any whose NULL it provides for."""
    pending, seen = [(mart, condition)], set[tuple[str, str]]()
    for mart, term in pending:
        calls = (each for each in walk(term) if isinstance(each, Call) and each.op in _TAKES_NULL)
        provided = {name for each in calls for name in names_in(each)}
        for name in names_in(term):
            if name in provided or (mart.name, name) in seen:
                continue
            seen.add((mart.name, name))
            owner, column = definition(mart, bucketed(mart, mart.readable[name]))
            match column.origin:
                case Flattened(_, entity, field):
                    yield entity, field
                case Aggregate(summary) as origin:
                    read = (each for part in origin.terms for each in names_in(part))
                    yield from map(owner.summaries[summary].field_of, read)
                case Computed(value):
                    pending.append((owner, value))


def _filled_keys(step: Step) -> Iterator[GuardrailError]:
    """Erased rows go by their NULL key. With a default they would share one, and stop the build."""
    values = dict(step.query.body.columns) if step.query else {}
    for column in (each for each in step.outputs[0].columns if each.erased_with):
        calls = (each for each in walk(values[column.name]) if isinstance(each, Call))
        if any(each.op == "coalesce" and isinstance(each.args[-1], Const) for each in calls):
            yield GuardrailError(
                f"'{column.name}' is in the key, and all whom '{column.erased_with[0][0]}' "
                "erases would share its default",
                at=column.at,
                hint="give it no default, so that their rows go",
            )


def _required_inputs(step: Step, given: StepInput, ir: ProjectIR) -> Iterator[GuardrailError]:
    if entity := ir.entity_named.get(given.entity or ""):
        erasures = (*entity.erasures, *entity.untraced_erasures)
        erased = {name for each in erasures for name in each.fields}.difference(entity.key)
        for column in given.columns or ():
            if column.required and column.name in erased:
                yield GuardrailError(
                    f"step '{step.ref}' requires {entity.name}.{column.name}, "
                    "which is NULL once its person is erased",
                    at=given.at,
                    hint=f"write `{column.arrow} | None`",
                )


def _untraced(entity: Entity, erasure: Erasure) -> Iterator[GuardrailError]:
    """Such an entity sees the erased values turn NULL, and cannot tell why."""
    if any(each.requests for each in entity.erasures):
        return
    hint = f"map the fields that name the person in '{erasure.entity}' too, unchanged"
    if entity.has_ledger or entity.history or entity.quarantine:
        field = entity.field_named[erasure.fields[0]] if erasure.fields else None
        stored = field.name if field else "a private value in its rejects,"
        yield GuardrailError(
            f"'{entity.name}' stores {stored} from '{erasure.entity}', and no "
            f"field says whose that is, so the erasures of '{erasure.entity}' would miss it",
            at=(field or entity).at,
            hint=f"{hint}, or give this entity `erasures`",
        )
        return
    rules = (rule for mapping in entity.mappings for rule in mapping.rules)
    required = {rule.field for rule in rules if rule.kind == "not_null"}
    for name in erasure.fields:
        if name in required and not (entity.step or erasure.removes_rows):
            yield GuardrailError(
                f"'{name}' must have a value, and the erasures of '{erasure.entity}' make it NULL",
                at=entity.field_named[name].at,
                hint=f"{hint}, or do not require '{name}'",
            )


def _faults(entity: Entity, erasure: Erasure) -> Iterator[GuardrailError]:
    if erasure.requests and not erasure.fields:
        yield GuardrailError(
            f"'{entity.name}' has no pii or secret field, so there is nothing to erase",
            at=erasure.at,
            hint="give the personal fields `classification: pii`",
        )
    ranking = (
        *(entity.dedupe.order if entity.dedupe else ()),
        *entity.version_key[len(entity.key) :],
    )
    for name in sorted(set(ranking).intersection(erasure.fields).difference(entity.key)):
        yield GuardrailError(
            f"'{name}' ranks the rows of '{entity.name}', so erasing it could publish another row",
            at=entity.field_named[name].at,
            hint="rank them by a field that is not personal",
        )
    for rule in (rule for mapping in entity.mappings for rule in mapping.rules):
        if rule.span and rule.span.end in erasure.fields and rule.span.start not in erasure.fields:
            yield GuardrailError(
                f"erasing '{rule.span.end}' would leave its range open, and fire '{rule.name}'",
                at=rule.at,
                hint=f"classify '{rule.span.start}' as pii too, so that the whole range is erased",
            )
    secrets = (name for name in erasure.by if entity.field_named[name].classification == "secret")
    for name in secrets if entity.quarantine else ():
        yield GuardrailError(
            f"a reject keeps no secret, so '{name}' cannot tell which rejects to erase",
            at=erasure.at,
            hint="name people by another field",
        )
    for mapping in entity.mappings:
        personal = secret_paths(entity, mapping, SENSITIVE)
        for column, path in mapping.ingestion:
            if any(overlap(path, each, mapping) for each in personal):
                yield GuardrailError(
                    f"{path} is personal, and {column} would keep it after an erasure",
                    at=mapping.at,
                    hint="give `ingestion` another path",
                )
