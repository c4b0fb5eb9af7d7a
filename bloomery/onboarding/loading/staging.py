"""Read every file before the warehouse is touched."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bloomery.onboarding.loading import LoadError
from bloomery.onboarding.loading.delimited import read_delimited
from bloomery.onboarding.loading.json_records import read_json
from bloomery.onboarding.loading.options import ReadOptions
from bloomery.onboarding.loading.parquet import read_parquet
from bloomery.onboarding.loading.saved_file import SavedFile
from bloomery.onboarding.loading.scratch import Column, Rows, Scratch
from bloomery.onboarding.loading.workbook import read_workbook
from bloomery.onboarding.names import identifier, snake_case
from bloomery.onboarding.progress import show_progress
from bloomery_core.base.errors import Failures
from bloomery_core.base.naming import MAX_NAME_BYTES, unused

_READERS: dict[str, Callable[[SavedFile, Scratch], Iterator[Rows]]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt"), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    ".parquet": read_parquet,
}
_DIGEST_LENGTH = 16
_LONGEST_SHEET = 40  # bytes


@dataclass(frozen=True, eq=False)
class Batch:
    """One file or sheet, read and ready to land."""

    file: SavedFile
    table: str
    columns: list[Column]
    scratch_table: str
    size: int
    digest: str

    @property
    def load_id(self) -> str:
        return f"{_printable(self.file.path.name)}@{self.digest}"


def stage(
    paths: Sequence[Path], table: str | None, options: ReadOptions, scratch: Scratch
) -> list[Batch]:
    """A folder stands for the data files in it."""
    failures, batches = Failures(), list[Batch]()
    files = [file for each in paths for file in _files_at(each)]
    with show_progress() as progress:
        for path in files:
            progress.begin(f"reading {path}", path.stat().st_size)
            with failures.gathering():
                file = SavedFile(path, options, is_alone=len(files) == 1)
                batches += _batches(file, table, scratch)
    failures.raise_any()
    _check_all_apply(options, batches)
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
        "the folder has no CSV, TSV, workbook, JSON Lines or Parquet", "name the files"
    )


def _read(file: SavedFile, scratch: Scratch) -> Iterator[Rows]:
    read = _READERS.get(file.suffix)
    # Some banks give their text files the name of a workbook.
    if file.options.delimiter and (read is None or file.suffix == ".xls"):
        read = read_delimited
    if read is None:
        raise file.refusal(
            "the file's name does not say that it is CSV, TSV, a workbook, JSON or Parquet",
            "end its name in .csv, .xlsx, .json or the like; for text, --delimiter will do",
        )
    return read(file, scratch)


def _batches(file: SavedFile, table: str | None, scratch: Scratch) -> Iterator[Batch]:
    names: list[str] = []
    for rows in _read(file, scratch):
        names.append(unused(_table_for(rows.file), names))
        size, digest = scratch.count(rows.table), rows.digest[:_DIGEST_LENGTH]
        yield Batch(rows.file, table or names[-1], rows.columns, rows.table, size, digest)


def _table_for(file: SavedFile) -> str:
    name = identifier(file.plain_name.stem, "table")
    if not file.sheet:
        return name
    # Cut each part by itself, or a long file name would leave no room to tell the sheets apart.
    sheet = snake_case(file.sheet).encode()[:_LONGEST_SHEET] or b"sheet"
    start = name.encode()[: MAX_NAME_BYTES - len(sheet) - len("__99")].rstrip(b"_")
    return (start + b"_" + sheet).decode(errors="ignore")


def _check_all_apply(options: ReadOptions, batches: Sequence[Batch]) -> None:
    """A flag that was passed over in silence would leave a total among the rows."""
    files = [batch.file for batch in batches]
    with_lines = [f for f in files if _READERS.get(f.suffix) not in (read_json, read_parquet)]
    for flag, named in (("--keep", options.keep), ("--drop", options.drop)):
        for lines in named:
            if not any(file.is_meant_by(lines) for file in with_lines):
                raise LoadError(
                    f"{flag} {lines} does not say which text file or sheet it means",
                    hint=f"write it as in {flag} {(with_lines or files)[0]}:{lines.first}",
                )
    if options.sheets and all(
        _READERS.get(f.suffix) not in (read_workbook, read_json) for f in files
    ):
        raise LoadError("--sheet is for workbooks, and none is named", hint="leave it out")


def _printable(name: str) -> str:
    """A name from the file system may hold bytes that are not text."""
    return name.encode(errors="replace").decode()
