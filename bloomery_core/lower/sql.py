"""Small constructors for engine-neutral SQL trees. None of them copies or parses."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import ClassVar, TypedDict, Unpack, overload

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.errors import InvariantViolated
from bloomery_core.base.naming import MAX_NAME_BYTES
from bloomery_core.base.types import LogicalType
from bloomery_core.base.values import Value
from bloomery_core.lower import operations as ops
from bloomery_core.lower.blueprint import Input, SourceColumn

_COMPOUND = exp.Binary, exp.Not, exp.Neg, exp.In, exp.Between


class Op(exp.Expression):
    """One of `operations`, which each engine translates."""

    arg_types: ClassVar[dict[str, bool]] = {
        "this": True,
        "expressions": False,
        "result": False,
        "operands": False,
    }


class Reading(exp.Expression):
    """A value whose SQL depends on the type of a source column. `this` says what is wanted of it:

    a type's name   the value as that type, or NULL; with `fails`, whether it did not convert to y
    text            its text; `number` and `json` are its text where it is read only in that way
    keys            `json`, or y if it may be a struct
    since           false only if it is before the time y
    not_since       true where `since` is not
    """

    arg_types: ClassVar[dict[str, bool]] = {
        "this": True,
        "expressions": True,
        "source": False,
        "fails": False,
    }


def reading(
    wanted: LogicalType | str, source: SourceColumn | None, *args: exp.Expr, fails: bool = False
) -> exp.Expr:
    """The first argument holds the column `source`. With no source, it is text."""
    return Reading(this=str(wanted), expressions=list(args), source=source, fails=fails)


def only_for(failure: exp.Expr, item: exp.Expr) -> exp.Expr:
    """An item of a list, which may be left out where the source's type rules `failure` out."""
    if isinstance(failure, Reading) and failure.args["source"]:
        item.meta["only_for"] = failure.name, failure.args["source"]
    return item


Operand = exp.Expr | str | int
"""A tree; or a string or a number, which stands for that literal."""


class Signature(TypedDict, total=False):
    """The types of an operation, which are given where a translation depends on them."""

    result: LogicalType
    operands: Sequence[LogicalType]


@overload
def op(name: ops.Nullary | ops.PrintedNullary, /, **of: Unpack[Signature]) -> exp.Expr: ...
@overload
def op(name: ops.Unary | ops.PrintedUnary, x: Operand, /, **of: Unpack[Signature]) -> exp.Expr: ...
@overload
def op(
    name: ops.Binary | ops.PrintedBinary, x: Operand, y: Operand, /, **of: Unpack[Signature]
) -> exp.Expr: ...
@overload
def op(
    name: ops.Ternary, x: Operand, y: Operand, z: Operand, /, **of: Unpack[Signature]
) -> exp.Expr: ...
@overload
def op(
    name: ops.Quaternary, x: Operand, y: Operand, z: Operand, w: Operand, /, **of: Unpack[Signature]
) -> exp.Expr: ...
@overload
def op(
    name: ops.Variadic | ops.PrintedVariadic, /, *args: Operand, **of: Unpack[Signature]
) -> exp.Expr: ...
def op(name: str, /, *args: Operand, **of: Unpack[Signature]) -> exp.Expr:
    result, operands = of.get("result", types.UNKNOWN), tuple(of.get("operands", ()))
    return Op(this=name, expressions=[*map(_tree, args)], result=result, operands=operands)


def op_named(name: str, /, *args: Operand, **of: Unpack[Signature]) -> exp.Expr:
    """`op` for a name that is computed, and so is checked only now."""
    if ops.ARITY.get(name, -1) not in (len(args), None):
        raise InvariantViolated(f"there is no operation '{name}' of {len(args)} argument(s)")
    return op(name, *args, **of)  # type: ignore[call-overload, no-any-return]


def _tree(operand: Operand) -> exp.Expr:
    if isinstance(operand, exp.Expr):
        return operand
    return exp.Literal.string(operand) if isinstance(operand, str) else exp.Literal.number(operand)


