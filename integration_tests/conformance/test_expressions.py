"""Every operator and function, with the type and the value that it gives."""

import hashlib
import operator
import random
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import pytest

from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import parse_type
from bloomery_core.ir.terms import Ref
from bloomery_core.lower import sql
from bloomery_core.lower.terms import inline
from bloomery_core.typecheck.expressions import check_expression
from bloomery_core.typecheck.functions import FUNCTIONS
from bloomery_core.typecheck.shorthands import SHORTHANDS
from tests.support.mappings import FAILS, chain, read

D = Decimal
ROW = {
    "seven": ("int", 7),
    "zero": ("int", 0),
    "nothing": ("int", None),
    "price": ("decimal(12,2)", "-10.25"),
    "big": ("decimal(18,2)", "9999999999999999.99"),
    "wei": ("decimal(38,18)", "123456.000000000000000001"),
    "half": ("float", "2.5"),
    "word": ("string", "Héllo wörld"),
    "order": ("string", "a\\b%"),
    "blank": ("string", None),
    "yes": ("bool", "true"),
    "day": ("date", "2024-01-31"),
    "sunday": ("date", "2023-01-01"),
    "at": ("timestamp", "2024-03-10 02:30:59.75"),
}
QUOTIENT = "decimal(38,9)"

CASES = {
    "numbers": {
        "seven + 1 - 2 * 3": ("int", 2),
        "seven - (1 - 2)": ("int", 8),
        "2000000000 * 2": ("int", 4_000_000_000),
        "- -seven": ("int", 7),
        "seven / 2": (QUOTIENT, D("3.5")),
        "-2 / 3": (QUOTIENT, D("-0.666666667")),
        "seven / zero": (QUOTIENT, None),
        "nothing / seven": (QUOTIENT, None),
        "1 / 2000000000": (QUOTIENT, D("0.000000001")),
        "price / 0.3": (QUOTIENT, D("-34.166666667")),
        "big / 1000": (QUOTIENT, D("9999999999999.99999")),
        "seven / 3 / 7 / (price / 2)": (QUOTIENT, D("-0.065040650")),
        "wei / wei": ("decimal(38,18)", 1),
        "price * price": ("decimal(24,4)", D("105.0625")),
        "big * big": ("decimal(36,4)", D("99999999999999999800000000000000.0001")),
        "big + big": ("decimal(19,2)", D("19999999999999999.98")),
        "price * 1.5 + seven": ("decimal(23,3)", D("-8.375")),
        "-seven % 4": ("int", -3),
        "MOD(price, 0.4)": ("decimal(12,2)", D("-0.25")),
        "wei % 1.5": ("decimal(38,18)", D("1e-18")),
        "seven % zero": ("int", None),
        "half / zero": ("float", None),
        "half * price / 2": ("float", -12.8125),
        "ROUND(price, 1)": ("decimal(12,1)", D("-10.3")),
        "ROUND(price, -1)": ("decimal(11,0)", -10),
        "ROUND(half)": ("float", 3),
        "ROUND(seven, 2)": ("int", 7),
        "FLOOR(price)": ("decimal(11,0)", -11),
        "CEIL(half)": ("float", 3),
        "ABS(price)": ("decimal(12,2)", D("10.25")),
        "SIGN(price)": ("int", -1),
        "SQRT(seven + 2) + POWER(-2, 3) + LN(1) + EXP(zero)": ("float", -4),
        "COALESCE(SQRT(-seven), LN(zero), POWER(-seven, half), POWER(zero, -1))": ("float", None),
    },
    "logic": {
        "NOT yes OR seven > 6.5 AND price <= -10.25": ("bool", True),
        "NOT (yes OR yes) = yes": ("bool", False),
        "nothing = 1 AND FALSE": ("bool", False),
        "nothing NOT IN (1, 2)": ("bool", None),
        "seven IN (1, 7.0, NULL)": ("bool", True),
        "seven NOT BETWEEN 1 AND 7": ("bool", False),
        "nothing IS NULL AND (seven > 1) IS NOT NULL": ("bool", True),
        "nothing IS DISTINCT FROM 1": ("bool", True),
        "(nothing > 1) IS NOT TRUE": ("bool", True),
        "CASE WHEN nothing > 1 THEN 1 WHEN yes THEN price END": ("decimal(12,2)", D("-10.25")),
        "CASE seven WHEN 1 THEN 'a' WHEN 7 THEN 'b' ELSE 'c' END": ("string", "b"),
        "IF(yes, 1, half)": ("float", 1),
        "COALESCE(nothing, price, 0)": ("decimal(21,2)", D("-10.25")),
        "NULLIF(seven, 7.0)": ("int", None),
        "GREATEST(nothing, seven, 1)": ("int", 7),
        "LEAST(word, 'a', blank)": ("string", "Héllo wörld"),
        "word < 'a' AND 'é' > 'z'": ("bool", True),
    },
    "text": {
        "word || blank": ("string", None),
        "'#' || seven || price || yes || day": ("string", "#7-10.25true2024-01-31"),
        "CONCAT(blank, seven, 'x')": ("string", "7x"),
        "CONCAT_WS('-', 'a', blank, '', 'b')": ("string", "a--b"),
        "UPPER(word) || LOWER(word)": ("string", "HÉLLO WÖRLDhéllo wörld"),
        "LENGTH(word || '😀')": ("int", 12),
        "TRIM(word, 'Hd') || LTRIM(' a ') || RTRIM(' b ')": ("string", "éllo wörla  b"),
        "TRIM(LEADING 'éH' FROM word) || RTRIM(word, 'dl')": ("string", "llo wörldHéllo wör"),
        "SUBSTRING(word, 2, 3) || SUBSTR(word, seven) || SUBSTRING(word, 99)": (
            "string",
            "éllwörld",
        ),
        "SUBSTRING(word, zero, 3)": ("string", None),
        "LEFT(word, 2) || RIGHT(word, 4) || RIGHT(word, zero) || RIGHT('x', 9)": (
            "string",
            "Héörldx",
        ),
        "LEFT(word, -seven)": ("string", None),
        "LPAD('7', 4, 'ab') || RPAD(word, 2)": ("string", "aba7Hé"),
        "REPLACE(word, 'l', '')": ("string", "Héo wörd"),
        "POSITION('w' IN word) * 10 + STRPOS(word, 'z')": ("int", 70),
        "STARTS_WITH(word, 'Hé') AND ENDS_WITH(word, 'rld') AND CONTAINS(word, '')": ("bool", True),
        "SPLIT_PART(word, ' ', 2)": ("string", "wörld"),
        "SHA256(LEFT(word, 2))": ("string", hashlib.sha256("Hé".encode()).hexdigest()),
        "MD5(LEFT(word, 2))": ("string", hashlib.md5("Hé".encode()).hexdigest()),
        "word LIKE 'H_llo%' AND word NOT LIKE 'h%' AND word ILIKE 'hÉ%'": ("bool", True),
        r"order LIKE 'a\b%'": ("bool", True),
        "order LIKE '%!%' ESCAPE '!' AND word NOT LIKE '%!%' ESCAPE '!'": ("bool", True),
        r"REGEXP_LIKE(word, '^H.l{2}o\s') AND NOT REGEXP_LIKE(word, '^\w+ ')": ("bool", True),
        "REGEXP_EXTRACT(word, 'l+')": ("string", "ll"),
        r"REGEXP_REPLACE(word, '(l+)', '<\10$\\>')": ("string", r"Hé<ll0$\>o wör<l0$\>d"),
    },
    "time": {
        "day + 30": ("date", date(2024, 3, 1)),
        "day - sunday": ("int", 395),
        "day + INTERVAL '1' MONTH": ("date", date(2024, 2, 29)),
        "day - INTERVAL '2 weeks'": ("date", date(2024, 1, 17)),
        "day + INTERVAL '36' HOUR": ("timestamp", datetime(2024, 2, 1, 12)),
        "DATE_ADD('quarter', seven, day)": ("date", date(2025, 10, 31)),
        "DATE_ADD('second', 1, at)": ("timestamp", datetime(2024, 3, 10, 2, 31, 0, 750000)),
        "DATE_TRUNC('week', sunday)": ("date", date(2022, 12, 26)),
        "DATE_TRUNC('quarter', at)": ("timestamp", datetime(2024, 1, 1)),
        "DATE_TRUNC('hour', at)": ("timestamp", datetime(2024, 3, 10, 2)),
        "DATE_DIFF('year', DATE '2023-12-31', day)": ("int", 1),
        "DATE_DIFF('quarter', at, sunday)": ("int", -4),
        "DATE_DIFF('month', day, at)": ("int", 2),
        "DATE_DIFF('week', sunday, sunday + 1)": ("int", 1),
        "DATE_DIFF('day', at, '2024-03-11 00:00')": ("int", 1),
        "DATE_DIFF('hour', CAST(at AS date), at)": ("int", 2),
        "DATE_DIFF('second', at, '2024-03-10 02:31:00')": ("int", 1),
        "YEAR(day) * 100 + MONTH(day)": ("int", 202401),
        "QUARTER(at) * 100 + DAY(at)": ("int", 110),
        "HOUR(at) * 10000 + MINUTE(at) * 100 + SECOND(at) + HOUR(day)": ("int", 23059),
        "WEEK(sunday)": ("int", 52),
        "EXTRACT(dow FROM sunday) * 10 + DATE_PART('isodow', sunday)": ("int", 7),
        "EXTRACT(doy FROM at)": ("int", 70),
        "day < at AND at > '2024-03-10' AND day = '2024-01-31T00:00:00Z'": ("bool", True),
    },
    "shorthands": {
        "LAST_DAY(day + 1)": ("date", date(2024, 2, 29)),
        "LAST_DAY(at, year)": ("date", date(2024, 12, 31)),
        "LAST_DAY(sunday, 'week')": ("date", date(2023, 1, 1)),
        "ADD_MONTHS(day, 1)": ("date", date(2024, 2, 29)),
        "DATEADD(day, seven, day)": ("date", date(2024, 2, 7)),
        "DATEDIFF(month, sunday, day)": ("int", 12),
        "DATE_SUB(day, INTERVAL 1 YEAR)": ("date", date(2023, 1, 31)),
        "day - seven * INTERVAL '2 days'": ("date", date(2024, 1, 17)),
        "MAKE_DATE(2024, 2, seven)": ("date", date(2024, 2, 7)),
        "MAKE_DATE(2023, 2, seven + 22)": ("date", None),
        "MAKE_DATE(2023, 2, seven + 94)": ("date", None),
        "EPOCH(at) - EXTRACT(epoch FROM day)": ("int", 39 * 86400 + 9059),
        "DAYOFWEEK(sunday) + ISODOW(sunday) * 10 + DAYOFYEAR(day) * 100": ("int", 3170),
        "MONTHNAME(at) || DAYNAME(at)": ("string", "MarchSunday"),
        "STRFTIME(at, '%a %d %b %Y, %H:%M:%S %%')": ("string", "Sun 10 Mar 2024, 02:30:59 %"),
        "NVL2(nothing, 1, 2) + ZEROIFNULL(nothing) + NVL(NULLIFZERO(zero), 10)": ("int", 12),
        "DIV0(seven, zero)": (QUOTIENT, 0),
        "SAFE_DIVIDE(seven, zero)": (QUOTIENT, None),
        "DIV(-seven, 2)": ("int", -3),
        "TRUNC(price)": ("decimal(11,0)", -10),
        "LOG10(seven + 93)": ("float", 2),
        "LOG10(zero)": ("float", None),
        """JSON_EXTRACT_STRING(JSON_EXTRACT('{"a": [{"b": "c"}]}', '$.a[0]'), 'b')""": (
            "string",
            "c",
        ),
    },
    "casts": {
        "CAST(LEFT('12x', seven - 5) AS int)": ("int", 12),
        "TRY_CAST(word AS int)": ("int", None),
        "TRY_CAST(price AS int)": ("int", None),
        "CAST(blank AS date)": ("date", None),
        "CAST(price AS decimal(3,1))": ("decimal(3,1)", D("-10.3")),
        "CAST(half AS decimal(3))": ("decimal(3,0)", 3),
        "CAST(CAST(CAST(CAST(CAST(seven AS text) AS float) AS int) AS text) AS int)": ("int", 7),
        "CAST(yes AS int)": ("int", 1),
        "CAST(zero AS bool)": ("bool", False),
        "CAST(at AS string)": ("string", "2024-03-10 02:30:59.75"),
        "CAST(CAST('\"1\"' AS variant) AS int)": ("int", 1),
    },
}


