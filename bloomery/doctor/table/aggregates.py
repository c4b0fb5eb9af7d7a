"""Every aggregate and window."""

import statistics
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from sqlglot import exp

from bloomery.doctor.session import Rows, Session
from bloomery.doctor.table.section import Result, Section
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import parse_type
from bloomery_core.ir.aggregates import Aggregate, Window
from bloomery_core.ir.terms import Ref, Term
from bloomery_core.lower import sql
from bloomery_core.lower.aggregates import hoisted
from bloomery_core.lower.terms import inline
from bloomery_core.typecheck import syntax
from bloomery_core.typecheck.windows import WindowChecker, check_windowed

D = Decimal
_TYPES = {"size": "int", "price": "decimal(12,2)", "word": "string", "day": "date", "ok": "bool"}
COLUMNS = {name: parse_type(of) for name, of in _TYPES.items()}
ROWS: list[list[object]] = [
    [2, "1.25", "b", "2024-01-01", True],
    [1, None, "B", "2024-01-02", False],
    [2, "10.00", None, "2024-01-02", None],
    [None, "0.50", "a", "2024-01-09", True],
    [7, "3.10", "b", None, True],
]
SCOPE = {name: Ref(name, of) for name, of in COLUMNS.items()}
KEY = [Ref("n", parse_type("int"))]
SIZES, QUOTIENT = [2, 1, 2, 7], "decimal(38,9)"

TOTALS: dict[str, tuple[str, object]] = {
    "COUNT(*) * 100 + COUNT(size) * 10 + COUNT(DISTINCT size)": ("int", 543),
    "COUNT_IF(ok) * 10 + COUNT(*) FILTER (WHERE size = 2)": ("int", 32),
    "SUM(price)": ("decimal(38,2)", D("14.85")),
    "SUM(DISTINCT size)": ("int", 10),
    "AVG(DISTINCT size)": (QUOTIENT, D("3.333333333")),
    "SUM(price) / SUM(size) / AVG(size)": (QUOTIENT, D("0.4125")),
    "MIN(word) || MAX(word) || ANY_VALUE(word)": ("string", "BbB"),
    "BOOL_OR(ok) AND NOT BOOL_AND(ok)": ("bool", True),
    "MEDIAN(price)": (QUOTIENT, D("2.175")),
    "PERCENTILE(size, 0.9)": (QUOTIENT, D("5.5")),
    "PERCENTILE_CONT(0.1) WITHIN GROUP (ORDER BY price DESC)": (QUOTIENT, D("7.93")),
    "PERCENTILE_DISC(0.75) WITHIN GROUP (ORDER BY day)": ("date", date(2024, 1, 2)),
    "PERCENTILE_DISC(word, 0)": ("string", "B"),
    "VAR_SAMP(size)": ("float", statistics.variance(SIZES)),
    "VAR_POP(size)": ("float", statistics.pvariance(SIZES)),
    "STDDEV_SAMP(size)": ("float", statistics.variance(SIZES) ** 0.5),
    "ROUND(STDDEV_POP(size * 0.50000), 6)": ("float", round(statistics.pstdev(SIZES) / 2, 6)),
    "STDDEV(size) FILTER (WHERE size = 7)": ("float", None),
    "STRING_AGG(word)": ("string", "b,B,a,b"),
    "STRING_AGG(DISTINCT word, ' ')": ("string", "B a b"),
    "STRING_AGG(size, '' ORDER BY word DESC)": ("string", "2712"),
    "LISTAGG(word, '') WITHIN GROUP (ORDER BY size)": ("string", "Bbba"),
    "MIN_BY(price, size)": ("decimal(12,2)", None),
    "MAX_BY(size, word)": ("int", 2),
    "FIRST(word ORDER BY day DESC)": ("string", "a"),
    "LAST(size ORDER BY day) FILTER (WHERE day IS NOT NULL AND size > 0)": ("int", 2),
}
WINDOWS: dict[str, Sequence[object]] = {
    "ROW_NUMBER() OVER (ORDER BY size DESC)": [2, 4, 3, 5, 1],
    "ROW_NUMBER() OVER (PARTITION BY ok ORDER BY size NULLS FIRST)": [2, 1, 1, 1, 3],
    "RANK() OVER (ORDER BY word)": [3, 1, 5, 2, 3],
    "DENSE_RANK() OVER (ORDER BY size)": [2, 1, 2, 4, 3],
    "PERCENT_RANK() OVER (ORDER BY size)": [0.25, 0, 0.25, 1, 0.75],
    "CUME_DIST() OVER (ORDER BY size)": [0.6, 0.2, 0.6, 1, 0.8],
    "NTILE(3) OVER (ORDER BY size)": [1, 1, 2, 3, 2],
    "LAG(price, 1, 0) OVER (ORDER BY size)": [None, 0, D("1.25"), D("3.1"), 10],
    "LEAD(word, 2) OVER ()": [None, "a", "b", None, None],
    "SUM(size) OVER (ORDER BY day)": [2, 5, 5, 5, 12],
    "SUM(size) OVER (ORDER BY day ROWS 1 PRECEDING)": [2, 3, 3, 2, 7],
    "COUNT(*) OVER (ORDER BY day RANGE INTERVAL '1' WEEK PRECEDING)": [1, 3, 3, 3, 1],
    "COUNT(*) OVER (ORDER BY size RANGE BETWEEN 1 PRECEDING AND 5 FOLLOWING)": [4, 3, 4, 1, 1],
    "AVG(size) OVER (PARTITION BY word)": [D("4.5"), 1, 2, None, D("4.5")],
    "size / SUM(size) FILTER (WHERE size < 7) OVER ()": [
        D("0.4"),
        D("0.2"),
        D("0.4"),
        None,
        D("1.4"),
    ],
    "COUNT(DISTINCT word) OVER (PARTITION BY ok)": [2, 1, 0, 2, 2],
    "MIN(word) OVER () || BOOL_AND(ok) OVER ()": ["Bfalse"] * 5,
    "VAR_POP(size) OVER (PARTITION BY word)": [6.25, 0, 0, None, 6.25],
    "FIRST_VALUE(word) OVER (PARTITION BY size)": ["b", "B", "b", "a", "b"],
    "LAST_VALUE(size) OVER (ORDER BY day)": [2, 2, 2, None, 7],
    "NTH_VALUE(size, 2) OVER (ORDER BY day)": [None, 1, 1, 1, 1],
    "LAST_VALUE(size IGNORE NULLS) OVER (ORDER BY day)": [2, 2, 2, 2, 7],
    "LAST_VALUE(word IGNORE NULLS) OVER (ORDER BY day)": ["b", "B", "B", "a", "b"],
    "NTH_VALUE(size, 3) OVER (ORDER BY day)": [None, 2, 2, 2, 2],
    "FIRST_VALUE(price IGNORE NULLS) OVER (PARTITION BY day ORDER BY day)": [
        *map(D, ("1.25", "10.00", "10.00", "0.50", "3.10"))
    ],
    "UPPER(MAX('é' || word) OVER ())": ["ÉB"] * 5,
    "FIRST_VALUE(word) IGNORE NULLS OVER (ORDER BY price DESC)": ["b", "b", None, "b", "b"],
}


