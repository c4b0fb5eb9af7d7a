"""Each construct of a model gives one table of results on every engine."""

from decimal import Decimal
from fractions import Fraction

import pytest

from bloomery_core.base import types
from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.lower.sql_steps import body_of
from tests.steps.projects import compiled

SPECS = """\
spec_version: 1
entities:
  customer:
    {grain: g, key: [id], source: c, fields: {id: int, name: string, country: string, boss: int}}
  sale:
    grain: g
    key: [id]
    source: s
    fields: {id: int, customer: int, day: date, amount: "decimal(8,2)", qty: int}
"""
ROWS = {
    "customer": [(3, "cy", None, 2), (2, "Dan", "SE", 1), (1, "ann", "NO", None)],
    "sale": [
        (4, None, "2025-04-01", None, 3),
        (3, 2, "2025-02-20", "5.50", 4),
        (2, 1, "2025-02-20", "5.50", 2),
        (1, 1, "2025-01-10", "10.00", 1),
    ],
}
CASES = {
    "operators": (
        "SELECT id, 7 / qty AS q, id / 0 AS z, q * 2 AS twice FROM sale WHERE id IN (2, 4)",
        "2 3.5 - 7; 4 2.333333333 - 4.666666666",
    ),
    "idioms": (
        """SELECT s.* RENAME (t AS moment), t - TIMESTAMP '2025-01-09' > INTERVAL '30 minutes' far,
          EXTRACT(EPOCH FROM t - TIMESTAMP '2025-01-09'), REGEXP_REPLACE('aba', 'a', 'x', 'g') r,
          '{"a": {"b c": [7]}}' -> 'a' -> 'b c' ->> 0 AS j, DECIMAL '0.25' * qty::numeric AS d
        FROM (SELECT day::timestamp AS t, qty FROM sale WHERE id = 1) s""",
        "2025-01-10 00:00:00 1 True 86400 xbx 7 0.25",
    ),
    "outer joins": (
        """SELECT c.id, s.id AS sale
        FROM customer c LEFT JOIN sale s ON s.customer = c.id AND qty > 1
        UNION ALL SELECT c.id, s.id FROM customer c RIGHT JOIN sale s ON c.id = qty AND c.id > 2""",
        "1 2; 2 3; 3 -; - 1; - 2; - 3; 3 4",
    ),
    "a subquery in a left join": (
        """SELECT c.id, s.id AS sale, ROUND(SQRT(c.id)::numeric, 2) AS root
        FROM customer c LEFT JOIN sale s ON s.customer = c.id
          AND s.day = (SELECT MAX(day) FROM sale t WHERE t.customer = c.id)
          AND s.qty IN (SELECT id FROM customer)""",
        "1 2 1; 2 - 1.41; 3 - 1.73",
    ),
    "full joins": (
        """SELECT id, name, qty FROM customer FULL JOIN (SELECT * FROM sale WHERE id > 2) USING (id)
        UNION ALL SELECT c.id, name, qty FROM customer c FULL JOIN sale s ON s.qty < c.id - 1""",
        "1 ann -; 2 Dan -; 3 cy 4; 4 - 3; 1 ann -; 2 Dan -; 3 cy 1; - - 2; - - 3; - - 4",
    ),
    "groups": (
        """SELECT DATE_TRUNC('month', day) AS month, COUNT(*) AS n, SUM(qty) / COUNT(*) AS mean,
          AVG(amount), MEDIAN(qty), STRING_AGG(id, '+'), MAX_BY(id, amount)
        FROM sale GROUP BY ALL HAVING mean > 1""",
        "2025-02-01 2 3 5.5 3 2+3 2; 2025-04-01 1 3 - 3 4 -",
    ),
    "computed groups": (
        """SELECT UPPER(country), name, qty / 4 > 0.6 AS big, 'x' AS tag, COUNT(s.id)
        FROM customer c JOIN sale s ON s.customer = c.id GROUP BY c.id, 1, big, tag""",
        "NO ann False x 2; SE Dan True x 1",
    ),
    "windows over groups": (
        """SELECT day, SUM(qty) / SUM(SUM(qty)) OVER () AS share, RANK() OVER (ORDER BY COUNT(*)) r
        FROM sale GROUP BY day QUALIFY r = 1""",
        "2025-01-10 0.1 1; 2025-04-01 0.3 1",
    ),
    "ties": (
        """SELECT id, ROW_NUMBER() OVER w AS n, LAG(id) OVER w AS before, SUM(qty) OVER w AS peers,
          SUM(qty) OVER (w ROWS UNBOUNDED PRECEDING) AS so_far
        FROM sale WINDOW w AS (ORDER BY amount)""",
        "2 1 - 6 2; 3 2 2 6 6; 1 3 3 7 7; 4 4 1 10 10",
    ),
    "limits": (
        """(SELECT qty, 'a' AS part FROM sale ORDER BY amount DESC LIMIT 2 OFFSET 1)
        UNION ALL (SELECT DISTINCT customer, 'b' FROM sale ORDER BY customer DESC LIMIT 1)
        UNION ALL (SELECT id, name FROM customer ORDER BY name LIMIT 1)
        UNION ALL (SELECT DISTINCT ON (day) id, 'c' FROM sale WHERE day = '2025-02-20')""",
        "2 a; 4 a; 2 b; 2 Dan; 2 c",
    ),
    "set operations": (
        """SELECT 9.5 AS n UNION SELECT id FROM sale INTERSECT SELECT id FROM customer
        EXCEPT SELECT qty FROM sale WHERE id = 2 UNION ALL SELECT NULL ORDER BY n DESC LIMIT 3""",
        "9.5; 3; 1",
    ),
    "subqueries": (
        """SELECT id,
          (SELECT SUM(qty) FROM sale WHERE customer = c.id) / (SELECT MAX(qty) FROM sale),
          id IN (SELECT customer FROM sale) AS buys, name >= ALL (SELECT name FROM customer) AS last
        FROM customer c
        WHERE NOT EXISTS (SELECT * FROM sale WHERE customer = c.id AND qty > 3)
          AND id / (SELECT AVG(qty) FROM sale) < 2""",
        "1 0.75 True False; 3 - - True",
    ),
    "a subquery beside groups": (
        """SELECT customer, SUM(qty) / (SELECT SUM(qty) FROM sale) AS share FROM sale
        GROUP BY customer HAVING SUM(qty) > (SELECT AVG(qty) * 1.3 FROM sale)""",
        "2 0.4",
    ),
    "lateral": (
        """SELECT c.id, t.n
        FROM customer c, LATERAL (SELECT COUNT(*) n FROM sale WHERE customer = c.id) t
        JOIN (VALUES (2, 'two'), (0, NULL)) v(n, word) ON v.n = t.n""",
        "1 2; 3 0",
    ),
    "recursion": (
        """WITH RECURSIVE chain AS (
          SELECT id, 'top' AS path, 0 AS depth, 1.0 AS share FROM customer WHERE boss IS NULL
          UNION ALL
          SELECT c.id, path || '/' || name, depth + 1, share * 0.25
          FROM customer c JOIN chain ON c.boss = chain.id
        ) SELECT * FROM chain""",
        "1 top 0 1; 2 top/Dan 1 0.25; 3 top/Dan/cy 2 0.0625",
    ),
    "a recursion whose columns read each other": (
        """WITH RECURSIVE loan(k, earlier, opening, closing) AS (
          SELECT 1, 0, 0.00, 100 UNION ALL
          SELECT k + 1, opening, closing, closing * 1.055 FROM loan WHERE k < 5
        ) SELECT * FROM loan WHERE k = 5""",
        "5 111.3025 117.4241375 123.882465063",
    ),
    "a recursion that compares text": (
        """WITH RECURSIVE chain AS (
          SELECT id, name AS low, (SELECT MAX(name) FROM customer) AS high
          FROM customer WHERE boss IS NULL
          UNION ALL
          SELECT c.id, LEAST(low, name), name FROM customer c JOIN chain ON c.boss = chain.id
        ) SELECT * FROM chain""",
        "1 ann cy; 2 Dan Dan; 3 Dan cy",
    ),
    "the case of an extreme": (
        """SELECT UPPER(MAX('é' || name)) AS high, LOWER(low) AS low, low ILIKE 'éd%' AS is_found
        FROM customer, (SELECT MIN('É' || name) AS low FROM customer) GROUP BY low""",
        "ÉCY édan True",
    ),
    "aggregates of constants": (
        """SELECT COUNT(DISTINCT shop), COUNT(*), FIRST(id ORDER BY 1.5), MAX_BY('x', qty) AS x,
          STRING_AGG(DISTINCT 'y', ',') AS y, LAST_VALUE('z' IGNORE NULLS) OVER () AS z
        FROM (SELECT *, 'web' AS shop FROM sale)""",
        "1 4 1 x y z",
    ),
    "one group of no rows": (
        """SELECT id FROM customer c WHERE EXISTS (SELECT MAX(qty) FROM sale WHERE customer = c.id)
        UNION ALL SELECT 9 FROM sale HAVING TRUE
        UNION ALL SELECT n FROM (SELECT 'all' k, COUNT(*) n FROM sale WHERE id < 0 GROUP BY ALL)""",
        "1; 2; 3; 9; 0",
    ),
    "a table with the name of a column": (
        """SELECT customer.name AS customer,
          (SELECT SUM(qty) FROM sale WHERE sale.customer = customer.id) AS units
        FROM customer
        UNION ALL (SELECT name AS customer, 0 FROM customer ORDER BY customer.id LIMIT 1)""",
        "ann 3; Dan 4; cy -; ann 0",
    ),
    "edges of functions": (
        """SELECT DATE_ADD('second', qty * 1000000000, day), REPLACE('a', '', country),
          TRY_CAST(large AS DECIMAL(4, 1))
        FROM sale, customer, (SELECT 123456 AS large) WHERE sale.id = 4 AND customer.id = 3""",
        "2120-04-25 05:20:00 - -",
    ),
    "periods": (
        """SELECT s.id, p.start FROM sale s JOIN periods(day, DATE '2025-03-01', 'month') p(start)
          ON p.start <> '2025-02-01'
        UNION ALL SELECT 0, start
          FROM periods('2024-12-31', TIMESTAMP '2025-01-06 00:00:01', 'week')
        UNION ALL SELECT 5, start FROM periods('2024-12-31', '2025-01-01', 'quarter')
        UNION ALL SELECT 6, start FROM periods('2024-12-31', NULL, 'year')
        UNION ALL SELECT COUNT(*), MAX(d) FROM periods('1990-01-01', '2024-12-31', 'day') p(d)""",
        "1 2025-01-01; 1 2025-03-01; 2 2025-03-01; 3 2025-03-01; 0 2024-12-30; 0 2025-01-06; "
        "5 2024-10-01; 5 2025-01-01; 12784 2024-12-31",
    ),
    "periods up to a subquery": (
        """SELECT s.id, p.start FROM sale s
        LEFT JOIN periods(s.day, (SELECT MIN(day) + 22 FROM sale), 'month') p ON TRUE""",
        "1 2025-01-01; 1 2025-02-01; 2 2025-02-01; 3 2025-02-01; 4 -",
    ),
    "a spine": (
        """SELECT p.start, COUNT(s.id) AS n
        FROM periods((SELECT MIN(day) FROM sale), (SELECT MAX(day) FROM sale), 'month') AS p(start)
        LEFT JOIN sale s ON DATE_TRUNC('month', s.day) = p.start GROUP BY 1""",
        "2025-01-01 1; 2025-02-01 2; 2025-03-01 0; 2025-04-01 1",
    ),
}


