"""What `check` says about metrics and rollups."""

import pytest

from bloomery.errors import BloomeryError
from bloomery_core.ir.metrics import Unreachable
from tests.metrics.world import compiled

SPECS = """\
catalog_version: 1
vertical: retail
canonical_fields:
  price: {{entity: sale, type: "decimal(12,2)"}}
  cost: {{entity: sale, type: "decimal(12,2)"}}
  credit: {{entity: customer, type: int}}
metric_templates:
  takings: {{requires: [price], additivity: additive, agg: sum, expr: price}}
  broken: {{grain: sale, additivity: additive, agg: sum, expr: amuont}}
---
spec_version: 1
entities:
  customer:
    grain: one row per customer
    key: [id]
    source: customers
    fields: {{id: int, region: string, credit: {{type: int, canonical: credit}}}}
  sale:
    grain: one row per sale
    key: [id]
    source: sales
    fields:
      id: int
      customer: int
      day: date
      note: string
      doc: variant
      amount: {{type: "decimal(12,2)", canonical: price}}
      quantity: int
      boxes: {{type: int, assert: {{min: 1}}}}
      weight: {{type: int, quality: [{{rule: range, min: 1, on_fail: flag}}]}}
      height: {{type: int, quality: [{{rule: range, min: 0, on_fail: fail}}]}}
  balance:
    grain: one row per account and day
    key: [account, day]
    source: balances
    fields: {{account: string, day: date, held: int}}
relationships:
  - {{name: buyer, from: sale, to: customer, via: {{customer: id}}, cardinality: many_to_one}}
---
metrics_version: 1
metrics:
  revenue: &sum {{grain: sale, additivity: additive, agg: sum, expr: amount}}
  sales: {{grain: sale, additivity: additive, agg: count}}
  {metrics}
---
marts_version: 1
marts:
  sales:
    grain: sale
    base: sale
    flatten: [{{via: buyer, prefix: buyer_}}, {{date: day, role: sold}}]
    measures: [revenue, sales, {carried}]
  {more}
"""
SECOND_MART = "bare: {grain: sale, base: sale, flatten: [{date: day, role: sold}], measures: [x]}"
PER_SALE = "additivity: ratio, ratio: {numerator: revenue, denominator: sales}"
PART_EACH = PER_SALE.replace("revenue", "part")
STOCK = "grain: balance, agg: sum, expr: held"
PERCENTILE = "grain: sale, additivity: non_additive, agg: percentile, expr: amount"
NOTED = "filter: [{dimension: note, op: eq, values: [a]}]"


def specs(metrics: str = "", carried: str = "", more: str = "") -> str:
    return SPECS.format(metrics=metrics, carried=carried, more=more.replace("@", "\nrollups:\n  "))


def per(field: str, keys: str = "", flag: str = "") -> str:
    ratio = f"{{additivity: ratio, ratio: {{numerator: top, denominator: bottom{flag}}}}}"
    return f"top: {{<<: *sum{keys}}}\n  bottom: {{<<: *sum, expr: {field}{keys}}}\n  x: {ratio}"


def filtered(condition: str) -> str:
    return f"x: {{<<: *sum, filter: [{{{condition}}}]}}"


def derived(expr: str, inputs: str, additivity: str = "non_additive") -> str:
    return f"x: {{additivity: {additivity}, derived: {{expr: {expr}, inputs: {{{inputs}}}}}}}"


def rollup(keep: str = "note", measures: str = "x") -> str:
    return f"@small: {{of: sales, keep: [{keep}], measures: [{measures}]}}"


def converting(start="sales", end="revenue", by="customer", more="") -> str:
    conversion = f"{{from: {start}, to: {end}, by: {by}, window: 7 days}}"
    return f"x: {{additivity: ratio, conversion: {conversion}{more}}}"


def sharing(dimensions: str) -> str:
    return f"\ndimensions: {{{dimensions}}}"


