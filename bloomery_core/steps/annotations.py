"""The vocabulary of annotated models. It only records; `derivation` reads and checks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])

MODEL_MARK, RUNTIME_MARK = "__bloomery_model__", "__bloomery_runtime__"


class ColumnType:
    """A column's type in a `TableSchema`. With `| None`, the column may hold NULL."""


class Any(ColumnType):
    """Whatever Arrow type the step gives. Steps can read it, and specs cannot."""


class Binary(ColumnType):
    """`pyarrow.large_binary()`. Steps can read it, and specs cannot."""


class Bool(ColumnType):
    """`pyarrow.bool_()`."""


class Int32(ColumnType):
    """`pyarrow.int32()`, stored as `int`."""


class Int64(ColumnType):
    """`pyarrow.int64()`."""


class Float64(ColumnType):
    """`pyarrow.float64()`."""


class Decimal(ColumnType):
    """`pyarrow.decimal128(precision, scale)`, with both given in the column's `TableField`."""


class String(ColumnType):
    """`pyarrow.large_string()`."""


class Date32(ColumnType):
    """`pyarrow.date32()`."""


class Date64(ColumnType):
    """`pyarrow.date64()`, stored as `date`."""


class TimestampMicro(ColumnType):
    """`pyarrow.timestamp("us")`, read as UTC."""


class TimestampNano(ColumnType):
    """`pyarrow.timestamp("ns")`, read as UTC. Values must be whole microseconds."""


class TimestampMicroUTC(ColumnType):
    """`pyarrow.timestamp("us", tz="UTC")`."""


class TimestampNanoUTC(ColumnType):
    """`pyarrow.timestamp("ns", tz="UTC")`. Values must be whole microseconds."""


@dataclass(frozen=True)
class SchemaColumn:
    """What `Schema["column"]` gives."""

    schema: type
    name: str

    def __str__(self) -> str:
        return f"{self.schema.__name__}['{self.name}']"


class _Subscriptable(type):
    def __getitem__(cls, name: str) -> SchemaColumn:
        return SchemaColumn(cls, name)


class TableSchema(metaclass=_Subscriptable):
    """Subclass it with an annotated attribute for each column, in order."""


@dataclass(frozen=True, eq=False)
class TableField:
    """More about a column: `km: Annotated[Float64, TableField(doc="Length in kilometres")]`."""

    doc: str | None = None
    lineage: SchemaColumn | str | Sequence[SchemaColumn | str] | None = None
    """The upstream columns that it comes from, each `Schema["column"]` or `"entity.field"`."""
    key: bool = False
    _: KW_ONLY
    precision: int | None = None
    scale: int | None = None
    classification: Literal["public", "internal", "pii", "secret"] | None = None
    """By default, the highest of those that its value reads."""


@dataclass(frozen=True)
class Model:
    """Marks a parameter as an input: an entity, another step or a source, by its name."""

    name: str
    projection_schema: type[TableSchema] | None = None


def model() -> Callable[[_Function], _Function]:
    """Build `silver.<function name>` from what the function returns."""
    return _marking(MODEL_MARK, True)


def python(
    version: str | None = None, pip: Mapping[str, str] | None = None
) -> Callable[[_Function], _Function]:
    """Pin a model's Python, such as `"3.11"`, and its libraries: `pip={"rapidfuzz": "3.14.3"}`."""
    return _marking(RUNTIME_MARK, (version, {} if pip is None else pip))


def _marking(mark: str, value: object) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        setattr(function, mark, value)
        return function

    return decorate
