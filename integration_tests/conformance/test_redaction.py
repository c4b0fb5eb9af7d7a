"""What a reject's `raw` hides, as it is written and once it is stored."""

import json
from dataclasses import replace

import pytest

from bloomery.doctor.mappings import chain, entity_of, path, reading_of
from bloomery_core.base.types import STRING
from bloomery_core.ir.terms import Call, Ref
from bloomery_core.lower import redaction, sql
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.redaction import WITHHELD
from tests.support.engines import as_json

GONE = object()


def documents(leaf):
    """Each has a value at `$.v.user.ssn`, somehow."""

    def user(key="ssn"):
        return {"name": "Ann", **({} if leaf is GONE else {key: leaf})}

    def text(value):
        return json.dumps(value, separators=(",", ":"))

    return [
        {"user": user(), "ssn": "another's"},
        {"USER": user("SSN"), "empty": {}, "none": None, "list": []},
        {"user": [user(), None, 7, user("Ssn"), {}]},
        [{"user": user()}, {"user": []}],
        {"user": text(user())},
        {"user": text([user()])},
        {"user": "plain text", 'é"': "\\"},
    ]


UNSEARCHABLE = [
    '{"user": {"ssn": "CANARY"',
    '{"user": [[{"ssn": "CANARY"}]]}',
    json.dumps({"user": '{"ssn": "CANARY"'}),
    json.dumps({"user": ['{"ssn": "CANARY"}']}),
    json.dumps(json.dumps({"user": {"ssn": "CANARY"}})),
    r'{"user": {"\u0073sn": "CANARY", "ssn": {"a": ["CANARY"]}}}',
    '{"user": {"ssn": 1}, "user": {"ssn": "CANARY"}}',
]
TEXTS = [*map(json.dumps, documents("CANARY")), '{"user": {"n": 0.10000000000000000001}}']
N = {"n": chain("int", start="$.n")}
OPEN = entity_of(N, unmapped=(path("$.v"),))
HIDING = {
    "redact": (entity_of(N, ["$.v.user.ssn"], unmapped=(path("$.v"),)), GONE),
    "secret": (entity_of(N | {"x": chain("string", start="$.v.user.ssn")}, secret=["x"]), WITHHELD),
}


def recorded(engine, entity, texts):
    reading = reading_of(entity)
    query = sql.Pipeline(reading.ctes).finish({"n": sql.column("n"), "raw": reading.raw()})
    rows = engine.rows(query, things=engine.table({"v": STRING}, [[text] for text in texts]))
    return [raw for _, raw in sorted(rows)]


def cleaned(engine, entity, raws):
    """What the statement would leave, and how many rows it would write."""
    [update] = redaction.clean_raw(entity, Own("silver", "rejects"), "raw", "source")
    stored = sql.select(
        {"n": sql.column("n"), "raw": sql.op("text_to_variant", sql.column("v"))},
        engine.source("stored"),
    )
    where, value = update.args["where"].this, update.expressions[0].expression
    values = {"n": sql.column("n"), "raw": sql.column("raw"), "changed": sql.when(where, value)}
    query = sql.with_ctes({"rejects": stored}, sql.select(values, "rejects"))
    rows = sorted(engine.rows(query, stored=engine.table({"v": STRING}, [[r] for r in raws])))
    return [new or old for _, old, new in rows], sum(new is not None for *_, new in rows)


def unpacked(value):
    """JSON, with that which it holds as text read too."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        value = json.loads(value, parse_float=str)
    if isinstance(value, dict):
        return {key: unpacked(each) for key, each in value.items()}
    return [*map(unpacked, value)] if isinstance(value, list) else value


@pytest.mark.parametrize("how", HIDING)
def test_a_hidden_key_is_found_in_any_case_in_arrays_and_in_text(engine, how):
    entity, leaf = HIDING[how]
    expected = [*map(unpacked, documents(leaf)), {"user": {"n": "0.10000000000000000001"}}]
    texts = [*TEXTS, *UNSEARCHABLE, None]
    written = recorded(engine, entity, texts)
    stored, _ = cleaned(engine, entity, recorded(engine, OPEN, texts))
    for raws in (written, stored):
        assert "CANARY" not in repr(raws)
        assert [unpacked(as_json(raw)["v"]) for raw in raws[: len(TEXTS)]] == expected
        assert as_json(raws[-1])["v"] is None
    assert cleaned(engine, entity, stored)[1] == 0


LINES = json.dumps({"shop": "kept", "lines": [{"pin": "CANARY", "sku": "kept"}, {"PIN": "CANARY"}]})
EACH = {"each": path("$.v.lines")}


def fields(**starts):
    return N | {name: chain("string", start=start) for name, start in starts.items()}


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (fields(x="@.pin", y="@.sku"), EACH),
        (fields(x="@.pin", y="$.v.lines[0].sku"), EACH),
        (fields(x="$.v.lines.pin", y="@.sku"), EACH),
        (fields(x="$.v.lines", y="@index"), EACH),
        (fields(y="@.pin") | {"x": Call("upper", (Ref("y", STRING),), STRING)}, EACH),
        (fields(x=["$.v.lines[0].pin", "$.v.lines[1]"]), {}),
    ],
)
def test_a_secret_is_hidden_in_the_element_and_in_the_column(engine, values, options):
    entity = entity_of(values, secret=["x"], **options)
    before = replace(entity, fields=entity_of(values).fields)
    stored, _ = cleaned(engine, entity, recorded(engine, before, [LINES]))
    for raws in (recorded(engine, entity, [LINES]), stored):
        assert "CANARY" not in repr(raws)
        assert all(WITHHELD in raw and "kept" in raw for raw in raws)
