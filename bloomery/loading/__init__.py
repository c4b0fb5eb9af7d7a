"""`bloomery load`: files become tables in the bronze layer.

`staging` reads each file into a scratch DuckDB, and refuses what is unclear. Only then does
`landing` touch the warehouse.
"""

from bloomery_core.errors import BloomeryError


class LoadError(BloomeryError):
    """A file cannot be read faithfully, or does not fit the table that it would join."""
