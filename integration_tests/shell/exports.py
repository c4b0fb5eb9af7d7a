"""The files in `examples/exports`, and what three commands must make of them."""

from pathlib import Path

from integration_tests.harness.cases import Build

FILES = sorted((Path(__file__).parents[2] / "examples" / "exports").glob("*.csv"))
EXPECTED = Build(
    query={
        "--metrics order_count --by status": [
            ["delivered", 21],
            ["shipped", 4],
            ["placed", 3],
            ["returned", 2],
        ],
        "--metrics payment_count,total_amount --by order_year": [["2025-01-01", 34, 7229.53]],
    },
    rows={"select min(postcode) from silver.customer": [["01649"]]},
)
