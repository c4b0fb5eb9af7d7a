"""The project folder, names, errors, and what the specs hand to each host."""

import json
import shlex

import pytest
import yaml
from click.testing import CliRunner
from sqlmesh.core.dialect import parse
from sqlmesh.core.model import load_sql_based_model

from bloomery import (
    compile_project,
    errors,
    load_project,
    plan,
    resolve,
    spec_json_schema,
)
from bloomery.cli import main
from bloomery_core.project.steps.assembly import assemble_registry
from tests.steps.projects import compiled, manifest, wiring

SALE = """\
spec_version: 1
entities:
  sale: {grain: a row, key: [id], source: sales, fields: {id: int, day: date}}
"""
GOLD = """\
metrics_version: 1
metrics:
  sales: {grain: sale, additivity: additive, agg: count, description: How many., owner: Ida}
---
marts_version: 1
marts:
  sales:
    grain: sale
    base: sale
    flatten: [{date: day, role: sold}]
    measures: [sales]
    partition_by: [months(sold_day), id]
    grants: {select: [analyst]}
    owner: finance
    description: All sales.
rollups:
  monthly:
    {of: sales, keep: [sold_month], measures: [sales], partition_by: [years(sold_month)],
     grants: {select: [board]}}
"""
SHOP = f"{SALE}---\n{GOLD}"
CATALOG = "catalog_version: 1\nvertical: shop\n"
SHOUT = {
    "shout.yaml": manifest("shout", "sql_macro", {"v": "string"}, accepts={"v": "string"}),
    "shout.sql": "upper(:v)",
}


@pytest.fixture
def bloomery(tmp_path, monkeypatch):
    """Writes files into an empty folder, runs a command line there, and returns its stdout."""
    monkeypatch.chdir(tmp_path)

    def run(line, files=None, exits=0):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result.stdout

    return run


def by_path(printed):
    return {each["path"]: each["content"] for each in json.loads(printed)}


def emitted(specs, target, dialect):
    artifacts = compile_project(load_project({"a.yaml": specs}), target=target, dialect=dialect)
    return {each.path: each.content for each in artifacts}


def refusal(specs):
    with pytest.raises(errors.BloomeryError) as raised:
        compiled(specs, {})
    [failure] = raised.value.failures
    return failure


def test_the_settings_move_the_specs_the_steps_and_the_catalog(bloomery):
    shouted = "day: date, word: {type: string, transform: [{step: shout@1}]}"
    files = {
        "bloomery.yaml": "{specs: model, steps: code, catalog: shared/words.yaml}",
        "model/a/b/sale.yml": SALE.replace("day: date", shouted),
        "model/gold.yaml": GOLD,
        "specs/unread.yaml": "not: a spec",
        "shared/words.yaml": CATALOG + "date_dimension: {name: days, start_year: 1, end_year: 2}",
        "other.yaml": CATALOG + "date_dimension: {name: dates, start_year: 1, end_year: 2}",
        **{f"code/{name}": text for name, text in SHOUT.items()},
    }
    from_settings = by_path(bloomery("compile --target sqlmesh", files)).keys()
    from_flag = by_path(bloomery("compile --target sqlmesh --catalog other.yaml")).keys()
    assert {"models/silver/sale.sql", "models/gold/mart_sales.sql"} <= from_settings & from_flag
    assert from_settings - from_flag == {"models/gold/days.sql"}
    assert from_flag - from_settings == {"models/gold/dates.sql"}


@pytest.mark.parametrize(
    ("target", "dialect"),
    [("sqlmesh", "postgres"), ("dbt", "trino"), ("cube", "trino"), ("metricflow", "postgres")],
)
def test_compile_prints_what_the_api_returns(bloomery, target, dialect):
    printed = bloomery(f"compile . --target {target} --dialect {dialect}", {"a.yaml": SHOP})
    assert by_path(printed) == emitted(SHOP, target, dialect) != {}


