"""Which rows of one id are copies, where their values alone do not tell."""

import json

import pytest

from integration_tests.days.test_rules import (
    INCREMENTAL,
    METADATA,
    entity,
    refusal,
    rows,
    warehouse,
)

REJECTS = "quarantine: {retention: 90d}"
DEDUPE = "dedupe: {keep: latest_by, field: _ingested_at, tie_break: [id]}"
IN_JSON = '{type: int, from: "$.n.a"}'
KINDS = pytest.mark.parametrize("kind", ["materialization: full", INCREMENTAL])
RATES = """\
  rate:
    grain: a rate
    key: [base, starts]
    source: rates
    fields: {base: string, quote: string, rate: int, starts: date, ends: date}
---
catalog_version: 1
vertical: copies
fx_rates: {relation: rate, from: base, to: quote, rate: rate, valid_from: starts, valid_to: ends}
"""


def delivered(first, *lines, n="int", more=""):
    """The row is out of the lag's reach, so that a ledger compares a later one with its own."""
    host = warehouse(
        entity(METADATA, "arrival_lag: 1h" * (INCREMENTAL in lines), *lines, fields=_fields(n)),
        more,
        items="(1, cast(null as text), 'a', timestamp '2024-01-01'), (2, null, 'b', '2024-01-05'))"
        " t(id, n, rid, landed)",
        rates="('EUR', 'USD', 2, date '2020-01-01', date '2021-01-01'))"
        " t(base, quote, rate, starts, ends)",
    )
    host.fetch(f"update bronze.items set n = {_literal(first)} where id = 1")
    host.build()
    return host


def deliver(host, text, landed="2024-01-06"):
    host.fetch(f"insert into bronze.items values (1, {_literal(text)}, 'a', '{landed}')")


def _fields(n):
    return f'{{id: int, day: {{type: date, value: "2024-01-01"}}, n: {n}}}'


def _literal(text):
    return "null" if text is None else f"'{text}'"


@KINDS
@pytest.mark.parametrize(
    ("n", "lines", "first", "copy", "other"),
    [
        ("int", [REJECTS], "abc", "abc", "xyz"),
        ("int", [REJECTS, DEDUPE], "abc", "abc", "xyz"),
        ("int", [REJECTS], "1", " 1.0", "xyz"),
        ("int", [], None, "", "xyz"),
        ("{type: int, quality: [{rule: coercible, on_fail: flag}]}", [], "abc", "abc", "xyz"),
        ("{type: int, quality: [{rule: unique, on_fail: flag}]}", [REJECTS], None, " ", "xyz"),
        ("{type: int, transform: [trim, to_int]}", [REJECTS], "abc", "abc", "xyz"),
        (IN_JSON, [REJECTS], '{"a": "x"}', '{"a": "x", "b": 1}', '{"a": "y"}'),
        (IN_JSON, [REJECTS], '{"a": 1', '{"a": 1', '{"a": 2'),
        ('{type: int, from: "@.a"}', [REJECTS, 'each: "$.n"'], "abc", "abc", "xyz"),
        ('{type: int, from: "@.a"}', [REJECTS, 'each: "$.n"'], *['[{"a": "x"}, {"a": "y"}]'] * 2,
         '[{"a": "y"}, {"a": "x"}]'),
    ],
)  # fmt: skip
def test_a_copy_passes_and_other_text_blocks(kind, n, lines, first, copy, other):
    host = delivered(first, kind, *lines, n=n)
    deliver(host, copy)
    host.build()
    deliver(host, other, "2024-01-07")
    assert "row_id_unique" in refusal(host)


@KINDS
@pytest.mark.parametrize(("first", "other"), [("5", "7"), ("abc", "xyz")])
def test_amounts_are_compared_whether_or_not_they_have_a_rate(kind, first, other):
    chain = "[{to_decimal: [9, 0]}, {convert: [EUR, USD, day]}]"
    n = f'{{type: "decimal(9,0)", currency_in: EUR, transform: {chain}}}'
    host = delivered(first, kind, REJECTS, n=n, more=RATES)
    deliver(host, other)
    assert "row_id_unique" in refusal(host)
    host.fetch(f"update bronze.items set n = '{first}' where id = 1")
    host.fetch("update bronze.rates set ends = '2030-01-01'")
    host.build()


@KINDS
@pytest.mark.parametrize("dedupe", ["", DEDUPE])
@pytest.mark.parametrize("spellings", [("-1", "-1.0"), ("-1.0", "-1")])
def test_copies_that_are_spelt_apart_give_one_reject_in_any_order(kind, dedupe, spellings):
    n = "{type: int, quality: [{rule: range, min: 0, on_fail: quarantine}]}"
    host = delivered(spellings[0], kind, REJECTS, dedupe, n=n)
    deliver(host, spellings[1], "2024-01-01")
    host.build()
    [(raw,)] = rows(host, "select raw from silver.item__reject where resolved_at is null")
    assert json.loads(raw)["n"] == "-1"


def test_a_ledger_that_kept_no_hashes_still_tells_copies_from_other_rows():
    host = delivered("abc", INCREMENTAL, REJECTS)
    forget = "alter table silver.item__ledger drop column _quality_unconverted"
    host.fetch(forget)
    deliver(host, "abc")
    deliver(host, "abc", "2024-01-03")
    host.build()
    host.fetch("delete from bronze.items where landed = '2024-01-06'")
    host.build()
    host.fetch(forget)
    deliver(host, "xyz", "2024-01-09")
    assert "row_id_unique" in refusal(host)


@KINDS
def test_an_erasure_takes_the_hash_too(kind):
    erasures = 'erasures: {source: requests, key: {id: "$.id"}}'
    host = warehouse(
        entity(
            kind, METADATA, REJECTS, erasures, fields=_fields("{type: int, classification: pii}")
        ),
        items="(1, 'abc', 'a', timestamp '2024-01-01'), (2, '1', 'b', '2024-01-30'))"
        " t(id, n, rid, landed)",
        requests="(9)) t(id)",
    )
    judged = "ledger" if kind == INCREMENTAL else "staged"
    hashed = f"select id from silver.item__{judged} where _quality_unconverted <> ''"
    host.build()
    assert rows(host, hashed) == [(1,)]
    host.fetch("insert into bronze.requests values (1)")
    host.build()
    assert rows(host, hashed) == []
