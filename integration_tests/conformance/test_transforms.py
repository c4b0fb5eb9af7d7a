"""Chains that the conformance table cannot hold."""

from decimal import Decimal

from bloomery.doctor.mappings import FAILS, RATES, chain, read
from bloomery_core.base import types
from bloomery_core.base.types import STRING

D = Decimal


def test_a_long_chain_runs(engine):
    links = [("strip_prefix", "0"), "to_int", ("multiply", 1), ("coalesce", 7), "to_string"] * 8
    source = engine.table({"v": STRING}, [["012"], [""], ["x"]])
    assert read(engine, {"x": chain("string", *links)}, source) == [["12"], ["7"], [FAILS]]


def test_convert_finds_one_rate_or_fails(engine):
    rates = [
        ("EUR", "USD", "1.10", "2024-01-01", "2024-02-01"),
        ("EUR", "USD", "1.10", "2024-01-01", "2024-02-01"),
        ("EUR", "USD", "1.20", "2024-02-01", None),
        ("EUR", "GBP", "0.85", "2024-01-01", None),
        ("CHF", "USD", "1.00", "2024-01-01", "2024-03-01"),
        ("CHF", "USD", "2.00", "2024-02-01", "2024-04-01"),
        ("IDR", "USD", "0.000061234567891", "2024-01-01", None),
        ("SEK", "USD", "0.10", "2024-01-01", "someday"),
    ]
    expected = {
        ("10", "EUR", "2024-01-31"): 11,
        ("10", "EUR", "2024-02-01"): 12,
        ("10", "EUR", "2023-12-31"): FAILS,
        ("10", "USD", "2020-01-01"): 10,
        ("10", "CHF", "2024-01-15"): 10,
        ("10", "CHF", "2024-02-15"): FAILS,
        ("10", "CHF", "2024-03-15"): 20,
        ("10", "CHF", "2024-04-01"): FAILS,
        ("1e12", "IDR", "2024-01-01"): D("61234567.89"),
        ("10", "SEK", "2024-01-01"): FAILS,
        ("10", None, "2024-01-01"): FAILS,
        ("10", "EUR", None): FAILS,
        (None, "XXX", "2024-01-01"): None,
    }
    links = [("to_decimal", 18, 2), ("convert", "currency", "USD", "day")]
    context = {"siblings": {"currency": STRING, "day": types.DATE}, "currency_in": "currency"}
    fields = {
        "currency": chain("string", start="$.currency"),
        "day": chain("date", start="$.day"),
        "usd": chain("decimal(18,2)", *links, fx_rates=RATES, **context),
    }
    rows = read(
        engine,
        fields,
        engine.table(dict.fromkeys(("v", "currency", "day"), STRING), list(expected)),
        engine.table(dict.fromkeys(("base", "quote", "rate", "starts", "ends"), STRING), rates),
    )
    assert dict(zip(expected, (row[-1] for row in rows), strict=True)) == expected
