"""`bloomery test`, and what `check` says of tests."""

import json
import os
from itertools import permutations
from random import Random
from xml.etree import ElementTree

import pytest

from bloomery.onboarding.scaffold.new_project import TEMPLATES
from bloomery.testing.checking import check_tests
from bloomery.testing.comparing import _paired
from bloomery.testing.running import run_tests
from bloomery_core.base.errors import BloomeryError
from bloomery_core.project.folder import read_folder

SPECS = """\
spec_version: 1
entities:
  order:
    grain: an order
    key: [id]
    source: orders
    quarantine: {retention: 90d}
    fields:
      id: int
      amount: {type: "decimal(9,2)", quality: [{rule: range, min: 0, on_fail: quarantine}]}
      note: string
      tags: variant
      day: date
      age: {type: int, expr: "DATE_DIFF('day', day, run_date)"}
  visit:
    grain: a visit
    key: [id]
    source: lake.web.visits
    materialization: incremental_by_key
    dedupe: {keep: latest_by, field: _ingested_at, tie_break: [page]}
    ingestion: {ingested_at: "$.meta.landed"}
    fields: {id: int, page: string}
  plan:
    grain: a plan
    key: [id]
    source: {ref: plan}
    scd: type2
    fields: {id: int, fee: int}
---
marts_version: 1
marts:
  orders: {base: order, flatten: [{date: day, role: placed}], measures: [revenue, mean]}
---
metrics_version: 1
metrics:
  revenue: {grain: order, agg: sum, expr: amount, additivity: additive}
  mean: {grain: order, agg: avg, expr: amount, additivity: non_additive}
"""
TWO = "given: {orders: [{id: 1, amount: -5}, {id: 2, amount: 7}]}"
THIRDS = "given: {order: [{id: 1, amount: 1, note: a}, {id: 2, amount: 0}, {id: 3, amount: 0}]}"
PASSING = {
    "rejects": f"""{TWO}, expect: {{order: [{{id: 2, amount: 7.0, note: null}}],
        silver.order__reject: [{{failed_rules: [amount_range_min], key_values: {{id: 1}}}}]}}""",
    "no_rows": "expect: {order: [], order__reject: [], orders: [], gold.mart_orders: []}",
    "text_stays_text": """given: {orders: [{id: 1, note: "'); drop {{ x }} \\\\"},
        {ID: 2, note: "null"}, {id: 3, note: 010}]},
        expect: {order: [{note: "'); drop {{ x }} \\\\"}, {note: "null"}, {note: "010"}]}""",
    "json": """given: {orders: [{id: 1, tags: {b: [1.50, true], a: "1"}}]},
        expect: {order: [{tags: {a: "1", b: [1.5, true]}}]}""",
    "rows_name_other_columns": """given: {orders: [{id: 1, note: a}, {id: 2, note: a}]},
        expect: {order: [{note: a}, {id: 1}]}""",
    "run_date": """run_date: 2024-03-01, given: {orders: [{id: 1, day: 2024-02-01}]},
        expect: {order: [{age: 29}]}, then: [{expect: {order: [{age: 29}]}},
        {run_date: 2024-03-03, expect: {order: [{age: 31}]}}]""",
    "stand_in": f"""{THIRDS}, metrics: [{{metrics: [revenue, mean], rows: [[1, 0.3333]]}},
        {{metrics: revenue, by: note, rows: [[a, 1], [null, 0]]}},
        {{metrics: mean, where: {{note: a}}, rows: [[1]]}}]""",
    "blocked_keeps_the_last_rows": f"""{TWO}, then: [{{given: {{orders: [{{id: 3}}, {{id: 3}}]}},
        blocked: key_unique, expect: {{order: [{{id: 2}}], orders: [{{id: 2}}]}}}},
        {{given: {{orders: []}}, blocked: [max_loss]}}]""",
    "a_row_given_again_is_no_news": """given: {visits: [{id: 1, page: z}, {id: 2, page: z}]},
        then: [{given: {lake.web.visits: [{id: 1, page: z}, {id: 1, page: a}]},
        expect: {visit: [{id: 1, page: a}, {id: 2, page: z}]}}]""",
    "observed_history": """run_date: 2024-01-01, given: {plan: [{id: 1, fee: 5}]},
        then: [{run_date: 2024-02-01, given: {plan: [{id: 1, fee: 6}]},
        expect: {plan: [{fee: 5, valid_to: 2024-02-01}, {fee: 6, valid_from: 2024-02-01}]}}]""",
}
FAILING = {
    "a_value": (f"{TWO}, expect: {{order: [{{amount: 7.004}}]}}", "1 missing, 1 unexpected"),
    "an_extra_row": (f"{TWO}, expect: {{order__reject: []}}", "0 missing, 1 unexpected"),
    "a_row_twice": (f"{TWO}, expect: {{order: [{{id: 2}}, {{id: 2}}]}}", "1 missing, 0 unexp"),
    "null_is_no_text": (f'{TWO}, expect: {{order: [{{note: ""}}]}}', "1 missing"),
    "true_is_not_one": (
        "given: {orders: [{id: 1, tags: [true]}]}, expect: {order: [{tags: [1]}]}",
        "1 missing",
    ),
    "few_places": (f"{THIRDS}, metrics: [{{metrics: mean, rows: [[0.33]]}}]", "rows of mean"),
    "not_blocked": (f"{TWO}, blocked: [key_unique]", "key_unique did not block"),
    "another_check": ("given: {orders: [{id: 1}, {id: 1}]}, blocked: max_loss", "max_loss did not"),
    "blocked": ("given: {orders: [{id: 1}, {id: 1}]}, expect: {order: []}", "key_unique fails"),
    "a_second_stop": (
        """given: {orders: [{id: 1}, {id: 1}], plan: [{id: 1, fee: x}]}, blocked: key_unique,
        expect: {order: [], plan: []}""".replace("\n", ""),
        "fee_coercible fails",
    ),
    "later": (f"{TWO}, then: [{{expect: {{order: []}}}}]", "in build 2, the rows of order"),
}
MISTAKES = {
    "given: {ordres: []}, expect: {order: []}": "did you mean 'orders'?",
    "given: {orders: [{id: 1, amont: 1}]}, expect: {order: []}": "did you mean 'amount'?",
    "given: {order: [{amount: 1.234}]}, expect: {orders: []}": "cannot be '1.234'",
    "given: {order: []}, expect: {order__reject: []}": "'order' is given",
    "given: {visits: [], web.visits: []}, expect: {visit: []}": "is given twice",
    "given: {order: [{id: 1}, {id: 1}]}, expect: {orders: []}": "has the same id",
    "given: {silver.plan: [{id: 1}, {id: 1}]}, expect: {order: []}": "same id, valid_from",
    "given: {orders: nowhere.csv}, expect: {order: []}": "there is no file",
    "given: {orders: [1]}, expect: {order: []}": "a row must be a map",
    "expect: {vizit: []}": "did you mean 'visit'?",
    "expect: {visits: []}": "is a source",
    "expect: {visit__reject: []}": "has no reject table",
    "expect: {order: [{amuont: 1}]}": "did you mean 'amount'?",
    "expect: {order: [{day: soon}]}": "'day' is date, and cannot be 'soon'",
    "expcet: {order: []}": "did you mean 'expect'?",
    "metrics: [{metrics: [revenu], rows: []}]": "did you mean 'revenue'?",
    "metrics: [{metrics: [revenue], by: [nota], rows: []}]": "did you mean 'note'?",
    "metrics: [{metrics: [revenue], rows: [[1, 2]]}]": "write [revenue]",
    "blocked: [key_uniqe]": "did you mean 'key_unique'?",
    "blocked: [amount_range_min]": "its rows get `quarantine`",
    "run_date: 2024-02-30, expect: {order: []}": "the calendar has no 2024-02-30",
    "given: {orders: []}": "expects nothing",
}


