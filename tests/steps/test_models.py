"""A bare SQL file is a model."""

from datetime import date
from decimal import Decimal

import duckdb
import pytest

from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.engines import get_dialect
from tests.steps.projects import built, compiled, manifest, refusal

SHOP = """\
spec_version: 1
entities:
  customer:
    grain: a customer
    key: [id]
    source: customer
    fields: {id: int, Name: string, email: {type: string, classification: pii}, code: string}
  order:
    grain: an order
    key: [id]
    source: orders
    fields: {id: int, customer: int, day: date, shipping: int, doc: variant}
  line:
    {grain: a line, key: [order_id, n], source: lines, fields: {order_id: int, n: int, amount: int}}
  tariff: {grain: a tariff, key: [id], source: tariffs, scd: type2, fields: {id: int, rate: int}}
relationships:
  - {name: coded, from: customer, to: customer, via: {Name: code}, cardinality: many_to_one}
"""
SOURCE = """
    create table bronze.customer as from (values (1, 'Ann', 'a@x', 'a'), (2, 'Bo', 'b@x', null))
        t(id, name, email, code);
    create table bronze.orders as from (values (1, 1, date '2024-01-05', 3, '1'),
        (2, 1, date '2024-01-20', 4, '2'), (3, null, date '2024-02-01', 5, null))
        t(id, customer, day, shipping, doc);
    create table bronze.lines as from (values (1, 1, 10), (1, 2, 20)) t(order_id, n, amount);
    create table bronze.tariffs as select 1 id, 2 rate
"""
LINES = 'FROM "order" o JOIN line l ON l.order_id = o.id'
BUYERS = 'FROM customer c LEFT JOIN "order" o ON o.customer = c.id'
NUMBERED = 'SELECT *, ROW_NUMBER() OVER (PARTITION BY customer ORDER BY day) AS r FROM "order"'


def model(text, specs=""):
    return compiled(SHOP + specs, {"made.sql": text}).entity_named["made"]


def marts(**written):
    listed = "".join(f"  {name}: {text}\n" for name, text in written.items())
    return f"---\nmarts_version: 1\nmarts:\n{listed}"


def test_columns_types_classes_and_the_description_are_inferred():
    made = model(
        "-- What each spends.\n"
        f"SELECT c.name, UPPER(email) AS Shout, SUM(shipping), AVG(shipping) mean "
        f"{BUYERS} GROUP BY c.id"
    )
    assert [(f.name, str(f.type), f.classification) for f in made.fields] == [
        ("Name", "string", None),
        ("shout", "string", "pii"),
        ("sum_shipping", "int", None),
        ("mean", "decimal(38,9)", None),
    ]
    assert made.metadata.description == "What each spends."


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('SELECT day FROM "order"', ""),
        ('SELECT customer, day, COUNT(*) FROM "order" GROUP BY 1, 2', "customer day"),
        ("SELECT id, name, COUNT(*) FROM customer GROUP BY id, name", "id"),
        ('SELECT DISTINCT customer, day FROM "order" WHERE day = run_date', "customer"),
        (f"SELECT o.id, n, day {LINES}", "id n"),
        (f"SELECT o.id {LINES} WHERE n = 1", "id"),
        (f"SELECT o.id {LINES} WHERE n = 1 OR n = 2", ""),
        (f"SELECT o.id {BUYERS}", ""),
        (f"SELECT c.id, o.id AS sale {BUYERS}", "id sale"),
        ('SELECT o.id FROM "order" o LEFT JOIN customer c ON c.id = o.customer', "id"),
        ("SELECT a.id FROM customer a LEFT JOIN customer b ON b.code = a.name", "id"),
        ("SELECT code FROM customer", ""),
        ("SELECT CAST(id AS text) AS code FROM customer", "code"),
        (f"SELECT customer FROM ({NUMBERED} QUALIFY r < 2)", "customer"),
        (f"SELECT customer FROM ({NUMBERED} QUALIFY r <= 2)", ""),
        (f"SELECT c.id, SUM(c.id) AS n {BUYERS} WHERE o.id IS NULL GROUP BY 1", "id"),
        (f"SELECT customer, day FROM ({NUMBERED}) WHERE r = 1", "customer"),
        (f"SELECT customer FROM ({NUMBERED} QUALIFY r = 1)", "customer"),
        (f"SELECT customer FROM ({NUMBERED.replace('ROW_NUMBER', 'RANK')}) WHERE r = 1", ""),
        ('SELECT id FROM customer FULL JOIN "order" USING (id)', "id"),
        ("SELECT id, 'c' AS kind FROM customer UNION ALL SELECT id, 'o' FROM \"order\"", "id kind"),
        ('SELECT id FROM customer UNION ALL SELECT id FROM "order"', ""),
        ("SELECT id, p.start FROM \"order\", periods(day, run_date, 'day') p", "id start"),
        ("SELECT id FROM tariff", ""),
        ("SELECT id FROM tariff WHERE valid_to IS NULL", "id"),
        (
            'SELECT o.id FROM "order" o LEFT JOIN tariff t ON t.id = 1 AND day >= valid_from '
            "AND (day < valid_to OR valid_to IS NULL)",
            "id",
        ),
        (
            'SELECT o.id FROM "order" o JOIN tariff t ON t.id = 1 '
            "AND day BETWEEN valid_from AND valid_to",
            "",
        ),
    ],
)
def test_the_key_is_inferred(text, key):
    assert model(text).key == tuple(key.split())


