"""A dbt project's list of packages."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from bloomery.onboarding.scaffold.text_edits import Change, list_in, text_of, value_of, with_entry

_STALE_COMMENT = "# Generated from specs/ at the start of each dbt command."


def list_package(root: Path, folder: str, instead_of: str | None = None) -> Iterator[Change]:
    # dbt takes the list from either file, but not from both.
    name = "dependencies.yml" if list_in(root, "dependencies.yml", "packages") else "packages.yml"
    text, listed = text_of(root, name), list_in(root, name, "packages")
    entries = listed.value if isinstance(listed, yaml.SequenceNode) else []
    paths = filter(None, (value_of(each, "local") for each in entries))
    local = {Path(str(each.value)).as_posix(): each for each in paths}
    if Path(folder).as_posix() in local:
        return
    if old := local.get(instead_of or ""):
        text = f"{text[: old.start_mark.index]}{folder}{text[old.end_mark.index :]}"
        text = text.replace(_STALE_COMMENT, "# `bloomery compile` writes it from specs/.")
    else:
        text = with_entry(text, "packages", listed, {"local": folder})
    yield Change(name, text, "lists the generated package")
