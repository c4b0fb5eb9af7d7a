"""Parquet, whose columns keep their types where specs have them."""

import glob
import shutil

import duckdb

from bloomery.loading.saved_file import SavedFile
from bloomery.loading.scratch import Rows, Scratch
from bloomery.tables import logical_type, text
from bloomery_core import types
from bloomery_core.dialects import get_dialect
from bloomery_core.types import DecimalType, LogicalType


def read_parquet(file: SavedFile, scratch: Scratch) -> Rows:
    digest = file.digest_of_bytes()
    with scratch.file() as unzipped:
        if file.is_gzipped:
            with file.open_bytes() as stream, unzipped.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        path = glob.escape(str(unzipped if file.is_gzipped else file.path.resolve()))
        source = f"read_parquet({text(path)}, hive_partitioning = false)"
        try:
            described = scratch.fetch(f"DESCRIBE FROM {source}")
            landed = [
                _landed(f"#{n}", physical) for n, (_, physical, *_) in enumerate(described, 1)
            ]
            values = ", ".join(f"{value} AS c{n}" for n, (value, _) in enumerate(landed))
            table = scratch.keep(f"SELECT {values} FROM {source}", len(landed))
        except duckdb.Error as error:
            reason = str(error).partition("\n")[0]
            raise file.refusal(
                f"this cannot be read as Parquet: {reason}", "copy or export the file again"
            ) from error
    names = [name for name, *_ in described]
    return Rows(table, [(name, t) for name, (_, t) in zip(names, landed, strict=True)], digest)


def _landed(column: str, physical: str) -> tuple[str, LogicalType]:
    """The value and its type in the warehouse. Every engine must have that type."""
    kind = DecimalType(20, 0) if physical == "UBIGINT" else logical_type(physical)
    if kind == types.VARIANT:
        return f"CAST(to_json({column}) AS VARCHAR)", types.STRING
    if kind == types.UNKNOWN:
        return f"hex({column})" if physical == "BLOB" else f"{column}::VARCHAR", types.STRING
    if physical == "FLOAT":
        column = f"{column}::VARCHAR"  # widened directly, 0.1 would become 0.10000000149
    return f"CAST({column} AS {get_dialect('duckdb').physical_type(kind)})", kind