def test_schema_prints_or_writes_the_kind_asked_for(bloomery, tmp_path):
    marts = json.loads(bloomery("schema --kind marts"))
    assert marts == spec_json_schema("marts") == json.loads(bloomery("schema"))["marts"]
    assert set(marts["required"]) == {"marts_version", "marts"}
    bloomery("schema --kind marts --out one")
    bloomery("schema --out all")
    assert [each.name for each in (tmp_path / "one").iterdir()] == ["marts.json"]
    assert json.loads((tmp_path / "one/marts.json").read_text("utf-8")) == marts
    assert len(list((tmp_path / "all").iterdir())) == 8


def test_explain_takes_a_dialect_and_lists_its_columns_as_csv(bloomery):
    question = "explain . --metrics sales --by sold_month"
    listed = bloomery(f"{question} --format csv", {"a.yaml": SHOP}).splitlines()
    assert [line.split(",")[0] for line in listed] == ["name", "sold_month", "sales"]
    # Only PostgreSQL must be told to order text by code point.
    bloomery("check .", {"a.yaml": SHOP.replace("id: int", "id: string")})
    by_text = "explain . --metrics sales --by id --dialect"
    collates = ["COLLATE" in bloomery(f"{by_text} {each}") for each in ("postgres", "trino")]
    assert collates == [True, False]


def test_lineage_walks_downstream_and_a_timeline_prints_as_json(bloomery):
    files = {"old/a.yaml": SHOP, "new/a.yaml": SHOP.replace("agg: count", "agg: max, expr: id")}
    walk = bloomery("lineage old --node metric.sales --direction downstream --format json", files)
    assert {(each["dst"]["name"], each["label"]) for each in json.loads(walk)["edges"]} == {
        ("mart.sales", "measure"),
        ("mart.monthly", "rollup"),
    }
    story = json.loads(bloomery("timeline old new --node metric.sales --format json"))
    assert [(each["before"], each["after"]) for each in story["changes"]] == [("old", "new")]


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        ("grain: a row", "grain: a row, owner: me", "additive"),
        ("decimal(4,2)", "decimal(6,2)", "additive widening"),
        ("n: {", "m: {renamed_from: n, ", "additive widening rename"),
    ],
)
def test_fail_on_takes_each_of_the_milder_classes(bloomery, old, new, failing):
    specs = SALE.replace("day: date", 'n: {type: "decimal(4,2)", from: $.n}')
    files = {"old/a.yaml": specs, "new/a.yaml": specs.replace(old, new)}
    for least in ("additive", "widening", "rename", "restating"):
        bloomery(f"plan old new --fail-on {least}", files, exits=int(least in failing.split()))


def test_the_docs_page_shows_a_metrics_owner_and_description(bloomery, tmp_path):
    bloomery("docs . --out site", {"a.yaml": SHOP})
    [page] = (each.read_text("utf-8") for each in tmp_path.rglob("*.html"))
    assert ('"Ida"' in page, "How many." in page) == (True, True)


def test_a_linked_field_takes_the_catalogs_description():
    catalog = "catalog_version: 1\nvertical: shop\ncanonical_fields:\n  "
    catalog += "number: {entity: sale, type: int, description: As printed.}"
    specs = SALE.replace("id: int", "id: {type: int, canonical: number}")
    files = compile_project(
        load_project({"a": specs, "b": catalog}), target="dbt", dialect="duckdb"
    )
    [sale] = (yaml.safe_load(each.content) for each in files if each.path.endswith("/sale.yml"))
    assert sale["models"][0]["columns"][0]["description"] == "As printed."


def test_a_lag_that_closing_deletes_makes_idle_is_warned_of(bloomery):
    history = "scd: type2, history: {deletes: close}, materialization: incremental_by_key"
    specs = SALE.replace("fields:", f"{history}, unmapped: [$._ingested_at], fields:")
    for lag, codes in (("", []), ("arrival_lag: 1h,", ["IdleArrivalLag"])):
        printed = bloomery(
            "check . --format json", {"a.yaml": specs.replace("scd:", f"{lag} scd:")}
        )
        assert [each["code"] for each in json.loads(printed)["warnings"]] == codes


