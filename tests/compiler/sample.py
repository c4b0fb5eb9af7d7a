"""The sample project, and edits of it."""

from pathlib import Path

from bloomery_core.compiler import build_project_ir
from bloomery_core.ir.project import ProjectIR
from bloomery_core.spec import load_project

FILE = "sample.yaml"
SAMPLE = Path(__file__).with_name(FILE).read_text("utf-8")


def edited(edits: dict[str, str]) -> str:
    """The sample with the first occurrence of each text replaced."""
    text = SAMPLE
    for old, new in edits.items():
        assert old in text, old
        text = text.replace(old, new, 1)
    return text


def compiled(text: str = SAMPLE) -> ProjectIR:
    return build_project_ir(load_project({FILE: text}))
