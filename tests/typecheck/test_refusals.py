"""What paths, expressions, patterns and chains are refused, and where the error points."""

import pytest

from bloomery.doctor.mappings import RATES, chain
from bloomery_core.base import types
from bloomery_core.base.errors import (
    BloomeryError,
    MissingReference,
    ResolutionError,
    SpecParseError,
    TypeCheckError,
    UndeclaredZone,
    UnknownTransformError,
)
from bloomery_core.base.location import Location
from bloomery_core.base.values import Scalar
from bloomery_core.ir.terms import Ref, SourcePath
from bloomery_core.typecheck import rules
from bloomery_core.typecheck.chains import is_wall_clock
from bloomery_core.typecheck.expressions import check_expression, names_read
from bloomery_core.typecheck.paths import parse_path

AT = Location("specs.yaml", 1, 1, text_column=1)
COLUMNS = {"n": "int", "price": "decimal(38,20)", "s": "string", "day": "date", "v": "variant"}
SCOPE = {name: Ref(name, types.parse_type(of)) for name, of in COLUMNS.items()}


def underlined(text: str, error: BloomeryError) -> str:
    return text[error.at.column - 1 :][: error.at.length]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$.Name.Key[0]", SourcePath("name", ("Key", 0))),
        (r"$['Order Date']['it\'s']", SourcePath("Order Date", ("it's",))),
        ("@", SourcePath(None)),
        ("@.index", SourcePath(None, ("index",))),
        ("@index", SourcePath(None, is_index=True)),
    ],
)
def test_a_path_is_read_and_prints_as_itself(text, expected):
    assert parse_path(text, AT, in_each=True) == expected
    assert parse_path(str(expected), AT, in_each=True) == expected


@pytest.mark.parametrize(
    "text", ["", "name", "$", "$[0]", "$.a b", "$..a", "$.a[*]", "$['']", "@.a"]
)
def test_a_bad_path_is_refused(text):
    with pytest.raises(SpecParseError):
        parse_path(text, AT, in_each=False)


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("n +", SpecParseError, "cannot read"),
        ("n; n", SpecParseError, "cannot read"),
        ("(SELECT 1)", TypeCheckError, "subquery"),
        ("n IN (SELECT n FROM t)", TypeCheckError, "subquery"),
        ("SUM(n)", TypeCheckError, "aggregate"),
        ("ROW_NUMBER() OVER ()", TypeCheckError, "window"),
        ("day < CURRENT_DATE", TypeCheckError, "each build"),
        ("RANDOM()", TypeCheckError, "each build"),
        ("UPER(s)", TypeCheckError, "did you mean 'upper'"),
        ("UPPER(s, s)", TypeCheckError, "2 arguments"),
        ("UPPER(n)", TypeCheckError, "needs string"),
        ("s + 1", TypeCheckError, "needs a number"),
        ("n = 'a'", TypeCheckError, "cannot mix int and string"),
        ("n AND TRUE", TypeCheckError, "needs bool"),
        ("v = v", TypeCheckError, "variants"),
        ("day > '2024-02-30'", TypeCheckError, "not a value of type date"),
        ("price * price", TypeCheckError, "40 decimal places"),
        ("CAST(day AS int)", TypeCheckError, "does not convert"),
        ("CAST(n AS decimal)", TypeCheckError, "decimal(12,2)"),
        ("CAST(s AS varchar(3))", TypeCheckError, "unknown type"),
        ("SUBSTRING(s, 0)", TypeCheckError, "count from 1"),
        ("ROUND(price, n)", TypeCheckError, "must be a literal"),
        ("DATE_TRUNC('moth', day)", TypeCheckError, "did you mean 'month'"),
        ("s LIKE 'a!' ESCAPE '!'", TypeCheckError, "escape character"),
        (r"REGEXP_REPLACE(s, 'a', '\1')", TypeCheckError, "group 1"),
        ('s = "open"', MissingReference, "single quotes"),
        ("(" * 25 + "n" + ")" * 25, SpecParseError, "nests more than"),
        ("NOT " * 3000 + "TRUE", SpecParseError, "nests more than"),
        ("n" + "+n" * 5000, SpecParseError, "nests more than"),
        ("n" + " " * 20_000, SpecParseError, "longer than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_expression_is_refused(text, kind, words):
    with pytest.raises(kind) as caught:
        check_expression(text, SCOPE, AT)
    assert words in str(caught.value)


def test_every_unknown_name_is_underlined():
    text = "prise * (n + amount)"
    with pytest.raises(MissingReference) as caught:
        check_expression(text, SCOPE, AT)
    assert [underlined(text, each) for each in caught.value.failures] == ["prise", "amount"]
    assert caught.value.failures[0].hint == "did you mean 'price'?"


def test_keywords_are_names():
    assert names_read('order + select * "end" - user - date', AT) == (
        *("order", "select", "end", "user", "date"),
    )


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("a(?=b)", "lookaround"),
        ("(?<!a)b", "lookaround"),
        (r"(a)\1", "backreference"),
        ("(?P<x>a)", "named group"),
        ("(?i)a", "inline flag"),
        ("a++", "possessive"),
        (r"\bword", "word boundary"),
        (r"\p{L}", "Unicode property"),
        ("[[:alpha:]]", "POSIX class"),
        (r"[\D]", r"\D"),
        ("a{1001}", "repeats more"),
        ("(a{40}){40}", "repeats more"),
        ("a{2,1}", "min repeat"),
        ("[z-a]", "range"),
        ("(a", "not closed"),
        ("[a", "not closed"),
        ("a)", "closes nothing"),
        ("*a", "repeats nothing"),
        ("(" * 30 + ")" * 30, "nest"),
    ],
)
def test_a_pattern_that_the_engines_do_not_share_is_refused_by_name(pattern, words):
    with pytest.raises(SpecParseError) as caught:
        rules.pattern_violation(SCOPE["s"], pattern, AT)
    assert words in str(caught.value)


