"""What an .xlsx file says of its cells, and calamine does not pass on."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import BinaryIO, Self
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

Place = tuple[int, int]
"""A row and a column, both from 0."""

_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"([^>/]*)>(.*?)</(?:\w+:)?c>', re.DOTALL)
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
_RESULT = re.compile(rb"<(\w+:)?v>[^<]")
_STYLE = re.compile(rb' s="(\d+)"')
# As in `[$€-407]0.00` or `"£"0.00`. `[$-409]` names only a language.
_SIGN = re.compile(r"\[\$([^-\]]+)|(?<!\[)([$€£¥₹₩₽₺₪])")


@dataclass
class SheetXml:
    uncalculated: list[Place] = field(default_factory=list)
    """Formulas with no saved result, as programs other than spreadsheets write them."""
    errors: list[Place] = field(default_factory=list)
    signs: dict[Place, str] = field(default_factory=dict)
    """The currency that a cell's format shows, in columns that show several."""

    @classmethod
    def read(cls, stream: BinaryIO, sheet: str) -> Self:
        """Empty for a workbook of another kind."""
        found = cls()
        if not is_zipfile(stream):
            return found
        with ZipFile(stream) as book:
            if (part := _part_of(book, sheet)) not in book.namelist():
                return found
            xml, signs = book.read(part), _signs_of_styles(book)
        if len(set(signs.values())) < 2 and b't="e"' not in xml and not _FORMULA.search(xml):
            return found

        shown = defaultdict[int, dict[Place, str]](dict)
        for letters, row, attributes, content in map(re.Match.groups, _CELL.finditer(xml)):
            place = int(row) - 1, _column(letters)
            if b't="e"' in attributes:
                found.errors.append(place)
            elif _FORMULA.search(content) and not (_RESULT.search(content) or b"str" in attributes):
                found.uncalculated.append(place)
            elif (style := _STYLE.search(attributes)) and int(style[1]) in signs:
                shown[place[1]][place] = signs[int(style[1])]
        for column in shown.values():
            found.signs |= column if len(set(column.values())) > 1 else {}
        return found


def _column(letters: bytes) -> int:
    return int(sum((each - ord("@")) * 26**n for n, each in enumerate(letters[::-1]))) - 1


def _elements(book: ZipFile, part: str, path: str) -> list[dict[str, str]]:
    if part not in book.namelist():
        return []
    return [each.attrib for each in ElementTree.fromstring(book.read(part)).iterfind(path)]


def _part_of(book: ZipFile, sheet: str) -> str:
    listed = _elements(book, "xl/workbook.xml", ".//{*}sheet")
    ids = [v for e in listed if e.get("name") == sheet for k, v in e.items() if k.endswith("}id")]
    parts = _elements(book, "xl/_rels/workbook.xml.rels", "{*}Relationship")
    target = next((each.get("Target", "") for each in parts if each.get("Id") in ids), "")
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _signs_of_styles(book: ZipFile) -> dict[int, str]:
    signs: dict[str | None, str] = {}
    for each in _elements(book, "xl/styles.xml", "{*}numFmts/{*}numFmt"):
        if sign := _SIGN.search(each.get("formatCode", "")):
            signs[each.get("numFmtId")] = sign[1] or sign[2]
    formats = (e.get("numFmtId") for e in _elements(book, "xl/styles.xml", "{*}cellXfs/{*}xf"))
    return {style: signs[each] for style, each in enumerate(formats) if each in signs}
