"""What a mart's `where`, `columns` and base mart do to the facts, and what they are refused for."""

from itertools import combinations

import pytest

from bloomery import DefaultNaming, LruManifestHydrator, MetricFlowPlanner, MetricRequest, plan
from bloomery_core.base.errors import BloomeryError
from tests.facts.shop import codes, entities, marts, shop

LINES = "lines: {base: line, flatten: [{via: of_sale, prefix: s_}, {date: s_day, role: sold}]%s}"
SALES = "base: sale, flatten: [{date: day, role: sold}]"


def metric(grain, expr):
    measure = f"{{grain: {grain}, additivity: additive, agg: sum, expr: {expr}}}"
    return f"---\nmetrics_version: 1\nmetrics: {{m: {measure}}}\n"


@pytest.mark.parametrize(
    ("column", "refusal"),
    [
        ("qty * s_shipping", ""),
        ("s_shipping + 1", "FanoutRisk"),
        ("amount - LAG(amount) OVER (PARTITION BY sale_id ORDER BY n)", ""),
        ("ROW_NUMBER() OVER (PARTITION BY sale_id)", ""),
        ("SUM(amount) OVER (PARTITION BY sale_id)", "FanoutRisk"),
        ("amount / SUM(amount) OVER (PARTITION BY sale_id)", ""),
        ("AVG(amount) OVER (ORDER BY n ROWS 2 PRECEDING)", "FalseAdditivityClaim"),
    ],
)
@pytest.mark.parametrize("is_stacked", [False, True])
def test_a_computed_column_adds_up_as_its_expression_does(column, refusal, is_stacked):
    computed = f', columns: {{x: "{column}"}}'
    if is_stacked:
        text = f"{LINES % computed}, top: {{base: lines, measures: [m]}}"
    else:
        text = LINES % f"{computed}, measures: [m]"
    assert codes(metric("line", "x") + marts(f"{{{text}}}")) == refusal


@pytest.mark.parametrize(
    ("mart", "refusal"),
    [
        (LINES % ', columns: {x: "SUM(s_shipping) OVER (PARTITION BY s_day)"}', "FanoutRisk"),
        (LINES % ', where: n = 1, columns: {x: "SUM(s_shipping) OVER (PARTITION BY s_day)"}', ""),
        (LINES % ', columns: {x: "MAX(s_shipping) OVER (PARTITION BY s_day)"}', ""),
        ('a: {base: sale, columns: {x: "SUM(paid) OVER ()"}}', "CurrencyMismatch"),
        ('a: {base: sale, columns: {x: "SUM(paid) OVER (PARTITION BY cur)"}}', ""),
        ("a: {base: sale, where: cur = 'EUR', columns: {x: SUM(paid) OVER ()}}", ""),
        ("a: {base: sale, columns: {x: fee + duty}}", "CurrencyMismatch"),
        ("a: {base: account, fields: [id], columns: {x: UPPER(token)}}", "SecretPublished"),
        ("a: {base: account, fields: [id], columns: {x: LAG(token) OVER ()}}", "SecretPublished"),
        (
            "a: {base: account, fields: [id], columns: {x: RANK() OVER (ORDER BY token)}}",
            "SecretPublished",
        ),
        (
            "a: {base: account, fields: [id], columns: {x: LAG(id) OVER (PARTITION BY token)}}",
            "",
        ),
        (
            "a: {base: account, fields: [id], columns: "
            "{token: {expr: SHA256(token), classification: internal}}}",
            "",
        ),
        (
            "a: {base: customer, columns: {x: {expr: email, classification: public}}}",
            "ClassificationLowered",
        ),
        (
            "a: {base: account, fields: [id], columns: "
            "{x: {expr: FIRST_VALUE(token) OVER (PARTITION BY id), classification: public}}}",
            "ClassificationLowered",
        ),
        (
            "a: {base: sale, grants: {select: [hr]}, "
            "columns: {x: {expr: cur, classification: pii}}}, "
            "b: {base: a, grants: {select: [all]}}",
            "AudienceWidened",
        ),
        (
            "a: {base: customer, fields: [id], columns: {x: LOWER(email)}}, "
            "b: {base: a, grants: {select: [all]}}",
            "AudienceWidened",
        ),
        (
            "a: {base: sale}, b: {base: a, flatten: [{via: buyer, prefix: c_}], "
            'columns: {x: "SUM(c_credit) OVER ()"}}',
            "FanoutRisk",
        ),
    ],
)
def test_the_guardrails_see_through_a_mart(mart, refusal):
    assert codes(marts(f"{{{mart}}}")) == refusal


