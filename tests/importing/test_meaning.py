"""A checked model has passed a trial, so the engine's own answer is the oracle here."""

import pytest

from bloomery.onboarding.importing.causes import unsteadiness
from bloomery.onboarding.importing.comparing import Comparer, Pair
from bloomery.onboarding.importing.report import ModelForm
from bloomery.onboarding.importing.written_sql import tidy

ROWS = r"""SELECT * FROM (VALUES
    (1, 7, CAST(2.50 AS decimal(10,2)), 'a b', DATE '2024-01-31', TIMESTAMP '2024-01-05 10:00'),
    (2, -7, 3.75, ' c' || chr(9), DATE '2024-02-29', TIMESTAMP '2024-03-05 11:30:00'),
    (3, NULL, NULL, NULL, NULL, NULL),
    (4, 2, 0.01, 'd', DATE '2024-01-07', TIMESTAMP '2024-01-08 00:00:00')
) AS v(id, i, n, s, d, t)"""

# Each would have other values, or another type, if it were imported as it stands.
REWRITTEN = [
    "i / 3 * 1000000",
    "SUM(i) OVER () / COUNT(*) OVER () + i * 2 / 3 / 2",
    "CAST(n AS smallint) + n::int",
    "CAST(id AS varchar) || TRIM(s) || '.'",
    "SPLIT_PART(SPLIT_PART(s, ' ', 1), 'a', 2)",
    "DATE_TRUNC('month', d)",
    "d + (INTERVAL '1 month') * (i)",
    "ROW_NUMBER() OVER (ORDER BY i DESC)",
    "CURRENT_DATE - d",
    "CAST(NOW() AS date) - d",
    "NULL",
]
AS_WRITTEN = [
    "REGEXP_REPLACE('a' || s || 'a', 'a', '')",
    "EXTRACT(epoch FROM t)",
    "LEFT(s, i)",
    "i = '7'",
    "CAST(CAST(n AS double precision) AS int)",
]


def test_sql_keeps_its_meaning_or_is_kept_as_written(on_any_engine, tmp_path):
    dbt = on_any_engine
    dbt.seed("t", ROWS)
    for number, value in enumerate([*REWRITTEN, *AS_WRITTEN]):
        dbt.model(
            f"m{number}", f"WITH u AS (SELECT * FROM @t) SELECT {value} AS x FROM u WHERE id > 0"
        )
    _, report = dbt.plan(tmp_path)
    forms = {each.name: each.form for each in report.models}
    expected = [ModelForm.MODEL] * len(REWRITTEN) + [ModelForm.AS_WRITTEN] * len(AS_WRITTEN)
    assert forms == {f"m{n}": form for n, form in enumerate(expected)}, (report.left, report.notes)


def test_an_edit_leaves_layout_comments_and_strings(dbt, tmp_path):
    dbt.seed("t", ROWS)
    text = "select\n  i // 2 as a,  -- a / of theirs.t\n  'theirs.t / 2' as b,\n  {} as c\nfrom {};"
    dbt.model("m", text.format("t.i / 2", "@t"))
    files, _ = dbt.plan(tmp_path)
    expected = text.format("CAST(t.i AS DOUBLE) / 2", "seed_t AS t").replace("i // 2", "DIV(i, 2)")
    assert files["steps/m.sql"].endswith(expected.removesuffix(";") + "\n")


def test_an_index_into_split_text_is_a_part_of_it(dbt, tmp_path):
    dbt.seed("t", ROWS)
    dbt.model("m", "SELECT string_split(s, ' ')[ 1 ] AS a, string_split(s, ' ')[2] AS b FROM @t")
    files, _ = dbt.plan(tmp_path)
    assert "SPLIT_PART(s, ' ', 1) AS a, SPLIT_PART(s, ' ', 2) AS b" in files["steps/m.sql"]


