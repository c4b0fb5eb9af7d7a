"""Which host a folder is a project of."""

from pathlib import Path

_MARKERS = {"dbt": ("dbt_project.yml",), "sqlmesh": ("config.py", "config.yaml", "config.yml")}

HOSTS = tuple(_MARKERS)


def host_of(root: Path) -> str | None:
    found = (host for host, names in _MARKERS.items() for name in names if (root / name).is_file())
    return next(found, None)
