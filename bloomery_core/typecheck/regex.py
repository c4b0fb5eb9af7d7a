"""The regular expressions that RE2, Java and PostgreSQL share.

The engines disagree about `.`, `\\d`, `\\w` and `\\s`, so these are spelt out. In the result a bare
`$` is always the end of the text, and `\\x{...}` a code point; dialects respell the two.
"""

import re
import warnings
from dataclasses import dataclass

from bloomery_core.base.errors import SpecParseError, TypeCheckError
from bloomery_core.base.location import Location

MAX_LENGTH = 2000
MAX_REPEAT = 1000  # RE2's limit, on the product of nested counts
_LARGEST_COUNT = 255  # PostgreSQL's
_MAX_NESTING = 20

_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r" \t\n\f\r"}
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "v": "\v"}
_REPEAT = re.compile(r"(?:[*+?]|\{([0-9]{1,9})(?:,([0-9]{0,9}))?\})\??")
_NOT_SHARED = {
    r"\(\?<?[=!]": "lookaround",
    r"\(\?(P?<|P=|')": "a named group",
    r"\(\?>": "an atomic group",
    r"\(\?#": "a comment",
    r"\(\?\(": "a conditional",
    r"\(\?[^:]": "an inline flag",
    r"\\[1-9k]": "a backreference",
    r"\\[bB]": "a word boundary",
    r"\\[pP]": "a Unicode property",
    r"\\[AZzG]": "an anchor other than ^ and $",
    r"\[[:.=][a-z]+[:.=]\]": "a POSIX class",
}
_REFUSED = re.compile("|".join(f"(?P<_{n}>{form})" for n, form in enumerate(_NOT_SHARED)))


@dataclass(frozen=True)
class Pattern:
    text: str
    groups: int

    def require_group(self, group: int, at: Location) -> None:
        if group > min(self.groups, 9):
            raise TypeCheckError(
                f"cannot take group {group} of a pattern with {self.groups}",
                at=at,
                hint="groups count from 1 to 9, and 0 is the whole match",
            )


def escape(text: str) -> str:
    """A pattern that matches `text`, in a class or outside one."""
    return "".join(map(_escaped, text))


def _escaped(char: str) -> str:
    if char in r"\.^$|?*+()[]{}-&":
        return "\\" + char
    return char if char.isprintable() else f"\\x{{{ord(char):X}}}"


def portable(text: str, at: Location, *, is_rule: bool = True) -> Pattern:
    """Outside rules, a leading `(?i)` and `\\b` are allowed too. They agree on ASCII text."""
    return _Reader(text, at, is_rule).pattern()