def document(**tests):
    listed = "".join(f"  {name}: {{{body}}}\n" for name, body in tests.items())
    return f"tests_version: 1\ntests:\n{listed}"


@pytest.fixture
def project(write, tmp_path):
    write("bloomery.yaml", "")
    write("specs/specs.yaml", SPECS)

    def with_tests(**tests):
        write("specs/tests.yaml", document(**tests))
        return tmp_path

    return with_tests


def test_tests_that_hold_pass(project):
    results = run_tests(project(**PASSING))
    assert {each.name: each.failures for each in results} == dict.fromkeys(PASSING, ())


def test_tests_that_do_not_hold_fail_and_say_why(project):
    results = run_tests(project(**{name: body for name, (body, _) in FAILING.items()}))
    assert [each.name for each in results] == [*FAILING]
    for result in results:
        [failure] = result.failures
        assert FAILING[result.name][1] in failure.message
        assert failure.at.line == result.at.line


@pytest.mark.parametrize("body", MISTAKES)
def test_a_mistake_is_refused_in_its_place(project, body):
    folder = read_folder(project(t=body))
    with pytest.raises(BloomeryError) as raised:
        check_tests(folder, folder.build_ir())
    [failure] = raised.value.failures
    assert MISTAKES[body] in str(failure)
    assert (failure.at.file, failure.at.line) == ("specs/tests.yaml", 3)


