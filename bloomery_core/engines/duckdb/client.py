"""DuckDB runs in this process, and so reads our files where they are."""

from bloomery_core.engines.base.client import Client, Upload


class DuckDBClient(Client):
    def bulk_load(self, upload: Upload) -> str:
        return f"read_parquet({self.syntax.string(str(upload.parquet()))})"