def cast(value: Operand, to: LogicalType) -> exp.Expr:
    return op("cast", value, result=to)


def null(of: LogicalType) -> exp.Expr:
    return exp.Null() if of == types.UNKNOWN else cast(exp.Null(), of)


def literal(value: Value, of: LogicalType) -> exp.Expr:
    match value:
        case None:
            return null(of)
        case bool():
            return exp.Boolean(this=value)
        case datetime() | date():
            return cast(str(value), of)
        case float():
            return cast(repr(value), of)
        case Decimal() if max(len(value.as_tuple().digits), value.adjusted() + 1) > 18:
            return cast(f"{value:f}", of)  # engines read a long bare number as a float
        case Decimal():
            return exp.Literal(this=f"{value:f}", is_string=False)
        case int():
            return exp.Literal(this=str(value), is_string=False)
    return op("text_to_variant", value) if of == types.VARIANT else _tree(value)


def identifier(name: str) -> exp.Identifier:
    """The dialect quotes it if it has to."""
    return exp.Identifier(this=name)


def short_name(name: str) -> str:
    """A name of our own making, short enough that PostgreSQL does not cut it into another."""
    if len(name.encode()) <= MAX_NAME_BYTES:
        return name
    start = name.encode()[: MAX_NAME_BYTES - 9].decode(errors="ignore")
    return f"{start}_{zlib.crc32(name.encode()):08x}"


def column(name: str, of: str | None = None) -> exp.Expr:
    node = exp.Column()
    node.args = {"this": _shared_identifier(name), "table": _shared_identifier(of) if of else None}
    return node


_shared_identifier = lru_cache(4096)(identifier)
"""For columns and aliases, which are most of a tree. These know no parent, and never change."""


def columns(names: Iterable[str], of: str | None = None) -> dict[str, exp.Expr]:
    return {name: column(name, of) for name in names}


def table(source: Input | str, alias: str | None = None) -> exp.Table:
    """A relation, or a CTE by its name."""
    named = exp.TableAlias(this=identifier(alias)) if alias else None
    if isinstance(source, str):
        return exp.Table(this=identifier(source), alias=named)
    node = exp.Table(this=identifier("input"), alias=named)
    node.meta["input"] = source
    return node


def select(
    values: Mapping[str, exp.Expr],
    source: exp.Expr | Input | str | None = None,
    *,
    star: bool | str = False,
    joins: Iterable[exp.Join] = (),
    where: exp.Expr | None = None,
    group_by: Iterable[exp.Expr] = (),
    having: exp.Expr | None = None,
) -> exp.Select:
    """`values` by name, after every column of `source` (or of one alias) if `star` is set."""
    outputs = [_named(name, value) for name, value in values.items()]
    if star:
        alias = identifier(star) if isinstance(star, str) else None
        outputs.insert(0, exp.Column(this=exp.Star(), table=alias))
    if source is not None and not isinstance(source, exp.Expr):
        source = table(source)
    groups = list(group_by)
    return exp.Select(
        expressions=outputs,
        from_=source and exp.From(this=source),
        joins=list(joins),
        where=where and exp.Where(this=where),
        group=exp.Group(expressions=groups) if groups else None,
        having=having and exp.Having(this=having),
    )


def unnamed(
    values: Iterable[Operand], source: exp.Expr | Input | str, where: exp.Expr | None = None
) -> exp.Select:
    """For a subquery or a later branch of a union, where nothing reads the names."""
    query = select({}, source, where=where)
    query.set("expressions", [*map(_tree, values)])
    return query


def _named(name: str, value: exp.Expr) -> exp.Expr:
    if isinstance(value, exp.Column) and value.name == name:
        return value
    node = exp.Alias(this=value)
    node.args["alias"] = _shared_identifier(name)
    return node


def fenced(query: exp.Query) -> exp.Query:
    """Asks the engine to compute each value once, and not again wherever it is used."""
    query.meta["is_fenced"] = True
    return query


def join(source: exp.Expr, on: exp.Expr, side: str | None = "LEFT") -> exp.Join:
    return exp.Join(this=source, on=on, side=side)


