import pytest

from bloomery import BackfillScope, ChangeClass, build_project_ir, load_project, plan
from bloomery.errors import ContractViolation, RenameTargetMissing
from tests.analysis.edits import EDITS, IN_SET, NOTE, ORDER, RENAME_NOTE
from tests.analysis.shop import SHOP, shop_ir


def planned(*edits):
    return plan(shop_ir(), shop_ir(*edits))


def classes(found):
    return sorted(f"{each.change_class} {each.subject}" for each in found.changes)


@pytest.mark.parametrize(("edit", "expected"), EDITS.values(), ids=EDITS)
def test_each_edit_has_its_class(edit, expected):
    assert classes(planned(*edit)) == sorted(expected.split(", "))


@pytest.mark.parametrize("edit", [(), RENAME_NOTE])
def test_a_version_does_not_differ_from_itself(edit):
    found = plan(shop_ir(*edit), shop_ir(*edit))
    assert not found.has_changes
    assert found.backfill_scope == BackfillScope((), False)


def test_moving_documents_between_files_is_no_change():
    files = {f"{9 - n}.yaml": f"# Moved.\n{text}" for n, text in enumerate(SHOP.split("---\n"))}
    assert not plan(shop_ir(), build_project_ir(load_project(files))).has_changes


def test_the_first_deploy_only_adds():
    found = plan(None, shop_ir())
    assert {each.change_class for each in found.changes} == {ChangeClass.ADDITIVE}
    assert {"entity:order", "field:note", "mart:lines", "metric:revenue"} <= {
        each.subject for each in found.changes
    }
    assert (found.backfill_scope.entities, found.downstream_impact) == ((), ())


def test_a_change_shows_both_versions():
    [change] = planned("[trim]", "[trim, lower]").changes
    assert (change.entity, change.old, change.new) == (
        "customer",
        "trim($.region)",
        "lower(trim($.region))",
    )


def test_a_renamed_metric_lists_what_cited_it():
    [change] = planned("revenue", "sales").changes
    assert (change.old, change.new) == ("revenue", "sales")
    assert change.citations == ("mart:lines", "metric:per_line", "rollup:monthly")


def test_a_rename_does_not_hide_a_metric_whose_name_it_takes():
    old = shop_ir(
        "  line_count: {",
        "  sales: {grain: line, agg: sum, expr: quantity, additivity: additive}\n  line_count: {",
    )
    assert classes(plan(old, shop_ir("revenue", "sales"))) == [
        "breaking metric:sales (former)",
        "rename metric:sales",
    ]


LINE_METRICS = "line_count per_line revenue"
ALL_METRICS = "line_count northern_orders per_line revenue"


@pytest.mark.parametrize(
    ("name", "backfill", "metrics", "exposures"),
    [
        ("description", "", "", ""),
        ("cost hint", "", "", ""),
        ("optional field", "", "", "crm_sync"),
        ("removed field", "", "", "crm_sync"),
        ("renamed field", "", "", "crm_sync"),
        ("metric renamed by id", "", "", ""),
        ("metric", "", "per_line revenue", "board"),
        ("path", "order", "", "crm_sync"),
        ("chain", "customer", "northern_orders", "crm_sync"),
        ("as of", "", "northern_orders", "crm_sync"),
        ("source", "line", LINE_METRICS, "board crm_sync"),
        ("rule", "order", ALL_METRICS, "board crm_sync"),
    ],
)
def test_what_an_edit_reaches(name, backfill, metrics, exposures):
    found = planned(*EDITS[name][0])
    assert list(found.backfill_scope.entities) == backfill.split()
    assert list(found.downstream_impact) == metrics.split()
    assert list(found.affected_exposures) == exposures.split()
    assert found.backfill_scope.restates_history == ("restating" in EDITS[name][1])


@pytest.mark.parametrize(
    ("edit", "replayed"),
    [
        (("[open, paid]", "[open, paid, void]"), "order line"),
        (("[open, paid]", "[open, void]"), "order line"),
        (("[open, paid]", "[open]"), ""),
        ((IN_SET, IN_SET.replace("quarantine", "flag")), "order line"),
        ((IN_SET, IN_SET.replace("quarantine", "fail")), ""),
        (("2000-01-01", "2001-01-01"), "order line"),
        (("status: {type: string,", "status: {type: string, transform: [lower],"), "order line"),
        (("min: 1, max: 99", "min: 0, max: 99"), "line"),
        (("min: 1, max: 99", "min: 2, max: 100"), "line"),
        (("min: 1, max: 99", "min: 1"), "line"),
        (("min: 1, max: 99", "min: 2, max: 9"), ""),
        ((", quality: [{rule: range, min: 1, max: 99, on_fail: quarantine}]", ""), "line"),
        (EDITS["path"][0], ""),
        (EDITS["renamed field with rules and readers"][0], ""),
    ],
)
def test_replay_follows_only_an_edit_that_can_free_rows(edit, replayed):
    assert list(planned(*edit).replay_scope.entities) == replayed.split()


