"""Errors and warnings as people read them: the place, the line, a caret and the fix."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

from rich.cells import cell_len

from bloomery_core.base.errors import BloomeryError, SpecWarning
from bloomery_core.base.location import Location
from bloomery_core.project.folder import read_text

_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")  # as the YAML parser counts lines
_UNPRINTABLE = ("Cc", "Cf", "Cs")
_SHOWN_BEFORE, _SHOWN_MARKED, _SHOWN_AFTER = 80, 80, 60


def render_error(error: BloomeryError, root: Path | None) -> str:
    """Every failure of `error`. Lines are quoted from the files under `root`, if there is one."""
    lines_of = cache(partial(_lines, root))
    blocks = [_block("error", failure, lines_of) for failure in error.failures]
    if len(blocks) > 1:
        blocks.append(f"{len(blocks)} errors")
    return "\n\n".join(blocks)


def render_warnings(warnings: Iterable[SpecWarning], root: Path | None) -> list[str]:
    lines_of = cache(partial(_lines, root))
    return [_block("warning", warning, lines_of) for warning in warnings]


def as_entry(found: BloomeryError | SpecWarning) -> dict[str, object]:
    """The same for programs."""
    at = found.at
    if isinstance(found, BloomeryError):
        source_path = found.source_path
    else:
        source_path = BloomeryError(found.message, at=at).source_path
    return {
        "code": found.code,
        "message": found.message,
        "file": at.file if at and at.file else None,
        "line": at.line if at and at.line else None,
        "column": at.column if at and at.line else None,
        "source_path": source_path,
        "hint": found.hint,
    }


def _block(
    severity: str, found: BloomeryError | SpecWarning, lines_of: Callable[[str], list[str]]
) -> str:
    message = "\n".join(map(printable, found.message.split("\n")))
    block = [f"{severity}[{found.code}]: {message}"]
    at, hint = found.at, printable(found.hint or "")
    if at and at.file:
        block.append(f"{' ' * len(str(at.line))} --> {printable(str(at))}")
        lines = lines_of(at.file)
        if 1 <= at.line <= len(lines):
            return "\n".join([*block, *_excerpt(lines[at.line - 1], at, hint)])
    if hint:
        block.append(f"   = {hint}")
    return "\n".join(block)


def _excerpt(line: str, at: Location, hint: str) -> list[str]:
    start = max(at.column - 1, 0)
    end = start + min(at.length, _SHOWN_MARKED)
    before, marked, after = line[:start], line[start:end], line[end:]
    if len(before) > _SHOWN_BEFORE:
        before = "..." + before[-_SHOWN_BEFORE:]
    if len(after) > _SHOWN_AFTER:
        after = after[:_SHOWN_AFTER] + "..."
    before, marked, after = map(printable, (before, marked, after))
    caret = " " * cell_len(before) + "^" * max(cell_len(marked), 1)
    return [
        f" {at.line} | {before}{marked}{after}".rstrip(),
        f" {' ' * len(str(at.line))} | {caret} {hint}".rstrip(),
    ]


def printable(text: str) -> str:
    """Spell out what a terminal would hide or obey."""
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in _UNPRINTABLE else letter
        for letter in text.replace("\t", "    ")
    )


def _lines(root: Path | None, file: str) -> list[str]:
    try:
        return _LINE_BREAK.split(read_text(root, file)) if root else []
    except BloomeryError:
        return []
