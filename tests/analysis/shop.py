"""One project that has something of each kind, and edits of it."""

from functools import cache
from pathlib import Path

from bloomery import Project, ProjectIR, build_project_ir, load_project

SHOP = Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8")


def edited(*edits: str) -> str:
    """The specs, after replacing each text with the one that follows it."""
    text = SHOP
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return text


def shop(*edits: str) -> Project:
    return load_project({"shop.yaml": edited(*edits)})


@cache
def shop_ir(*edits: str) -> ProjectIR:
    return build_project_ir(shop(*edits))


def write_shop(folder: Path, *edits: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "shop.yaml").write_text(edited(*edits), encoding="utf-8")
    return folder
