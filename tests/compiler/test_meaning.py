"""What valid specs mean."""

import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
import yaml

from bloomery import DefaultNaming
from bloomery.targets.compile import artifacts_of
from bloomery_core.base import types
from bloomery_core.compiler import build_project_ir
from bloomery_core.ir.terms import Const, Read, walk
from bloomery_core.spec import load_project
from tests.compiler.sample import SAMPLE, build_on_empty_sources, compiled, edited


def rules_of(ir, entity, mapping=0):
    return {r.name: str(r.disposition) for r in ir.entity_named[entity].mappings[mapping].rules}


def test_an_inline_mapping_means_what_two_documents_mean():
    inline = """
    spec_version: 1
    entities:
      item:
        grain: g
        key: [id]
        source: items
        each: $.parts
        unmapped: [$._load_id]
        fields:
          twice: {type: int, expr: n * 2}
          id: {type: int, from: "@index"}
          n: {type: int, transform: [trim, to_int], quality: [{rule: unique, on_fail: flag}]}
          day: date
    """
    declared = """
    spec_version: 1
    entities:
      item: {grain: g, key: [id], fields: {twice: int, id: int, n: int, day: date}}
    """
    mapping = """
    mapping_version: 1
    source: items
    target: item
    each: $.parts
    unmapped: [$._load_id]
    key: {id: {from: "@index"}}
    fields:
      day: {from: $.day}
      n: {from: $.n, transform: [trim, to_int], quality: [{rule: unique, on_fail: flag}]}
      twice: {expr: n * 2}
    """
    ir = compiled(inline)
    order = [filled.field for filled in ir.entities[0].mappings[0].fields]

    assert ir == build_project_ir(load_project({"a": declared, "b": mapping}))
    assert order.index("n") < order.index("twice")


def test_the_fingerprint_ignores_layout_and_follows_meaning():
    documents = list(yaml.load_all(SAMPLE, yaml.BaseLoader))
    files = {f"{9 - n}.yaml": yaml.dump(each, sort_keys=False) for n, each in enumerate(documents)}
    # The dump quotes `true`, which would make the exclusion compare text.
    files = {name: text.replace("'true'", "true") for name, text in files.items()}

    assert build_project_ir(load_project(files)).fingerprint == compiled().fingerprint
    assert compiled(edited({"min: 1, on": "min: 2, on"})).fingerprint != compiled().fingerprint


def test_the_fingerprint_is_the_same_under_another_hash_seed():
    code = "from tests.compiler.sample import compiled; print(compiled().fingerprint)"
    root = Path(__file__).parents[2]
    printed = subprocess.check_output([sys.executable, "-Rc", code], cwd=root, text=True)
    assert printed.strip() == compiled().fingerprint


def test_implicit_rules_quarantine_only_where_rejects_are_kept():
    order, line = rules_of(compiled(), "order"), rules_of(compiled(), "line", 1)

    assert order["order_id_coercible"] == order["customer_id_not_null"] == "quarantine"
    assert line["order_id_coercible"] == line["sku_not_null"] == "fail"
    assert order["placed_at_coercible"] == "fail"  # dedupe orders by it
    assert order["total_assert_range"] == order["_load_id_not_null"] == "fail"
    assert line["amount_direct"] == "fail"
    assert rules_of(compiled(), "tariff")["since_not_null"] == "fail"


def test_a_written_rule_overrides_an_implicit_one_but_never_admits_a_null_key():
    flag = ", quality: [{rule: not_null, on_fail: flag}]"
    edits = {'from: "$.id"': f'from: "$.id"{flag}', "required: true": f"required: true{flag}"}
    rules = rules_of(compiled(edited(edits)), "order")

    assert (rules["order_id_not_null"], rules["customer_id_not_null"]) == ("quarantine", "flag")


def test_repeated_rules_are_numbered_in_the_order_written():
    warning = "{rule: range, min: 5, on_fail: flag}"
    text = edited({"min: 1, on_fail: fail}]}": f"min: 1, on_fail: fail}}, {warning}]}}"})
    rules = rules_of(compiled(text), "line", 1)

    assert (rules["quantity_range_min"], rules["quantity_range_min_2"]) == ("fail", "flag")


@pytest.mark.parametrize(
    ("links", "admitted"),
    [
        ("{enum_map: {P: paid}}, {enum_map: {O: open}}", {"paid", "open"}),
        ("{enum_map: {P: p, O: open}}, {enum_map: {p: paid}}", {"paid", "open"}),
        ("upper, {enum_map: {P: paid}}, upper, {concat: '!'}", {"PAID!"}),
        ("{enum_map: {P: ' a-b.c'}}, trim, {strip_prefix: a}, {replace: ['.', '']}", {"-bc"}),
    ],
)
def test_in_enum_admits_what_the_chain_makes_of_each_target(links, admitted):
    ir = compiled(edited({"{enum_map: {P: paid, O: open}}": links}))
    [rule] = (r for r in ir.entity_named["order"].mappings[0].rules if r.kind == "in_enum")
    assert {part.value for part in walk(rule.violation) if isinstance(part, Const)} == admitted