def test_a_second_bound_tightens_although_it_renames_the_rule():
    assert plan(shop_ir(", max: 99", ""), shop_ir()).replay_scope.entities == ()


def test_a_child_that_flags_orphans_is_backfilled_instead_of_replayed():
    flags = ("on_missing: quarantine", "on_missing: flag")
    found = plan(shop_ir(*flags), shop_ir(*flags, "[open, paid]", "[open, paid, void]"))
    assert found.replay_scope.entities == ("order",)
    assert found.backfill_scope.entities == ("line", "order")


@pytest.mark.parametrize(
    ("field", "hint"),
    [
        ("memo: {type: string, renamed_from: nite}", "did you mean 'note'"),
        ("note: {type: string, renamed_from: remark}", "remove `renamed_from`"),
    ],
)
def test_a_stale_rename_is_refused_where_it_is_written(field, hint):
    with pytest.raises(RenameTargetMissing, match=hint) as refusal:
        planned(NOTE, f"      {field}\n")
    assert refusal.value.at.line == SHOP[: SHOP.index(NOTE)].count("\n") + 1


NO_FILTER = (", filter: [{dimension: c_region, op: eq, values: [north]}]", "")
NO_REGION = ("      region: {type: string, transform: [trim]}\n", "")
READS_CREDIT = (
    "dimension: c_region, op: eq, values: [north]",
    "dimension: c_credit, op: gt, values: [0]",
)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("decimal(12,2)", "decimal(10,2)"), "'line.unit_price' narrows .* 'per_line', 'revenue'"),
        ((*NO_FILTER, *NO_REGION), "'customer.region' is removed.* 'northern_orders'"),
        ((*READS_CREDIT, "decimal(6,2)", "decimal(5,2)"), "'customer.credit' narrows"),
    ],
)
def test_a_field_that_a_metric_reads_cannot_go_or_shrink(edit, message):
    with pytest.raises(ContractViolation, match=message):
        planned(*edit)


def test_a_field_can_go_once_its_metric_has_let_go_of_it():
    found = plan(shop_ir(*NO_FILTER), shop_ir(*NO_FILTER, *NO_REGION))
    assert [each.subject for each in found.breaking] == ["mart:orders", "field:region"]


UNIQUE_NOTE = (NOTE, "      note: {type: string, quality: [{rule: unique, on_fail: quarantine}]}\n")


@pytest.mark.parametrize("before", ["", "partition_by: [months(placed)]"])
def test_a_new_partition_restates_a_rule_that_looks_for_repeats_within_it(before):
    old, new = (
        shop_ir(*UNIQUE_NOTE, ORDER, f"{ORDER}    {partitioning}\n")
        for partitioning in (before, "partition_by: [days(placed)]")
    )
    found = plan(old, new)
    assert classes(found) == ["additive entity:order", "restating quality:note_unique"]
    assert list(found.downstream_impact) == ALL_METRICS.split()
    assert found.replay_scope.entities == ("order", "line")


SPARE_ID = (
    *(NOTE, f"{NOTE}      spare_id: {{type: int, expr: order_id}}\n"),
    "relationships:\n",
    "relationships:\n  - {name: known, from: line, to: order, via: {order_id: spare_id}, "
    "cardinality: many_to_one}\n",
    *("referential, via: line_order", "referential, via: known"),
)


@pytest.mark.parametrize(
    "edit",
    [
        ("{order_id: spare_id}", "{order_id: customer_id}"),
        ("int, expr: order_id", "int, expr: customer_id"),
    ],
)
def test_an_edit_to_what_orphans_are_looked_up_in_reaches_the_child(edit):
    found = plan(shop_ir(*SPARE_ID), shop_ir(*SPARE_ID, *edit))
    assert list(found.downstream_impact) == LINE_METRICS.split()


FLAGGED_NOTE = (
    *(NOTE, "      note: {type: string, quality: [{rule: length, max: 9, on_fail: flag}]}\n"),
    *("c_region, op: eq, values: [north]", "has_quality_flags, op: eq, values: [false]"),
    "exposures:\n",
    "exposures:\n  health: {kind: dashboard, owner: data, depends_on: {marts: [data_quality]}}\n"
    "  pager: {kind: application, owner: data, depends_on: {metrics: [quality_rows_failed]}}\n",
)


def test_an_edit_to_a_flagged_value_reaches_what_reads_the_flags():
    trimmed = ("note: {type: string,", "note: {type: string, transform: [trim],")
    found = plan(shop_ir(*FLAGGED_NOTE), shop_ir(*FLAGGED_NOTE, *trimmed))
    assert found.downstream_impact == ("northern_orders",)
    assert found.affected_exposures == ("crm_sync", "health", "pager")