class _Reader:
    def __init__(self, text: str, at: Location, is_rule: bool) -> None:
        self.text, self.at, self.is_rule, self.offset = text, at, is_rule, 0

    def pattern(self) -> Pattern:
        if len(self.text) > MAX_LENGTH:
            raise self._error(f"it is longer than {MAX_LENGTH} characters", "split the rule")
        flags = "(?i)" if not self.is_rule and self._take("(?i)") else ""
        text = flags + self._sequence(depth=0)[0]
        if self.offset < len(self.text):
            raise self._error("')' closes nothing", "write \\) for a parenthesis")
        try:
            with warnings.catch_warnings(action="ignore"):
                return Pattern(text, re.compile(self.text).groups)
        except re.error as error:
            self.offset = error.pos or 0
            raise self._error(error.msg, "put a backslash before a literal symbol") from None

    def _sequence(self, depth: int) -> tuple[str, int]:
        """Up to the next `)`, and the most times that anything in it is repeated."""
        if depth > _MAX_NESTING:
            raise self._error(f"groups nest more than {_MAX_NESTING} deep", "flatten them")
        parts: list[str] = []
        most = 1
        while self._next not in ("", ")"):
            atom, times = self._atom(depth)
            is_inside = (parts[-1:] or ["|"]) != ["|"] if atom == "^" else self._next not in "|)"
            if atom in ("^", "$") and is_inside:
                raise self._error(f"'{atom}' is in the middle", f"write \\{atom} for the symbol")
            if atom not in _ASSERTIONS and (repeat := _REPEAT.match(self.text, self.offset)):
                times *= max(1, *(int(bound or 1) for bound in repeat.groups()))
                atom = self._repeated(atom, repeat, times)
                self.offset = repeat.end()
                if self._next == "+":
                    raise self._not_shared("a possessive quantifier")
            parts.append(atom)
            most = max(most, times)
        return "".join(parts), most

    def _repeated(self, atom: str, repeat: re.Match[str], times: int) -> str:
        low, high = int(repeat[1] or 0), int(repeat[2] or repeat[1] or 0)
        limit = _LARGEST_COUNT if atom.startswith("(") else MAX_REPEAT
        if max(low, high) > limit or times > MAX_REPEAT:
            raise self._error(f"it repeats more than {limit} times", "use a `length` rule")
        if max(low, high) <= _LARGEST_COUNT:
            return atom + repeat[0]
        lazy = "?" * repeat[0].endswith("?")
        counts = [f"{{{count}}}" for count in _in_parts(low)]
        counts += [f"{{0,{count}}}{lazy}" for count in _in_parts(high - low)]
        counts += [f"*{lazy}"] if repeat[2] == "" else []
        return "".join(atom + count for count in counts)

    def _atom(self, depth: int) -> tuple[str, int]:
        if not self.is_rule and self._take(r"\b"):
            return r"\b", 1
        self._refuse_unshared()
        if self._take("("):
            opening = "(?:" if self._take("?:") else "("
            inner, times = self._sequence(depth + 1)
            if not self._take(")"):
                raise self._error("a group is not closed", "add ')'")
            return f"{opening}{inner})", times
        if self._take("["):
            return self._class(), 1
        if self._next in "*+?{":
            raise self._error(
                f"'{self._next}' repeats nothing", f"write \\{self._next} for the symbol itself"
            )
        for written, meant in _ATOMS.items():
            if self._take(written):
                return meant, 1
        return _escaped(self._character()), 1

    def _class(self) -> str:
        parts = ["[^" if self._take("^") else "["]
        while len(parts) == 1 or not self._take("]"):
            self._refuse_unshared(in_class=True)
            named = next((name for name in _CLASSES if self._take("\\" + name)), None)
            parts.append(_CLASSES[named] if named else _escaped(self._character()))
            if not named and not self.text.startswith("-]", self.offset) and self._take("-"):
                parts.append("-" + _escaped(self._character()))
        return "".join(parts) + "]"

    def _character(self) -> str:
        found = _CHARACTER.match(self.text, self.offset)
        if found is None:
            if escape := self.text[self.offset : self.offset + 2]:
                raise self._not_shared(f"the escape {escape} here")
            raise self._error("a class is not closed", "add ']'")
        self.offset = found.end()
        if found["hex"]:
            return chr(int(found["hex"][1:], 16))
        return _CONTROLS[found["control"]] if found["control"] else found[0][-1]

    def _refuse_unshared(self, *, in_class: bool = False) -> None:
        found = _REFUSED.match(self.text, self.offset)
        if found and found.lastgroup and not (in_class and self._next == "("):
            raise self._not_shared(list(_NOT_SHARED.values())[int(found.lastgroup[1:])])

    @property
    def _next(self) -> str:
        return self.text[self.offset : self.offset + 1]

    def _take(self, expected: str) -> bool:
        is_there = self.text.startswith(expected, self.offset)
        self.offset += len(expected) * is_there
        return is_there

    def _not_shared(self, what: str) -> SpecParseError:
        return self._error(
            f"the engines do not agree on {what}",
            "use literals, classes, groups, alternatives and counts",
        )

    def _error(self, reason: str, hint: str) -> SpecParseError:
        at = self.at.within(max(min(self.offset, len(self.text) - 1), 0), 1)
        return SpecParseError(f"cannot use this pattern: {reason}", at=at, hint=hint)


def _in_parts(count: int) -> list[int]:
    return [min(rest, _LARGEST_COUNT) for rest in range(count, 0, -_LARGEST_COUNT)]


_ASSERTIONS = ("^", "$", "|", r"\b")
_ATOMS = {
    **{symbol: symbol for symbol in "^$|"},
    ".": r"[^\n]",
    **{f"\\{name}": f"[{members}]" for name, members in _CLASSES.items()},
    **{f"\\{name.upper()}": f"[^{members}]" for name, members in _CLASSES.items()},
}
_CHARACTER = re.compile(
    r"[^\\]|\\(?:(?P<control>[tnrfv])|(?P<hex>x[0-9A-Fa-f]{2}|u(?![Dd][89A-Fa-f])[0-9A-Fa-f]{4})"
    r"|[^0-9A-Za-z])"
)
