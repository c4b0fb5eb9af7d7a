"""Finds the folder that a project starts at."""

import os
from pathlib import Path

SETTINGS_FILE = "bloomery.yaml"


def find_project(start: Path) -> Path | None:
    """The nearest folder, at or above `start`, that has a `bloomery.yaml`."""
    start = start.resolve()
    return next((each for each in (start, *start.parents) if is_project(each)), None)


def is_project(folder: Path) -> bool:
    return os.path.lexists(folder / SETTINGS_FILE)
