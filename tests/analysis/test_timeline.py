from bloomery import Facet, FacetDelta, MatchedBy, SpecVersion, timeline
from tests.analysis.edits import EDITS, NOTE, RENAME_NOTE
from tests.analysis.shop import shop


def followed(node, *edits):
    return timeline((SpecVersion(f"v{n}", shop(*edit)) for n, edit in enumerate(edits)), node)


def presence(found):
    return [entry.present for entry in found.entries]


def test_a_change_upstream_is_part_of_a_metrics_history():
    found = followed("metric.m_1", (), EDITS["path"][0], EDITS["recipe"][0])
    [change] = found.changes
    assert (change.node, change.before, change.after) == ("line.unit_price", "v1", "v2")
    assert [(delta.facet, delta.field) for delta in change.facets] == [(Facet.BODY, "value")]
    assert {"mart.lines", "mart.monthly", "exposure.board"} <= set(change.reaches)


def test_a_rule_that_decides_its_rows_is_too():
    [change] = followed("metric.line_count", (), ("max: 99", "max: 50")).changes
    assert change.node == "line"
    assert change.facets == (
        FacetDelta(
            Facet.QUALITY,
            "quantity_range fires when",
            "quantity < 1 or quantity > 99",
            "quantity < 1 or quantity > 50",
        ),
    )


def test_an_id_carries_a_metric_through_a_rename():
    found = followed("metric.m_1", (), ("revenue", "sales", *EDITS["metric"][0]))
    [change] = found.changes
    assert presence(found) == [True, True]
    assert (change.node, change.matched_by) == ("metric.sales", MatchedBy.ID)


def test_a_name_carries_it_through_adopting_an_id_but_not_through_editing_one():
    versions = ("id: m_1, ", ""), (), ("m_1", "m_2")
    assert presence(followed("metric.revenue", *versions)) == [True, True, False]
    assert presence(followed("metric.m_1", *versions)) == [True, True, False]


def test_a_field_is_followed_through_renamed_from():
    assert presence(followed("order.memo", (), RENAME_NOTE, (NOTE, ""))) == [True, True, False]
