"""Every operator and function, with the type and the value that it gives."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal

from bloomery.doctor.session import Rows, Session
from bloomery.doctor.table.section import Result, Section
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import LogicalType, parse_type
from bloomery_core.ir.terms import Ref, Term
from bloomery_core.lower import sql
from bloomery_core.lower.terms import inline
from bloomery_core.typecheck.expressions import check_expression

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

CASES: dict[str, dict[str, tuple[str, object]]] = {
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


_EXPECTED = {text: answer for group in CASES.values() for text, answer in group.items()}


def checked(texts: Iterable[str], columns: Mapping[str, LogicalType]) -> dict[str, Term]:
    scope = {name: Ref(name, of) for name, of in columns.items()}
    return {f"x{n}": check_expression(text, scope, NOWHERE) for n, text in enumerate(texts)}


def evaluated(session: Session, terms: Mapping[str, Term], source: str) -> Rows:
    values = {"n": sql.column("n")} | {name: inline(term) for name, term in terms.items()}
    rows = session.rows(sql.select(values, session.source("things")), things=source)
    return [row[1:] for row in sorted(rows)]


def _ask(session: Session, texts: Sequence[str]) -> Iterator[Result]:
    columns = {name: parse_type(of) for name, (of, _) in ROW.items()}
    source = session.table(columns, [[value for _, value in ROW.values()], [None] * len(ROW)])
    terms = checked(texts, columns)
    values = evaluated(session, terms, source)[0]
    for text, term, value in zip(texts, terms.values(), values, strict=True):
        yield Result(text, _EXPECTED[text], (str(term.type), value))


SECTION = Section("operators and functions", [*_EXPECTED], _ask)