@pytest.mark.parametrize(
    ("column", "refusal"),
    [
        ("{agg: sum, expr: qty * priced.price}", ""),
        ("{agg: sum, expr: priced.price}", "FanoutRisk"),
        ("{agg: percentile, p: 0.5, expr: priced.price}", "FanoutRisk"),
        ("{agg: sum, expr: priced.price, per_row: true}", ""),
        ("{agg: sum, expr: qty, where: priced.price > 1}", ""),
        ("{agg: first, expr: priced.price, order_by: [n]}", ""),
    ],
)
def test_a_summary_counts_a_childs_parent_once(column, refusal):
    step = f"{{summarize: of_sale, columns: {{x: {column}}}}}"
    assert codes(marts(f"{{a: {{base: sale, flatten: [{step}]}}}}")) == refusal


@pytest.mark.parametrize(
    ("first", "second", "agree"),
    [
        ("where: shipping > 0", "cost_hint: 2", False),
        ("where: shipping > 0", "where: shipping > 1", False),
        ("where: shipping > 0 AND cur = 'EUR'", "where: (cur = 'EUR') and SHIPPING>0", True),
    ],
)
def test_marts_that_list_one_measure_have_one_where(first, second, agree):
    both = f"{{a: {{{SALES}, measures: [m], {first}}}, b: {{{SALES}, measures: [m], {second}}}}}"
    assert codes(metric("sale", "shipping") + marts(both)) == ("" if agree else "GuardrailError")


def test_an_inherited_where_counts():
    lower = f"a: {{{SALES}, where: shipping > 0, measures: [m]}}"
    narrower = "b: {base: a, where: is_big = 1, measures: [m]}"
    assert (
        codes(metric("sale", "shipping") + marts(f"{{{lower}, b: {{base: a, measures: [m]}}}}"))
        == ""
    )
    with pytest.raises(BloomeryError, match=r"\(shipping > 0\) AND \(is_big = 1\)"):
        shop(metric("sale", "shipping") + marts(f"{{{lower}, {narrower}}}"))


def test_explain_prints_the_where_that_a_mart_has_or_inherits():
    both = (
        f"{{a: {{{SALES}, where: shipping > 0}}, b: {{base: a, where: is_big = 1, measures: [m]}}}}"
    )
    ir = shop(metric("sale", "shipping") + marts(both))
    planner = MetricFlowPlanner(LruManifestHydrator(DefaultNaming()))
    answer = planner.plan(ir, MetricRequest(["m"]), dialect="duckdb")
    assert "where:    (shipping > 0) AND (is_big = 1)" in answer.explanation.render()


@pytest.mark.parametrize(
    ("column", "refusal"),
    [
        ("LOWER(p_email)", ""),
        ("LAG(p_email) OVER (PARTITION BY person_id)", ""),
        ("LAG(p_email) OVER ()", "GuardrailError"),
        ("MAX(p_email) OVER (ORDER BY id)", "GuardrailError"),
    ],
)
def test_history_cannot_keep_a_neighbours_value_out_of_an_erasures_reach(column, refusal):
    specs = entities(
        person="{grain: a row, key: [id], source: people,"
        " erasures: {source: asked, key: {id: $.who}},"
        " fields: {id: int, email: {type: string, classification: pii}}}",
        visit="{grain: a row, key: [id], source: visits, fields: {id: int, person_id: int}}",
        kept="{grain: a row, key: [id], source: gold.mart_a, scd: type2,"
        " fields: {id: int, person_id: int, x: string}}",
    )
    link = "{name: by, from: visit, to: person, via: {person_id: id}, cardinality: many_to_one}"
    mart = f'{{a: {{base: visit, flatten: [{{via: by, prefix: p_}}], columns: {{x: "{column}"}}}}}}'
    assert codes(f"{specs}relationships: [{link}]\n{marts(mart)}") == refusal


def test_a_mart_on_a_model_is_incremental_unless_its_key_may_be_null():
    files = {
        "per_day.sql": "SELECT day, SUM(shipping) AS total FROM sale GROUP BY day",
        "per_sale.sql": "SELECT sale_id, SUM(qty) AS total FROM line GROUP BY sale_id",
    }
    kept = "materialization: incremental_by_key"
    ir = shop(marts(f"{{a: {{base: per_day, {kept}}}, b: {{base: per_sale, {kept}}}}}"), files)
    [reason] = (each.message for each in ir.warnings if each.code == "BuiltWhole")
    assert "'a' as a whole table: its key 'day' may be NULL" in reason