class _Totals(WindowChecker):
    def group_total(self, written: Any) -> Term:
        return self.aggregate(written, self.ties)


def totals(texts: Sequence[str]) -> list[Term]:
    trees = (syntax.parse(text, NOWHERE, windows=True) for text in texts)
    return [*map(_Totals(SCOPE, NOWHERE, KEY).whole, trees)]


def evaluated(
    session: Session, terms: list[Term], kind: type[Aggregate | Window], rows: list[list[object]]
) -> Rows:
    bare, rest = hoisted(terms, "w", kind)
    inner = {name: inline(term) for name, term in bare.items()}
    layer = sql.select(inner, session.source("things"), star=kind is Window)
    values: dict[str, exp.Expr] = {"n": sql.column("n")} if kind is Window else {}
    values |= {f"x{n}": inline(term) for n, term in enumerate(rest)}
    query = sql.select(values, sql.derived(layer, "layer"))
    return sorted(session.rows(query, things=session.table(COLUMNS, rows)))


def _ask_totals(session: Session, texts: Sequence[str]) -> Iterator[Result]:
    terms = totals(texts)
    [values] = evaluated(session, terms, Aggregate, ROWS)
    for text, term, value in zip(texts, terms, values, strict=True):
        yield Result(text, TOTALS[text], (str(term.type), value))


def _ask_windows(session: Session, texts: Sequence[str]) -> Iterator[Result]:
    terms = [check_windowed(text, SCOPE, NOWHERE, ties=KEY) for text in texts]
    _, *columns = zip(*evaluated(session, terms, Window, ROWS), strict=True)
    for text, column in zip(texts, columns, strict=True):
        yield Result(text, WINDOWS[text], [*column])


OF_TOTALS = Section("aggregates", [*TOTALS], _ask_totals, per_query=30)
OF_WINDOWS = Section("windows", [*WINDOWS], _ask_windows)