def test_what_a_mart_and_a_rollup_say_reaches_dbt():
    def described(name, dialect):
        files = emitted(SHOP, "dbt", dialect)
        path = min(path for path in files if path.endswith(f"/{name}.yml"))
        [model] = yaml.safe_load(files[path])["models"]
        return model

    mart, rollup = (described(name, "postgres") for name in ("mart_sales", "mart_monthly"))
    assert (mart["description"], mart["config"]["meta"]["owner"]) == ("All sales.", "finance")
    assert [each["config"]["grants"]["select"] for each in (mart, rollup)] == [
        ["analyst"],
        ["board"],
    ]
    assert [
        described(name, "trino")["config"]["properties"]["partitioning"].replace('"', "")
        for name in ("mart_sales", "mart_monthly")
    ] == ["ARRAY['month(sold_day)', 'id']", "ARRAY['year(sold_month)']"]


def test_what_a_mart_and_a_rollup_say_reaches_sqlmesh():
    files = emitted(SHOP, "sqlmesh", "trino")
    mart, rollup = (
        load_sql_based_model(parse(files[f"models/gold/{name}.sql"]))
        for name in ("mart_sales", "mart_monthly")
    )
    assert (mart.description, mart.owner) == ("All sales.", "finance")
    assert [each.grants["select"] for each in (mart, rollup)] == [["analyst"], ["board"]]
    assert [[part.sql("trino") for part in each.partitioned_by] for each in (mart, rollup)] == [
        ['MONTH("sold_day")', '"id"'],
        ['YEAR("sold_month")'],
    ]


@pytest.mark.parametrize("kind", ["dashboard", "notebook", "analysis", "ml", "application"])
def test_an_exposure_reaches_dbt(kind):
    url = "https://example.com/a?b=1"
    exposure = f"{{kind: {kind}, owner: Ida, url: '{url}', depends_on: {{marts: [monthly]}}}}"
    files = emitted(
        f"{SHOP}---\nexposures_version: 1\nexposures: {{e: {exposure}}}", "dbt", "trino"
    )
    [found] = yaml.safe_load(files["models/gold/exposures/e.yml"])["exposures"]
    assert (found["type"], found["owner"], found["url"]) == (kind, {"name": "Ida"}, url)
    assert ["mart_monthly" in each for each in found["depends_on"]] == [True]


@pytest.mark.parametrize(
    ("key", "specs"),
    [
        ("exports_version", "exports_version: 1"),
        ("imports_version", "imports_version: 1"),
        ("seeds", f"{SALE}seeds: {{}}"),
        ("imported_from", SALE.replace("grain:", "imported_from: other, grain:")),
        ("role_of", SHOP.replace("role: sold", "role: sold, role_of: day")),
        ("requires_evidence", SHOP.replace("owner: finance", "requires_evidence: locked")),
    ],
    ids=lambda each: each[:17],
)
def test_an_unsupported_key_is_refused_by_name(key, specs):
    assert f"'{key}' is not supported" in refusal(specs).message


@pytest.mark.parametrize(
    "name",
    [
        *("metric_time", "has_quality_flags", "_quality_ok", "_load_id", "_ingested_at"),
        *("_source_row_id", "_source", "valid_from", "valid_to"),
    ],
)
def test_a_reserved_field_is_refused(name):
    specs = SALE.replace("day:", f"{name}:")
    assert name in refusal(specs.replace("grain:", "scd: type2, grain:")).message
    if name.startswith("valid_"):
        assert name in compiled(specs, {}).entity_named["sale"].field_named


@pytest.mark.parametrize("name", ["canonical", "metric", "source", "step", "mart", "exposure"])
def test_a_reserved_entity_is_refused(name):
    assert refusal(SALE.replace("sale:", f"{name}:")).code == "ReservedEntityName"


@pytest.mark.parametrize(
    ("classification", "code"),
    [
        ("public", None),
        ("internal", None),
        ("pii", "AudienceWidened"),
        ("secret", "SecretPublished"),
    ],
)
def test_a_classification_decides_who_a_mart_may_show_it_to(classification, code):
    specs = SHOP.replace("id: int", f"id: {{type: int, classification: {classification}}}")
    specs = specs.replace("key:", "grants: {select: [board]}, key:")
    if code:
        assert refusal(specs).code == code
    else:
        assert "id" in compiled(specs, {}).mart_named["sales"].column_named


