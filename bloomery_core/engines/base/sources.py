"""The SQL that reads a source column, for each type that a host may find it to have.

A typed value converts as its text would, so the way through text is right for every column, and is
taken where the type is not known. An engine's shortcuts give the same values with less SQL.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

AS_IT_IS = "{x}"
WIDENED = "CAST({x} AS {type})"
"""A conversion by either of these cannot fail."""
SAME_DECIMAL = "the same decimal"
"""In the place of a source type: a decimal with the digits and places that are wanted."""
WITH_DIGITS = "(p,s)"
"""After a source type: only where it has a precision and a scale, which fills `{source_scale}`."""

Shortcuts = Mapping[str, Mapping[str, str]]
"""SQL by what is wanted, as in `sql.Reading`, and then by the name of the source's type. That is
its `source_type` in the storage macros, less any parentheses."""


@dataclass(frozen=True)
class SessionFunctions:
    """How a conversion gets a name that lasts as long as the connection, and costs no time."""

    define: str
    """A statement, with holes for the `name`, the `parameters`, the result `type` and a `body`."""
    parameters: tuple[str, str] = ("{x}", "{y}")
    prefix: str = ""


def for_each(names: str, template: str) -> dict[str, str]:
    return dict.fromkeys(names.split(", "), template)


@dataclass(frozen=True)
class SourceReader:
    """dbt runs no Python of ours from committed output, so `macros/sources.sql` reads these
    tables in the same way."""

    shortcuts: Shortcuts
    general: Mapping[str, str]
    """SQL for a column of any type; or for its text, where one of `type_names` is wanted."""
    type_names: Mapping[str, str]
    binding: str

    def read(self, wanted: str, found: str, x: str, y: str = "") -> str:
        """`found` is the type of the column `x`, or blank if it is not known."""
        kind = wanted.partition("(")[0]
        template = self._shortcut(wanted, found)
        if not template and kind in self.type_names:
            template = self._of_text(self.general[kind], found)
        type_name = wanted.upper() if kind != wanted else self.type_names.get(kind, "")
        values = {"x": x, "y": y, "type": type_name}
        if digits := [*map(int, re.findall("[0-9]+", wanted))]:
            values |= {"whole_digits": str(digits[0] - digits[1]), "scale": str(digits[1])}
        return _filled(template or self.general[kind], values)

    def fails(self, wanted: str, found: str, x: str, y: str) -> str:
        """True where `x` is not blank, and yet its conversion `y` is NULL. Else false or NULL."""
        if found in self.exact_types(wanted):
            return "FALSE"
        if self._shortcut(wanted, found):
            return f"({y} IS NULL AND {x} IS NOT NULL)"
        return _filled(self.general["fails"], {"x": self.read("content", found, x), "y": y})

    def exact_types(self, wanted: str) -> list[str]:
        """Those of which every value converts."""
        by_type = self.shortcuts.get(wanted.partition("(")[0], {})
        exact = (name for name in by_type if by_type[name] in (AS_IT_IS, WIDENED))
        return [wanted if name == SAME_DECIMAL else name for name in exact]

    def _shortcut(self, wanted: str, found: str) -> str | None:
        by_type = self.shortcuts.get(wanted.partition("(")[0], {})
        if found == wanted and SAME_DECIMAL in by_type:
            return by_type[SAME_DECIMAL]
        name, scale = re.sub("[(].*[)]", "", found), re.search(",([0-9]+)[)]$", found)
        if scale and (template := by_type.get(name + WITH_DIGITS)):
            return template.replace("{source_scale}", scale[1])
        return by_type.get(name)

    def _of_text(self, template: str, found: str) -> str:
        if text := self._shortcut("text", found):
            return template.replace("{x}", text)
        if not self.binding:
            return template.replace("{x}", self.general["text"])
        body = template.replace("{x}", "_text")
        return self.binding.format(name="_text", value=self.general["text"], body=body)


def _filled(template: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{(x|y|type|whole_digits|scale)\}", lambda hole: values[hole[1]], template)
