"""The workload's entities as a person writes them: a staging model and an audited table each."""

from pathlib import Path

from benchmarks.workload import fields

_PROJECT = "name: by_hand\nprofile: by_hand\n"
_PROFILE = "by_hand: {target: dev, outputs: {dev: {type: duckdb, path: warehouse.duckdb}}}\n"
_CONFIG = """\
gateways: {duckdb: {connection: {type: duckdb, database: warehouse.duckdb}}}
model_defaults: {dialect: duckdb}
"""
_AUDITS = "audits (unique_values(columns := (id)), not_null(columns := (id)))"


def write_project(entities: int, host: str, folder: Path) -> Path:
    files = _dbt_files(entities) if host == "dbt" else _sqlmesh_files(entities)
    (folder / "models").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def _dbt_files(entities: int) -> dict[str, str]:
    tables = ", ".join(f"{{name: raw_e{n}}}" for n in range(entities))
    files = {
        "dbt_project.yml": _PROJECT,
        "profiles.yml": _PROFILE,
        "models/sources.yml": f"sources: [{{name: bronze, tables: [{tables}]}}]\n",
    }
    for n in range(entities):
        files[f"models/stg_e{n}.sql"] = _staging(f"{{{{ source('bronze', 'raw_e{n}') }}}}")
        files[f"models/e{n}.sql"] = "{{ config(materialized='table') }}\n" + _table(
            f"{{{{ ref('stg_e{n}') }}}}"
        )
        files[f"models/e{n}.yml"] = (
            f"models: [{{name: e{n}, columns: [{{name: id, data_tests: [unique, not_null]}}]}}]\n"
        )
    return files


def _sqlmesh_files(entities: int) -> dict[str, str]:
    files = {"config.yaml": _CONFIG}
    for n in range(entities):
        staging, table = _staging(f"bronze.raw_e{n}"), _table(f"staging.stg_e{n}")
        files[f"models/stg_e{n}.sql"] = f"MODEL (name staging.stg_e{n}, kind VIEW);\n{staging}"
        files[f"models/e{n}.sql"] = f"MODEL (name silver.e{n}, kind FULL, {_AUDITS});\n{table}"
    return files


def _staging(source: str) -> str:
    types = ((f"f{n}", kind.strip('"')) for n, kind in fields())
    values = (
        f"trim({name}) as {name}" if kind == "string" else f"cast({name} as {kind}) as {name}"
        for name, kind in types
    )
    return f"select cast(id as text) as id, {', '.join(values)}\nfrom {source}\n"


def _table(staging: str) -> str:
    return f"select id, {', '.join(f'f{n}' for n, _ in fields())}\nfrom {staging}\n"
