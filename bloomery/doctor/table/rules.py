"""Which values break each field rule. NULL breaks none."""

from collections.abc import Callable, Iterator, Sequence

from bloomery.doctor.session import Session
from bloomery.doctor.table.section import Result, Section
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import parse_type
from bloomery_core.base.values import Scalar as S
from bloomery_core.ir.terms import Ref, Term
from bloomery_core.lower import sql
from bloomery_core.lower.terms import inline
from bloomery_core.typecheck import rules
from bloomery_core.typecheck.operations import compare

COMPOSED, DECOMPOSED = "é", "e\N{COMBINING ACUTE ACCENT}"

# The type, the violation, values that pass and values that break the rule.
RULES: dict[str, tuple[str, Callable[[Ref], Term], list[str], list[str]]] = {
    "range": (
        "decimal(5,2)",
        lambda v: rules.range_violation(v, S("0"), S("1.005"), NOWHERE),
        ["0", "1.00"],
        ["-0.01", "1.01"],
    ),
    "range of times": (
        "timestamp",
        lambda v: rules.range_violation(v, S("2024-01-01T01:00+01:00"), None, NOWHERE),
        ["2024-01-01 00:00:00"],
        ["2023-12-31 23:59:59.999999"],
    ),
    "length": (
        "string",
        lambda v: rules.length_violation(v, S("1"), S("2"), NOWHERE),
        ["😀😀", " ", DECOMPOSED],
        ["", "abc", DECOMPOSED * 2],
    ),
    "pattern": (
        "string",
        lambda v: rules.pattern_violation(v, r"[A-Z]{2}\d|x.y", NOWHERE),
        ["AB1", "x\ry", "x😀y"],
        ["AB12", "AB1\n", "\nAB1", "ab1", "ÉB1", "AB\N{ARABIC-INDIC DIGIT ONE}", "x\ny", "x-yz"],
    ),
    "pattern with symbols": (
        "string",
        lambda v: rules.pattern_violation(v, r"^[]$&&[\-^]+\$\x41B\\$", NOWHERE),
        ["]$&[-^$AB\\"],
        ["a$AB\\"],
    ),
    "pattern with large counts": (
        "string",
        lambda v: rules.pattern_violation(v, "a{256,300}", NOWHERE),
        ["a" * 256, "a" * 300],
        ["a" * 255, "a" * 301],
    ),
    "regex": (
        "string",
        lambda v: rules.regex_violation(v, r"\S@\w+?\.", NOWHERE),
        ["to: a@b.c"],
        ["a @b.c", "a@é.c"],
    ),
    "in_set": (
        "string",
        lambda v: rules.in_set_violation(v, [S("NO"), S("010")], NOWHERE),
        ["NO", "010"],
        ["no", "10", "NO "],
    ),
    "normalize": (
        "string",
        lambda v: rules.normalize_violation(v, NOWHERE),
        [COMPOSED, ""],
        [DECOMPOSED],
    ),
    "charset allow": (
        "string",
        lambda v: rules.charset_violation(v, ["U+0020-U+007E", "U+00E9"], NOWHERE, allow=True),
        ["a ~", COMPOSED, ""],
        ["a\n", DECOMPOSED, "😀"],
    ),
    "charset forbid": (
        "string",
        lambda v: rules.charset_violation(
            v, ["U+0000-U+001F", "U+1F600-U+1F64F"], NOWHERE, allow=False
        ),
        ["a é"],
        ["a\t", "a😀"],
    ),
    "like filter": (
        "string",
        lambda v: compare("like", v, [S("a\\_%"), S("z")], NOWHERE),
        ["ab", "A_"],
        ["a_b", "z"],
    ),
}


def _ask(session: Session, names: Sequence[str]) -> Iterator[Result]:
    [name] = names
    declared, violation, good, bad = RULES[name]
    of, values = parse_type(declared), [*good, *bad, None]
    outputs = {"n": sql.column("n"), "fires": inline(violation(Ref("v", of)))}
    source = session.table({"v": of}, [[value] for value in values])
    rows = session.rows(sql.select(outputs, session.source("things")), things=source)
    for value, (_, fires) in zip(values, sorted(rows), strict=True):
        yield Result(f"{value!r} breaks the rule '{name}'", value in bad, bool(fires))


SECTION = Section("rules", [*RULES], _ask, per_query=1)