def union_all(queries: Sequence[exp.Query]) -> exp.Query:
    """A balanced tree prints like a chain, and stays shallow for any number of branches."""
    if len(queries) == 1:
        return queries[0]
    half = len(queries) // 2
    return exp.Union(
        this=union_all(queries[:half]), expression=union_all(queries[half:]), distinct=False
    )


def with_ctes(ctes: Mapping[str, exp.Query], query: exp.Query) -> exp.Query:
    named = [
        exp.CTE(this=body, alias=exp.TableAlias(this=identifier(name)))
        for name, body in ctes.items()
    ]
    if named:
        query.set("with_", exp.With(expressions=named))
    return query


class Pipeline:
    """Named CTEs, each of which reads the one before it."""

    def __init__(self, ctes: Mapping[str, exp.Query]) -> None:
        self.ctes = dict(ctes)

    @property
    def last(self) -> str:
        return next(reversed(self.ctes))

    def extend(
        self, name: str, values: Mapping[str, exp.Expr], where: exp.Expr | None = None
    ) -> None:
        """Add columns to those of the last CTE."""
        if values or where:
            self.ctes[name] = select(values, self.last, star=True, where=where)

    def finish(self, values: Mapping[str, exp.Expr], where: exp.Expr | None = None) -> exp.Query:
        return with_ctes(self.ctes, select(values, self.last, where=where))


def rows_of(rows: Iterable[Sequence[Operand]], alias: str, names: Iterable[str]) -> exp.Expr:
    """Constant rows, for a FROM clause."""
    tuples = [exp.Tuple(expressions=[*map(_tree, row)]) for row in rows]
    return exp.Values(expressions=tuples, alias=table_alias(alias, names))


def unnested(array: exp.Expr, alias: str, name: str) -> exp.Join:
    elements = exp.Unnest(expressions=[array], alias=table_alias(alias, [name]))
    return exp.Join(this=elements, kind="CROSS")


def table_alias(alias: str, names: Iterable[str]) -> exp.TableAlias:
    return exp.TableAlias(this=identifier(alias), columns=[*map(identifier, names)])


def scalar(query: exp.Query) -> exp.Expr:
    return exp.Subquery(this=query)


def derived(query: exp.Query, alias: str) -> exp.Expr:
    return exp.Subquery(this=query, alias=table_alias(alias, []))


def exists(source: exp.Expr, where: exp.Expr) -> exp.Expr:
    return exp.Exists(this=unnamed([1], source, where))


def count_of(source: exp.Expr | Input | str, where: exp.Expr | None = None) -> exp.Expr:
    return scalar(unnamed([count()], source, where))


def is_compound(value: exp.Expr) -> bool:
    """Whether `value` needs parentheses to be an operand."""
    if isinstance(value, exp.Literal):
        return not value.is_string and value.name.startswith("-")
    return isinstance(value, _COMPOUND)


def grouped(value: exp.Expr) -> exp.Expr:
    return exp.Paren(this=value) if is_compound(value) else value


def binary(kind: type[exp.Binary], left: Operand, right: Operand) -> exp.Expr:
    return kind(this=grouped(_tree(left)), expression=grouped(_tree(right)))


def of_decimals(node: exp.Expr, *operands: LogicalType, result: LogicalType) -> exp.Expr:
    """Notes the types of arithmetic on decimals, for an engine that would round it."""
    node.meta["decimals"] = *operands, result
    return node


def of_ints(node: exp.Expr) -> exp.Expr:
    """Notes arithmetic on ints, for an engine whose own would not overflow at 64 bits."""
    node.meta["of_ints"] = True
    return node


def is_of_ints(node: exp.Expr) -> bool:
    return "of_ints" in node.meta


def eq(left: Operand, right: Operand) -> exp.Expr:
    return binary(exp.EQ, left, right)


def ne(left: Operand, right: Operand) -> exp.Expr:
    return binary(exp.NEQ, left, right)


