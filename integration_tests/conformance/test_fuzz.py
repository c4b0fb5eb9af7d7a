"""Random input to our parsers gives a located error, or SQL that the engine runs."""

import os
import random
import re
import warnings
from contextlib import suppress

import pytest

from bloomery.doctor.mappings import chain, read
from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import STRING, UNKNOWN, parse_type
from bloomery_core.ir.terms import Ref
from bloomery_core.lower import sql
from bloomery_core.lower.terms import inline
from bloomery_core.typecheck.expressions import check_expression
from bloomery_core.typecheck.functions import FUNCTIONS
from bloomery_core.typecheck.rules import pattern_violation

ROUNDS = int(os.environ.get("BLOOMERY_FUZZ_ROUNDS", 1))

ROW = {"i": "int", "m": "decimal(9,2)", "f": "float", "s": "string", "b": "bool", "d": "date"}
ROW |= {"t": "timestamp", "v": "variant"}
COLUMNS = {name: parse_type(of) for name, of in ROW.items()}
SCOPE = {name: Ref(name, of) for name, of in COLUMNS.items()}
LEAVES = [*ROW, *ROW, "NULL", "0", "2", "-1", "0.50", "1e0", "''", "'day'", "'2024-01-01'", "TRUE"]
SHAPES = [
    *(f"(# {op} #)" for op in ("+", "-", "*", "/", "%", "||", "=", "<", "AND", "OR", "LIKE")),
    *("-#", "(NOT #)", "(# IS NULL)", "(# IN (#, #))", "(# BETWEEN # AND #)"),
    *("(# IS DISTINCT FROM #)", "(# + INTERVAL '1' MONTH)", "EXTRACT(hour FROM #)"),
    *("CASE WHEN # THEN # ELSE # END", "CASE # WHEN # THEN # END"),
    *(f"{cast}(# AS {of})" for of in ROW.values() for cast in ("CAST", "TRY_CAST")),
    *(
        f"{name}({', '.join('#' * count)})"
        for name, function in FUNCTIONS.items()
        for count in range(function.least, min(function.most, 3) + 1)
    ),
]
DEBRIS = [
    *"()[]{},.'\"`:;*@$?\\-",
    "--",
    "/*",
    " AS ",
    " END ",
    " FROM ",
    " DISTINCT ",
    " IS ",
    "e",
]


def expressions(draw: random.Random, count: int) -> dict:
    """Each is built from earlier ones that typecheck, so that deep ones do too."""
    found, parts = {}, [*LEAVES]

    def operand(_):
        return draw.choice(draw.choice([LEAVES, parts]))

    while len(found) < count:
        text = re.sub("#", operand, draw.choice(SHAPES))
        with suppress(BloomeryError):
            term = check_expression(text, SCOPE, NOWHERE)
            if term.type != UNKNOWN:
                found[text] = term
            parts += [text] if len(text) < 60 else []
    return found


def test_a_damaged_expression_is_refused_or_understood():
    draw, outcomes = random.Random(0), set()
    for text in expressions(draw, 300 * ROUNDS):
        for _ in range(8):
            cut = draw.randrange(len(text))
            damaged = text[:cut] + draw.choice(["", *DEBRIS]) + text[cut + draw.randint(0, 3) :]
            try:
                inline(check_expression(damaged, SCOPE, NOWHERE))
                outcomes.add("understood")
            except BloomeryError as error:
                outcomes.add(error.code)
    assert outcomes == {"understood", "SpecParseError", "TypeCheckError", "MissingReference"}


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_an_expression_that_typechecks_binds(engine, seed):
    terms = expressions(random.Random(seed), 40).values()
    values = {f"x{n}": inline(term) for n, term in enumerate(terms)}
    query = sql.select(values, engine.source("things"), where=sql.eq(sql.column("n"), 2))
    assert engine.rows(query, things=engine.table(COLUMNS, [[None] * len(ROW)] * 2)) == []


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_pattern_that_is_accepted_matches_as_in_python(engine, seed):
    draw = random.Random(seed)
    pieces = [*"aab-.^$|*+?()[]{}&\\", "[^", "(?:", "{2}", "{0,1}", r"\d", r"\W", r"\s", r"\.", "é"]
    texts = ["", "a", "aa", "ab", "b-", "1", "é", " ", "a\n", "]", "&", "^"]
    terms = {}
    while len(terms) < 100:
        pattern = "".join(draw.choices(pieces, k=draw.randint(1, 6)))
        with suppress(BloomeryError):
            terms[pattern] = pattern_violation(Ref("s", STRING), pattern, NOWHERE)
    values = {f"x{n}": inline(term) for n, term in enumerate(terms.values())}
    query = sql.select({"s": sql.column("s"), **values}, engine.source("things"))
    rows = engine.rows(query, things=engine.table({"s": STRING}, [[text] for text in texts]))
    wrong = [
        (pattern, text)
        for text, *verdicts in rows
        for pattern, is_broken in zip(terms, verdicts, strict=True)
        if is_broken == bool(_in_python(pattern).fullmatch(text))
        and not ("$" in pattern and text.endswith("\n"))  # Python's $ also matches before it
    ]
    assert wrong == []


def _in_python(pattern: str) -> re.Pattern:
    with warnings.catch_warnings(action="ignore"):
        return re.compile(pattern, re.ASCII)


def test_a_path_that_is_accepted_can_be_read(engine):
    draw = random.Random(0)
    pieces = [".a", "[0]", "['", "']", *"'\"\\*$.,{} ?/~#-", "é", "1", "\n", "\\'"]
    fields = {}
    while len(fields) < 30:
        middle = "".join(draw.choices(pieces, k=draw.randint(1, 4)))
        with suppress(BloomeryError):
            start = draw.choice(["$.v.a{}", "$.v['{}']"]).format(middle)
            fields[f"x{len(fields)}"] = chain("string", start=start)
    source = engine.table({"v": STRING}, [['{"other": [1]}'], [None]])
    assert read(engine, fields, source) == [[None] * len(fields)] * 2
