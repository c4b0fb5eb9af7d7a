"""Conversions, from text and from typed sources."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal

from bloomery.doctor.mappings import FAILS, chain, read
from bloomery.doctor.session import Session
from bloomery.doctor.table.section import Result, Section
from bloomery.doctor.table.transforms import chain_results
from bloomery_core.base.values import WHITESPACE

D = Decimal
BLANKS: dict[str | None, object] = {None: None, "": None, " \t\r\n": None, WHITESPACE: None}


def failing(*texts: str) -> dict[str, object]:
    return dict.fromkeys(texts, FAILS)


FROM_TEXT: dict[str, dict[str, object]] = {
    "int": {
        "12": 12,
        " 12 ": 12,
        "\t-7\r\n": -7,
        "+3": 3,
        "007": 7,
        "4.0": 4,
        "4.000 ": 4,
        "4.": 4,
        "9223372036854775807": 2**63 - 1,
        "-9223372036854775808.0": -(2**63),
        **failing("3.7", "1e3", "0x10", "0b1", "1_000", "1,000", "1 2", "- 1", "+", ".", "true"),
        **failing("9223372036854775808", "9" * 50, "\N{ARABIC-INDIC DIGIT ONE}", "1\n2"),
    },
    "decimal(6,2)": {
        "19.99": D("19.99"),
        " 5 ": D("5.00"),
        ".5": D("0.50"),
        "5.": D("5.00"),
        "0.005": D("0.01"),
        "-0.005": D("-0.01"),
        "0.00499999": D("0.00"),
        "+1.0": D("1.00"),
        "1e3": D("1000.00"),
        "1.5E+2": D("150.00"),
        "5e-3": D("0.01"),
        "5e-5": D("0.00"),
        "-1.2345e2": D("-123.45"),
        "123456789e-7": D("12.35"),
        "0.000001e6": D("1.00"),
        "1e-999": D("0.00"),
        "9999.994": D("9999.99"),
        "1." + "0" * 60: D("1.00"),
        **failing("9999.995", "10000", "1e4", "1e999", "NaN", "inf", "12,50", "1_0", "1e", "e1"),
    },
    "decimal(38,18)": {
        "12345678901234567890.1234567890123456785": D("12345678901234567890.123456789012345679"),
        "1.5e-18": D("2e-18"),
        "1e20": FAILS,
    },
    "float": {
        "1.5": 1.5,
        " -1e3\n": -1000.0,
        ".1": 0.1,
        "5.": 5.0,
        "1e-999": 0.0,
        "1e308": 1e308,
        **failing("NaN", "inf", "-Infinity", "1e999", "12,50", "1_0", "0x1p3", "1d"),
    },
    "bool": {
        **dict.fromkeys(("true", "T", " Yes\t", "y", "1", "TRUE"), True),
        **dict.fromkeys(("false", "f", "NO", "n", "0\n"), False),
        **failing("on", "off", "2", "tru", "1.0", "t t", "ye\N{LATIN SMALL LETTER LONG S}"),
    },
    "date": {
        **dict.fromkeys(("2024-02-29", "\t2024-02-29\n", "2024-02-29 00:00"), date(2024, 2, 29)),
        "2024-01-31T23:30:00-05:00": date(2024, 1, 31),
        "2024-01-31T23:59:59.9999999Z": date(2024, 1, 31),
        "2024-01-31t23:30:00 -0500": date(2024, 1, 31),
        "2024-01-31 23:30 GMT": date(2024, 1, 31),
        "0001-01-01": date.min,
        "9999-12-31": date.max,
        "1582-10-10": date(1582, 10, 10),
        **failing("2024-02-30", "2023-02-29", "01/02/2024", "today", "infinity", "epoch"),
        **failing("2024-1-2", "20240102", "0000-01-01", "2024-01-02x", "2024-01-02T25:00"),
    },
    "timestamp": {
        **dict.fromkeys(
            (
                *("2024-02-01T04:30:00", "2024-02-01 04:30", " 2024-02-01 04:30:00.000\r\n"),
                *("2024-02-01T04:30:00Z", "2024-02-01T04:30Z", "2024-01-31T23:30:00-05:00"),
                *("2024-02-01 04:30:00 UTC", "2024-02-01 04:30GMT", "2024-02-01t04:30:00z"),
                *("2024-01-31 23:30:00 -0500", "2024-02-01 05:30 +01", "2024-02-01 04:30:00.000 Z"),
                *("2024-02-01 05:30:00.0000000 +01:00", "2024-02-01\u00a004:30\u202futc"),
                *("2024-02-01 10:00:00+0530", "2024-02-01T06:30+02\n", "2024-02-01T04:30\t"),
            ),
            datetime(2024, 2, 1, 4, 30),
        ),
        **dict.fromkeys(("2024-02-01", "2024-02-01\n"), datetime(2024, 2, 1)),
        "2024-03-10 02:30:00": datetime(2024, 3, 10, 2, 30),  # no such time in the session's zone
        "2024-02-01T04:30:00.9999999": datetime(2024, 2, 1, 4, 30, 0, 999999),
        "1969-12-31T23:59:59.123456789012+01:00": datetime(1969, 12, 31, 22, 59, 59, 123456),
        **failing("now", "epoch", "infinity", "2024-02-30 00:00:00", "2024-02-01T24:00:00"),
        **failing("2024-02-01 UTC", "2024-02-01 04:30 UTC+01", "2024-02-01 04:30 + 01"),
        **failing("2024-02-01T04:30:60", "2024-02-01 04:30:00 EST", "1706761800", "0000-01-01"),
    },
}


TARGETS = ("string", "int", "decimal(6,2)", "float", "bool", "date", "timestamp")
NO = FAILS
INSTANT = "2024-01-31 23:30:00.5-05:00"
FROM_TYPED: dict[str, dict[str, tuple[object, ...]]] = {
    "INTEGER": {"1": ("1", 1, 1, 1, True, NO, NO), "10000": ("10000", 10000, NO, 1e4, NO, NO, NO)},
    "DECIMAL(9,3)": {
        "3": ("3.000", 3, 3, 3, NO, NO, NO),
        "-0.125": ("-0.125", NO, D("-0.13"), -0.125, NO, NO, NO),
        "9999.995": ("9999.995", NO, NO, 9999.995, NO, NO, NO),
    },
    "DECIMAL(6,2)": {"-9999.99": ("-9999.99", NO, D("-9999.99"), -9999.99, NO, NO, NO)},
    "VARCHAR(9)": {" ": (" ", *[None] * 6), "1": ("1", 1, 1, 1, True, NO, NO)},
    "DOUBLE PRECISION": {
        "3": ("3.0", 3, 3, 3, NO, NO, NO),
        "1.005": ("1.005", NO, D("1.01"), 1.005, NO, NO, NO),
        "12345678": ("12345678.0", 12345678, NO, 12345678, NO, NO, NO),
        "1e15": ("1000000000000000.0", 10**15, NO, 1e15, NO, NO, NO),
        "1.5e-7": ("1.5e-07", NO, 0, 1.5e-7, NO, NO, NO),
    },
    "BOOLEAN": {"false": ("false", NO, NO, NO, False, NO, NO)},
    "DATE": {
        "2024-01-31": ("2024-01-31", NO, NO, NO, NO, date(2024, 1, 31), datetime(2024, 1, 31))
    },
    "TIMESTAMP(6)": {
        "2024-01-31 23:30:00": (
            *("2024-01-31 23:30:00", NO, NO, NO, NO),
            *(date(2024, 1, 31), datetime(2024, 1, 31, 23, 30)),
        )
    },
    "TIMESTAMP WITH TIME ZONE": {
        INSTANT: (
            *("2024-02-01 04:30:00.5+00", NO, NO, NO, NO),
            *(date(2024, 2, 1), datetime(2024, 2, 1, 4, 30, 0, 500000)),
        )
    },
}


def _from_text(session: Session, wanted: Sequence[str]) -> Iterator[Result]:
    return chain_results(session, [(of, [], {**FROM_TEXT[of], **BLANKS}) for of in wanted])


def _from_typed(session: Session, types: Sequence[str]) -> Iterator[Result]:
    [stored] = types
    expected: dict[str | None, tuple[object, ...]] = {None: (None,) * len(TARGETS)}
    expected.update(FROM_TYPED[stored].items())
    fields = {f"as_{n}": chain(target) for n, target in enumerate(TARGETS)}
    rows = read(session, fields, session.typed(stored, [*expected]))
    has_zeros = session.dialect.keeps_trailing_zeros or not stored.startswith("DECIMAL")
    for (text, values), row in zip(expected.items(), rows, strict=True):
        for target, value, found in zip(TARGETS, values, row, strict=True):
            is_as_written = target == "string" and not has_zeros
            yield Result(f"{stored} {text!r} as {target}", text if is_as_written else value, found)


OF_TEXT = Section("conversions of text", [*FROM_TEXT], _from_text, "text as {}".format)
OF_TYPED_VALUES = Section("conversions of typed values", [*FROM_TYPED], _from_typed, per_query=1)
