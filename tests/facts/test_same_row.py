"""Two readings of an entity that are joined on its key are one row."""

import pytest

from tests.facts.shop import codes, step

TWICE = "SELECT a.customer_id AS id, SUM(a.paid) AS x FROM silver.sale a"
CREDIT = """WITH handed AS (
    SELECT l.sale_id, c.credit FROM silver.line l JOIN silver.sale s ON s.id = l.sale_id
    JOIN silver.customer c ON c.id = s.customer_id
), taken AS (
    SELECT {by}, MAX(credit) AS credit FROM handed JOIN silver.sale again ON again.id = sale_id
    GROUP BY ALL
) SELECT 1 AS id, SUM(credit) AS x FROM taken"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{TWICE} JOIN silver.sale b ON a.id = b.id GROUP BY 1, b.cur", ""),
        (
            f"{TWICE} LEFT JOIN silver.sale b ON a.id = b.id AND b.shipping > 0 GROUP BY 1, b.cur",
            "CurrencyMismatch",
        ),
        (
            f"{TWICE} LEFT JOIN silver.sale b ON a.id = b.id AND b.cur = 'EUR' GROUP BY 1",
            "CurrencyMismatch",
        ),
        (CREDIT.format(by="again.customer_id"), ""),
        (CREDIT.format(by="again.customer_id, again.day"), "FanoutRisk"),
    ],
)
def test_a_total_is_judged_through_the_second_reading(body, expected):
    assert codes(*step(body, id="int", x="decimal(20,2)")) == expected
