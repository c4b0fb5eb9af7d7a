"""Which commands a plan ends with. integration_tests/analysis runs them."""

import re

import pytest

from bloomery import DefaultNaming, plan
from bloomery.cli.planning.instructions import instructions
from bloomery_core.analysis.changes.rollout import rollout
from tests.analysis.edits import EDITS
from tests.analysis.shop import shop_ir

INCREMENTAL_LINES = ("key: [line_id]", "key: [line_id]\n    materialization: incremental_by_key")


def printed(host, name, *in_both):
    old, new = shop_ir(*in_both), shop_ir(*in_both, *EDITS[name][0])
    return instructions(rollout(plan(old, new), old, new, DefaultNaming()), host)


@pytest.mark.parametrize("name", ["renamed field", "dedupe", "owner", "chain", "recipe", "path"])
def test_no_ledger_is_rebuilt_without_need(name):
    for host in ("dbt", "sqlmesh"):
        assert not re.search("refresh|restate|REBUILD", " ".join(printed(host, name)))


def test_parents_are_replayed_before_their_children():
    replays = [line for line in printed("dbt", "rule", *INCREMENTAL_LINES) if "replay" in line]
    assert replays == ["bloomery replay order", "bloomery replay line"]
