"""A SQL macro used as a field, a chain link or a repair. Its signature types the use."""

from collections.abc import Mapping

from sqlglot import exp

from bloomery_core import types
from bloomery_core.errors import (
    BloomeryError,
    Failures,
    StepDeterminismError,
    StepError,
    TypeCheckError,
)
from bloomery_core.ir.macros import MacroCall
from bloomery_core.ir.terms import Call, Const, Read, Ref, SourcePath, Term
from bloomery_core.location import Location
from bloomery_core.steps.bodies import Body, placeholder_name
from bloomery_core.steps.definition import Definition, Written
from bloomery_core.steps.registry import StepRegistry
from bloomery_core.typecheck.conversions import assign, convert
from bloomery_core.typecheck.expressions import check_expression
from bloomery_core.typecheck.links import Link


def macro_field(
    steps: StepRegistry,
    use: str,
    paths: Mapping[str, tuple[SourcePath, Location]],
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
        name: Read(paths[name][0], of, at=paths[name][1]) for name, of in macro.accepts.items()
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
    term = _term(body, refs, parameters, output.columns[0].type)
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

    def portable(scope: Mapping[str, Term]) -> Term:
        respelled = {f"_{name}": term for name, term in {**scope, **parameters}.items()}
        return check_expression(body.respelled("_"), respelled, body.place())

    try:
        term = portable(refs)
    except BloomeryError as mistyped:
        try:
            portable(dict.fromkeys(refs, Const(None, types.UNKNOWN)))
        except BloomeryError:
            return Call("sql", (Const(body.text, types.STRING), *refs.values()), gives)
        raise mistyped from None
    # The signature decides among numbers. A value that it cannot hold fires `coercible`.
    is_number = isinstance(term.type, types.NUMERIC) and isinstance(gives, types.NUMERIC)
    return (convert if is_number else assign)(term, gives, body.place())


def _require_scalar(body: Body) -> None:
    failures = Failures()
    failures.add(*body.volatile_calls())
    node: exp.Expr | None
    if isinstance(body.tree, exp.Alias | exp.Select) or body.tree.find(exp.Table):
        problem, node = "is one expression, and reads no table", body.tree
    elif rows := body.tree.find(exp.Window, exp.AggFunc):
        problem, node = "sees one row, so it cannot aggregate", rows
    else:
        columns = (each for each in body.tree.find_all(exp.Column) if not placeholder_name(each))
        problem, node = "reads only its placeholders, such as `:email`", next(columns, None)
    if node:
        hint = "pass the value in through `accepts`, or write a sql_model"
        failures.add(StepError(f"a macro {problem}", at=body.place(node), hint=hint))
    failures.raise_any()


def _listed(names: Mapping[str, object]) -> str:
    return ", ".join(f"'{name}'" for name in names) or "nothing"
