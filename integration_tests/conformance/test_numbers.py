"""`parse_number` reads what fits its format, and fails on all else."""

import random
from decimal import Decimal

from bloomery.doctor.mappings import FAILS, chain, outcomes, read
from bloomery_core.base.types import STRING

D = Decimal
GERMAN, ENGLISH = ("parse_number", ",", "."), ("parse_number", ".", ",")


def each(value, *texts):
    return dict.fromkeys(texts, value)


FORMATS = [
    (
        "decimal(12,2)",
        [GERMAN],
        each(D("1234.5"), "1.234,50", "1234,5", " 1.234,50 €", "EUR 1.234,50", "+1.234,499")
        | each(
            -5, "-5", "5-", "(5)", "-€5", "€ -5", "(5 €)", "€ (5,00)", "(5) €", "5- €", "\u22125"
        )
        | each(FAILS, "12.50", "0.125", "1,234.50", "1234.567", "1.2345", "1.23.456", "1 2", "1e3")
        | each(FAILS, "(-5)", "(5", "--5", "-5-", "€5€", "-", "€", "12,-", "5 Mio", "5%", "1,2,3")
        | {"1.250": 1250, ",5": D("0.5"), "007": 7, " ": None, "12.345.678.901": FAILS},
    ),
    (
        "decimal(12,2)",
        [ENGLISH],
        {"$1,234,567.89": D("1234567.89"), "₹12,34,567": 1234567, "Rs.500": 500, "(US$ .5)": -0.5}
        | each(0, " $-   ", "- €")
        | each(FAILS, "12,50", "1,23", "1.234,50", "12,34,56", "5 CR", "$5K"),
    ),
    (
        "decimal(12,2)",
        [("parse_number", ",", " ", "kg")],
        {"1 234,5 kg": D("1234.5"), "1 234": 1234} | each(FAILS, "5 €", "12 34", "1.5"),
    ),
    (
        "decimal(12,2)",
        [("parse_number", ".", ",", "", "true")],
        each(D("0.3"), "0.3", ".300", "0.30000000000000004", "0.29999999999999993")
        | each(FAILS, "0.301", "0.3001", "0.004", "1,000.125", "$5", "5 EUR")
        | {"(1,000.25)": D("-1000.25")},
    ),
    ("int", [("parse_number", ".", "'")], {"CHF 1'000.00": 1000, "1\u2019000": 1000, "1.5": FAILS}),
    ("float", ["parse_number"], {"0.0000000000125": 1.25e-11, "1,000": FAILS}),
    ("decimal(6,4)", [("parse_number", ",", "", "%"), ("divide", 100)], {"12,5 %": D("0.125")}),
    ("decimal(4,2)", [ENGLISH, ("coalesce", 0)], {"0.00499999999999": 0, "": 0, "x": FAILS}),
    ("int", [ENGLISH, ("multiply", 100), "to_int"], {"$1,000.25": 100025}),
]


def test_a_number_is_read_in_its_format_or_fails(engine):
    for (_, links, expected), found in zip(FORMATS, outcomes(engine, FORMATS), strict=True):
        assert found == expected, links


def test_the_sign_of_another_currency_fails(engine):
    source = engine.table({"v": STRING}, [["5 €"], ["EUR 5"], ["5"], ["$5"], ["5 GBP"]])
    fields = {"x": chain("int", GERMAN, currency_in="EUR")}
    assert read(engine, fields, source) == [[5], [5], [5], [FAILS], [FAILS]]


def test_the_other_convention_is_never_read_as_another_number(engine):
    draw = random.Random(0)
    numbers = [D(draw.randint(-(10 ** draw.randint(1, 11)), 10**6)) / 100 for _ in range(150)]
    english = [f"{number:,.2f}" for number in numbers]
    german = [text.translate(str.maketrans(",.", ".,")) for text in english]
    cases = [("decimal(14,2)", [link], english + german) for link in (ENGLISH, GERMAN)]
    as_english, as_german = outcomes(engine, cases)
    assert as_english == dict(zip(english, numbers, strict=True)) | each(FAILS, *german)
    assert as_german == dict(zip(german, numbers, strict=True)) | each(FAILS, *english)
