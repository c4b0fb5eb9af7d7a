"""Respells a pattern in POSIX's extended syntax, which is all that Snowflake documents.

That has no flags, no lazy repeats, no groups that do not count, and no escapes for characters.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_CHARACTER = r"\\x\{\w+\}|\\x\w\w|\\u\w{4}|\\.|[^\\]"
_TOKEN = re.compile(
    rf"(?P<members>\[\^?(?:{_CHARACTER})+?\])|(?P<opening>\((?:\?:)?)"
    r"|(?P<repeat>[*+?]|\{[0-9,]+\})(?P<lazy>\?)?|(?P<symbol>[)|^$.]|\\[bBdDsSwW])"
    rf"|{_CHARACTER}",
    re.DOTALL,
)
_MEMBER = re.compile(f"({_CHARACTER})(?:-({_CHARACTER}))?", re.DOTALL)
_REFERENCE = re.compile(r"\\(?:([1-9])|.)")
_CONTROLS = {"t": "\t", "n": "\n", "v": "\v", "f": "\f", "r": "\r"}
_SYMBOLS = r"\.^$|?*+()[]{}"
_SYMBOLS_OF_A_CLASS = "]\\[^-"
"""In an order in which each stands for itself, given that `]` opens the class and `-` ends it."""


@dataclass(frozen=True)
class Group:
    number: int
    may_be_empty: bool


@dataclass(frozen=True)
class PosixPattern:
    text: str
    flags: str
    groups: tuple[Group, ...]
    """Those that count in the original, in its order."""
    was_lazy: bool
    """Then it is found in the same texts as the original, but may take more of them."""

    def references(self, replacement: str) -> list[int]:
        """The groups that a replacement for the original refers to."""
        return [self.groups[int(n) - 1].number for n in _REFERENCE.findall(replacement) if n]

    def renumbered(self, replacement: str) -> str:
        numbers = iter(self.references(replacement))
        return _REFERENCE.sub(lambda old: f"\\{next(numbers)}" if old[1] else old[0], replacement)


def posix(pattern: str) -> PosixPattern:
    bare = pattern.removeprefix("(?i)")
    tokens = [*_TOKEN.finditer(bare)]
    openings = [place for place, token in enumerate(tokens) if token["opening"]]
    groups = (
        Group(number, _may_be_empty(tokens[place:]))
        for number, place in enumerate(openings, 1)
        if tokens[place][0] == "("
    )
    text, was_lazy = "".join(map(_respelt, tokens)), any(token["lazy"] for token in tokens)
    return PosixPattern(text, "c" if bare == pattern else "i", tuple(groups), was_lazy)


def _respelt(token: re.Match[str]) -> str:
    if token["members"]:
        return _class(token[0])
    if token["opening"]:
        return "("
    return token["repeat"] or token["symbol"] or _escaped(_character(token[0]))


def _escaped(character: str) -> str:
    return f"\\{character}" if character in _SYMBOLS else character


def _character(written: str) -> str:
    if len(written) > 2:
        return chr(int(written[2:].strip("{}"), 16))
    return _CONTROLS.get(written[1], written[1]) if written[1:] else written


def _class(written: str) -> str:
    """A backslash escapes nothing in a class, so a symbol must stand where it is no symbol."""
    start = "[^" if written.startswith("[^") else "["
    members = [
        member
        for first, last in _MEMBER.findall(written[len(start) : -1])
        for member in _members(ord(_character(first)), ord(_character(last or first)))
    ]
    plain = "".join(each for each in members if len(each) > 1 or each not in _SYMBOLS_OF_A_CLASS)
    symbols = "".join(each for each in _SYMBOLS_OF_A_CLASS[1:] if each in members)
    listed = "]" * ("]" in members) + plain + symbols.replace("\\", "\\\\")
    if start == "[" and listed.startswith("^"):
        return "[-^]" if listed[1:] else r"\^"
    return f"{start}{listed}]"


def _members(first: int, last: int) -> Iterator[str]:
    """A range, with any symbol at its ends taken apart from it."""
    while first <= last and chr(first) in _SYMBOLS_OF_A_CLASS:
        yield chr(first)
        first += 1
    while first <= last and chr(last) in _SYMBOLS_OF_A_CLASS:
        yield chr(last)
        last -= 1
    if first <= last:
        yield chr(first) if first == last else f"{chr(first)}-{chr(last)}"


def _may_be_empty(tokens: list[re.Match[str]]) -> bool:
    """Of the group that the first token opens."""
    outline, depth = "", 0
    for token in tokens:
        if token[0] in (r"\b", r"\B", "^", "$"):
            continue
        outline += (
            _respelt(token) if token["opening"] or token["repeat"] or token[0] in ")|" else "a"
        )
        depth += bool(token["opening"]) - (token[0] == ")")
        if not depth:
            break
    return re.fullmatch(outline, "") is not None
