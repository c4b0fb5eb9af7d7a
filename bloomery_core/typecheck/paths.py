"""Source paths: `$.column.key[0]`, `$['Order Date']`, `@.sku`, `@` and `@index`."""

import re
from collections.abc import Sequence

from bloomery_core.base.errors import SpecParseError
from bloomery_core.base.location import Location
from bloomery_core.base.types import BOOL, STRING, LogicalType
from bloomery_core.ir.terms import Call, Read, SourcePath, Term

MAX_STEPS = 32

_STEP = re.compile(
    r"""\.(?P<name>\w[\w$-]*)
      | \[(?P<position>[0-9]{1,9})\]
      | \[(?P<quoted>'(?:[^'\\\x00]|\\['"\\])+' | "(?:[^"\\\x00]|\\['"\\])+")\]""",
    re.VERBOSE,
)
_FORMS = "write $.column, then .key or [0]; put other names in brackets, as in $['Order Date']"


def parse_path(text: str, at: Location, *, in_each: bool) -> SourcePath:
    if text.startswith("@"):
        if not in_each:
            raise SpecParseError(
                f"'{text}' reads an array element, and there is no array here",
                at=at,
                hint="name the array with `each:`, or start the path with $",
            )
        if text == "@index":
            return SourcePath(None, is_index=True)
        return SourcePath(None, _steps(text, at))
    column, *steps = parse_json_path(text, at) or (0,)
    if isinstance(column, int):
        raise SpecParseError(f"the path '{text}' names no column", at=at, hint=_FORMS)
    return SourcePath(column.lower() if text[1] == "." else column, tuple(steps))


def read_first(paths: Sequence[SourcePath], of: LogicalType, at: Location) -> Term:
    """The first of `paths` that is not NULL as `of`. One that fails to convert is not skipped."""
    reads = [Read(path, of, at=at) for path in paths]
    if len(reads) == 1:
        return reads[0]
    if of == STRING:
        return Call("coalesce", tuple(reads), of, at=at)
    branches: list[Term] = []
    for read in reads[:-1]:
        branches += [Call("has_text", (Read(read.path, STRING, at=at),), BOOL, at=at), read]
    return Call("case", (*branches, reads[-1]), of, at=at)


def parse_json_path(text: str, at: Location) -> tuple[str | int, ...]:
    """The keys and positions of a path inside one JSON value."""
    if not text.startswith("$"):
        hint = f"did you mean '$.{text}'?" if text.isidentifier() else _FORMS
        raise SpecParseError(f"'{text}' is not a path", at=at, hint=hint)
    return _steps(text, at)


def _steps(text: str, at: Location) -> tuple[str | int, ...]:
    steps: list[str | int] = []
    offset = 1
    while offset < len(text):
        step = _STEP.match(text, offset)
        if step is None:
            rest = text[offset:]
            raise SpecParseError(
                f"cannot read '{rest}' in the path '{text}'",
                at=at.within(offset, len(rest)),
                hint="to read every element, use `each:`" if "[*]" in rest else _FORMS,
            )
        if step["quoted"]:
            steps.append(re.sub(r"\\(.)", r"\1", step["quoted"][1:-1]))
        else:
            steps.append(step["name"] or int(step["position"]))
        offset = step.end()
    if len(steps) > MAX_STEPS:
        raise SpecParseError(
            f"this path has more than {MAX_STEPS} steps", at=at, hint="flatten the source first"
        )
    return tuple(steps)
