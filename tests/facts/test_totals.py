"""Which totals are refused, and which only look like those."""

import pytest

from tests.facts.shop import SHOP, codes, entities, marts, measured, shop, step
from tests.steps.projects import annotated, refusal

FANOUT, CLAIM, MIXED = "FanoutRisk", "FalseAdditivityClaim", "CurrencyMismatch"


@pytest.mark.parametrize(
    ("grain", "agg", "expr", "refused"),
    [
        *(("line", agg, "s_shipping", FANOUT) for agg in ("sum", "avg", "median", "count")),
        ("line", "max", "s_shipping", ""),
        ("line", "count", "sale_id", ""),
        ("line", "sum", "c_credit", FANOUT),
        ("line", "sum", "s_is_big", FANOUT),
        ("line", "sum", "amount - s_shipping", FANOUT),
        ("line", "sum", "(amount + s_shipping) * 2", FANOUT),
        ("line", "sum", "ROUND(COALESCE(s_shipping, 0) / 2)", FANOUT),
        ("line", "sum", "s_shipping * t_price", FANOUT),
        ("line", "sum", "CASE WHEN qty > 1 THEN s_shipping END", FANOUT),
        ("line", "sum", "CASE WHEN n = 1 THEN s_shipping END", ""),
        ("line", "sum", "qty * t_price", ""),
        ("line", "sum", "COALESCE(qty, 1) * t_price * (1 - s_shipping)", ""),
        ("line", "sum", "amount / s_shipping", ""),
        ("line", "sum", "LEAST(amount, c_credit)", ""),
        ("line", "sum", "CASE WHEN s_status = 'paid' THEN amount END", ""),
        ("line", "sum", "CASE s_status WHEN 'paid' THEN 1 ELSE 0 END", ""),
        ("customer", "sum", "a_logins + total + n", ""),
        *(("customer", "sum", expr, CLAIM) for expr in ("mean", "mid", "days", "1 + 2 * mean")),
        ("customer", "sum", "1.0 * total / NULLIF(n, 0)", CLAIM),
        ("customer", "sum", "mean * n", ""),
        ("customer", "sum", "total / 100 + total / credit", ""),
        ("customer", "avg", "mean", ""),
        ("customer", "sum", "eur", ""),
        ("customer", "sum", "eur + jpy", MIXED),
        ("customer", "sum", "most", MIXED),
        ("sale", "sum", "fee + duty", MIXED),
        ("sale", "sum", "COALESCE(fee, duty)", MIXED),
        ("sale", "sum", "paid + fee", MIXED),
        ("sale", "sum", "CASE WHEN cur = 'EUR' THEN paid + fee END", ""),
    ],
)
def test_metrics(grain, agg, expr, refused):
    assert codes(measured(grain, expr, agg=agg)) == refused


@pytest.mark.parametrize(
    ("grain", "agg", "expr", "keys", "columns"),
    [
        ("sale", "sum", "paid", "", ("cur",)),
        ("sale", "avg", "-ABS(paid) * shipping / 2", "", ("cur",)),
        ("line", "sum", "qty * s_paid", "", ("s_cur",)),
        ("sale", "sum", "paid", "filter: [{dimension: cur, op: in, values: [A, B]}]", ("cur",)),
        ("sale", "sum", "paid", "filter: [{dimension: cur, op: eq, values: [EUR]}]", ()),
        ("sale", "sum", "CASE WHEN cur = 'EUR' THEN paid END", "", ()),
        ("sale", "sum", "CASE WHEN cur <> 'EUR' THEN paid * 2 END", "", ("cur",)),
        ("sale", "sum", "CASE WHEN cur = 'EUR' THEN fee ELSE duty END", "", ("cur",)),
        ("sale", "sum", "CASE WHEN cur = 'EUR' THEN paid ELSE paid * 0.9 END", "", ()),
        ("sale", "sum", "paid * CASE cur WHEN 'EUR' THEN 1 ELSE 0.9 END", "", ()),
        ("sale", "sum", "paid * r_euros", "", ()),
        ("sale", "sum", "paid / paid", "", ()),
        ("sale", "count", "paid", "", ()),
        ("sale", "sum", "in_yen", "", ()),
        ("sale", "sum", "owed", "", ("cur",)),
    ],
)
def test_the_columns_that_a_request_must_keep_apart(grain, agg, expr, keys, columns):
    ir = shop(measured(grain, expr, keys, agg))
    assert ir.metric_named["m"].definition.currency_columns == columns


