import pytest
from hypothesis import given, settings, strategies as st

from bloomery import Direction, Edge, Graph, Node, NodeKind, lineage, node_labels, resolve
from tests.analysis.shop import shop


def walked(root, direction="upstream", *edits, **options):
    graph = resolve(shop(*edits)).graph
    node = (graph.with_columns if options.get("columns") else graph).named[root]
    return lineage(graph, node, direction, **options)


def values(root, direction="upstream"):
    graph = resolve(shop()).graph.with_columns.of_values
    return lineage(graph, graph.named[root], direction)


def edges(walk):
    return {f"{edge.src.name} {edge.label} {edge.dst.name}" for edge in walk.edges}


def names(walk):
    return {node.name for node in walk.nodes}


def node(name):
    return Node(NodeKind.METRIC, str(name))


def graph_of(pairs):
    return Graph.of(Edge(node(src), node(dst), "requires_metrics") for src, dst in pairs)


def test_upstream_runs_from_a_metric_to_its_source_columns():
    assert edges(walked("metric.per_line")) == {
        "source.raw_lines.$.qty direct line.quantity",
        "source.raw_lines.$.qty recipe:from_total line.unit_price",
        "source.raw_lines.$.total recipe:from_total line.unit_price",
        "line.quantity canonical canonical.quantity",
        "line.unit_price canonical canonical.cf_1",
        "canonical.quantity requires metric.m_1",
        "canonical.cf_1 requires metric.m_1",
        "metric.m_1 requires_metrics metric.per_line",
        "metric.line_count requires_metrics metric.per_line",
    }


def test_downstream_goes_on_to_marts_rollups_and_exposures():
    assert edges(walked("metric.m_1", Direction.DOWNSTREAM)) == {
        "metric.m_1 measure mart.lines",
        "mart.lines rollup mart.monthly",
        "metric.m_1 requires_metrics metric.per_line",
        "metric.per_line depends_on exposure.board",
    }


def test_an_id_names_the_node_and_the_name_is_its_label():
    assert node_labels(shop("revenue", "sales")) == {
        "canonical.cf_1": "canonical.unit_price",
        "metric.m_1": "metric.sales",
    }


def test_both_leaves_out_an_edge_that_bypasses_the_root():
    walk = lineage(graph_of(["ab", "bc", "ac"]), node("b"), Direction.BOTH)
    assert {edge.src.name + edge.dst.name for edge in walk.edges} == {"ab", "bc"}


def test_a_leaf_is_an_answer_and_is_not_truncated():
    walk = walked("metric.line_count", max_depth=0)
    assert (walk.nodes, walk.edges, walk.truncated) == ((walk.root,), (), False)


def test_a_negative_depth_is_a_value_error():
    with pytest.raises(ValueError, match="max_depth"):
        walked("metric.per_line", max_depth=-1)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)).filter(lambda pair: pair[0] < pair[1])),
    st.integers(0, 4),
)
def test_a_bounded_walk_has_the_nodes_within_reach_and_the_edges_between_them(pairs, depth):
    layers = [{0}]
    for _ in range(7):
        layers.append(layers[-1] | {dst for src, dst in pairs if src in layers[-1]})
    near = layers[depth]

    walk = lineage(graph_of(pairs), node(0), Direction.DOWNSTREAM, max_depth=depth)

    assert walk.nodes == tuple(map(node, sorted(near)))
    assert walk.edges == graph_of(pair for pair in pairs if near.issuperset(pair)).edges
    assert walk.truncated == (near != layers[-1])


def test_columns_follow_an_expression_into_each_mart_and_dashboard():
    root = "source.raw_orders.$.status"
    assert names(walked(root, "downstream")) == {root, "order.status"}
    found = edges(values(root, "downstream"))
    assert {
        "order.status expr order.is_paid",
        "order.is_paid flatten mart.lines.o_is_paid",
        "order.status flatten mart.orders.status",
        "mart.orders depends_on exposure.crm_sync",
    } <= found
    assert not any("metric." in edge for edge in found)


def test_columns_show_what_a_measure_a_summary_and_a_rollup_read():
    assert edges(values("metric.northern_orders")) == {
        "source.raw_orders.$.order_id direct order.order_id",
        "order.order_id expr metric.northern_orders",
        "order.order_id flatten mart.orders.order_id",
        "mart.orders.order_id expr metric.northern_orders",
    }
    assert "source.raw_lines.$.qty" in names(values("mart.orders.units"))
    assert "order.placed" in names(values("mart.monthly.sold_month"))


def test_columns_cross_an_entity_that_reads_another():
    walk = walked(
        "line.quantity", "upstream", "raw_lines", "silver.order", "$.qty", "$.note", columns=True
    )
    assert "source.raw_orders.$.note" in names(walk)


@pytest.mark.parametrize("columns", [False, True])
@pytest.mark.parametrize(
    "mistake",
    [
        ("[trim]", "[trimm]"),
        ("[trim]", "[to_int]"),
        ("via: line_order, prefix", "via: nowhere, prefix"),
        ('agg: sum, expr: "unit', 'agg: avg, expr: "unit'),
        ("[per_line]", "[nothing]"),
        ("of: lines", "of: nothing"),
        ("base: line", "base: nothing"),
        ("grain: line, agg: count", "grain: nothing, agg: count"),
    ],
)
def test_it_answers_on_specs_that_do_not_compile(mistake, columns):
    walk = walked("metric.m_1", "upstream", *mistake, columns=columns)
    assert "source.raw_lines.$.total" in names(walk)