def _checked(texts, columns):
    scope = {name: Ref(name, of) for name, of in columns.items()}
    return {f"x{n}": check_expression(text, scope, NOWHERE) for n, text in enumerate(texts)}


def _evaluated(engine, terms, source):
    values = {"n": sql.column("n")} | {name: inline(term) for name, term in terms.items()}
    rows = engine.rows(sql.select(values, engine.source("things")), things=source)
    return [row[1:] for row in sorted(rows)]


@pytest.mark.parametrize("group", CASES)
def test_an_expression_gives_its_type_and_value(engine, group):
    columns = {name: parse_type(of) for name, (of, _) in ROW.items()}
    source = engine.table(columns, [[value for _, value in ROW.values()], [None] * len(ROW)])
    terms = _checked(CASES[group], columns)
    values = _evaluated(engine, terms, source)[0]
    found = zip((str(term.type) for term in terms.values()), values, strict=True)
    assert dict(zip(CASES[group], found, strict=True)) == CASES[group]


def test_the_cases_use_every_function():
    written = " ".join(text for cases in CASES.values() for text in cases)
    assert [name for name in FUNCTIONS | SHORTHANDS if f"{name.upper()}(" not in written] == []


@pytest.mark.parametrize(
    "operands",
    [
        ("int", "int"),
        ("decimal(12,2)", "decimal(9,7)"),
        ("decimal(20,2)", "decimal(20,12)"),
        ("decimal(38,9)", "decimal(38,9)"),
        ("decimal(38,18)", "decimal(38,18)"),
    ],
    ids=" by ".join,
)
def test_quotients_are_correctly_rounded(engine, operands):
    columns = dict(zip("ab", map(parse_type, operands), strict=True))
    terms = _checked(["a / b"], columns)
    places = terms["x0"].type.scale
    draw = random.Random(str(operands))

    def number(of):
        scale, precision = getattr(of, "scale", 0), getattr(of, "precision", 18)
        size = draw.randint(max(scale - 2, 1), min(precision, scale + 15))
        return f"{D(f'{draw.choice([1, -1]) * draw.randint(1, 10**size - 1)}e-{scale}'):f}"

    def rounded(a, b):
        exact = Fraction(a) / Fraction(b) * 10**places
        return D(f"{int(abs(exact) + Fraction(1, 2)) * (1 if exact > 0 else -1)}e-{places}")

    pairs = [[number(of) for of in columns.values()] for _ in range(100)]
    pairs = [pair for pair in pairs if abs(rounded(*pair)) < 10 ** (37 - places)]
    if operands[1] == "decimal(20,12)":
        pairs.append(["0.01", "20000000.000000000001"])  # just below a half
    found = _evaluated(engine, terms, engine.table(columns, pairs))
    assert found == [(rounded(*pair),) for pair in pairs]


