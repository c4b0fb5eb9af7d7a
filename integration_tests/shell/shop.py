"""What the sample shop must hold, worked out from its seeds."""

from integration_tests.harness.cases import Build

EXPECTED = Build(
    rows={
        "select order_id, customer_segment, total from gold.mart_orders where customer_id = 1": [
            [1001, "retail", 46.5],
            [1007, "retail", 22.5],
            [1009, "trade", 157.5],
        ],
        "select status, count(*) from gold.mart_orders group by 1": [
            ["delivered", 9],
            ["cancelled", 2],
            ["shipped", 2],
            ["placed", 1],
        ],
        "select failed_rules from silver.order__reject": [[["placed_at_coercible"]]],
        "select failed_rules from silver.order_line__reject": [
            [["quantity_coercible"]],
            [["quantity_range_min"]],
            [["line_of_order_referential"]],
        ],
        "select order_id from gold.mart_orders where is_repeat": [
            [order] for order in (1007, 1009, 1011, 1013, 1014, 1015)
        ],
        "select with_sku, orders from silver.bought_together where sku = 'PL-003'": [["PT-002", 2]],
        "select count(*), count(valid_to) from silver.customer": [[10, 2]],
    },
    query={
        "--metrics revenue,order_count --by ordered_month": [
            ["2025-01-01", 389.48, 5],
            ["2025-02-01", 593.49, 3],
            ["2025-03-01", 303.99, 4],
        ],
        "--metrics revenue_this_year --by ordered_year": [["2025-01-01", 1286.96]],
        "--metrics average_order_value --by customer_segment": [
            ["trade", 205.25],
            ["retail", 58.245],
        ],
    },
)