def test_the_gaps_that_jinja_leaves_in_a_column_are_closed():
    text = "select\n  a\n  \n as\n \n  b\n\n,\n  'x\n\n,' -- why\n\n, c\n  , d\n\nfrom t"
    tidied = "select\n  a as b,\n  'x\n\n,' -- why\n\n, c\n  , d\n\nfrom t\n"
    assert tidy(text, "duckdb") == tidied


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (
            "ROW_NUMBER() OVER (ORDER BY ABS(i))",
            "rows tie in `ROW_NUMBER() OVER (ORDER BY ABS(i))`",
        ),
        ("LAG(s) OVER (PARTITION BY i > 0 ORDER BY ABS(i))", None),
        ("ROW_NUMBER() OVER (ORDER BY COALESCE(i, 2))", None),  # the filter takes the tie away
        ("RANK() OVER (ORDER BY ABS(i))", None),
        ("STRING_AGG(s, ',')", "`STRING_AGG(s, ',')` has no order"),
        ("STRING_AGG(s, ',' ORDER BY s)", None),
        ("RANDOM()", "`RANDOM()` is another value in each build"),
    ],
)
def test_an_original_that_may_differ_from_itself_is_named(dbt, value, cause):
    dbt.seed("t", ROWS)
    dbt.model("first", f"SELECT {value} AS x FROM @t WHERE id <> 3")
    dbt.model("second", "SELECT x FROM @first")
    originals = dbt.originals()
    found = unsteadiness(originals.manifest.nodes["model.p.second"], originals)
    assert found == (cause and f"in first, {cause}")


def test_a_difference_that_only_the_rows_show_is_caught_by_the_trial(dbt, tmp_path):
    dbt.seed("t", ROWS)
    dbt.model("m", "SELECT id, 1 / (id - 2) AS x FROM @t")  # infinity there, and NULL here
    _, report = dbt.plan(tmp_path)
    assert report.models[0].form == ModelForm.AS_WRITTEN
    assert "in a trial 1 of 4 rows differ, in x" in report.notes[0].text


@pytest.mark.parametrize(
    ("ours", "missing", "extra", "columns"),
    [
        ("('b', NULL), ('a', 0.3), ('a', 0.3000000000001)", 0, 0, ()),
        ("('b', NULL), ('a', 0.3)", 1, 0, ()),
        ("('b', NULL), ('a', 0.3), ('a', 0.3), ('a', 0.3)", 0, 1, ()),
        ("('b', NULL), ('a', 0.3), ('a', 0.30001)", 1, 1, ("f",)),
        ("('b', 0), ('a', 0.3), ('a', 0.3)", 1, 1, ("f",)),
        ("(NULL, NULL), ('a', 0.3), ('a', 0.3)", 1, 1, ("s",)),
        ("('a', NULL), ('b', 0.3), ('a', 0.3)", 2, 2, ()),
    ],
)
def test_a_comparison_counts_repeats_and_nulls(on_any_engine, ours, missing, extra, columns):
    rows = "SELECT s, CAST(f AS double precision) AS f FROM (VALUES {}) AS v(s, f)"
    on_any_engine.seed("t", rows.format("('a', 0.3), ('a', 0.3), ('b', NULL)"))
    originals = on_any_engine.originals()
    [node] = originals.handle
    pairs = [Pair(each, each.name) for each in originals.columns(node)]
    ctes = {"ours": rows.format(ours)}
    found = Comparer(originals, node, originals.handle[node], "ours", [node], ctes).explained(pairs)
    assert (found.rows, found.missing, found.extra, found.columns) == (3, missing, extra, columns)


def test_a_model_whose_rows_follow_the_sessions_zone_stays(on_any_engine, tmp_path):
    dbt = on_any_engine
    dbt.run("SET TIME ZONE 'America/Chicago'")
    dbt.seed("t", "SELECT 1 AS id, TIMESTAMPTZ '2024-01-01 02:00:00+00' AS seen")
    dbt.model("local_day", "SELECT id, CAST(seen AS date) AS d FROM @t")
    in_tokyo = "CAST(seen AT TIME ZONE 'Asia/Tokyo' AS date)"
    dbt.model("fixed_day", f"SELECT n, {in_tokyo} AS d FROM @t, UNNEST(ARRAY[1, 2]) AS v(n)")
    _, report = dbt.plan(tmp_path)
    assert [(each.name, "time zone" in each.text) for each in report.left] == [("local_day", True)]
    assert dbt.fetch("SELECT CURRENT_SETTING('TimeZone')") == [("America/Chicago",)]


def test_a_model_whose_rows_follow_a_collation_stays(dbt, tmp_path):
    dbt.seed(
        "t", "SELECT id, code COLLATE NOCASE AS code FROM (VALUES (1, 'a'), (2, 'A')) v(id, code)"
    )
    dbt.model("merged", "SELECT COUNT(*) AS n FROM @t GROUP BY code")
    dbt.model("counted", "SELECT COUNT(code) AS n FROM @t")
    _, report = dbt.plan(tmp_path)
    assert [each.name for each in report.left] == ["merged"]