def test_models_and_marts_read_each_other_in_any_order():
    files = {
        "a_top.sql": "SELECT customer, twice + run_date AS due FROM spending WHERE id = 1",
        "z_spend.sql": 'SELECT customer, SUM(shipping) AS spent FROM "order" GROUP BY 1',
    }
    specs = SHOP + (
        "  - {name: by, from: z_spend, to: customer, "
        "via: {customer: id}, cardinality: many_to_one}\n"
        + marts(
            spending="{base: z_spend, table: fct, columns: {twice: spent * 2, id: customer}}",
            top="{base: a_top}",
        )
        + "---\nspec_version: 1\nentities:\n  copy: {grain: g, key: [customer], "
        "source: silver.a_top, fields: {customer: int, due: date}}\n"
    )
    host = built(specs, files, SOURCE)

    assert host.fetch("select customer, twice from gold.fct order by 1") == [(1, 14), (None, 10)]
    assert host.fetch("from gold.mart_top") == [(1, date(2024, 2, 15))]
    assert host.fetch("select due from silver.copy") == [(date(2024, 2, 15),)]


@pytest.mark.parametrize(
    ("key", "words"), [("day", None), ("month", "key_unique: month"), ("customer", "is NULL")]
)
def test_each_build_checks_a_declared_key(key, words):
    text = f'-- bloomery: key = {key}\nSELECT customer, day, MONTH(day) AS month FROM "order"'
    if words:
        with pytest.raises(duckdb.Error, match=words):
            built(SHOP, {"made.sql": text}, SOURCE)
    else:
        assert len(built(SHOP, {"made.sql": text}, SOURCE).fetch("from silver.made")) == 3


def test_a_relationship_to_a_model_is_checked_before_it_is_published():
    link = "  - {name: r, from: order, to: made, via: {id: customer}, cardinality: many_to_one}\n"
    with pytest.raises(duckdb.Error, match="r_unique"):
        built(SHOP + link, {"made.sql": 'SELECT id, customer FROM "order"'}, SOURCE)


@pytest.mark.parametrize(
    ("last_line", "code", "words"),
    [
        (f", SUM(shipping) {LINES} GROUP BY day", "FanoutRisk", "per_row = sum_shipping"),
        (f", SUM(shipping) OVER () AS total {LINES}", "FanoutRisk", "per_row = total"),
        (', shiping FROM "order"', "MissingReference", "did you mean 'shipping'"),
        (', x.id FROM "order"', "MissingReference", "no table here is named 'x'"),
        (', id FROM "order", customer', "ResolutionError", "order.id or customer.id"),
        (', day FROM "order"', "ResolutionError", "two columns named 'day'"),
        (', COUNT(*) FROM "order" GROUP BY 3', "ResolutionError", "no column 3"),
        (', id FROM "order" GROUP BY day', "TypeCheckError", "add it to GROUP BY"),
        (', doc FROM "order" GROUP BY ALL', "TypeCheckError", "variants cannot be grouped"),
        (', NULL AS x FROM "order"', "TypeCheckError", "has no type"),
        (', 1 AS "a b" FROM "order"', "TypeCheckError", "cannot name a column"),
        ("FROM ordre", "MissingReference", "did you mean 'order'"),
        ("FROM orders", "MissingReference", "map it into an entity"),
        ("FROM made", "CircularDerivation", "silver.made -> silver.made"),
        ('FROM "order" WHERE day = 1', "TypeCheckError", "cannot mix date and int"),
        ('FROM "order" WHERE SUM(id) > 1', "TypeCheckError", "HAVING"),
        ('FROM "order" WHERE day < CURRENT_DATE', "StepDeterminismError", "run_date"),
        ('FROM "order" WHERE id IN (SELECT * FROM line)', "TypeCheckError", "3 columns"),
        ('FROM "order" WHERE id = :n', "StepError", "nothing fills"),
        ('FROM "order" WHERE GAMMA(id) > 1', "TypeCheckError", "GAMMA .* dialect = "),
        ('FROM "order" GROUP BY ROLLUP (day)', "TypeCheckError", "ROLLUP.* dialect = "),
        ('FROM "order", UNNEST([1]) u', "TypeCheckError", "UNNEST.* dialect = "),
        ('FROM "order" ASOF JOIN line ON id > n', "TypeCheckError", "ASOF"),
        ('FROM "order" LEFT JOIN line ON id = (SELECT 1)', "TypeCheckError", "an outer join"),
        (f", STDDEV(shipping) {LINES} GROUP BY day", "FanoutRisk", "shipping"),
        ("FROM {{ ref('order') }}", "StepError", "no Jinja"),
        (", TO_CHAR(day, 'YY') FROM \"order\"", "TypeCheckError", "STRFTIME"),
        ('FROM "order" FULL JOIN line ON id = 1', "TypeCheckError", "one side"),
        ('FROM "order" -- bloomery: key = day', "StepError", "a line of its own"),
        ('FROM "order" USING SAMPLE 1', "TypeCheckError", "SAMPLE"),
        ("FROM \"order\", periods(day, day, 'hour') p", "TypeCheckError", "unknown period"),
        ('FROM "order" UNION SELECT 1, 2', "TypeCheckError", "2 column"),
        ('FROM "order" WHERE (id', "StepError", "not valid SQL"),
    ],
)
def test_a_bad_model_is_refused_on_its_line(last_line, code, words):
    files = {"made.sql": f"SELECT day\n{last_line}"}
    failure, line = refusal(SHOP, files)
    assert (failure.code, failure.at.file, line) == (code, "steps/made.sql", last_line)
    with pytest.raises(type(failure), match=words):
        raise failure