def test_decimals_that_share_no_type_compare_exactly(engine):
    columns = {"a": parse_type("decimal(38,0)"), "b": parse_type("decimal(38,18)")}
    most = D("9" * 20 + "." + "9" * 18)
    wholes = (None, 0, 2, 10**20, -(10**20), 10**37)
    pairs = [(a, b) for a in wholes for b in (None, 2, most, most.copy_negate())]

    def unless_null(test):
        return lambda a, b: None if None in (a, b) else test(a, b)

    meanings = {
        "a > b": unless_null(operator.gt),
        "b >= a": unless_null(operator.le),
        "a = b": unless_null(operator.eq),
        "b <> a": unless_null(operator.ne),
        "a BETWEEN b AND b": unless_null(operator.eq),
        "ABS(b) IN (a, a)": unless_null(lambda a, b: a == D(b).copy_abs()),
        "a IS DISTINCT FROM b": operator.ne,
        "NULLIF(a, b)": lambda a, b: None if a == b else a,
        "CASE -a WHEN -b THEN 1 ELSE 0 END": lambda a, b: int(a is not None and a == b),
        "a < 0.01": lambda a, _: None if a is None else a < 1,
    }
    found = _evaluated(engine, _checked(meanings, columns), engine.table(columns, pairs))
    assert found == [tuple(meaning(*pair) for meaning in meanings.values()) for pair in pairs]