def test_plan_tells_any_two_windows_apart():
    windows = [
        "",
        "PARTITION BY day",
        "ORDER BY day",
        "ORDER BY day DESC",
        "ORDER BY day NULLS FIRST",
        "ORDER BY day ROWS 2 PRECEDING",
        "ORDER BY day ROWS 6 PRECEDING",
        "ORDER BY day ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING",
        "ORDER BY day RANGE INTERVAL '2' DAY PRECEDING",
    ]
    written = (
        f'{{a: {{base: sale, columns: {{x: "SUM(shipping) OVER ({w})"}}}}}}' for w in windows
    )
    for old, new in combinations([shop(marts(each)) for each in written], 2):
        assert [str(each.change_class) for each in plan(old, new).changes] == ["restating"]


def summary(column):
    return f"a: {{base: sale, flatten: [{{summarize: of_sale, columns: {{x: {column}}}}}]}}"


@pytest.mark.parametrize(
    ("mart", "words"),
    [
        ("a: {base: b}, b: {base: a}", "built before itself: a -> b -> a"),
        ("a: {base: sale}, b: {base: a, grain: line}", "claims 'line'"),
        (
            "a: {base: sale, fields: [id]}, b: {base: a, fields: [id, day]}",
            "'a' has no field 'day'",
        ),
        (
            "a: {base: sale, fields: [id]}, b: {base: a, flatten: [{via: buyer, prefix: c_}]}",
            "joins on 'customer_id', which the mart 'a' leaves out",
        ),
        ("a: {base: sale, where: shipping}", "must be true or false"),
        ("a: {base: sale, where: x > 1, columns: {x: id}}", "applies before 'x' is computed"),
        ("a: {base: sale, columns: {x: y, y: id}}", "move 'y' above 'x'"),
        ("a: {base: sale, columns: {day: day}}", "two columns named 'day'"),
        ("a: {base: sale, columns: {x: 'NULL'}}", "has no type"),
        ("a: {base: sale, columns: {x: {expr: cur, type: int}}}", "int is declared"),
        ("a: {base: sale, columns: {x: SUM(shipping)}}", "is an aggregate"),
        ("a: {base: sale, cluster_by: [dya]}", "has no field 'dya'"),
        ("a: {base: sale, table: line}, b: {base: sale, table: line}", "the table name 'line'"),
        ("a: {base: sale, fields: [id], flatten: [{date: day, role: r}]}", "add it to `fields`"),
        ("a: {base: sale, table: mart_b}, b: {base: sale}", "both take the table name 'mart_b'"),
        ("a: {base: sale, materialization: view, cluster_by: [id]}", "a view stores no rows"),
        (
            "a: {base: sale, materialization: view, assert: "
            "[{name: few, measure: id, agg: count, max: 9, on_fail: fail}]}",
            "though the assert 'few' had failed",
        ),
        ("a: {base: tariff, reading: current, materialization: view}", "cannot be view"),
        ("a: {base: sale, partition_by: [day], where: day < run_date}", "would go stale"),
        (summary("{agg: first, expr: qty}"), "first needs `order_by`"),
        (summary("{agg: sum, expr: qty, separator: x}"), "sum takes no `separator`"),
        (summary("{agg: percentile, expr: qty, p: 90}"), "from 0 to 1"),
        (summary("{agg: sum, expr: qty, default: none}"), "not a value of type int"),
        (summary("{agg: any, expr: qty}"), "needs bool"),
        (summary("{agg: sum, expr: priced.prise}"), "did you mean 'priced.price'"),
    ],
)
def test_a_fault_is_refused_with_its_place_and_a_fix(mart, words):
    with pytest.raises(BloomeryError) as raised:
        shop(marts(f"{{{mart}}}"))
    failure = raised.value.failures[0]
    assert words in f"{failure.message} {failure.hint}"
    assert failure.at.line
    assert failure.hint


@pytest.mark.parametrize(
    "reader",
    [
        "fields: {id: int, today: {type: date, expr: run_date}}",
        "fields: {id: int, day: date}, quality: "
        "[{rule: expression, name: is_past, expr: day <= run_date, on_fail: flag}]",
    ],
)
def test_an_incremental_entity_cannot_read_run_date(reader):
    entity = "{grain: a row, key: [id], source: rows, materialization: %s, " + reader + "}"
    assert codes(entities(row=entity % "full")) == ""
    with pytest.raises(BloomeryError, match="would go stale"):
        shop(entities(row=entity % "incremental_by_key"))


def test_a_mart_that_cannot_be_kept_as_it_asks_is_built_whole_with_a_warning():
    wide = ", ".join(f"x{n}: id + {n}" for n in range(100))
    ir = shop(
        marts(
            f"{{a: {{base: sale, materialization: incremental_by_key, columns: {{{wide}}}}}, "
            "b: {base: sale, materialization: view, where: day < run_date}}"
        )
    )
    first, second = (each.message for each in ir.warnings if each.code == "BuiltWhole")
    assert "over 100 columns" in first
    assert "reads run_date" in second
