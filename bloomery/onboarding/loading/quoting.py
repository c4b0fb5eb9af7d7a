"""Lines of delimited text become rows, in the ways that programs really write quotes."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bloomery.onboarding.loading.cells import Row
from bloomery.onboarding.loading.saved_file import LONGEST_ROW


class BadQuote(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class TooLong(BadQuote):
    pass


@dataclass(frozen=True)
class Style:
    delimiter: str
    is_spaced: bool = False
    """A space follows each delimiter, and is not part of the value."""
    has_backslashes: bool = False
    """A quote in a value is `\\"`, and not `""`."""
    mends_quotes: bool = False
    """A line whose quotes were never escaped is read by itself."""
    is_strict: bool = True


def read_rows(lines: Iterable[str], style: Style, first_line: int = 1) -> Iterator[Row]:
    csv.field_size_limit(LONGEST_ROW)
    source, taken, again = iter(lines), list[str](), deque[str]()
    # A backslash that escapes nothing is part of the value, as in a Windows path.
    lone_backslash = re.compile(rf'(\\[\\"\n{re.escape(style.delimiter)}])|\\')

    def take() -> str | None:
        if (written := again.popleft() if again else next(source, None)) is None:
            return None
        taken.append(written)
        if style.has_backslashes:
            return lone_backslash.sub(lambda found: found[1] or "\\\\", written)
        return written

    def start() -> Iterator[list[str]]:
        return csv.reader(
            iter(take, None),
            delimiter=style.delimiter,
            escapechar="\\" if style.has_backslashes else None,
            skipinitialspace=style.is_spaced,
            strict=style.is_strict,
        )

    reader, line, follows_gap = start(), first_line, False
    while True:
        try:
            cells = next(reader)
            if len(taken) > 1 and _are_whole_rows(taken, cells, style):
                raise csv.Error
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error) and len(taken) == 1:
                raise TooLong(line) from error
            if not style.mends_quotes or (mended := _mended(taken[0], style)) is None:
                raise BadQuote(line) from error
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader, cells = start(), mended
        if is_filled := bool("".join(cells).strip()):
            yield Row(line, cells, follows_gap)
        line, follows_gap = line + len(taken), not is_filled
        taken.clear()


def _are_whole_rows(lines: list[str], cells: list[str], style: Style) -> bool:
    """Tabs are often written with no quoting, so two inch marks must not join their lines."""
    tabs = {line.count("\t") for line in lines}
    return style.delimiter == "\t" and len(cells) > 1 and tabs == {len(cells) - 1}


def _mended(line: str, style: Style) -> list[str] | None:
    """The cells of a line such as `1,"Big" mug,2`; None if a quote is never closed."""
    mark = re.escape(style.delimiter)
    forms = [r' *"(?P<quoted>(?:[^"]|"")*+)" *']
    if style.delimiter == "\t":
        forms.append(r"(?P<plain>[^\t]*)")
    else:
        forms += [
            rf'"(?P<loose>(?:[^"]|"(?! *{mark}))*)"',
            rf'(?P<plain>(?:"[^"{mark}]*"|(?!"))[^{mark}]*)',
        ]
        # An unescaped value must not swallow the cells up to a later quoted one.
        forms[1] = rf'(?!"[^"{mark}]*"[^"{mark}]+{mark} *"){forms[1]}'
    cell = re.compile(rf"(?:{'|'.join(forms)})(?P<end>{mark}|$)")
    cells, position, line = [], 0, line.rstrip("\n")
    while found := cell.match(line, position):
        value = found.groupdict()
        quoted = (value["quoted"] or "").replace('""', '"')
        cells.append(quoted or value.get("loose") or value["plain"] or "")
        if not value["end"]:
            return cells
        position = found.end()
    return None
