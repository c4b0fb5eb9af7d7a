"""`bloomery load`: files become tables in the bronze layer.

`staging` reads each file into a scratch DuckDB, and `sifting` leaves out what is not a row or
refuses what is unclear. Only then does `landing` touch the warehouse, where `overlap` keeps a
newer copy of a file from doubling its table.
"""

from bloomery_core.base.errors import BloomeryError


class LoadError(BloomeryError):
    """A file cannot be read faithfully, or does not fit the table that it would join."""
