"""Each fault gives one error, with a place and a fix. The snapshots are what users read."""

from pathlib import Path

import pytest
import yaml

from bloomery_core.base.errors import BloomeryError
from bloomery_core.compiler import Stage, run_stages
from bloomery_core.project.report import render_error
from bloomery_core.spec import load_project
from tests.compiler.sample import FILE, compiled, edited

FAULTS = yaml.safe_load(Path(__file__).with_name("refusals.yaml").read_text("utf-8"))


def refusal(text):
    with pytest.raises(BloomeryError) as raised:
        compiled(text)
    return raised.value


@pytest.mark.parametrize(
    ("code", "edits"),
    [
        pytest.param(code, edits, id=f"{code}: {name}")
        for code, faults in FAULTS.items()
        for name, edits in faults.items()
    ],
)
def test_fault(code, edits, tmp_path, snapshot):
    text = edited(edits)
    (tmp_path / FILE).write_text(text, "utf-8")
    error = refusal(text)

    assert [failure.code for failure in error.failures] == [code], str(error)
    assert error.at.line
    assert error.hint
    assert render_error(error, tmp_path) == snapshot


def test_faults_of_entities_marts_and_metrics_come_at_once_in_reading_order():
    edits = {
        "[trim, lower]": "[trim, lowre]",
        "status = 'paid'": "state = 'paid'",
        "recipe: from_cents": "recipe: cents",
        "expr: sku}": "expr: skew}",
        "where: quantity > 0": "where: qty > 0",
    }
    text = edited(edits)
    lines = [text.splitlines()[failure.at.line - 1] for failure in refusal(text).failures]

    assert len(lines) == len(edits)
    assert all(fault in line for fault, line in zip(edits.values(), lines, strict=True))


def test_parse_failures_of_all_files_come_at_once():
    sources = {"b.yaml": "marts_version: 1\nmart: {}", "a.yaml": "x: [", "c.yaml": "- 1"}
    with pytest.raises(BloomeryError) as raised:
        load_project(sources)

    assert raised.value.code == "SpecParseError"
    assert [failure.at.file for failure in raised.value.failures] == sorted(sources)


@pytest.mark.parametrize(
    ("edits", "stage"),
    [
        ({}, Stage.COMPLETE),
        ({"target: line": "target: lines"}, Stage.RESOLVE),
        ({"[trim, lower]": "[trim, lowre]"}, Stage.TYPECHECK),
        ({", as_of: order_placed_at": ""}, Stage.GUARDRAILS),
    ],
)
def test_the_stages_say_where_they_stopped_and_keep_what_resolved(edits, stage):
    progress = run_stages(load_project({FILE: edited(edits)}))

    assert progress.stage == stage
    assert (progress.error is None) == (stage == Stage.COMPLETE)
    assert "order" in progress.ir.entity_named
