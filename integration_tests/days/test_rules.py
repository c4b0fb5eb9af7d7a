"""What the random stories do not reach: retention, elements, claims, marts and messages."""

from datetime import datetime, timedelta
from decimal import Decimal
from textwrap import dedent, indent

import duckdb
import pytest

from tests.support.bare_host import BareHost

INCREMENTAL = "materialization: incremental_by_key"
METADATA = 'ingestion: {ingested_at: "$.landed", row_id: "$.rid"}'


def entity(*lines, fields="{id: int, n: int}", name="item", key="[id]"):
    body = "\n".join([f"grain: a row\nkey: {key}\nsource: {name}s\nfields: {fields}", *lines])
    return f"  {name}:\n{indent(body, '    ')}\n"


def warehouse(*entities, rest="", **tables):
    host = BareHost()
    load(host, *entities, rest=rest)
    for name, rows in tables.items():
        host.fetch(f"create table bronze.{name} as from (values {rows}")
    return host


def load(host, *entities, rest=""):
    host.load("spec_version: 1\nentities:\n" + "".join(entities) + dedent(rest))


def link(name, child, via):
    ends = f"from: {child}, to: item, via: {{{via}}}"
    return f"relationships: [{{name: {name}, {ends}, cardinality: many_to_one}}]"


def rows(host, select):
    return host.fetch(f"{select} order by all")


def refusal(host):
    with pytest.raises(duckdb.InvalidInputException) as raised:
        host.build()
    return str(raised.value).removeprefix("Invalid Input Error: ")


@pytest.mark.parametrize("lines", [[], [INCREMENTAL], [INCREMENTAL, METADATA]])
def test_retention_deletes_only_rejects_that_are_resolved_or_gone(lines):
    host = warehouse(
        entity("quarantine: {retention: 7d}", *lines),
        items="""(1, 'stays', 'a', timestamp '2024-01-01'), (2, 'leaves', 'b', '2024-01-01'),
            (3, 'mended', 'c', '2024-01-30'), (4, '4', 'd', '2024-01-30')) t(id, n, rid, landed)""",
    )
    host.build()
    first_seen = host.now
    host.fetch(
        "delete from bronze.items where id = 2; update bronze.items set n = '3' where id = 3"
    )
    host.build(after=timedelta(days=6))
    assert rows(host, "select count(*) from silver.item__reject") == [(3,)]
    for _ in range(2):
        host.build(after=timedelta(days=5))
        left = rows(host, "select raw->>'n', first_seen, resolved_at from silver.item__reject")
        assert left == [("stays", first_seen, None)]
    helper = "ledger" if lines else "staged"
    assert "leaves" not in str(host.fetch(f"from silver.item__{helper}"))
    assert rows(host, "select id from silver.item") == [(3,), (4,)]


def test_an_expired_reject_still_outranks_older_rows():
    dedupe = "dedupe: {keep: latest_by, field: rev, tie_break: [id]}"
    host = warehouse(
        entity(
            "quarantine: {retention: 1d}", INCREMENTAL, dedupe, fields="{id: int, n: int, rev: int}"
        ),
        items="(1, '5', 1), (1, 'bad', 3)) t(id, n, rev)",
    )
    host.build()
    host.fetch("delete from bronze.items")
    host.build(after=timedelta(days=2))
    host.fetch("insert into bronze.items values (1, '6', 2)")
    host.build()
    assert host.fetch("from silver.item") == host.fetch("from silver.item__reject") == []


def test_elements_are_rejected_replayed_and_dropped_one_by_one():
    def basket(lowest):
        fields = (
            '{id: int, at: {type: int, from: "@index"}, n: {type: int, from: "@.n",'
            f" quality: [{{rule: range, min: {lowest}, on_fail: quarantine}}]}}}}"
        )
        lines = ['each: "$.lines"', "quarantine: {retention: 7d}", INCREMENTAL, METADATA]
        return entity(*lines, fields=fields, key="[id, at]")

    host = warehouse(
        basket(0),
        items="""(1, '[{"n": -1}, {"n": 2}, {"n": -3}]', 'a', timestamp '2024-01-01'),
            (2, '[{"n": 4}, {"n": 5}]', 'b', '2024-01-30')) t(id, lines, rid, landed)""",
    )
    host.build()
    host.fetch(
        """delete from bronze.items where id = 1; update bronze.items set lines = '[{"n": 4}]'"""
    )
    load(host, basket(-2))
    host.build()
    host.replay()
    assert rows(host, 'select id, "at", n from silver.item') == [(1, 0, -1), (1, 1, 2), (2, 0, 4)]
    assert rows(host, "select resolved_at is null from silver.item__reject") == [(False,), (True,)]