# The error's codes, the text at which the first points, and the arguments of `specs`.
NOT_ZERO = "{dimension: quantity, op: ne, values: [0]}"
KNOWN = "{dimension: quantity, op: is_null, values: [false]}"
REFUSED = [
    ("MissingReference", "amuont", "x: {<<: *sum, expr: 2 * amuont}"),
    ("MissingReference", "amuont", "x: {template: broken}"),
    ("MissingReference", "nope", "x: {template: nope}"),
    ("MissingReference", "sail", "x: {<<: *sum, grain: sail}"),
    ("MissingReference", "prise", "x: {<<: *sum, requires: [prise]}"),
    ("MissingReference", "nope", derived("a", "a: {metric: nope}")),
    ("MissingReference", "b,", derived("a + b", "a: {metric: sales}")),
    ("MissingReference", "nope", "", "nope"),
    ("MissingReference", "buyer_credit", "x: {<<: *sum, expr: buyer_credit}", "x", SECOND_MART),
    ("MissingReference", "nope", "", "", "@small: {of: nope, keep: [note], measures: [sales]}"),
    ("CircularDerivation", "x}", derived("a", "a: {metric: x}")),
    ("TypeCheckError", "note", "x: {<<: *sum, expr: note}"),
    ("TypeCheckError", "sum(", "x: {<<: *sum, expr: sum(amount)}"),
    ("GuardrailError", "quality_rows_failed", "quality_rows_failed: {<<: *sum}"),
    ("GrainMismatch", "credit", "x: {<<: *sum, expr: price * credit}"),
    ("GrainMismatch", "requires", "x: {<<: *sum, requires: [price, credit]}"),
    ("GrainViolation", "x]", "x: {<<: *sum, grain: customer, expr: credit}", "x"),
    ("FalseAdditivityClaim", "additive", "x: {<<: *sum, agg: avg}"),
    ("FalseAdditivityClaim", "additive", "x: {<<: *sum, agg: count_distinct}"),
    ("FalseAdditivityClaim", "distinct_count", "x: {<<: *sum, additivity: distinct_count}"),
    ("FalseAdditivityClaim", "additive", f"x: {{{STOCK}, additivity: additive}}"),
    ("NonAdditiveWithoutComponents", "non_additive", "x: {<<: *sum, additivity: non_additive}"),
    ("NonAdditiveWithoutComponents", "non_additive", "x: {additivity: non_additive}"),
    ("AdditivityViolation", "x]", f"x: {{{PER_SALE}}}", "x"),
    ("AdditivityViolation", "weight", f"weight: {{{PER_SALE}}}"),
    ("InvalidMetricShape", "x:", "x: {grain: sale, agg: sum, expr: amount}"),
    ("InvalidMetricShape", "x:", "x: {additivity: additive, agg: sum, expr: amount}", "x"),
    ("InvalidMetricShape", "sum", "x: {grain: sale, additivity: additive, agg: sum}", "x"),
    ("InvalidMetricShape", "x:", "x: {grain: sale, additivity: additive, expr: amount}", "x"),
    ("InvalidMetricShape", "sales /", f"x: {{{PER_SALE}, expr: sales / revenue}}"),
    ("InvalidMetricShape", "ratio", "x: {<<: *sum, additivity: ratio}"),
    ("InvalidMetricShape", "semi_additive", f"x: {{{STOCK}, additivity: semi_additive}}"),
    (
        "InvalidMetricShape",
        "semi_additive",
        "x: {<<: *sum, semi_additive: {over: day, rule: last}}",
    ),
    ("InvalidMetricShape", "true", "x: {<<: *sum, agg: max, flow: true}"),
    ("InvalidMetricShape", "filter", f"x: {{{PER_SALE}, {NOTED}}}"),
    ("InvalidMetricShape", "additive", derived("a", "a: {metric: sales}", "additive")),
    ("InvalidMetricShape", "b:", derived("a", "a: {metric: sales}, b: {metric: revenue}")),
    (
        "InvalidMetricShape",
        "account",
        f"x: {{{STOCK}, additivity: semi_additive, semi_additive: {{over: account, rule: last}}}}",
    ),
    ("MetricFilterInvalid", "region", filtered("dimension: region, op: eq, values: [EU]"), "x"),
    ("MetricFilterInvalid", "values", filtered("dimension: quantity, op: eq, values: [many]")),
    ("MetricFilterInvalid", "values", filtered("dimension: quantity, op: eq, values: [1, 2]")),
    ("MetricFilterInvalid", "note", filtered("dimension: quantity, op: eq, column: note")),
    ("MetricFilterInvalid", "boxes", filtered("dimension: quantity, op: in, column: boxes")),
    (
        "RatioOperandsDisagree",
        "ratio:",
        f"part: {{<<: *sum, {NOTED}}}\n  x: {{{PER_SALE.replace('revenue', 'part')}}}",
    ),
    ("InvalidMetricShape", "percentile", f"x: {{{PERCENTILE}}}"),
    ("InvalidMetricShape", "0.5", "x: {<<: *sum, p: 0.5}"),
    ("SpecParseError", "90", f"x: {{{PERCENTILE}, p: 90}}"),
    ("FalseAdditivityClaim", "additive", "x: {<<: *sum, agg: percentile, p: 0.5}"),
    ("TypeCheckError", "note", f"x: {{{PERCENTILE.replace('amount', 'note')}, p: 0.5}}"),
    ("UnprovableRollup", "x]", f"x: {{{PERCENTILE}, p: 0.5}}", "x", rollup()),
    ("UnprovableRollup", "x]", "x: {<<: *sum, cumulative: {window: all}}", "x", rollup()),
    ("InvalidMetricShape", "true", "x: {<<: *sum, mixed_inputs: true}"),
    ("InvalidMetricShape", "percent", "x: {<<: *sum, agg: max, expr: note, format: percent}"),
    ("MissingReference", "nope", derived("a", "a: {metric: sales, ignore: [note, nope]}")),
    ("MissingReference", "nope", converting(by="nope")),
    ("MissingReference", "nope", converting(end="nope")),
    ("InvalidMetricShape", "doc", converting(by="doc")),
    ("InvalidMetricShape", "each,", f"each: {{{PER_SALE}}}\n  " + converting("each")),
    ("InvalidMetricShape", "idle,", "idle: {<<: *sum}\n  " + converting("idle")),
    ("InvalidMetricShape", "filter", converting(more=f", {NOTED}")),
    ("InvalidMetricShape", "7 hours", converting().replace("days", "hours")),
    ("AdditivityViolation", "x]", converting(), "x"),
    ("UnprovableRollup", "x]", converting(), "", rollup()),
    ("MissingReference", "sail.", sharing("d: [customer.region, sail.note]")),
    ("MissingReference", "sale.nope", sharing("d: [customer.region, sale.nope]")),
    ("TypeCheckError", "sale.id", sharing("d: [customer.region, sale.id]")),
    ("TypeCheckError", "sale.doc", sharing("d: [sale.doc]")),
    ("GuardrailError", "sale.note]}", sharing("d: [sale.note], e: [sale.note]")),
    ("GuardrailError", "sales:", sharing("sales: [sale.note]")),
    ("UndeclaredRatioRows", "bottom", per("quantity")),
    ("UndeclaredRatioRows", "bottom", per("weight")),
    ("UndeclaredRatioRows", "bottom", per("height")),
    (
        "UndeclaredRatioRows",
        "bottom",
        per("id", ", filter: [{dimension: id, op: gte, values: [0]}]"),
    ),
    ("UndeclaredRatioRows", "bottom", per("quantity", f", filter: [{NOT_ZERO}]")),
    ("UnprovableRollup", "nope", "", "", rollup("nope", "sales")),
    ("UnprovableRollup", "doc", "", "", rollup("doc", "sales")),
    ("UnprovableRollup", "x]", "x: {<<: *sum}", "", rollup()),
    ("UnprovableRollup", "x]", "x: {<<: *sum, cumulative: {window: 2 days}}", "x", rollup()),
    ("UnprovableRollup", "x]", "x: {<<: *sum, agg: avg, additivity: non_additive}", "x", rollup()),
    ("UnprovableRollup AdditivityViolation", "x]", f"x: {{{PER_SALE}}}", "", rollup()),
]
ACCEPTED = [
    ("decimal(38,2)", "x: {template: takings}", "x"),
    ("decimal(12,2)", "x: {template: takings, agg: max}", "x"),
    ("int", "x: {<<: *sum, expr: buyer_credit, per_row: true}", "x"),
    ("int", "x: {<<: *sum, agg: count, expr: '*'}"),
    ("decimal(38,9)", "x: {<<: *sum, agg: median, additivity: non_additive}"),
    ("int", f"x: {{{STOCK}, additivity: additive, flow: true}}"),
    ("decimal(38,2)", filtered("dimension: sold_year, op: eq, values: [2024-01-01]"), "x"),
    ("decimal(38,2)", filtered("dimension: note, op: is_null")),
    ("decimal(38,9)", per("boxes")),
    ("decimal(38,9)", per("quantity", ", filter: [{dimension: quantity, op: gt, values: [0]}]")),
    ("decimal(38,9)", per("quantity", f", filter: [{NOT_ZERO}, {KNOWN}]")),
    ("decimal(38,9)", f"x: {{{PER_SALE}, expr: revenue / sales}}"),
    ("decimal(38,9)", per("quantity", flag=", includes_zero_denominator: true")),
    ("decimal(38,9)", per("id", ", filter: [{dimension: id, op: not_in, values: [0]}]")),
    ("decimal(38,9)", f"x: {{grain: sale, {PER_SALE}}}", "x", rollup("id", "x, revenue, sales")),
    ("int", derived("a", "a: {metric: quality_rows_failed}")),
    ("decimal(38,9)", f"x: {{{PERCENTILE}, p: 0}}"),
    ("decimal(38,9)", converting()),
    ("decimal(38,9)", f"part: {{<<: *sum, {NOTED}}}\n  x: {{{PART_EACH}, mixed_inputs: true}}"),
]


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case[0])
def test_a_refusal_has_its_code_its_place_and_a_fix(case):
    codes, text, *arguments = case
    written = specs(*arguments)

    with pytest.raises(BloomeryError) as refusal:
        compiled(written)

    first, *_ = failures = refusal.value.failures
    assert [each.code for each in failures] == codes.split()
    assert written.splitlines()[first.at.line - 1][first.at.column - 1 :].startswith(text)
    assert first.hint