@pytest.mark.parametrize(
    ("grain", "agg", "expr", "refused"),
    [
        ("line", "sum", "t_price", ""),
        ("customer", "sum", "mean", ""),
        ("customer", "sum", "most", MIXED),
        ("line", "max", "t_price", "InvalidMetricShape"),
    ],
)
def test_per_row_lifts_all_but_the_currency(grain, agg, expr, refused):
    assert codes(measured(grain, expr, "per_row: true", agg)) == refused


@pytest.mark.parametrize(
    ("column", "refused"),
    [
        ("{agg: sum, expr: paid}", MIXED),
        ("{agg: avg, expr: paid, per_row: true}", MIXED),
        ("{agg: sum, expr: paid, where: \"status = 'paid' AND UPPER(cur) IN ('EUR')\"}", ""),
        ("{agg: sum, expr: paid, where: \"status = 'paid' OR cur = 'EUR'\"}", MIXED),
        ("{agg: count, expr: paid}", ""),
        ("{agg: min, expr: paid, per_row: true}", "SpecParseError"),
    ],
)
def test_summaries(column, refused):
    flatten = f"[{{summarize: buyer, columns: {{x: {column}}}}}]"
    assert (
        codes(marts(f"{{c: {{grain: customer, base: customer, flatten: {flatten}}}}}")) == refused
    )


@pytest.mark.parametrize(("keep", "refused"), [("sold_day", MIXED), ("sold_day, cur", "")])
def test_a_rollup_keeps_the_currency(keep, refused):
    rollup = f"rollups: {{daily: {{of: wide, keep: [{keep}], measures: [m]}}}}\n"
    assert codes(measured("sale", "paid") + rollup) == refused


def copy_of(source, fields, keys=""):
    written = f"{{id: int, day: date, {fields}}}"
    return entities(again=f"{{grain: g, key: [id], source: {source}, fields: {written}, {keys}}}")


def test_the_currency_follows_an_amount_into_another_entity():
    renamed = copy_of(
        "silver.sale", "x: {type: float, from: $.paid}, c: {type: string, from: $.cur}"
    )
    euros = copy_of("silver.sale", "paid: float", "exclude: [{from: $.cur, op: ne, values: [EUR]}]")

    assert shop(renamed + measured("again", "x")).metric_named["m"].definition.currency_columns == (
        "c",
    )
    assert codes(copy_of("silver.sale", "paid: float") + measured("again", "paid")) == MIXED
    assert codes(euros + measured("again", "paid")) == ""
    assert (
        codes(copy_of("silver.sale", "fee: float, duty: float") + measured("again", "fee - duty"))
        == MIXED
    )


@pytest.mark.parametrize(
    ("shop_of", "columns"), [("{value: %s}", ("shop",)), ("{from: $.s}#%s", None)]
)
def test_mappings_in_different_currencies(shop_of, columns):
    merged = entities(
        again="{grain: g, key: [id], fields: {id: int, day: date, x: int, shop: string}}"
    )
    for source, code in (("paris", "EUR"), ("tokyo", "JPY")):
        merged += (
            f"---\nmapping_version: 1\nsource: {source}\ntarget: again\n"
            "key: {id: {from: $.id}}\n"
            f"fields:\n  day: {{from: $.day}}\n  x: {{from: $.x, currency_in: {code}}}\n"
            f"  shop: {(shop_of % source).replace('#', ' #')}\n"
        )
    merged += measured("again", "x")
    if columns:
        assert shop(merged).metric_named["m"].definition.currency_columns == columns
    else:
        assert codes(merged) == MIXED


@pytest.mark.parametrize(
    ("agg", "expr", "refused"),
    [("sum", "shipping", FANOUT), ("sum", "qty * shipping", ""), ("count", "id", "")],
)
def test_a_rows_value_is_repeated_on_its_elements(agg, expr, refused):
    of_element = "n: {type: int, from: '@index'}, qty: {type: int, from: '@.qty'}"
    fields = f"{{id: int, day: date, shipping: int, {of_element}}}"
    items = entities(
        item=f"{{grain: g, key: [id, n], source: carts, each: $.items, fields: {fields}}}"
    )
    assert codes(items + measured("item", expr, agg=agg)) == refused


LINES = "FROM sale s JOIN line l ON l.sale_id = s.id"