def test_the_caret_is_under_the_repeated_value_and_per_row_lifts_it():
    text = f"SELECT SUM(amount + o.shipping) AS x {LINES}"
    failure, line = refusal(SHOP, {"made.sql": text})
    assert line[failure.at.column - 1 :][: failure.at.length] == "shipping"
    assert model(f"-- bloomery: per_row = shipping\n{text}").fields


@pytest.mark.parametrize(
    ("value", "adds_up"),
    [
        ("1 / n", True),
        ("shipping / NULLIF(n, 0)", True),
        ("shipping * amount / total", True),
        ("amount / total * shipping", True),
        ("n", False),
        ("shipping / everything", False),
        ("first", False),
        ("1 / total", False),
        ("shipping / total", False),
        ("shipping * n", False),
        ("shipping / same_line", False),
    ],
)
def test_a_parents_value_adds_up_once_it_is_shared_out_among_its_rows(value, adds_up):
    shares = f"""SELECT shipping, amount, COUNT(*) OVER (PARTITION BY o.id) AS n,
        SUM(amount) OVER (PARTITION BY o.id) AS total, COUNT(*) OVER () AS everything,
        FIRST_VALUE(amount) OVER (PARTITION BY o.id ORDER BY l.n) AS first,
        COUNT(*) OVER (PARTITION BY o.id, amount) AS same_line {LINES}"""
    files = {"shares.sql": shares, "made.sql": f"SELECT SUM({value}) AS x FROM shares"}
    if adds_up:
        expected = 1 if value == "1 / n" else 3
        [(found,)] = built(SHOP, files, SOURCE).fetch("from silver.made")
        assert round(found, 6) == expected
    else:
        assert refusal(SHOP, files)[0].code == "FanoutRisk"


@pytest.mark.parametrize(("agg", "is_refused"), [("COUNT", False), ("AVG", False), ("SUM", True)])
def test_sums_that_share_their_parts_can_be_counted_and_not_added(agg, is_refused):
    text = f"""WITH monthly AS (SELECT p.start, SUM(shipping) AS open
        FROM "order", periods(day, run_date, 'month') p GROUP BY 1)
        SELECT {agg}(open) FROM monthly"""
    if is_refused:
        assert refusal(SHOP, {"made.sql": text})[0].code == "FanoutRisk"
    else:
        assert model(text).fields


def test_unmatched_rows_of_an_outer_join_are_one_group():
    text = f"SELECT c.id, SUM(shipping) {LINES} LEFT JOIN customer c ON c.id = l.n GROUP BY c.id"
    assert refusal(SHOP, {"made.sql": text})[0].code == "FanoutRisk"


def test_a_subquery_that_may_give_several_rows_is_refused_unless_the_result_is_declared():
    text = 'SELECT id, (SELECT day FROM "order" WHERE {}) AS day FROM silver.customer c'
    for rest in ("id = c.id", "customer = c.id ORDER BY day LIMIT 1"):
        assert not compiled(SHOP, {"made.sql": text.format(rest)}).warnings
    text = text.format("customer = c.id")
    assert "LIMIT 1" in refusal(SHOP, {"made.sql": text})[0].hint
    [warning] = compiled(SHOP + WIRED, declared(text, id="int", day="date")).warnings
    assert warning.code == "SubqueryOfManyRows"


