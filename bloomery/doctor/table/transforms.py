"""Every link, over edge values."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from bloomery.doctor.mappings import FAILS, Written, outcomes
from bloomery.doctor.session import Session
from bloomery.doctor.table.section import Result, Section
from bloomery_core.base.values import WHITESPACE

Chain = tuple[str, Sequence[Written], Mapping[Any, object]]
"""The field's type, its links, and what each text gives."""

D, T = Decimal, datetime
PARIS = ("to_utc", "Europe/Paris")
AWKWARD = "{{ x }}{% if '\\\" @a -- /* $1 \\1 %s\n"

CHAINS: list[Chain] = [
    ("string", ["trim"], {" \ta b\r\n": "a b", " ": "", "\fa \n b\f": "a \n b", None: None}),
    ("string", ["trim"], {f"{WHITESPACE}é\u00a0a{WHITESPACE}": "é\u00a0a", "": ""}),
    ("string", ["upper"], {"straße é": "STRAßE É"}),
    ("string", ["lower"], {"ÉA": "éa"}),
    ("string", [("concat", AWKWARD)], {"a": "a" + AWKWARD, "": AWKWARD}),
    ("string", [("strip_prefix", "é%")], {"é%é%a": "é%a", "éxa": "éxa", "é%": ""}),
    ("string", [("strip_suffix", "_é")], {"a_é_é": "a_é", "axé": "axé", "_é": ""}),
    ("string", [("strip_suffix", ""), ("strip_prefix", ""), ("replace", "", "x")], {"ab": "ab"}),
    ("string", [("replace", ".", "$1")], {"a.b.": "a$1b$1"}),
    ("string", [("split_part", "||", 2)], {"a||b||c": "b", "a||": "", "a": None, "": None}),
    ("string", [("split_part", " ", 1)], {"Ann Lee": "Ann", "": "", " a": ""}),
    (
        "string",
        [("regex_extract", r"(\d+)-(x)?(y*)", 1)],
        {"a12-x 3-": "12", "\N{ARABIC-INDIC DIGIT ONE}-": None},
    ),
    ("string", [("regex_extract", r"-(x)?(y*)", 1)], {"-y": None, "-x": "x"}),
    ("string", [("regex_extract", r"-(x)?(y*)", 2)], {"-": "", "": None}),
    ("string", [("regex_extract", r"a.$", 0)], {"xab": "ab", "ab\n": None, "a\n": None}),
    ("string", [("regex_extract", r"(?i)\bid (\w+)", 1)], {"bid 1, ID x2": "x2"}),
    ("string", [("enum_map", "NO", "Norway", "Norway", "x")], {"NO": "Norway", "no": "no"}),
    ("string", [("nullif", ""), ("coalesce", "none")], {"": "none", " ": " ", None: "none"}),
    ("string", ["to_int", "to_string"], {" 04.0": "4", "x": FAILS}),
    ("string", [("to_decimal", 2, 2), "to_string"], {".5": "0.50", "-.001": "0.00"}),
    ("string", ["to_bool", "to_string"], {"Y": "true"}),
    (
        "string",
        ["to_float", "to_string"],
        {"3": "3.0", "-.1": "-0.1", "1e15": "1000000000000000.0", "1e16": "1e+16", "0": "0.0"}
        | {"1e-4": "0.0001", "1.5e-7": "1.5e-07", "1e300": "1e+300", "100": "100.0"},
    ),
    (
        "string",
        [("parse_ts", "ISO8601"), "to_string"],
        {"2024-01-10": "2024-01-10 00:00:00", "2024-01-10T00:00:10.50": "2024-01-10 00:00:10.5"},
    ),
    ("int", ["trim", "to_int", ("coalesce", 0)], {"5": 5, "": 0, None: 0, "x": FAILS}),
    ("int", ["to_int", ("nullif", -1), "abs"], {"-1": None, "-2": 2}),
    (
        "int",
        ["to_int", ("multiply", 3), ("round", -1)],
        {"5": 20, "-5": -20, "3000000001": 9 * 10**9},
    ),
    ("int", ["to_bool", "to_int"], {"yes": 1, "no": 0}),
    ("int", [("to_decimal", 30, 2), "to_int"], {"3.00": 3, "3.70": FAILS, "1e20": FAILS}),
    ("int", ["to_float", "to_int"], {"3": 3, "3.5": FAILS}),
    ("bool", ["to_int", "to_bool"], {"1": True, "0": False, "2": FAILS}),
    ("float", [("to_decimal", 38, 20), "to_float"], {"0.1": 0.1, "123456.789": 123456.789}),
    ("float", ["to_float", ("divide", 4), ("round", 1)], {"1": 0.3, "-1": -0.3, "9": 2.3}),
    (
        "decimal(4,2)",
        ["to_float", ("to_decimal", 4, 2)],
        {"1.005": D("1.01"), "5e-5": 0, "100": FAILS},
    ),
    ("decimal(4,2)", ["to_int", ("divide", 100)], {"1999": D("19.99"), "10000": FAILS}),
    ("decimal(4,2)", [("to_decimal", 9, 3)], {"99.994": D("99.99"), "99.995": FAILS}),
    ("decimal(12,9)", ["to_int", ("divide", 3)], {"2": D("0.666666667"), "-1": D("-0.333333333")}),
    ("decimal(9,4)", [("to_decimal", 5, 2), ("multiply", "0.19")], {"10.05": D("1.9095")}),
    ("decimal(9,4)", [("to_decimal", 3, 2), ("round", 1)], {"9.95": 10, "-0.25": D("-0.3")}),
    (
        "date",
        [("parse_date", "%d/%m/%Y")],
        {" 1/02/2024\n": date(2024, 2, 1), "30/02/2024": FAILS, "1/2/24": FAILS, " ": None},
    ),
    ("date", [("parse_date", "%Y%m%d")], {"20240111": date(2024, 1, 11), "2024111": FAILS}),
    (
        "timestamp",
        [("parse_ts", "%Y-%m-%d t %H%M%S")],
        {"2024-1-2  t 030405": T(2024, 1, 2, 3, 4, 5), "2024-1-2 T 030405": T(2024, 1, 2, 3, 4, 5)}
        | dict.fromkeys(("0000-1-2 t 030405", "2024-1-2 t 240000", "2024-1-2 t 030460"), FAILS),
    ),
    (
        "date",
        [("parse_date", "%Y-%j")],
        {"2024-060": date(2024, 2, 29), "2023-60": date(2023, 3, 1), "2024-366": date(2024, 12, 31)}
        | dict.fromkeys(("2023-366", "2024-0", "0000-1", "9999-366", "2024-1000"), FAILS),
    ),
    (
        "timestamp",
        [("parse_ts", "%y%j%H%z")],
        {"2336523-02": datetime(2024, 1, 1, 1), "230123Z": FAILS},
    ),
    ("date", [("parse_date", "%b %y")], {"SEP 68": date(2068, 9, 1), "Jan 69": date(1969, 1, 1)}),
    ("date", [("parse_date", "%A, %B %e, %Y")], {"Monday, July  1, 2024": date(2024, 7, 1)}),
    ("date", [("parse_date", "epoch_s")], {"86399": date(1970, 1, 1), "-1": date(1969, 12, 31)}),
    (
        "timestamp",
        [("parse_ts", "%m/%d/%Y %I:%M %p")],
        {"1/2/2024 12:05 AM": T(2024, 1, 2, 0, 5), "1/2/2024 1:05 pm": T(2024, 1, 2, 13, 5)}
        | {"1/2/2024 12:00 PM": T(2024, 1, 2, 12), "1/2/2024 13:05 PM": FAILS}
        | {"\u00a01/2/2024\t1:05\u202fPM\u3000": T(2024, 1, 2, 13, 5)},
    ),
    (
        "timestamp",
        [("parse_ts", "%FT%T.%f%z"), PARIS],
        {"2024-01-02T03:04:05.6+0100": T(2024, 1, 2, 2, 4, 5, 600000)}
        | {"2024-01-02T03:04:05.0Z": T(2024, 1, 2, 3, 4, 5), "2024-01-02T24:00:00.0Z": FAILS},
    ),
    ("timestamp", [("parse_ts", "%d.%m.%Y %H:%M"), PARIS], {"1.7.2024 12:00": T(2024, 7, 1, 10)}),
    (
        "timestamp",
        [("parse_ts", "epoch_s"), PARIS],
        {"1706761800.25": T(2024, 2, 1, 4, 30, 0, 250000), "1706761800000": FAILS, "x": FAILS}
        | {"253402300799.999999": T.max, "253402300800": FAILS, "-1": T(1969, 12, 31, 23, 59, 59)},
    ),
    ("timestamp", [("parse_ts", "epoch_us")], {"1706761800000123": T(2024, 2, 1, 4, 30, 0, 123)}),
    (
        "timestamp",
        [("parse_ts", "epoch_ns")],
        {"1706761800000123999": T(2024, 2, 1, 4, 30, 0, 123), "9" * 21: FAILS, "9" * 22: FAILS},
    ),
    (
        "timestamp",
        [("parse_ts", "excel"), PARIS],
        {"45677.3333333333": T(2025, 1, 20, 7), "60": FAILS, "9999999": FAILS, "x": FAILS},
    ),
    ("date", [("parse_date", "excel")], {"45677": date(2025, 1, 20), "61.9": date(1900, 3, 1)}),
    (
        "date",
        [("parse_date", "%m/%d/%y", 1930)],
        {"3/15/55": date(1955, 3, 15), "1/1/30": date(1930, 1, 1), "1/1/29": date(2029, 1, 1)},
    ),
    ("timestamp", [("parse_ts", "epoch_ms")], {"1706761800123": T(2024, 2, 1, 4, 30, 0, 123000)}),
    (
        "timestamp",
        ["trim", ("parse_ts", "ISO8601"), ("nullif", "1970-01-01"), PARIS],
        {
            "2024-01-15 12:00:00.000001": T(2024, 1, 15, 11, 0, 0, 1),
            "2024-07-15": T(2024, 7, 14, 22),
            "2024-07-15 12:00 UTC": T(2024, 7, 15, 12),
            "2024-07-15 12:00 gmt": T(2024, 7, 15, 12),
            "2024-07-15t12:00z": T(2024, 7, 15, 12),
            "2024-07-15t12:00": T(2024, 7, 15, 10),
            "2024-07-15T12:00:00Z": T(2024, 7, 15, 12),
            "2024-07-15T12:00:00-01:00": T(2024, 7, 15, 13),
            "2024-03-31 01:30:00": T(2024, 3, 31, 0, 30),
            "2024-03-31 02:30:00": T(2024, 3, 31, 1, 30),  # skipped by the clocks
            "2024-10-27 01:30:00": T(2024, 10, 26, 23, 30),
            "2024-10-27 02:30:00": T(2024, 10, 27, 1, 30),  # shown twice
            "1970-01-01": None,
        },
    ),
    ("timestamp", [("parse_ts", "ISO8601"), ("to_utc", "CET")], {"2024-07-15": T(2024, 7, 14, 22)}),
    (
        "string",
        [("json_path", "$.a[1]"), "to_string"],
        {'{"a": [0, "x\\"é"]}': 'x"é', '{"a": [0, 1.50]}': "1.50", '{"a": [0, [1, 2]]}': "[1,2]"}
        | {'{"a": [0, null]}': None, '{"a": 1}': None, "{": FAILS, "": None},
    ),
    ("string", [("json_path", "$.a"), ("coalesce", "no"), "to_string"], {"{}": "no", None: "no"}),
    (
        "decimal(22,2)",
        [("json_path", "$.a"), ("json_path", "$.b"), ("to_decimal", 22, 2)],
        {'{"a": {"b": 12345678901234567890.12}}': D("12345678901234567890.12")},
    ),
]


def chain_results(session: Session, chains: Sequence[Chain]) -> Iterator[Result]:
    cases = [(declared, links, {None: None, **values}) for declared, links, values in chains]
    for case, found in zip(cases, outcomes(session, cases), strict=True):
        for text, expected in case[-1].items():
            yield Result(f"{text!r} {_described(case)}", expected, found[text])


def _described(case: Chain) -> str:
    declared, links, _ = case
    return f"through {links} as {declared}" if links else f"as {declared}"


SECTION = Section("transforms", CHAINS, chain_results, _described, per_query=15)