def test_check_reports_them_and_tests_move_no_fingerprint(project, bloomery):
    before = bloomery("fingerprint").stdout
    project(t="given: {orders: [{id: 1, colour: red}]}, expect: {order: [{id: 1}]}")
    [warning] = json.loads(bloomery("check --format json").stdout)["warnings"][-1:]
    assert "no spec reads the column 'colour'" in warning["message"]
    project(t="expect: {vizit: []}")
    assert "did you mean 'visit'?" in bloomery("check", exits=1).stderr
    assert bloomery("fingerprint").stdout == before


def test_rows_that_a_given_entity_hides_get_a_warning(project):
    later = "then: [{given: {orders: [{id: 2}]}, expect: {orders: [{id: 1}]}}]"
    folder = read_folder(project(t=f"given: {{order: [{{id: 1}}]}}, {later}"))
    [warning] = check_tests(folder, folder.build_ir())
    assert warning.message.endswith("these rows of bronze.orders, since this test gives order")


def test_a_failure_shows_no_private_column_unasked(project, write):
    root = project(t="given: {orders: [{id: 1, note: hush}]}, expect: {order: []}")
    write(
        "specs/specs.yaml",
        SPECS.replace("note: string", "note: {type: string, classification: pii}"),
    )
    [result] = run_tests(root)
    assert "amount" in result.failures[0].columns
    assert "hush" not in repr(result)


@pytest.mark.parametrize(
    "expects",
    ["expect: {orders: [{id: 1}, {id: 2}]}", "metrics: [{metrics: revenue, rows: [[2]]}]"],
)
def test_a_failure_downstream_names_the_rule_that_rejected_rows(project, expects):
    [result] = run_tests(project(t=f"{TWO}, {expects}"))
    assert result.failures[0].hint.endswith("order: 1 kept, 1 quarantined by amount_range_min")