def is_in(value: exp.Expr, choices: Iterable[Operand]) -> exp.Expr:
    return exp.In(this=grouped(value), expressions=[*map(_tree, choices)])


def is_among(values: Iterable[exp.Expr], query: exp.Query) -> exp.Expr:
    """DuckDB runs this as a plain semi-join, where a correlated EXISTS copies the outer rows."""
    first, *rest = values
    return exp.In(
        this=exp.Tuple(expressions=[first, *rest]) if rest else grouped(first), query=scalar(query)
    )


def is_null(value: exp.Expr) -> exp.Expr:
    return exp.Is(this=grouped(value), expression=exp.Null())


def not_null(value: exp.Expr) -> exp.Expr:
    return exp.Not(this=is_null(value))


def negate(condition: exp.Expr) -> exp.Expr:
    return exp.Not(this=grouped(condition))


def all_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    return _connected(exp.And, list(conditions)) or exp.true()


def any_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    return _connected(exp.Or, list(conditions)) or exp.false()


def _connected(kind: type[exp.Connector], conditions: list[exp.Expr]) -> exp.Expr | None:
    result = None
    for condition in conditions:
        if (
            len(conditions) > 1
            and isinstance(condition, exp.Connector)
            and type(condition) is not kind
        ):
            condition = exp.Paren(this=condition)
        result = condition if result is None else kind(this=result, expression=condition)
    return result


def case(*branches: tuple[exp.Expr, Operand], otherwise: Operand | None = None) -> exp.Expr:
    ifs = [exp.If(this=condition, true=_tree(value)) for condition, value in branches]
    return exp.Case(ifs=ifs, default=None if otherwise is None else _tree(otherwise))


def when(condition: exp.Expr, value: Operand) -> exp.Expr:
    """`value` where `condition` is true, else NULL."""
    if isinstance(condition, exp.Connector):
        return case((condition, value))  # which is printed on several lines if it is long
    return op("when", condition, value)


def coalesce(first: exp.Expr, *rest: Operand) -> exp.Expr:
    return exp.Coalesce(this=first, expressions=[*map(_tree, rest)]) if rest else first


def is_true(condition: exp.Expr) -> exp.Expr:
    """`condition`, with NULL as false."""
    return condition if isinstance(condition, exp.Boolean) else coalesce(condition, exp.false())


def greatest(*values: exp.Expr) -> exp.Expr:
    """Of values that are not NULL: the engines disagree about those."""
    return exp.Anonymous(this="GREATEST", expressions=list(values))


def highest(value: exp.Expr) -> exp.Expr:
    return exp.Max(this=value)


def lowest(value: exp.Expr) -> exp.Expr:
    return exp.Min(this=value)


def count(where: exp.Expr | None = None) -> exp.Expr:
    return exp.Count(this=exp.Star() if where is None else when(where, 1))


def count_distinct(value: exp.Expr) -> exp.Expr:
    return exp.Count(this=exp.Distinct(expressions=[value]))


def over(
    function: exp.Expr, partition: Iterable[exp.Expr], order: Iterable[exp.Expr] = ()
) -> exp.Expr:
    ordering = list(order)
    return exp.Window(
        this=function,
        partition_by=list(partition),
        order=exp.Order(expressions=ordering) if ordering else None,
        over="OVER",
    )


def descending(name: str, of_type: LogicalType) -> exp.Expr:
    return op("descending", column(name), operands=[of_type])


def all_present(names: Iterable[str], of: str | None = None) -> exp.Expr:
    return all_of(not_null(column(name, of)) for name in names)


def any_null(names: Iterable[str]) -> exp.Expr:
    return any_of(is_null(column(name)) for name in names)


def matching(pairs: Iterable[tuple[str, str]], left: str, right: str) -> exp.Expr:
    """The join condition for pairs of a column of `left` and a column of `right`."""
    return all_of(eq(column(ours, left), column(theirs, right)) for ours, theirs in pairs)


def same(names: Iterable[str], left: str, right: str) -> exp.Expr:
    return matching(((name, name) for name in names), left, right)
