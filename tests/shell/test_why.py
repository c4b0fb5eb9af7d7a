"""`bloomery why`, on tables that the runner built."""

import json
from contextlib import nullcontext
from datetime import timedelta

import duckdb
import pytest

from bloomery.testing.memory import MemoryWarehouse
from tests.support.bare_host import BareHost

ORDERS = """\
spec_version: 1
entities:
  order:
    grain: an order
    key: [id]
    source: orders
    materialization: KIND
    exclude:
      - {from: "$.op", op: eq, values: [test], before_dedupe: true}
      - {from: "$.op", op: eq, values: [delete]}
    dedupe: {keep: latest_by, field: at, tie_break: [amount]}
    quarantine: {retention: 2d}
    fields:
      id: int
      at: int
      amount: {type: int, quality: [{rule: range, min: 0, on_fail: quarantine}]}
"""
ORDER_ROWS = """
create table bronze.orders as select *, timestamp '2024-01-31' _ingested_at, '1' _load_id,
  (row_number() over ())::text _source_row_id
from (values
  ('1', 1, '5', null), ('1', 2, ' 6', null), ('1', 3, '0', 'test'),
  ('2', 1, '5', null), ('2', 2, null, 'delete'),
  ('3', 1, '5', null), ('3', 2, '-41', null),
  ('4x', 1, '5', null), ('5x', 1, '5', null), ('6', 1, '5', null), ('7', 1, '5', null)
) t(id, "at", amount, op)
"""
PEOPLE = """\
spec_version: 1
entities:
  person:
    grain: a person
    key: [id]
    source: people
    materialization: KIND
    quarantine: {retention: 9d, redact: ["$.doc.card"]}
    erasures: {source: forget, key: {id: "$.id"}}
    exclude: [{from: "$.doc.name", op: eq, values: [nobody]}]
    fields:
      id: int
      name: {type: string, from: "$.doc.name", classification: pii}
      pin: {type: string, from: "$.doc.pin", classification: secret}
      age: {type: int, from: "$.doc.age"}
      length: {type: int, expr: LENGTH(pin), classification: internal}
    unmapped: ["$.doc.card", "$.remark"]
  initial:
    grain: a person
    key: [id]
    source: silver.person
    exclude: [{from: "$.name", op: eq, values: [x]}, {from: "$.pin", op: eq, values: [x]}]
    fields: {id: int}
  member:
    grain: a member
    key: [mail]
    source: members
    erasures: {source: forget, key: {mail: "$.mail"}}
    fields: {mail: {type: string, classification: pii}, n: int}
"""
PEOPLE_ROWS = """
create table bronze.people as select id, 'REMARK' remark,
  json_object('name', 'NAME' || id, 'pin', 'PIN' || id, 'card', 'CARD' || id, 'age', age)::text doc,
  timestamp '2024-01-31' _ingested_at, '1' _load_id, id::text _source_row_id
from (values (1, '30'), (2, 'old'), (3, '40'), (4, 'young')) t(id, age);
create table bronze.members as from (values ('a@x', 1), ('b@x', 2), ('c@x', 3)) t(mail, n);
create table bronze.forget (id int, mail text)
"""
KINDS = ["full", "incremental_by_key"]


class Built:
    def __init__(self, bloomery, write, monkeypatch):
        self.bloomery, self.write, self.host = bloomery, write, BareHost()
        warehouse = MemoryWarehouse()
        warehouse.connection = self.host.connection
        opener = "bloomery.cli.commands.why.open_warehouse"
        monkeypatch.setattr(opener, lambda *_: nullcontext(warehouse))
        write("bloomery.yaml", "")

    def specify(self, specs):
        self.write("specs/s.yaml", specs)
        self.host.load(specs)

    def build(self, specs, sql):
        self.specify(specs)
        self.host.fetch(sql)
        self.host.build()

    def says(self, question, exits=0):
        return self.bloomery(f"why {question}", exits).output

    def story(self, question):
        return json.loads(self.bloomery(f"why {question} --format json").stdout)

    def outcomes(self, question):
        return [(row["outcome"], row["lost_to"]) for row in self.story(question)["rows"]]


@pytest.fixture
def built(bloomery, write, monkeypatch):
    return Built(bloomery, write, monkeypatch)


@pytest.mark.parametrize("kind", KINDS)
def test_each_row_has_its_outcome_and_the_line_that_decided_it(built, kind):
    built.build(ORDERS.replace("KIND", kind), ORDER_ROWS)
    story = built.story("order id=1")
    assert [
        (row["raw"]["$.amount"], row["values"]["amount"], row["outcome"], row["lost_to"])
        for row in story["rows"]
    ] == [("5", "5", "deduped", 2), (" 6", "6", "kept", None), ("0", "0", "excluded", None)]
    assert [[r["at"]["line"] for r in row["reasons"]] for row in story["rows"]] == [[11], [], [9]]
    assert story["versions"] == [{"id": "1", "at": "2", "amount": "6"}]

    assert built.outcomes("order id=2") == [("deduped", 2), ("excluded", None)]
    assert "specs/s.yaml:10: - {from:" in built.says("order id=2")
    said = built.says("order id=3")
    assert said.startswith("order id=3: not published, with 2 rows in the source")
    for words in ('"-41"', "whose at is 2, against 1", "amount_range_min", "specs/s.yaml:16:"):
        assert words in said
    [unconverted] = built.story("order id=4x")["rows"]
    assert (unconverted["raw"]["$.id"], unconverted["failed_rules"][0]) == ("4x", "id_coercible")
    assert built.outcomes("order id=") == [("quarantined", None)] * 2
    assert "not published, with no row in the source" in built.says("order id=99")