@pytest.mark.parametrize(
    ("value", "source", "refused"),
    [
        ("SUM(s.shipping)", LINES, FANOUT),
        ("AVG(shipping)", LINES, FANOUT),
        ("SUM(l.amount + s.shipping) FILTER (WHERE qty > 0)", LINES, FANOUT),
        ("SUM(shipping) FILTER (WHERE n = 1)", LINES, ""),
        ("SUM(l.amount * s.shipping) + COUNT(s.id) + MAX(shipping)", LINES, ""),
        ("SUM(l.amount)", f"{LINES} JOIN line other USING (sale_id)", FANOUT),
        ("SUM(l.amount)", f"{LINES} JOIN tariff t ON t.id = tariff_id", FANOUT),
        ("SUM(amount)", f"{LINES} JOIN tariff t ON t.id = tariff_id AND valid_to IS NULL", ""),
        (
            "SUM(amount)",
            f"{LINES} JOIN tariff t ON t.id = tariff_id AND day >= valid_from "
            "AND (day < valid_to OR valid_to IS NULL)",
            "",
        ),
        *(
            (
                "SUM(amount)",
                f"{LINES} SEMI JOIN bronze.x USING (n) JOIN tariff t ON t.id = tariff_id AND {on}",
                refused,
            )
            for on, refused in [
                ("day >= valid_from AND day < COALESCE(valid_to, DATE '9999-01-01')", ""),
                ("valid_from <= day AND (valid_to IS NULL OR valid_to > day)", ""),
                ("day BETWEEN valid_from AND valid_to", FANOUT),
            ]
        ),
        ("SUM(shipping)", "FROM (sale s JOIN line l ON l.sale_id = s.id)", FANOUT),
        ("SUM(shipping)", "FROM sale s JOIN line ON (sale_id, n) = (s.id, 1)", ""),
        ("SUM(shipping)", "FROM sale s NATURAL JOIN customer", ""),
        ("SUM(shipping)", "FROM sale s LEFT JOIN line ON sale_id = s.id WHERE sale_id IS NULL", ""),
        ("SUM(shipping)", "FROM sale s LEFT JOIN line ON sale_id = s.id WHERE qty IS NULL", FANOUT),
        ("SUM(shipping)", f"{LINES} WHERE EXISTS (SELECT COLUMNS('i.*') FROM account)", FANOUT),
        ("SUM(shipping)", "FROM sale s SEMI JOIN line ON sale_id = s.id", ""),
        ("SUM(shipping)", "FROM sale s WHERE EXISTS (FROM line WHERE sale_id = s.id)", ""),
        ("SUM(shipping)", "FROM sale s, UNNEST([1, 2]) u(k)", FANOUT),
        ("SUM(shipping)", "FROM sale s, (SELECT MAX(qty) FROM line)", ""),
        ("SUM(shipping)", "FROM sale s JOIN (VALUES ('a'), ('b')) v(k) ON k = status", ""),
        ("SUM(shipping)", "FROM sale s JOIN (VALUES ('a'), ('a')) v(k) ON k = status", FANOUT),
        ("SUM(shipping + z.cost)", "FROM sale s JOIN bronze.zones z ON z.status = s.status", ""),
        ("SUM(shipping)", "FROM sale s JOIN bronze.parcels p ON p.sale = s.id", FANOUT),
        ("SUM(q)", "FROM sale s, LATERAL (SELECT SUM(qty) q FROM line WHERE sale_id = s.id) z", ""),
        (
            "SUM(q)",
            "FROM sale s JOIN (SELECT sale_id, AVG(qty) q FROM line GROUP BY 1) ON sale_id = s.id",
            CLAIM,
        ),
        (
            "SUM(shipping)",
            "FROM sale s JOIN (SELECT *, ROW_NUMBER() OVER (PARTITION BY sale_id ORDER BY n) AS r "
            "FROM line) l ON l.sale_id = s.id AND r = 1",
            "",
        ),
        ("SUM(paid)", "FROM sale s", MIXED),
        ("SUM(paid)", "FROM sale s WHERE cur = 'EUR'", ""),
        (
            "SUM(paid)",
            "FROM sale s LEFT JOIN customer c ON c.id = customer_id AND cur = 'E'",
            MIXED,
        ),
        ("SUM(paid * r.euros)", "FROM sale s JOIN rate r ON r.code = s.cur", ""),
        ("SUM(paid * r.euros)", "FROM sale s JOIN bronze.fx r ON r.code = s.cur", ""),
        ("SUM(paid * shipping)", "FROM sale s JOIN rate r ON r.code = s.cur", MIXED),
    ],
)
def test_sums_in_a_step(value, source, refused):
    body = f"SELECT s.customer_id AS id, {value} AS x {source} GROUP BY s.customer_id"
    assert codes(*step(body, id="int", x="float")) == refused


BY_DAY = "FROM sale GROUP BY day"