@pytest.mark.parametrize("bound", ["2024-01-31T12:00:00", "'2024-01-31T12:00:00'"])
def test_a_time_is_not_cut_to_the_date_that_it_bounds(bound):
    ir = compiled(edited({"since: date": f"since: {{type: date, assert: {{min: {bound}}}}}"}))
    [rule] = (r for r in ir.entity_named["tariff"].mappings[0].rules if r.kind == "assert")
    assert rule.violation.args[1].value == datetime(2024, 1, 31, 12)


def test_a_canonical_name_in_capitals_is_required_too():
    metric = "  gross: {template: line_sum, expr: PRICE}\n  growth:"
    ir = compiled(edited({"  growth:": metric}))
    assert ir.metric_named["gross"].definition.missing == ("price",)


def test_a_field_that_reads_ingestion_metadata_supplies_it():
    edits = {'"$._load_id", ': "", "value: web": "from: $._load_id"}
    [mapping] = compiled(edited(edits)).entity_named["order"].mappings
    assert "_load_id" in dict(mapping.ingestion)


@pytest.mark.parametrize(
    ("condition", "read_as"),
    [
        ("op: eq, values: [true]", types.BOOL),
        ("op: eq, values: ['true']", types.STRING),
        ("op: in, values: [1, 2]", types.INT),
        ("op: gt, values: [9.99]", types.DecimalType(38, 18)),
        ("op: gt, values: [1e6]", types.DecimalType(38, 18)),
        ("op: eq, values: [.5]", types.DecimalType(38, 18)),
        (f"op: in, values: [1, {10**24}]", types.DecimalType(38, 13)),
        ("op: in, values: [1E6, 010]", types.STRING),
        ("op: gt, values: [010]", types.STRING),
        ("op: in, values: [0, test]", types.STRING),
        ("op: lt, values: [2020-01-01]", types.DATE),
        ("op: is_null, values: [false]", types.STRING),
    ],
)
def test_an_exclusion_reads_the_source_as_its_literals_ask(condition, read_as):
    ir = compiled(edited({"op: eq, values: [true]": condition}))
    [excluded] = ir.entity_named["order"].mappings[0].exclude
    assert [part.type for part in walk(excluded) if isinstance(part, Read)] == [read_as]


@pytest.mark.parametrize(
    ("expr", "amount"),
    [
        ("trim(cents)", "2.35"),
        ("round(cents, 1)", "2.30"),
        ("case when cents > 10 then 1 end", None),
    ],
)
def test_an_untyped_operand_outside_arithmetic_is_read_as_its_use_asks(expr, amount):
    text = edited({"types: {cents: int}, expr: cents / 100": f"expr: '{expr}'"})
    host = build_on_empty_sources(text, compiled(text))
    host.fetch(
        "insert into bronze.till_lines by name select 'R1' receipt, 0 n, 'A1' \"item code\", "
        "' 2.349' cents, '2024-01-01' synced, 'u' uid"
    )
    host.build()
    assert host.fetch("select amount::text from silver.line") == [(amount,)]


def test_a_marts_columns_come_in_authored_order_with_the_flag_last():
    names = [column.name for column in compiled().mart_named["lines"].columns]

    assert names[:7] == [
        "order_id",
        "position",
        "sku",
        "quantity",
        "amount",
        "order_order_id",
        "order_customer_id",
    ]
    assert names[-3:] == ["ordered_quarter", "ordered_year", "has_quality_flags"]
    assert "has_quality_flags" not in compiled().mart_named["customers"].column_named


def test_each_use_of_a_relationship_starts_from_the_next_appearance_of_its_entity():
    steps = "".join(f"      - {{via: referrer, prefix: {p}_, reading: current}}\n" for p in "ab")
    ir = compiled(edited({"      - summarize:": f"{steps}      - summarize:"}))

    assert [hop.origin for hop in ir.mart_named["customers"].hops] == ["", "a_"]
    assert not ir.warnings