def test_one_fault_is_one_error_whatever_reads_the_model():
    files = {"made.sql": "SELECT nope FROM customer", "next.sql": "SELECT * FROM made, wide"}
    assert refusal(SHOP + marts(wide="{base: made}"), files)[0].code == "MissingReference"


def test_a_cycle_through_a_mart_is_named():
    failure, _ = refusal(SHOP + marts(wide="{base: made}"), {"made.sql": "SELECT * FROM wide"})
    assert "silver.made -> gold.mart_wide -> silver.made" in failure.message


ERASING = SHOP.replace(
    "source: customer", "source: customer\n    erasures: {source: requests, key: {id: $.id}}"
)
MAILBOXES = "-- bloomery: key = email\nSELECT id, {} AS email FROM {}"


@pytest.mark.parametrize(("value", "table"), [("email", "customer"), ("LOWER(email)", "between")])
def test_the_rows_of_an_erased_person_go_where_the_declared_key_is_personal(value, table):
    files = {"made.sql": MAILBOXES.format(value, f'"{table}"'), "between.sql": "FROM customer"}
    source = f"{SOURCE}; create table bronze.requests as select 1 id"
    assert built(ERASING, files, source).fetch("from silver.made") == [(2, "b@x")]
    with pytest.raises(duckdb.Error, match="is NULL"):
        built(ERASING, files, source.replace("'b@x'", "null"))


def test_a_personal_key_has_no_default_for_the_erased_to_share():
    text = MAILBOXES.format("COALESCE(email, '')", "customer")
    assert "share its default" in refusal(ERASING, {"made.sql": text})[0].message


def test_a_marts_base_needs_a_key():
    failure, _ = refusal(
        SHOP + marts(wide="{base: made}"), {"made.sql": "SELECT name FROM customer"}
    )
    assert "bloomery: key" in failure.hint


def test_only_a_computed_column_states_a_lower_class():
    stated = "-- bloomery: classification = x: internal\nSELECT {} AS x FROM customer"
    assert model(stated.format("SHA256(email)")).fields[0].classification == "internal"
    assert refusal(SHOP, {"made.sql": stated.format("email")})[0].code == "ClassificationLowered"


@pytest.mark.parametrize(
    "text",
    [
        "SELECT " + "(" * 2000 + "1" + ")" * 2000,
        "SELECT " + " + ".join(["1"] * 2000),
        "SELECT 1 AS c0, " + ", ".join(f"c{n} + c{n} AS c{n + 1}" for n in range(60)),
    ],
    ids=["brackets", "operators", "aliases"],
)
def test_a_query_past_a_limit_is_refused(text):
    assert refusal(SHOP, {"made.sql": text})[0].at.file == "steps/made.sql"


WIRED = "---\nsteps_version: 1\nsteps: [{use: made@1, outputs: {out: made}}]\n"


def declared(text, **produces):
    return {"made.yaml": manifest("made", "sql_model", produces), "made.sql": text}


def test_a_step_with_a_manifest_divides_as_an_expression_does_and_keeps_an_unknown_function():
    text = """SELECT id, id / 3 AS x, REVERSE(name) || GAMMA(id) AS y
        FROM silver.customer WHERE GAMMA(id) > 0.5"""
    files = declared(text, id="int", x="decimal(12,9)", y="string")

    rows = built(SHOP + WIRED, files, SOURCE).fetch("from silver.made order by id")
    warned = [(w.code, w.message.split()[0]) for w in compiled(SHOP + WIRED, files).warnings]

    assert rows == [(1, Decimal("0.333333333"), "nnA1.0"), (2, Decimal("0.666666667"), "oB1.0")]
    assert sorted(set(warned)) == [("UnknownFunction", "GAMMA"), ("UnknownFunction", "REVERSE")]


def test_a_step_that_can_only_be_translated_says_why():
    files = declared("SELECT id / 1 AS id FROM orders", id="float")
    (warning,) = compiled(SHOP + WIRED, files).warnings
    assert warning.code == "UncheckedSql"
    assert "'orders'" in warning.message


def test_a_dialect_passes_the_body_to_its_engine_as_written():
    text = """-- bloomery: dialect = duckdb
        SELECT customer.id, id / 3 AS x, list_reduce([id, 1], (a, b) -> a + b) || '{{' AS y -- {{
        FROM silver.customer WHERE id = 1;"""
    files = declared(text, id="int", x="float", y="string")
    ir = compiled(SHOP + WIRED, files)

    assert built(SHOP + WIRED, files, SOURCE).fetch("from silver.made") == [(1, 1 / 3, "2{{")]
    assert not ir.warnings
    with pytest.raises(UnsupportedByTarget, match=r"made.sql:1.*written for duckdb"):
        get_dialect("postgres").check_limits(ir)
    assert "output_schema" in refusal(SHOP, {"made.sql": text})[0].hint
