"""Which commands a plan ends with. integration_tests/analysis runs them."""

import pytest

from bloomery import DefaultNaming, plan
from bloomery.cli.planning.instructions import instructions
from bloomery_core.changes.rollout import rollout
from tests.analysis.edits import EDITS
from tests.analysis.shop import shop_ir

INCREMENTAL_LINES = ("key: [line_id]", "key: [line_id]\n    materialization: incremental_by_key")


def printed(host, name, *in_both):
    old, new = shop_ir(*in_both), shop_ir(*in_both, *EDITS[name][0])
    return instructions(rollout(plan(old, new), old, new, DefaultNaming()), host)


@pytest.mark.parametrize("name", ["renamed field", "dedupe", "owner", "chain", "recipe", "metric"])
def test_no_ledger_is_emptied_without_need(name):
    assert printed("dbt", name) == ["dbt build"]
    assert printed("sqlmesh", name) == ["sqlmesh plan --auto-apply"]


def test_dbt_spares_an_incremental_child_and_sqlmesh_says_that_it_does_not():
    on_dbt = printed("dbt", "path", *INCREMENTAL_LINES)
    assert [line for line in on_dbt if "refresh" in line] == [
        "dbt run --full-refresh --select order"
    ]
    assert "source of order, line again" in printed("sqlmesh", "path", *INCREMENTAL_LINES)[1]


def test_parents_are_replayed_before_their_children():
    replays = [line for line in printed("dbt", "rule", *INCREMENTAL_LINES) if "replay" in line]
    assert replays == ["bloomery replay order", "bloomery replay line"]