def test_json_too_deep_to_read_is_no_variant():
    with pytest.raises(TypeCheckError, match="not a value of type variant"):
        check_expression(f"CAST('{'[' * 9000}{']' * 9000}' AS variant)", SCOPE, AT)


def test_bounds_and_code_points_must_rise():
    with pytest.raises(SpecParseError, match="no value passes"):
        rules.range_violation(SCOPE["n"], Scalar("10"), Scalar("9.5"), AT)
    with pytest.raises(SpecParseError, match="rising range"):
        rules.charset_violation(SCOPE["s"], ["U+007E-U+0020"], AT, allow=True)


CONVERT = [("to_decimal", 12, 2), ("convert", "EUR", "USD", "day")]
MONEY = {"fx_rates": RATES, "siblings": {"day": types.DATE}}
ISO = ("parse_ts", "ISO8601")


@pytest.mark.parametrize(
    ("declared", "links", "context", "kind", "words"),
    [
        ("string", ["trimm"], {}, UnknownTransformError, "did you mean 'trim'"),
        ("int", ["trim"], {}, TypeCheckError, "end it with to_int"),
        ("int", ["abs"], {}, TypeCheckError, "before it"),
        ("int", ["to_int", ("divide", 2)], {}, TypeCheckError, "ends in decimal(38,9)"),
        ("float", ["to_float", ("divide", 0)], {}, TypeCheckError, "dividing by 0"),
        ("int", ["to_int", ("coalesce", "none")], {}, TypeCheckError, "not a value of type int"),
        ("string", [("split_part", ",")], {}, TypeCheckError, "[delimiter, n]"),
        ("string", [("split_part", ",", 0)], {}, TypeCheckError, "count from 1"),
        ("string", [("enum_map", "a", "b", "c")], {}, TypeCheckError, "[from, to, ...]"),
        ("string", [("enum_map", "a", "b", "a", "c")], {}, TypeCheckError, "twice"),
        ("string", [("regex_extract", "a", 1)], {}, TypeCheckError, "group 1"),
        ("string", ["trim"] * 101, {}, SpecParseError, "100 links"),
        ("float", [("to_decimal", 39, 0)], {}, TypeCheckError, "no decimal(39,0)"),
        ("date", [("parse_date", "DD/MM/YYYY")], {}, TypeCheckError, "no year"),
        ("date", [("parse_date", "%Y-%m-%d %H:%m")], {}, TypeCheckError, "month twice"),
        ("date", [("parse_date", "%Y-%M-%d")], {}, TypeCheckError, "minute and no hour"),
        ("int", [("parse_number", ";")], {}, TypeCheckError, "decimal mark"),
        ("int", [("parse_number", ".", ".")], {}, TypeCheckError, "both marks"),
        ("int", [("parse_number", ".", ",", "-")], {}, TypeCheckError, "the unit '-'"),
        ("date", [("parse_date", "%F", 1930)], {}, TypeCheckError, "goes with %y"),
        ("timestamp", [("parse_ts", "%F %M:%S")], {}, TypeCheckError, "minute and no hour"),
        ("date", [("parse_date", "%Y-%U")], {}, TypeCheckError, "%U"),
        ("date", [("parse_date", "%Y-%m-%j")], {}, TypeCheckError, "day of the year"),
        ("timestamp", [ISO, ("to_utc", "europe/paris")], {}, TypeCheckError, "'Europe/Paris'?"),
        ("timestamp", [ISO], {"zone_in": "Europe/Paris"}, UndeclaredZone, "to_utc"),
        ("date", [], {"zone_in": "UTC"}, ResolutionError, "describes a timestamp"),
        ("float", CONVERT, {"currency_in": "EUR"}, ResolutionError, "fx_rates"),
        ("float", CONVERT, MONEY, ResolutionError, "currency_in: EUR"),
        ("float", CONVERT, MONEY | {"currency_in": "GBP"}, ResolutionError, "is in GBP"),
    ],
)
def test_a_bad_chain_is_refused(declared, links, context, kind, words):
    with pytest.raises(kind) as caught:
        chain(declared, *links, **context)
    assert words in str(caught.value)


def test_only_text_of_no_stated_zone_is_a_wall_clock():
    assert is_wall_clock(chain("timestamp", ISO, ("nullif", "1970-01-01")))
    assert is_wall_clock(chain("timestamp", ("parse_ts", "%F %T")))
    assert not is_wall_clock(chain("timestamp", ISO, zone_in="UTC"))
    assert not is_wall_clock(chain("timestamp", ISO, ("to_utc", "Asia/Tokyo")))
    assert not is_wall_clock(chain("timestamp", ("parse_ts", "epoch_s")))
    assert not is_wall_clock(chain("timestamp"))