def spelled(value):
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return "-" if value is None else str(value)


@pytest.mark.parametrize("name", CASES)
def test_a_construct_gives_the_same_rows(engine, name):
    text, expected = CASES[name]
    ir = compiled(SPECS, {"model.sql": text})
    tables = {
        table: engine.table({f.name: f.type for f in ir.entity_named[table].fields}, rows)
        for table, rows in ROWS.items()
    }
    (step,) = ir.steps
    if step.query.correlated_joins and not engine.dialect.limits.correlates_in_joins:
        with pytest.raises(UnsupportedByTarget, match=r"model.sql:3.*correlated subquery"):
            engine.dialect.check_limits(ir)
        return
    if step.query.recursions and not engine.dialect.limits.has_recursion:
        with pytest.raises(UnsupportedByTarget, match=r"model.sql:1.*no recursive CTEs"):
            engine.dialect.check_limits(ir)
        return

    rows = engine.rows(body_of(step, {each: engine.source(each) for each in ROWS}), **tables)

    assert sorted(" ".join(map(spelled, row)) for row in rows) == sorted(expected.split("; "))
    for column, values in zip(step.outputs[0].columns, zip(*rows, strict=True), strict=True):
        if column.type == types.INT:
            assert {type(each) for each in values} <= {int, type(None)}