def test_a_failure_is_a_table_of_the_rows_that_differ(project, bloomery, tmp_path):
    project(
        good=f"{TWO}, expect: {{order: [{{id: 2}}]}}",
        bad=f'{TWO},\n    expect: {{order: [{{id: 2, amount: 8, note: "<&\\e"}}]}}',
    )
    assert bloomery("test --junit out/tests.xml", exits=1).stdout.splitlines() == [
        "ok    good",
        "FAIL  bad",
        "      specs/tests.yaml:5:14: the rows of order differ: 1 missing, 1 unexpected",
        "                    id  amount  note",
        "        - expected  2   8       <&\\x1b  specs/tests.yaml:5",
        "        + built     2   7.00    null",
        "      = the source rows of order: 1 kept, 1 quarantined by amount_range_min",
        "",
        "1 passed, 1 failed",
    ]
    [suite] = ElementTree.parse(tmp_path / "out/tests.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [(case.get("name"), len(case)) for case in suite] == [("good", 0), ("bad", 1)]
    assert "<&\\x1b" in suite[1][0].text
    assert "some other file" in bloomery("test --junit specs/specs.yaml", exits=2).stderr


def test_select(project, bloomery):
    root = project(one="expect: {order__reject: []}", two="expect: {plan: []}")
    chosen = {"t*o": ["two"], "order": ["one"], "tests.yaml": ["one", "two"]}
    assert {s: [each.name for each in run_tests(root, select=[s])] for s in chosen} == chosen
    assert "did you mean 'two'?" in bloomery("test --select one,twoo", exits=1).stderr


@pytest.mark.parametrize(
    "saved",
    [
        b'id,amount,note,extra\n1,7,"a, b",x\n2,,null,y\n',
        b"\xef\xbb\xbfID;Amount;Note;\r\n1;7;a, b;\r\n\r\n2;;null;",
        'sep=\t\nid\tamount\tnote\n1\t7\t"a, b"\n2\t\tnull\n'.encode("utf-16"),
    ],
)
def test_rows_come_from_a_file_however_it_was_saved(project, write, saved):
    write("specs/rows/orders.csv", saved)
    write("wanted.csv", 'id,amount,note\n2,,null\n1,7.00,"a, b"\n')
    [result] = run_tests(project(t="given: {orders: rows/orders.csv}, expect: {order: wanted.csv}"))
    assert result.failures == ()


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (b"", "the file is empty"),
        (b"1,7\n2,8\n", "rows.csv:1:1: this header names none"),
        (b"id,amount\n1,2,3\n", "rows.csv:2:1: this row has 3 cell(s)"),
        (b'id,note\n1,"open\n', "rows.csv:2:1: a quoted value"),
        (b"id,note\n1,caf\xe9\n", "save the file as UTF-8"),
        (b"id\n" + b"1\n" * 1_000_000, "larger than 2 MB"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_is_refused(project, write, saved, said):
    write("rows.csv", saved)
    with pytest.raises(BloomeryError) as raised:
        run_tests(project(t="given: {orders: rows.csv}, expect: {order: []}"))
    assert said in str(raised.value)


STEP = """\
from typing import Annotated
import bloomery, pyarrow

class Doubled(bloomery.TableSchema):
    id: Annotated[bloomery.Int64, bloomery.TableField(key=True)]

@bloomery.model()
def doubled(t: Annotated[pyarrow.Table, bloomery.Model("bronze.numbers")]
) -> Annotated[pyarrow.Table, Doubled]:
    return pyarrow.table({"id": [each * 2 for each in t["id"].to_pylist()]})
"""


def test_a_python_step_runs_on_typed_rows_and_keeps_its_contract(project, write):
    write("steps/doubled.py", STEP)
    runs, blocks, lacks = run_tests(
        project(
            runs="given: {numbers: [{id: 4}]}, expect: {doubled: [{id: 8}]}",
            blocks="given: {numbers: [{id: 4}, {id: 4}]}, blocked: StepContractViolation",
            lacks="expect: {doubled: []}",
        )
    )
    assert (runs.failures, blocks.failures) == ((), ())
    assert "give a row of bronze.numbers" in lacks.failures[0].hint


def test_watch_runs_again_when_a_file_of_rows_is_saved(project, write, bloomery, monkeypatch):
    def saves(*_, **__):
        yield set()
        write("notes.txt", "no part of the project")
        yield {"notes.txt"}
        os.utime(write("rows.csv", "id\n2\n"), (1, 1))
        yield {"rows.csv"}

    monkeypatch.setattr("watchfiles.watch", saves)
    write("rows.csv", "id\n1\n")
    project(t="given: {orders: rows.csv}, expect: {order: [{id: 1}]}")
    totals = [line for line in bloomery("test --watch").stdout.splitlines() if "passed" in line]
    assert totals == ["1 passed, 0 failed", "0 passed, 1 failed"]


def test_as_many_rows_are_paired_as_can_be():
    random = Random(0)
    for _ in range(300):
        kinds = [random.sample(range(5), random.randint(0, 3)) for _ in range(4)]
        candidates = random.choices(kinds, k=5)
        most = max(sum(map(list.__contains__, candidates, p)) for p in permutations(range(5)))
        pairs = _paired(candidates)
        assert len({*pairs.values()}) == len(pairs) == most
        assert all(built in candidates[row] for built, row in pairs.items())


@pytest.mark.parametrize("template", ["shop", "saas", "events"])
def test_each_template_ships_tests_that_pass(template, bloomery, tmp_path):
    assert (TEMPLATES / template / "common/specs/tests.yaml").is_file()
    bloomery(f"init . --template {template}")
    assert " passed, 0 failed" in bloomery("test").stdout
    assert "- run: bloomery test\n" in (tmp_path / ".github/workflows/bloomery.yml").read_text()
