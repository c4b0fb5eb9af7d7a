"""Read every file before the warehouse is touched."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bloomery.loading.delimited import read_delimited
from bloomery.loading.json_lines import read_json_lines
from bloomery.loading.parquet import read_parquet
from bloomery.loading.saved_file import SavedFile
from bloomery.loading.scratch import Rows, Scratch
from bloomery.names import identifier, snake_case
from bloomery.progress import show_progress
from bloomery_core.errors import Failures
from bloomery_core.types import LogicalType

_READERS: dict[str, Callable[[SavedFile, Scratch], Rows]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_lines),
    ".parquet": read_parquet,
}
_DIGEST_LENGTH = 16


@dataclass(frozen=True)
class Batch:
    """One file, read and ready to land."""

    file: SavedFile
    table: str
    columns: dict[str, LogicalType]
    """By their names in the warehouse, in the order of the scratch table's."""
    scratch_table: str
    size: int
    digest: str

    @property
    def load_id(self) -> str:
        return f"{_printable(self.file.path.name)}@{self.digest}"


def stage(paths: Sequence[Path], table: str | None, scratch: Scratch) -> list[Batch]:
    """A folder stands for the data files in it."""
    failures, batches = Failures(), []
    with show_progress() as progress:
        for path in (file for each in paths for file in _files_at(each)):
            progress.begin(f"reading {path}", path.stat().st_size)
            with failures.gathering():
                batches.append(_stage(SavedFile(path), table, scratch))
    failures.raise_any()
    return batches


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = (each for each in path.iterdir() if each.is_file() and each.name[0] not in ".~")
    # Notes and settings often lie beside exports, so these two kinds count only when named.
    kinds = _READERS.keys() - {".txt", ".json"}
    if found := sorted(each for each in visible if SavedFile(each).suffix in kinds):
        return found
    raise SavedFile(path).refusal(
        "the folder has no CSV, TSV, JSON Lines or Parquet", "name the files"
    )


def _stage(file: SavedFile, table: str | None, scratch: Scratch) -> Batch:
    if (read := _READERS.get(file.suffix)) is None:
        raise file.refusal(
            "the file's name does not say that it is CSV, TSV, JSON Lines or Parquet",
            "export it in one of those, as *.csv, *.tsv, *.jsonl or *.parquet",
        )
    rows = read(file, scratch)
    [(size,)] = scratch.fetch(f"SELECT count(*) FROM {rows.table}")
    table = table or identifier(file.plain_name.stem, "table")
    return Batch(file, table, _named(file, rows), rows.table, size, rows.digest[:_DIGEST_LENGTH])


def _named(file: SavedFile, rows: Rows) -> dict[str, LogicalType]:
    columns, written_as = {}, dict[str, str]()
    for position, (written, kind) in enumerate(rows.columns, 1):
        name = identifier(snake_case(written) or str(position), "column")
        if name in columns:
            raise file.refusal(
                f"the columns '{written_as[name]}' and '{written}' would both be named {name}",
                "rename one of them",
                rows.header_line,
            )
        columns[name], written_as[name] = kind, written
    return columns


def _printable(name: str) -> str:
    """A name from the file system may hold bytes that are not text."""
    return name.encode(errors="replace").decode()
