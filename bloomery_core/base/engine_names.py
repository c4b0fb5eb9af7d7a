"""The engines that there are, and the few roles that one of them plays outside its folder."""

from pathlib import Path
from pkgutil import iter_modules

# Listed and not imported, so that `--help` stays quick.
_FOLDERS = iter_modules([str(Path(__file__).parents[1] / "engines")])
DIALECT_NAMES = tuple(each.name for each in _FOLDERS if each.ispkg and each.name != "base")

DEFAULT_ENGINE = "duckdb"
"""For a new project, and where no profile or flag names one. It needs no server."""

USERS_GRAMMAR = "duckdb"
"""The SQL that users write in models and steps, whichever engine runs it."""

STRICTEST_ENGINE = "PostgreSQL"
"""For messages: specs keep to its limits on names and text, so that they run everywhere."""