@pytest.mark.parametrize(("loads", "winner"), [((9, 10), 2), (("'b9'", "'b10'"), 1)])
def test_load_ids_that_are_numbers_break_ties_as_numbers(loads, winner):
    dedupe = "dedupe: {keep: latest_by, field: id, tie_break: [_load_id]}"
    host = warehouse(
        entity(dedupe, 'ingestion: {load_id: "$.batch"}'),
        items=f"(1, 1, {loads[0]}), (1, 2, {loads[1]})) t(id, n, batch)",
    )
    host.build()
    assert rows(host, "select n from silver.item") == [(winner,)]


def test_a_row_dated_in_the_future_hides_nothing():
    host = warehouse(
        entity(INCREMENTAL, METADATA),
        items="(1, 1, 'a', timestamp '2090-01-01'), (2, 2, 'b', '2024-01-31'))"
        " t(id, n, rid, landed)",
    )
    host.build()
    host.fetch("insert into bronze.items values (3, 3, 'c', '2024-02-01')")
    host.build()
    assert rows(host, "select id from silver.item") == [(1,), (2,), (3,)]


def test_a_new_key_ranks_the_stored_rows_again():
    source = (
        "(1, 7, 'a', timestamp '2024-01-01'), (2, 7, 'b', '2024-01-02'), (3, 8, 'c', '2024-01-30'))"
    )
    host = warehouse(entity(INCREMENTAL, METADATA), items=f"{source} t(id, n, rid, landed)")
    host.build()
    load(host, entity(INCREMENTAL, METADATA, key="[n]"))
    host.build()
    assert rows(host, "select id, n from silver.item") == [(2, 7), (3, 8)]


@pytest.mark.parametrize("kind", ["materialization: full", INCREMENTAL])
class TestBlocking:
    def test_the_message_counts_every_check_and_shows_a_few_keys(self, kind):
        values = ", ".join(f"({number}, 'x')" for number in range(1, 6))
        host = warehouse(entity(kind), items=f"{values}, (9, '1'), (9, '2')) t(id, n)")
        assert refusal(host) == (
            "entity 'item' is not published: key_unique fails on 2 row(s) (id=9); "
            "n_coercible fails on 5 row(s) (id=1; id=2; id=3)"
        )

    def test_a_hidden_key_hides_the_row_id_too(self, kind):
        host = warehouse(
            entity(kind, METADATA, fields="{id: {type: string, classification: secret}, n: int}"),
            items="('hush', 'x', 'hush', now()), ('hush2', 'x', 'hush', now()))"
            " t(id, n, rid, landed)",
        )
        message = refusal(host)
        assert "n_coercible" in message
        assert "row_id_unique fails on 2" in message
        assert "hush" not in message

    def test_missing_metadata_blocks_even_with_a_reject_table(self, kind):
        host = warehouse(
            entity(kind, METADATA, "quarantine: {retention: 1d}"),
            items="(1, 1, 'a', now()), (2, 2, 'b', null)) t(id, n, rid, landed)",
        )
        assert "_ingested_at" in refusal(host)

    def test_an_order_that_does_not_convert_blocks_though_its_row_loses(self, kind):
        dedupe = "dedupe: {keep: latest_by, field: n, tie_break: [id]}"
        host = warehouse(
            entity(kind, dedupe, "quarantine: {retention: 1d}"),
            items="(1, '1'), (1, 'x')) t(id, n)",
        )
        assert "n_coercible fails on 1" in refusal(host)

    def test_an_assert_speaks_of_published_rows_only(self, kind):
        fields = "{id: int, n: {type: int, assert: {not_null: true}}}"
        host = warehouse(
            entity(kind, "quarantine: {retention: 1d}", fields=fields), items="(1, 'x')) t(id, n)"
        )
        host.build()
        host.fetch("insert into bronze.items values (2, null)")
        assert "(id=2)" in refusal(host)

    def test_claims_hold_across_builds(self, kind):
        host = warehouse(
            entity(kind, fields="{id: int, n: {type: int, determines: [word]}, word: string}"),
            entity(fields="{id: int, word: string}", name="note"),
            rest=link("about", "note", "word: word"),
            items="(1, 1, 'one'), (2, 2, null), (3, 3, null)) t(id, n, word)",
            notes="(1, 'one')) t(id, word)",
        )
        host.build()
        host.fetch("insert into bronze.items values (4, 1, 'uno'), (5, 5, 'one')")
        message = refusal(host)
        assert "about_unique fails on 2" in message
        assert "n_determines_word fails on 2" in message
        assert rows(host, "select count(*) from silver.item") == [(3,)]