@pytest.mark.parametrize(
    ("value", "rest", "refused"),
    [
        ("SUM(shipping)", BY_DAY, ""),
        ("SUM(shipping / id)", BY_DAY, ""),
        ("SUM(shipping) / COUNT(*)", BY_DAY, CLAIM),
        ("COUNT(DISTINCT customer_id)", BY_DAY, CLAIM),
        ("PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY shipping)", BY_DAY, CLAIM),
        ("SUM(SUM(shipping)) OVER ()", BY_DAY, FANOUT),
        ("SUM(shipping) - LAG(SUM(shipping)) OVER (ORDER BY day)", BY_DAY, ""),
        ("SUM(shipping)", "FROM sale GROUP BY ROLLUP (day)", FANOUT),
        ("SUM(paid)", f"{BY_DAY}, UPPER(cur)", MIXED),
    ],
)
def test_sums_of_a_steps_column(value, rest, refused):
    wiring, files = step(f"SELECT day, {value} AS x {rest}", day="date", x="float")
    assert codes(wiring + measured("made", "x"), files) == refused


def test_a_step_that_groups_by_the_currency_passes_it_on():
    body = "SELECT day, UPPER(cur) AS code, SUM(paid) AS x FROM sale GROUP BY ALL"
    wiring, files = step(body, ["day", "code"], day="date", code="string", x="float")
    ir = shop(wiring + measured("made", "x", "flow: true"), files)
    assert ir.metric_named["m"].definition.currency_columns == ("code",)


def test_a_value_spread_over_days_is_a_balance_and_no_total():
    days = "generate_series(DATE '2025-01-01', DATE '2025-02-01', INTERVAL 1 DAY) AS d(day)"
    source = f"sale s JOIN {days} ON d.day >= s.day"
    body = f"SELECT status, d.day, SUM(shipping) AS x FROM {source} GROUP BY ALL"
    wiring, files = step(body, ["status", "day"], status="string", day="date", x="int")
    balance = "additivity: semi_additive, semi_additive: {over: day, rule: last}"

    assert codes(wiring + measured("made", "x", balance), files) == ""
    assert FANOUT in codes(wiring + measured("made", "x"), files)


def test_a_step_is_refused_in_its_own_file_and_can_say_per_row():
    body = f"SELECT s.customer_id AS id,\n  SUM(s.shipping) AS x\n{LINES} GROUP BY 1"
    wiring, files = step(body, id="int", x="int")
    failure, line = refusal(SHOP + wiring, files)

    assert (failure.at.file, line.strip()) == ("steps/made.sql", "SUM(s.shipping) AS x")
    for name, refused in {"x": "", "shipping": "", "shiping": "StepError"}.items():
        said = files | {"made.sql": f"-- bloomery: per_row = {name}\n{body}"}
        assert codes(wiring, said) == refused


@pytest.mark.parametrize(("expr", "refused"), [("shipping", FANOUT), ("amount + share", "")])
def test_a_python_step_passes_on_the_columns_that_keep_their_names(expr, refused):
    code = """
    class Wide(TableSchema):
        sale_id: Annotated[Int64, TableField(key=True, lineage="line.sale_id")]
        n: Annotated[Int64, TableField(key=True, lineage="line.n")]
        day: bloomery.Date32
        amount: Annotated[Int64, TableField(lineage="line.amount")]
        shipping: Annotated[Int64, TableField(lineage="sale.shipping")]
        share: Annotated[Int64, TableField(lineage="sale.shipping")]

    @bloomery.model()
    def made(
        lines: Annotated[pa.Table, Model("line")], sales: Annotated[pa.Table, Model("sale")]
    ) -> Annotated[pa.Table, Wide]: ...
    """
    assert codes(measured("made", expr), {"made.py": annotated(code)}) == refused


def test_joins_of_joins_stay_small():
    """Each reading of a CTE copies what is known of it, so that must not double with each."""
    join = "c{n} AS (SELECT a.id, a.x + b.x AS x FROM c{m} a JOIN c{m} b USING (id))"
    ctes = ", ".join(join.format(n=n + 1, m=n) for n in range(30))
    first = "c0 AS (SELECT id, shipping AS x FROM sale)"
    body = f"WITH {first}, {ctes} SELECT id, SUM(x) AS x FROM c30 GROUP BY 1"
    assert codes(*step(body, id="int", x="int")) == ""


def test_a_repeated_percentile_is_called_one():
    error = refusal(SHOP + measured("line", "s_shipping", "p: 0.9", "percentile"), {})[0]

    assert "this percentile would take it once for each row" in str(error)
