"""How much SQL there is to read, in what dbt compiles for an entity's models on DuckDB."""

from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import duckdb
import yaml

from benchmarks.measuring import Result, new_project, run

LIMITS = {"from_text": (110, 6), "typed": (110, 6), "incremental": (200, None)}
"""Lines and kilobytes."""
_TITLES = {
    "from_text": "20 fields from text",
    "typed": "20 typed fields",
    "incremental": "an incremental entity of six fields",
}
_KINDS = {
    "label": ("string", "'a'"),
    "quantity": ("int", "CAST(1 AS BIGINT)"),
    "unit_price": ("decimal(12,2)", "CAST(1 AS DECIMAL(12, 2))"),
    "ordered_on": ("date", "DATE '2024-01-31'"),
    "updated_at": ("timestamp", "TIMESTAMP '2024-01-31 12:00:00'"),
    "is_active": ("bool", "TRUE"),
}


def measure(scratch: Path, peer: Path) -> Iterator[Result]:
    root = new_project(scratch)
    write_entity(root, "from_text", is_typed=False)
    write_entity(root, "typed", is_typed=True)
    write_entity(root, "incremental", 6, is_typed=False, materialization="incremental_by_key")
    run("dbt", "run", cwd=root)
    run("dbt", "compile", cwd=root)
    for name, limits in LIMITS.items():
        sizes = zip(size(compiled(root, name)), limits, ("lines", "KB"), strict=True)
        for ours, limit, unit in sizes:
            if limit:
                yield Result(f"SQL for {_TITLES[name]}, against the limit", ours, limit, 1, unit)


def write_entity(root: Path, name: str, width: int = 20, *, is_typed: bool, **more: str) -> None:
    """An entity with no rules, and a source of one row."""
    kinds = enumerate(islice(cycle(_KINDS), width - 1))
    fields = {"id": _KINDS["quantity"]}
    fields |= {f"{kind}_{place // len(_KINDS) + 1}": _KINDS[kind] for place, kind in kinds}
    entity = {"grain": "one row per id", "key": ["id"], "source": name, **more}
    entity["fields"] = {field: of for field, (of, _) in fields.items()}
    spec = {"spec_version": 1, "entities": {name: entity}}
    (root / f"specs/{name}.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    values = (
        f"{value if is_typed else f'CAST({value} AS TEXT)'} AS {field}"
        for field, (_, value) in fields.items()
    )
    with closing(duckdb.connect(root / "warehouse.duckdb")) as warehouse:
        warehouse.execute("CREATE SCHEMA IF NOT EXISTS bronze")
        warehouse.execute(f"CREATE TABLE bronze.{name} AS SELECT {', '.join(values)}")


def compiled(root: Path, entity: str) -> str:
    models = root.glob(f"target/compiled/bloomery/models/silver/{entity}/*.sql")
    return "".join(path.read_text() + "\n" for path in sorted(models))


def size(text: str) -> tuple[int, float]:
    return len(text.splitlines()), len(text.encode()) / 1000
