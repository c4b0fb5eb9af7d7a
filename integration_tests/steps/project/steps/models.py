import decimal
from datetime import date
from typing import Annotated

import pyarrow as pa

import bloomery as b


class Raw(b.TableSchema):
    id: b.Int32
    taken_at: b.TimestampNanoUTC | None


class Sample(b.TableSchema):
    """One of {{ every }} type."""

    id: Annotated[b.Int32, b.TableField(key=True, doc="The reading's id")]
    taken_at: b.TimestampNanoUTC | None
    order: b.String | None
    ratio: b.Float64
    exact: Annotated[b.Decimal, b.TableField(precision=38, scale=20)]
    day: b.Date64
    flag: b.Bool | None
    blob: b.Binary
    tags: b.Any


class Said(b.TableSchema):
    text: b.String


@b.model()
def samples(raw: Annotated[pa.Table, b.Model("step_readings", Raw)]) -> Annotated[pa.Table, Sample]:
    first = raw.sort_by("id")[:1]
    exact = decimal.Decimal("123456789012345678.00000000000000000001")
    return pa.table(
        {
            "id": first["id"],
            "taken_at": first["taken_at"],
            "order": ['it\'s \\ "{{ é }}" %s @x\n😀'],
            "ratio": [0.1 + 0.2],
            "exact": pa.array([exact], pa.decimal128(38, 20)),
            "day": pa.array([date(2024, 2, 29)], pa.date64()),
            "flag": [None],
            "blob": [b"\x00\xff'"],
            "tags": [[1, 2]],
        }
    )


@b.model()
def round_trip(
    first: Annotated[pa.Table, b.Model("samples")],
    second: Annotated[pa.Table, b.Model("passed_on")],
) -> Annotated[pa.Table, Said]:
    assert first.equals(second)
    return pa.table({"text": [str(each) for each in first.to_pylist()[0].values()]})