def test_an_amount_of_unknown_basis_is_added_to_no_other():
    fields = ", ".join(
        f"{name}: {{entity: sale, type: int, unit: currency, tax_basis: {basis}}}"
        for name, basis in (("a", "net"), ("b", "unknown"))
    )
    linked = "a: {type: int, canonical: a}, b: {type: int, canonical: b}, c: {type: int, expr: %s}"
    specs = f"{CATALOG}canonical_fields: {{{fields}}}\n---\n" + SALE.replace("day: date", linked)
    assert refusal(specs % "a + b").code == "TaxBasisMismatch"
    assert compiled(specs % "a * b", {}).warnings == ()


FAMILIES = {
    "BloomeryError": """SpecParseError UnknownTransformError TypeCheckError InvariantViolated
        TransformRegistrationError ResolutionError GuardrailError StepError PlanError EmitError
        PlannerError""",
    "ResolutionError": "MissingReference CircularDerivation UntypedRecipeOperand",
    "GuardrailError": """AdditivityViolation AssertLoweringError AudienceWidened CurrencyMismatch
        DanglingExposure DedupeDispositionConflict DedupeTieBreakMissing FalseAdditivityClaim
        FanoutRisk GrainMismatch GrainViolation HistoricalFanout IngestionMetadataMissing
        InvalidMetricShape MartMissingTimeDimension MetricFilterInvalid NonAdditiveWithoutComponents
        QuarantineRetentionMissing RatioOperandsDisagree RedactionConflict ReservedEntityName
        SecretPublished TaxBasisMismatch UndeclaredRatioRows UndeclaredZone UnitMismatch
        UnprovableRollup""",
    "StepError": "UnknownStep StepDeterminismError StepContractViolation",
    "PlanError": "ContractViolation RenameTargetMissing",
    "EmitError": "UnsupportedByTarget",
    "PlannerError": "AmbiguousDimension",
}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_error_can_be_caught_by_its_family(family):
    parents = {getattr(errors, name).__base__.__name__ for name in FAMILIES[family].split()}
    assert parents == {family}


def pick(version):
    keys = {"inputs": {"rows": {"grain": "g"}}, "parameters": {"n": {"type": "int"}}}
    return {
        "pick.yaml": manifest("pick", "sql_model", {"id": "int"}, version=version, **keys),
        "pick.sql": "SELECT id FROM rows WHERE id > :n",
    }


PICKED = wiring("{use: pick@1, inputs: {rows: trip}, outputs: {out: picked}, parameters: {n: 1}}")


@pytest.mark.parametrize(
    ("old", "new", "version"),
    [("pick@1", "pick@2", 2), ("n: 1}", "n: 2}", 1), ("rows: trip", "rows: silver.sale", 1)],
)
def test_a_steps_version_parameters_and_inputs_restate(old, new, version):
    specs = f"{PICKED}---\n{SALE}"
    found = plan(compiled(specs, pick(1)), compiled(specs.replace(old, new), pick(version)))
    assert {(each.subject, each.change_class) for each in found.changes} == {
        ("step:pick", "restating")
    }


def test_a_canonical_field_is_renamed_by_its_id():
    specs = f"{CATALOG}canonical_fields: {{old: {{entity: sale, type: int, id: cf_1}}}}\n---\n"
    specs += SALE.replace("id: int", "id: {type: int, canonical: old}")
    found = plan(compiled(specs, {}), compiled(specs.replace("old", "new"), {}))
    assert [(each.subject, each.change_class) for each in found.changes] == [
        ("canonical:new", "rename")
    ]


def test_the_edges_of_steps_have_their_labels():
    specs = PICKED.replace(
        "driver: string", "driver: {type: string, step: shout@1, from: {v: $.d}}"
    )
    steps = assemble_registry({f"s/{name}": t for name, t in (pick(1) | SHOUT).items()}, "s")
    graph = resolve(load_project({"a.yaml": specs}), steps=steps).graph
    assert {(each.src.name, each.label, each.dst.name) for each in graph.edges} >= {
        ("source.raw_trips.$.d", "step:shout@1", "trip.driver"),
        ("trip.id", "step_input", "step.pick"),
    }
    outputs = [each for each in graph.edges if each.src.name == "step.pick"]
    assert {(each.label, each.dst.name.partition(".")[0]) for each in outputs} == {
        ("step_output", "picked")
    }