def test_a_whole_number_with_an_exponent_stays_exact(engine):
    large = sql.literal(D("1e30"), parse_type("decimal(31,0)"))
    assert engine.rows(sql.select({"large": large})) == [(10**30,)]


@pytest.mark.parametrize(
    ("text", "of", "value"),
    [
        ("v * v", "int", 2**32),
        ("v * v", "decimal(38,0)", 10**19),
        ("v + v", "decimal(38,0)", 6 * 10**37),
        ("CAST(v AS int)", "string", "3.7"),
    ],
)
def test_overflow_and_a_failed_cast_outside_a_mapping_are_errors(engine, text, of, value):
    columns = {"v": parse_type(of)}
    terms = _checked([text], columns)
    assert len(_evaluated(engine, terms, engine.table(columns, [[1], [None]]))) == 2
    with pytest.raises(Exception, match=r"(?i)overflow|out of range|does not convert"):
        _evaluated(engine, terms, engine.table(columns, [[1], [value]]))


def test_a_cast_in_a_mapping_fails_only_where_it_is_reached(engine):
    columns = {"v": parse_type("string")}
    terms = _checked(
        [
            "CASE WHEN v = 'n/a' THEN 0 WHEN CAST(v AS int) > 1 THEN CAST(v AS int) END",
            "CASE v WHEN 'x' THEN CAST(v AS int) WHEN '2' THEN 2 END",
            "v <> 'n/a' AND CAST(v AS int) > 1",
            "COALESCE(NULLIF(LENGTH(v), 1), CAST(v AS int))",
        ],
        columns,
    )
    source = engine.table(columns, [["2"], ["n/a"], ["x"]])
    assert read(engine, {"v": chain("string"), **terms}, source) == [
        ["2", 2, 2, True, 2],
        ["n/a", 0, None, False, 3],
        ["x", FAILS, FAILS, FAILS, FAILS],
    ]