def test_a_row_may_refer_to_its_own_entity():
    rule = "quality: [{rule: referential, via: boss, on_missing: flag}]"
    host = warehouse(
        entity(rule),
        rest=link("boss", "item", "n: id"),
        items="(1, null), (2, 1), (3, 9)) t(id, n)",
    )
    host.build()
    assert rows(host, "select id from silver.item where not _quality_ok") == [(3,)]


def test_reconcile_pairs_null_keys_and_fails_a_key_on_one_side():
    fields = '{id: int, n: int, amount: "decimal(6,2)"}'
    sides = 'left: "sum(item.amount) by n", right: "max(note.amount) by n"'
    host = warehouse(
        entity(fields=fields),
        entity(fields=fields, name="note"),
        rest=f'reconcile: [{{name: same, {sides}, tolerance: "0.5", on_fail: flag}}]',
        items="(1, null, 1), (2, null, 2), (3, 1, 5), (4, 2, 5), (5, 3, null)) t(id, n, amount)",
        notes="(1, null, 3.5), (2, 1, 5.51), (3, 4, 0)) t(id, n, amount)",
    )
    host.build()
    assert rows(host, "select n, difference, within_tolerance from silver.same__reconcile") == [
        (1, Decimal("0.51"), False),
        (2, None, False),
        (3, None, False),
        (4, None, False),
        (None, Decimal("0.5"), True),
    ]


def test_a_mart_that_breaks_its_assert_keeps_its_old_rows():
    marts = """
        ---
        marts_version: 1
        marts:
          items:
            grain: item
            base: item
            assert: [{name: few, measure: id, agg: count, by: [n], max: 1, on_fail: fail}]
    """
    host = warehouse(entity(), rest=marts, items="(1, 1), (2, 2)) t(id, n)")
    host.build()
    host.fetch("insert into bronze.items values (3, 2)")
    assert refusal(host) == "mart 'items' is not published: few fails on 2 row(s) (n=2)"
    assert rows(host, "select id from gold.mart_items") == [(1,), (2,)]


def test_history_that_two_keys_share_never_multiplies_a_mart():
    rest = """
        relationships: [{name: about, from: note, to: item, via: {n: n}, cardinality: many_to_one}]
        ---
        marts_version: 1
        marts:
          notes: {grain: note, base: note, flatten: [{via: about, prefix: item_, reading: current}]}
    """
    host = warehouse(
        entity("scd: type2"),
        entity(name="note"),
        rest=rest,
        items="(1, 7)) t(id, n)",
        notes="(1, 7)) t(id, n)",
    )
    host.build()
    host.fetch("update bronze.items set id = 2")
    assert "about_unique" in refusal(host)


def test_a_run_without_snapshots_lays_today_over_the_record():
    host = warehouse(entity("scd: type2"), items="(1, 1)) t(id, n)")
    versions = "select n, valid_from, valid_to from silver.item"
    epoch = datetime(1970, 1, 1)
    host.build(snapshots=False)
    assert rows(host, versions) == [(1, epoch, None)]
    host.build()
    for n, snapshots in ((2, False), (3, True)):
        host.fetch(f"update bronze.items set n = {n}")
        host.build(snapshots=snapshots)
        assert rows(host, versions) == [(1, epoch, host.now), (n, host.now, None)]


def test_a_new_shape_alone_opens_no_version():
    host = warehouse(entity("scd: type2"), items="(1, 1, null)) t(id, n, more)")
    host.build()
    load(host, entity("scd: type2", fields="{more: int, id: int, n: int}"))
    host.build()
    assert rows(host, "select n, valid_to from silver.item") == [(1, None)]


def test_the_quality_mart_of_a_large_project_is_built_in_parts():
    names = [f"e{number}" for number in range(51)]
    host = warehouse(
        *(entity(name=name) for name in names), **{f"{name}s": "(1, 1)) t(id, n)" for name in names}
    )
    host.build()
    assert rows(host, "select sum(rows_evaluated) from gold.mart_data_quality") == [(51,)]
    assert rows(host, "select count(distinct entity) from gold.mart_data_quality__part2") == [(1,)]
