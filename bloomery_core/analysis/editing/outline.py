"""The keys and values of a YAML file that is being typed, and so may not parse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from bloomery_core.analysis.editing.words import CURSOR
from bloomery_core.base.errors import Failures
from bloomery_core.spec.passages import LINE_BREAK
from bloomery_core.spec.reader import read_documents
from bloomery_core.spec.written import Items, Keys, Text, Written

_MOST_REPAIRS = 12
_LONG = 300
"""Of a document with more lines, completion reads only the entry that holds the cursor."""
_BRACKETS = re.compile(r"""(?<![^\s\[{,])(?:"(?:[^"\\]|\\.)*("?)|'[^']*('?)|#.*)|[][{}]""")
_MAY_BE_A_KEY = re.compile(rf"[ -]*\w*{CURSOR}\w*")


@dataclass(frozen=True)
class Site:
    """A key or a scalar, and the way to it from the top of its document."""

    text: Text
    path: tuple[str | int, ...]
    """To the value, or to the map that has the key."""
    holders: tuple[Keys | Items, ...]
    """What each step of `path` is taken in, and then the map of a key."""

    @property
    def is_key(self) -> bool:
        return len(self.holders) > len(self.path)

    @property
    def maps(self) -> list[Keys]:
        return [each for each in self.holders if isinstance(each, Keys)]

    @property
    def keys(self) -> tuple[str | None, ...]:
        """The keys that lead here, without positions in lists. None stands for a key itself."""
        return *(each for each in self.path if isinstance(each, str)), *[None] * self.is_key

    def beside(self, depth: int, key: str) -> str:
        """The text under `key` in one of `maps`."""
        value = self.maps[depth].get(key)
        return value if isinstance(value, Text) else ""


@lru_cache(maxsize=8)
def sites_in(text: str, file: str) -> list[Site]:
    """Those on the lines that can be read."""
    return [site for each in _mended(LINE_BREAK.split(text), file) for site in _sites(each, (), ())]


def sites_at(text: str, offset: int) -> list[Site]:
    """What a word at the cursor would be. Alone on its line, it may be a key or a value."""
    lines, place = _around(LINE_BREAK.split(text[:offset] + CURSOR + text[offset:]))
    own = lines[place]
    forms = [f"{own.rstrip()}:"] * bool(_MAY_BE_A_KEY.fullmatch(own.rstrip())) + [own, _closed(own)]
    for repairs, after in ((0, lines[place + 1 :]), (_MOST_REPAIRS, lines[place + 1 :]), (0, [])):
        for form in dict.fromkeys(forms):
            documents = _mended([*lines[:place], form, *after], "", repairs)
            sites = (site for each in documents for site in _sites(each, (), ()))
            if site := next((each for each in sites if CURSOR in each.text), None):
                is_alone = site.is_key and form.endswith(":") and len(site.holders[-1]) == 1
                as_value = Site(site.text, site.path, site.holders[:-1])
                return [site, as_value] if is_alone and own != form and site.path else [site]
    return []


def last_site_up_to(text: str, offset: int) -> Site | None:
    """On the cursor's line or above it. It reads little of a long file, so it has no true place."""
    lines, place = _around(LINE_BREAK.split(text[:offset] + CURSOR + text[offset:]))
    documents = _mended([each.replace(CURSOR, "") for each in lines], "")
    sites = (site for each in documents for site in _sites(each, (), ()))
    above = (site for site in sites if site.text and site.text.span[1] <= place + 1)
    return max(above, key=lambda site: site.text.span[1:3], default=None)


def without_entry(lines: list[str], place: int) -> list[str]:
    """With a line blanked, and those that are indented under it."""
    end = place + 1
    while end < len(lines) and _indent(lines[end]) > _indent(lines[place]):
        end += 1
    return [*lines[:place], *[""] * (end - place), *lines[end:]]


def _sites(
    value: Written, path: tuple[str | int, ...], holders: tuple[Keys | Items, ...]
) -> Iterator[Site]:
    if isinstance(value, Text):
        yield Site(value, path, holders)
    elif isinstance(value, Items):
        for position, item in enumerate(value):
            yield from _sites(item, (*path, position), (*holders, value))
    else:
        for key, inner in value.items():
            assert isinstance(key, Text)
            yield Site(key, path, (*holders, value))
            yield from _sites(inner, (*path, key), (*holders, value))


def _mended(lines: list[str], file: str, repairs: int = _MOST_REPAIRS) -> list[Written]:
    """Closes or blanks each line that the parser blames."""
    lines = list(lines)
    for _ in range(repairs + 1):
        failures = Failures()
        documents = read_documents("\n".join(lines), file, failures)
        at = failures.found[-1].at if failures.found else None
        if documents or not at:
            return documents
        blamed = min(at.line, len(lines)) - 1
        while blamed > 0 and (not lines[blamed].strip() or CURSOR in lines[blamed]):
            blamed -= 1
        # A word with no colon is noticed only at the next key.
        above = next((n for n in range(blamed - 1, -1, -1) if lines[n].strip()), blamed)
        is_stray = re.fullmatch(r" *\w+ *", lines[above]) and CURSOR not in lines[above]
        blamed = above if is_stray else blamed
        closed = _closed(lines[blamed])
        lines[blamed] = "" if closed == lines[blamed] else closed
    return []


def _closed(line: str) -> str:
    """With the quote and the brackets that it leaves open closed."""
    closers: list[str] = []
    for found in _BRACKETS.finditer(line):
        if found[0] in "[{":
            closers.append("]" if found[0] == "[" else "}")
        elif found[0] in "]}":
            del closers[-1:]
        elif "" in found.groups():
            closers.append(found[0][0])
        elif found[0].startswith("#") and closers:
            line = line[: found.start()]
    return line + "".join(reversed(closers))


def _around(lines: list[str]) -> tuple[list[str], int]:
    """The lines that bear on the cursor, and the place of its own among them."""
    place = next(n for n, line in enumerate(lines) if CURSOR in line)
    marks = [n for n, line in enumerate(lines) if line.startswith("---") and n != place]
    first = max((n + 1 for n in marks if n < place), default=0)
    kept = [*range(first, min((n for n in marks if n > place), default=len(lines)))]
    if len(kept) > _LONG:
        section = max((n for n in kept if n <= place and _indent(lines[n]) == 0), default=first)
        depth = min(map(_indent, lines[section + 1 : place + 1]), default=0)
        starts = [n for n in kept if _indent(lines[n]) <= depth]
        start = max((n for n in starts if n <= place), default=first)
        end = min((n for n in starts if n > place), default=len(lines))
        kept = [n for n in kept if start <= n < end or _indent(lines[n]) == 0]
    return [lines[n] for n in kept], kept.index(place)


def _indent(line: str) -> float:
    """A list's items lie under its key though they line up with it. Blank lines lie under all."""
    text = line.lstrip(" ")
    if not text or text.startswith("#"):
        return float("inf")
    return len(line) - len(text) + text.startswith("- ") / 2
