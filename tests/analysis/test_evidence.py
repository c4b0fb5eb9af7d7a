import pytest

from bloomery import (
    FieldProvenance,
    Gap,
    OpenDecision,
    Provenance,
    RecipeOption,
    Stage,
    UnreachableMetric,
    evaluate,
    load_catalog,
    load_project,
    project_fingerprint,
    resolve,
)
from bloomery.errors import CircularDerivation, MissingReference
from tests.analysis.shop import SHOP, shop, shop_ir

REACHABLE = ("line_count", "northern_orders", "per_line", "revenue")


def test_an_unreachable_metric_names_its_leaves_and_the_metrics_between():
    resolution = resolve(shop())
    assert resolution.reachable_metrics == REACHABLE
    assert resolution.unreachable_metrics == (
        UnreachableMetric("outlay", ("cost", "tax")),
        UnreachableMetric("outlay_per_line", ("cost", "tax"), ("outlay",)),
    )


def test_provenance_tells_recipes_from_direct_and_native_fields():
    assert [each for each in resolve(shop()).provenance if each.entity == "line"] == [
        FieldProvenance("line", "line_id", "shop.yaml", Provenance.NATIVE),
        FieldProvenance("line", "order_id", "shop.yaml", Provenance.NATIVE),
        FieldProvenance("line", "quantity", "shop.yaml", Provenance.DIRECT),
        FieldProvenance("line", "unit_price", "shop.yaml", Provenance.RECIPE, "from_total"),
    ]


def test_the_topological_order_has_each_node_after_its_inputs():
    resolution = resolve(shop())
    position = {node: index for index, node in enumerate(resolution.topo_order)}
    assert sorted(position) == list(resolution.graph.nodes)
    assert all(position[edge.src] < position[edge.dst] for edge in resolution.graph.edges)


def test_the_catalog_may_be_passed_apart():
    catalog, _, rest = SHOP.partition("---\n")
    apart = resolve(load_project({"shop.yaml": rest}), load_catalog(catalog))
    assert apart == resolve(shop())


@pytest.mark.parametrize(
    ("edit", "error"),
    [
        (("[unit_price, quantity]", "[unit_prize]"), MissingReference),
        (("numerator: revenue", "numerator: per_line"), CircularDerivation),
    ],
)
def test_resolve_raises_where_evaluate_returns(edit, error):
    with pytest.raises(error):
        resolve(shop(*edit))
    evidence = evaluate(shop(*edit))
    assert evidence.stage_reached is Stage.RESOLVE
    assert [type(refusal) for refusal in evidence.refusals] == [error]
    assert (evidence.reachable, evidence.entities, evidence.fingerprint) == ((), (), None)


def test_complete_evidence():
    evidence = evaluate(shop())
    assert (evidence.stage_reached, evidence.refusals) == (Stage.COMPLETE, ())
    assert evidence.fingerprint == project_fingerprint(shop_ir())
    assert evidence.entities == ("customer", "line", "order")
    lines, _ = evidence.marts
    assert (lines.name, lines.grain, lines.measures) == ("lines", "line", ("line_count", "revenue"))
    assert {"sold_month", "o_status"} <= set(lines.dimensions)
    assert any("cost" in advisory.message for advisory in evidence.advisories)


def test_open_decisions_tell_the_two_edits_apart_and_keep_the_catalogs_order():
    options = (RecipeOption("landed", ("cost",)), RecipeOption("listed", ("cost",)))
    blocks = ("outlay", "outlay_per_line")
    assert evaluate(shop("id: landed", "id: shipped")).unresolved[0].options[0].id == "shipped"
    assert evaluate(shop()).unresolved == (
        OpenDecision("cost", Gap.UNMAPPED, "line", "cost", options, blocks),
        OpenDecision("tax", Gap.UNLINKED, "line", None, (), blocks),
    )


def test_an_entity_with_several_mappings_has_no_single_edit():
    mapping = SHOP.split("---\n")[2].replace("raw_lines", "old_lines")
    evidence = evaluate(load_project({"a.yaml": SHOP, "b.yaml": mapping}))
    assert evidence.unresolved == ()
    assert [metric.name for metric in evidence.unreachable] == ["outlay", "outlay_per_line"]


@pytest.mark.parametrize(
    ("edit", "stage", "code", "entities"),
    [
        (("[trim]", "[trimm]"), Stage.TYPECHECK, "UnknownTransformError", 0),
        (("[per_line]", "[nothing]"), Stage.GUARDRAILS, "DanglingExposure", 3),
    ],
)
def test_a_refusal_comes_back_with_all_that_was_found_before_it(edit, stage, code, entities):
    evidence = evaluate(shop(*edit))
    assert (evidence.stage_reached, evidence.fingerprint) == (stage, None)
    assert [refusal.code for refusal in evidence.refusals] == [code]
    assert (evidence.reachable, len(evidence.entities)) == (REACHABLE, entities)
