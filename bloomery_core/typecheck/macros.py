"""A SQL macro used as a field, a chain link or a repair. Its signature types the use."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.errors import (
    BloomeryError,
    Failures,
    StepDeterminismError,
    StepError,
    TypeCheckError,
)
from bloomery_core.base.location import Location
from bloomery_core.ir.macros import MacroCall
from bloomery_core.ir.terms import (
    Call,
    Const,
    Read,
    Ref,
    SourcePath,
    Term,
    names_in,
    paths_in,
    walk,
)
from bloomery_core.steps.bodies import Body, placeholder_name
from bloomery_core.steps.definition import Definition, Written
from bloomery_core.steps.registry import StepRegistry
from bloomery_core.typecheck.conversions import assign, convert
from bloomery_core.typecheck.expressions import check_expression
from bloomery_core.typecheck.links import Link
from bloomery_core.typecheck.operations import ORDERINGS
from bloomery_core.typecheck.paths import read_first


def macro_field(
    steps: StepRegistry,
    use: str,
    paths: Mapping[str, tuple[Sequence[SourcePath], Location]],
    parameters: Written,
    at: Location,
) -> Term:
    macro = _macro(steps, use, at)
    if paths.keys() != macro.accepts.keys():
        raise StepError(
            f"macro '{use}' accepts {_listed(macro.accepts)}, and is given {_listed(paths)}",
            at=at,
            hint="give each name that it accepts a source path under `from`",
        )
    values = {
        name: read_first(paths[name][0], of, paths[name][1]) for name, of in macro.accepts.items()
    }
    return _applied(macro, values, parameters, at)


def macro_link(steps: StepRegistry, link: Link, value: Term) -> Term:
    if len(link.args) != 1:
        raise StepError("a step link names one macro", at=link.at, hint="write {step: ref@version}")
    return _applied_to_one(steps, link.args[0].text, value, {}, link.at)


def macro_repair(
    steps: StepRegistry, use: str, value: Term, parameters: Written, at: Location
) -> Term:
    repaired = _applied_to_one(steps, use, value, parameters, at)
    if paths := paths_in(repaired):
        raise StepError(
            f"macro '{use}' reads the source column {paths[0]}, and a repair sees only its value",
            at=at,
            hint="repair it with a macro that reads only its placeholders",
        )
    if not types.assignable(repaired.type, value.type):
        raise TypeCheckError(
            f"macro '{use}' gives {repaired.type}, and the field that it repairs is {value.type}",
            at=at,
            hint=f"repair it with a macro that produces {value.type}",
        )
    return assign(repaired, value.type, at)


def _applied_to_one(
    steps: StepRegistry, use: str, value: Term, parameters: Written, at: Location
) -> Term:
    macro = _macro(steps, use, at)
    if len(macro.accepts) != 1:
        raise StepError(
            f"macro '{use}' accepts {_listed(macro.accepts)}, and there is one value to give it",
            at=at,
            hint="use it as a field: {step: ref@version, from: {name: path}}",
        )
    ((name, accepted),) = macro.accepts.items()
    if not types.assignable(value.type, accepted):
        raise TypeCheckError(
            f"macro '{use}' accepts {accepted}, and is given {value.type}",
            at=at,
            hint=f"convert the value to {accepted} first",
        )
    return _applied(macro, {name: assign(value, accepted, at)}, parameters, at)


def _macro(steps: StepRegistry, use: str, at: Location) -> Definition:
    macro = steps.definition(use, at)
    if macro.kind != "sql_macro":
        raise StepError(
            f"step '{use}' is a {macro.kind}, and only a sql_macro gives a value",
            at=at,
            hint="wire it under `steps:`, and read the relation that it writes",
        )
    if macro.determinism != "pure":
        raise StepDeterminismError(
            f"macro '{use}' is {macro.determinism}, so a rebuild could give other values",
            at=at,
            hint="make it pure, and declare `determinism: pure`",
        )
    return macro


def _applied(macro: Definition, values: Mapping[str, Term], written: Written, at: Location) -> Term:
    body = macro.sql_body(at)
    _require_scalar(body)
    parameters = macro.arguments(written, at)
    macro.require_placeholders(body, parameters)
    arguments = dict(sorted({**values, **parameters}.items()))
    refs = {name: Ref(name, value.type) for name, value in arguments.items()}
    (output,) = macro.outputs.values()
    gives = output.columns[0].type
    if columns := _source_columns(body):
        arguments |= {str(path): Read(path, types.STRING, at=at) for path in columns.values()}
        term = _term_over_source(body, {**refs, **parameters}, columns, gives)
    else:
        term = _term(body, refs, parameters, gives)
    return MacroCall(
        "macro",
        tuple(arguments.values()),
        term.type,
        use=macro.use,
        runtime_lock=macro.runtime_lock,
        names=tuple(arguments),
        body=term,
        at=at,
    )


def _term(
    body: Body, refs: Mapping[str, Term], parameters: Mapping[str, Const], gives: types.LogicalType
) -> Term:
    """A portable body means the same on every engine. Any other is left to SQLGlot."""
    try:
        term = _portable(body, {**refs, **parameters}, {})
    except BloomeryError as mistyped:
        try:
            _portable(body, {**dict.fromkeys(refs, Const(None, types.UNKNOWN)), **parameters}, {})
        except BloomeryError:
            return Call("sql", (Const(body.text, types.STRING), *refs.values()), gives)
        raise mistyped from None
    return _as_declared(term, gives, body)


def _term_over_source(
    body: Body,
    placeholders: Mapping[str, Term],
    columns: Mapping[str, SourcePath],
    gives: types.LogicalType,
) -> Term:
    """Nothing states the types of `columns`, so they are text, where that cannot mislead."""
    as_text = {name: Ref(str(path), types.STRING) for name, path in columns.items()}
    with suppress(BloomeryError):
        term = _portable(body, placeholders, as_text)
        if not _orders_text(term, {ref.name for ref in as_text.values()}):
            return _as_declared(term, gives, body)
    raise StepError(
        f"nothing states the type of {_listed(columns)}, "
        "so this macro must be portable SQL that neither computes with it nor orders by it",
        at=body.place(next(_bare_names(body))),
        hint="declare it under `accepts`, and write it with a colon; or CAST it",
    )


def _orders_text(term: Term, names: set[str]) -> bool:
    """As text, '10' is less than '9'."""
    orderings = (part for part in walk(term) if isinstance(part, Call) and part.op in ORDERINGS)
    operands = (arg for each in orderings for arg in each.args if arg.type == types.STRING)
    return any(names.intersection(names_in(operand)) for operand in operands)


def _portable(body: Body, placeholders: Mapping[str, Term], columns: Mapping[str, Term]) -> Term:
    # An expression cannot have a keyword after a colon, so placeholders become plain names.
    scope = {f"_{name}": term for name, term in placeholders.items()}
    return check_expression(body.respelled("_"), {**scope, **columns}, body.place())


def _as_declared(term: Term, gives: types.LogicalType, body: Body) -> Term:
    """The signature decides among numbers. A value that it cannot hold fires `coercible`."""
    is_number = isinstance(term.type, types.NUMERIC) and isinstance(gives, types.NUMERIC)
    return (convert if is_number else assign)(term, gives, body.place())


def _source_columns(body: Body) -> dict[str, SourcePath]:
    """A name without a colon is a column of the source."""
    return {
        each.name: SourcePath(each.name if each.this.quoted else each.name.lower())
        for each in _bare_names(body)
    }


def _bare_names(body: Body) -> Iterator[exp.Column]:
    return (each for each in body.tree.find_all(exp.Column) if not placeholder_name(each))


def _require_scalar(body: Body) -> None:
    failures = Failures()
    failures.add(*body.volatile_calls())
    node: exp.Expr | None
    if isinstance(body.tree, exp.Alias | exp.Select) or body.tree.find(exp.Table):
        problem, node = "is one expression, and reads no table", body.tree
    elif rows := body.tree.find(exp.Window, exp.AggFunc):
        problem, node = "sees one row, so it cannot aggregate", rows
    else:
        taken = {f"_{name}" for name in body.placeholders}  # see `_portable`
        unusable = (each for each in _bare_names(body) if each.table or each.name in taken)
        problem, node = "cannot read this column by its name", next(unusable, None)
    if node:
        hint = "pass the value in through `accepts`, or write a sql_model"
        failures.add(StepError(f"a macro {problem}", at=body.place(node), hint=hint))
    failures.raise_any()


def _listed(names: Mapping[str, object]) -> str:
    return ", ".join(f"'{name}'" for name in names) or "nothing"
