"""Parquet, whose columns keep their types where specs have them."""

import glob
import shutil
from collections.abc import Iterator

from bloomery.onboarding.loading.saved_file import SavedFile
from bloomery.onboarding.loading.scratch import LOCAL, Column, Rows, Scratch, ScratchError, text
from bloomery_core.base import types
from bloomery_core.base.types import DecimalType, LogicalType


def read_parquet(file: SavedFile, scratch: Scratch) -> Iterator[Rows]:
    digest = file.digest_of_bytes()
    with scratch.file() as unzipped:
        if file.is_gzipped:
            with file.open_bytes() as stream, unzipped.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        path = glob.escape(str(unzipped if file.is_gzipped else file.path.resolve()))
        source = f"read_parquet({text(path)}, hive_partitioning = false)"
        try:
            described = scratch.fetch(f"DESCRIBE FROM {source}")
            # A data frame gives an empty column no type, and DuckDB would read it as integers.
            schema = f"parquet_schema({text(path)}) WHERE logical_type = 'NullType()'"
            untyped = scratch.fetch(f"SELECT name, 'INTEGER' FROM {schema}")
            landed = [
                _landed(f"#{n}", "VARCHAR" if (name, physical) in untyped else physical)
                for n, (name, physical, *_) in enumerate(described, 1)
            ]
            values = ", ".join(f"{value} AS c{n}" for n, (value, _) in enumerate(landed))
            table = scratch.keep(f"SELECT {values} FROM {source}", len(landed))
        except ScratchError as error:
            reason = str(error).partition("\n")[0]
            raise file.refusal(
                f"this cannot be read as Parquet: {reason}", "copy or export the file again"
            ) from error
    columns = [Column(described[n][0], f"c{n}", kind) for n, (_, kind) in enumerate(landed)]
    yield Rows(file, table, columns, digest)


def _landed(column: str, physical: str) -> tuple[str, LogicalType]:
    """The value and its type in the warehouse. Every engine must have that type."""
    kind = DecimalType(20, 0) if physical == "UBIGINT" else LOCAL.client.logical_type(physical)
    if kind == types.VARIANT:
        return f"CAST(to_json({column}) AS VARCHAR)", types.STRING
    if kind == types.UNKNOWN:
        return f"hex({column})" if physical == "BLOB" else f"{column}::VARCHAR", types.STRING
    if physical == "FLOAT":
        column = f"{column}::VARCHAR"  # widened directly, 0.1 would become 0.10000000149
    return f"CAST({column} AS {LOCAL.physical_type(kind)})", kind
