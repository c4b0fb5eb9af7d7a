"""Which profile and target dbt would use, found without loading dbt."""

import os
from pathlib import Path
from typing import Any

import yaml


def declared_engine(root: Path) -> str | None:
    """The `type` of the default target. None if only dbt, rendering the profile, could tell."""
    load_env_file(root)
    try:
        name = dbt_setting("PROFILE") or _read(root / "dbt_project.yml")["profile"]
        profile = _read(profiles_folder(root) / "profiles.yml")[name]
        engine = profile["outputs"][dbt_setting("TARGET") or profile.get("target", "default")][
            "type"
        ]
    except (OSError, yaml.YAMLError, LookupError, TypeError, AttributeError):
        return None
    return engine if isinstance(engine, str) and engine.isidentifier() else None


def load_env_file(root: Path) -> None:
    """From 1.12 on, dbt takes the variables that are not set from the nearest `.env`."""
    path = next((file for each in (root, *root.parents) if (file := each / ".env").is_file()), None)
    if path and _dbt_version() >= (1, 12):
        from dotenv import load_dotenv  # dbt depends on it

        load_dotenv(path, override=False)


def profiles_folder(root: Path) -> Path:
    """Where dbt looks when it runs in the project's root."""
    if chosen := dbt_setting("PROFILES_DIR"):
        return Path(chosen).resolve()
    return root if (root / "profiles.yml").exists() else Path.home() / ".dbt"


def dbt_setting(name: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{name}") or os.environ.get(f"DBT_{name}")


def _dbt_version() -> tuple[int, ...]:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return tuple(map(int, version("dbt-core").split(".")[:2]))
    except PackageNotFoundError:
        return ()


def _read(path: Path) -> Any:
    return yaml.safe_load(path.read_bytes())