def test_a_date_joins_each_timestamp_of_its_day():
    text = """
    spec_version: 1
    entities:
      day: {grain: g, key: [day], source: days, fields: {day: date}}
      tick:
        grain: g
        key: [moment]
        source: ticks
        fields: {moment: timestamp}
        quality: [{rule: referential, via: on_day, on_missing: flag}]
    relationships:
      - {name: on_day, from: tick, to: day, via: {moment: day}, cardinality: many_to_one}
    """
    marts = "marts: {ticks: {grain: tick, base: tick, flatten: [{via: on_day, prefix: the_}]}}"
    text = f"{text}\n---\nmarts_version: 1\n{marts}"
    host = build_on_empty_sources(text, compiled(text))
    host.fetch("insert into bronze.days (day) values ('2024-01-01')")
    host.fetch("insert into bronze.ticks (moment) values ('2024-01-01'), ('2024-01-01 09:00')")
    host.build()

    rows = host.fetch(
        "select the_day::text, has_quality_flags from gold.mart_ticks order by moment"
    )
    assert rows == [("2024-01-01", False)] * 2


def test_reconcile_keys_pair_by_name_and_then_by_what_is_left():
    sides = (
        'left: "sum(line.amount) by sku, order_id", right: "max(order.total) by order_id, status"'
    )
    ir = compiled(edited({"left: sum(line.amount) by order_id, right: order.total": sides}))
    assert ir.reconcile[0].right.by == ("status", "order_id")


def test_the_calendar_has_a_default_only_where_a_mart_has_measures():
    calendar = compiled(
        edited({"date_dimension: {start_year: 2020, end_year: 2030}\n": ""})
    ).date_dimension

    assert (calendar.start_year, calendar.end_year) == (1970, 2069)
    assert compiled("spec_version: 1\nentities: {}").date_dimension is None


@pytest.mark.parametrize(
    "edits",
    [
        {"price * quantity - rebate": "'coalesce(price, 0) * quantity / 2 - rebate + 1'"},
        {"price * quantity - rebate": "price / rebate + quantity"},
        {"shipping < 1000": "total + order_id < 1000"},
        {
            "list_price: float, details: variant}": "list_price: float}\n"
            "    quality: [{rule: expression, name: priced, expr: list_price > 0, on_fail: fail}]",
            "  growth:": "  listed: {template: line_sum, expr: list_price, grain: tariff}\n"
            "  share: {additivity: ratio, ratio: {numerator: revenue, denominator: listed}}\n"
            "  growth:",
        },
        {", {to_utc: Europe/Oslo}]": "], zone_in: UTC"},
        {"{parse_ts: ISO8601}, {to_utc: Europe/Oslo}": "{parse_ts: epoch_s}"},
        {"  line:": "  line:\n    quarantine: {retention: 1d, redact: ['@.note']}"},
        {"owner: crm": "quality: [{rule: referential, via: referrer, on_missing: flag}]"},
        {
            "rebate: {entity: line": "rebate: {entity: promotion",
            "order, via: order_id, cardinality: many": "promotion, via: id, cardinality: one",
        },
    ],
)
def test_what_only_looks_like_a_fault_compiles(edits):
    assert compiled(edited(edits)).warnings == ()


@pytest.mark.parametrize(
    ("edits", "code"),
    [
        ({"      position: int": "      position: int\n      note: string"}, "UnmappedField"),
        (
            {"  tariff:": "  spare: {grain: g, key: [id], fields: {id: int}}\n  tariff:"},
            "UnmappedEntity",
        ),
        (
            {"line, type: int, unit": "line, type: date, unit", "price * quantity": "price"},
            "UnlikeCatalog",
        ),
        ({"via: order_id, cardinality: many": "via: order_id, cardinality: one"}, "UnlikeCatalog"),
        (
            {
                "via: {referrer_id: id}": "via: {city: id}",
                "city: {type: string": "city: {type: int",
            },
            "UnjoinableRelationship",
        ),
        ({"list_price: float": "xmin: float"}, "UnportableName"),
        ({"    grants: {select: [analyst, support]}\n": ""}, "UndeclaredAudience"),
        (
            {
                "- {date:": "- {via: order_of_customer, prefix: now_, reading: current}\n"
                "      - {via: referrer, prefix: friend_, reading: current}\n      - {date:"
            },
            "AmbiguousJoin",
        ),
    ],
)
def test_warnings(edits, code):
    [warning] = compiled(edited(edits)).warnings
    assert (warning.code, bool(warning.at.line)) == (code, True)


def test_a_document_may_hold_only_relationships():
    apart = compiled(edited({"\nrelationships:\n": "\n---\nspec_version: 1\nrelationships:\n"}))
    assert apart.fingerprint == compiled(edited({})).fingerprint


def test_freshness_may_only_warn_and_count_minutes():
    ir = compiled(edited({"{warn_after: 6h, error_after: 1w}": "{warn_after: 90m}"}))
    for target, text in (("dbt", "count: 90"), ("sqlmesh", "in the last 90 minutes")):
        files = "".join(
            each.content for each in artifacts_of(ir, target, "duckdb", DefaultNaming())
        )
        assert text in files
        assert "error_after" not in files
        assert "freshness_error" not in files