@pytest.mark.parametrize("case", ACCEPTED)
def test_a_sound_metric_has_its_type(case):
    expected, *arguments = case

    assert str(compiled(specs(*arguments)).metric_named["x"].type) == expected


def test_an_unreachable_metric_is_a_warning_that_reaches_its_readers():
    ir = compiled(
        specs(
            "margin: {<<: *sum, expr: price - cost}\n  " + derived("a", "a: {metric: margin}"),
            "margin",
        )
    )

    assert ir.metric_named["margin"].definition == Unreachable(("cost",))
    assert ir.metric_named["x"].definition == Unreachable(("cost",), via=("margin",))
    assert [each.code for each in ir.warnings].count("UnreachableMetric") == 2


@pytest.mark.parametrize(
    "keys", ["", "requires: [price]", "grain: sale, agg: sum", "agg: sum, expr: amount"]
)
def test_an_outline_that_no_mart_lists_is_a_warning_that_reaches_its_readers(keys):
    outline = f"later: {{additivity: additive, {keys}}}\n  "

    ir = compiled(specs(outline + derived("a", "a: {metric: later}")))

    assert [each.message for each in ir.warnings if each.code == "UnreachableMetric"] == [
        "the metric 'later' is unreachable: it needs all of `grain`, `agg` and `expr`",
        "the metric 'x' is unreachable: it reads later, which cannot be computed",
    ]


def test_all_mistakes_come_at_once_and_their_readers_stay_quiet():
    wrong = "a: {<<: *sum, expr: nope}\n  b: {<<: *sum, agg: avg}\n  c: {additivity: ratio}\n  "

    with pytest.raises(BloomeryError) as refusal:
        compiled(specs(wrong + derived("n", "n: {metric: a}")))

    codes = sorted(each.code for each in refusal.value.failures)
    assert codes == ["FalseAdditivityClaim", "InvalidMetricShape", "MissingReference"]


def test_a_long_chain_of_derived_metrics_is_refused_once():
    links = (derived("a", f"a: {{metric: m{n}}}").replace("x:", f"m{n + 1}:") for n in range(1100))

    with pytest.raises(BloomeryError, match="more than 64 levels") as refusal:
        compiled(specs("\n  ".join(["m0: {<<: *sum}", *links])))

    assert len(refusal.value.failures) == 1


def test_a_measure_at_another_grain_is_named_in_the_error():
    with pytest.raises(BloomeryError) as refusal:
        compiled(specs("x: {<<: *sum, grain: customer, expr: credit}", "x"))

    assert [(each.measure, each.grain) for each in refusal.value.offending_measures] == [
        ("x", "customer")
    ]