@pytest.mark.parametrize("kind", KINDS)
def test_what_has_changed_since_the_build_is_told_apart(built, kind):
    specs = ORDERS.replace("KIND", kind)
    built.build(specs, ORDER_ROWS)
    built.host.fetch("""
        insert into bronze.orders values ('8', 1, '-1', null, '2024-02-01', '2', '99');
        delete from bronze.orders where id = '6' or amount = '-41'
    """)
    [new] = built.story("order id=8")["rows"]
    assert (new["outcome"], new["failed_rules"]) == ("pending", ["amount_range_min"])
    [gone] = built.story("order id=6")["rows"]
    assert (gone["outcome"], gone["is_in_source"]) == ("kept", False)
    assert built.story("order id=3")["rows"][1]["raw"]["$.amount"] == "-41"  # from its reject

    built.specify(specs.replace("min: 0", "min: 6"))
    assert "will break amount_range_min in the next build" in built.says("order id=7")


def test_a_reject_is_followed_until_it_is_resolved_or_expires(built):
    built.build(ORDERS.replace("KIND", "incremental_by_key"), ORDER_ROWS)
    built.host.fetch("""update bronze.orders set amount = '41', _ingested_at = '2024-02-01 02:00'
        where amount = '-41'""")
    built.host.build(after=timedelta(hours=2))
    past, *_, mended = built.story("order id=3")["rows"]
    assert (past["outcome"], past["raw"]["$.amount"]) == ("resolved", "-41")
    assert (mended["outcome"], mended["values"]["amount"]) == ("kept", "41")

    built.host.fetch(
        "insert into bronze.orders values ('8', 1, '-1', null, '2024-02-02', '2', '0')"
    )
    built.host.build()
    built.host.fetch("delete from bronze.orders where id = '8'")
    built.host.build(after=timedelta(days=3))
    assert built.outcomes("order id=8") == [("expired", None)]


def test_a_blocked_build_is_not_taken_for_a_published_one(built):
    specs = ORDERS.replace("KIND", "full").replace("on_fail: quarantine", "on_fail: fail")
    with pytest.raises(duckdb.InvalidInputException):
        built.build(specs, ORDER_ROWS)
    assert built.outcomes("order id=6") == [("blocked", None)]
    assert "the last build was blocked: amount_range_min fails on 1" in built.says("order id=6")


@pytest.mark.parametrize("kind", KINDS)
def test_private_values_are_never_fetched(built, kind, monkeypatch):
    built.build(PEOPLE.replace("KIND", kind), PEOPLE_ROWS)
    built.host.fetch("delete from bronze.people where id = 4")
    fetched, fetch = [], MemoryWarehouse.fetch

    def recording(self, sql):
        fetched.append(rows := fetch(self, sql))
        return rows

    monkeypatch.setattr(MemoryWarehouse, "fetch", recording)

    def seen(*questions):
        fetched.clear()
        said = "".join(map(built.says, questions)) + repr(fetched)
        return {word for word in ("NAME", "PIN", "CARD", "REMARK", "b@x") if word in said}

    questions = ["person id=1", "person id=2", "person id=4", "initial id=1", "member mail=b@x"]
    assert seen(*questions) == set()
    assert seen(*(f"{each} --allow-pii" for each in questions)) == {"NAME", "b@x"}
    assert built.story("person id=2")["rows"][0]["raw"]["$.doc.age"] == "old"

    built.host.fetch("insert into bronze.forget values (1, 'b@x'), (2, null), (4, null)")
    built.host.build()
    assert seen(*(f"{each} --allow-pii" for each in questions[:-1])) == set()
    assert built.outcomes("person id=1") == [("kept", None)]
    assert built.outcomes("member mail=b@x --allow-pii") == []
    assert seen("person id=3 --allow-pii") == {"NAME"}


def test_a_wrong_question_is_refused(built):
    built.specify(PEOPLE.replace("KIND", "full"))
    assert "did you mean 'person'?" in built.says("persn id=1", exits=1)
    assert "write id=..." in built.says("person name=x", exits=1)
    assert "write id=..." in built.says("person", exits=1)
    assert "as in id=..." in built.says("person 1", exits=2)
    assert "build the project first" in built.says("person id=1", exits=1)
    built.specify(ORDERS.replace("KIND", "full"))
    assert "cannot read orders" in built.says("order id=1", exits=1)