def test_sums_of_products_are_exact_on_either_side_of_18_digits(engine):
    specs = """
spec_version: 1
entities:
  line:
    grain: a line
    key: [id]
    source: lines
    fields: {id: int, shop: int, price: "decimal(15,2)", rate: "decimal(15,2)"}
"""
    text = """
select shop, sum(price * (1 - rate) * (1 + rate)) as net,
  sum(case when id > 0 then price * rate else 0 end) as given
from line group by shop having sum(price * rate) is null or sum(price * rate) <> 0"""
    small, large = Decimal("19.99"), Decimal("9999999999999.99")
    edges = [10**n - less for n in range(8, 13) for less in (Decimal("0.01"), 0)]
    shops = [
        [(small, Decimal("0.07")), (small, None)],
        [(large, Decimal("0.07")), (small, Decimal(10**6))],
        [(Decimal(p), Decimal(r)) for p in (small, -large, *edges) for r in ("9.99", "-10")],
        [(large, None), (None, large)],
    ]
    lines = [(shop, *pair) for shop, pairs in enumerate(shops) for pair in pairs]
    ir = compiled(specs, {"model.sql": text})
    columns = {each.name: each.type for each in ir.entity_named["line"].fields}
    table = engine.table(columns, [(n, *line) for n, line in enumerate(lines, 1)])

    rows = engine.rows(body_of(ir.steps[0], {"line": engine.source("line")}), line=table)

    def by_hand(pairs):
        whole = [(Fraction(p), Fraction(r)) for p, r in pairs if p and r]
        terms = [(p * (1 - r) * (1 + r), p * r) for p, r in whole]
        return [*map(sum, zip(*terms, strict=True))] or [None, None]

    assert sorted(map(list, rows)) == [[n, *by_hand(pairs)] for n, pairs in enumerate(shops)]
