"""Every operation that an engine translates, by the number of its arguments.

The comments call the arguments x, y, z and w, as a translation's holes do. One without a comment
is the SQL function of its name. `integration_tests/conformance` holds each to its meaning.
"""

# ruff: noqa: RUF041 (a nested Literal keeps a family on one line)
from typing import Literal, get_args

Nullary = Literal[
    "utc_now",
    "type",  # the name of the result's type
]

Unary = Literal[
    Literal["abs", "sign", "floor", "ceil", "sqrt", "ln", "log10", "exp", "cast"],
    Literal["upper", "lower", "length", "trim", "ltrim", "rtrim", "md5", "sha256"],
    "nfc",  # x if it is in NFC, and else some other text
    Literal["ascending", "descending"],  # a sort key: text by code point, NULL as the lowest
    "by_code_point",  # the text x, so that it compares by code point
    "uncollated",  # the text x without what `by_code_point` left on it, as a SELECT's column
    "float_partition",  # the float x, as a key of PARTITION BY
    "has_non_digit",
    "with_length",  # text that stays distinct when it is joined to others, even if x is NULL
    "finite",  # the float x, or an error
    "rescale",  # x rounded to the result's type; an error if it overflows
    "fit",  # the same, but NULL if it overflows
    Literal["to_text", "to_float", "bool_as_int"],
    "each_element",  # a column, with a row for each in the array x; with `has_slow_lateral_joins`
    "start_of_hour",  # of a timestamp
    "from_epoch",  # of microseconds; NULL outside the years 1 to 9999
    # Conversions of text by the conversion table. Each is NULL where x does not convert.
    Literal["text_as_int", "text_as_decimal", "text_as_float", "text_as_bool"],
    Literal["text_as_date", "text_as_timestamp", "text_as_variant"],
    "text_to_variant",  # of text that is known to be JSON
    "has_text",  # x is not blank
    # Of a column of any type
    Literal["source_text", "source_number", "source_json"],  # its text
    "source_content",  # some text that is blank only if it is
    "type_name",
    "returned_as",  # x as the result's type, or NULL
    # JSON. A document is the form from which members are read, with numbers as they were written.
    "json_document",  # of text that is known to be JSON
    "checked_document",  # of any text; NULL if it is not JSON
    "document_text",
    # Aggregates
    Literal["all_true", "any_true"],
    Literal["lower_middle", "upper_middle"],  # the two values that a median is between
    "joined",  # the texts in order, with "; " between
    # Checks
    Literal["raise", "raise_as"],  # fails with the message x; a bool, or of the result's type
    "split_names",  # the list of the names in x, which has commas between them
    "sorted_names",
    "orderable_names",  # the list x, as a value that MAX takes
    "column_names",  # a table with the `name` of each column of the relation x
]

Binary = Literal[
    Literal["nullif", "power", "strpos", "left", "right", "starts_with", "ends_with", "contains"],
    Literal["divide", "divide_floats", "modulo"],  # NULL if y is 0
    Literal["trim_characters", "ltrim_characters", "rtrim_characters"],
    Literal["strip_prefix", "strip_suffix", "substring_from", "like", "distinct_from"],
    "when",  # y if x is true, else NULL
    "equals_in_any_order",  # x = y, as the whole filter of rows whose order need not be kept
    "repeats",  # a group's count x is above 1; the query y has the key of each row that is counted
    "at_least",  # x if it is at least y, else NULL
    "round_float",  # x to a multiple of 1 / y, halves away from zero
    "matches",  # the pattern y is found in x
    Literal["to_utc", "from_utc"],  # between UTC and the clock of the zone y
    Literal["date_trunc", "date_part"],  # of y, by the unit x
    "minus_minutes",  # y is a constant
    "bit_and",
    "if_hashing_is_cheap",  # the query x, or else y, which has the same rows
    "calendar",  # a table with a `date_day` for each day from x to y
    "sort_key",  # x, in the direction and with the place for NULLs that the text y spells
    "values_in_order",  # an aggregate: the array of x, by the sort keys y
    "sum_in_parts",  # the sum x, which is also that of the two parts of the `Summand` y
    "float_percentiles",  # of x, at the shares y; only with `has_quick_float_percentiles`
    Literal["first_present", "last_present"],  # the x that is not NULL, with the OVER clause y
    "element_at",  # counted from 0
    "source_fails",  # the text x is not blank, and yet y is NULL; else false or NULL
    "numbered",  # a table of the elements of x and their positions from 1, with the alias y
]

Ternary = Literal[
    Literal["replace", "lpad", "rpad", "substring", "split_part", "like_escaped"],
    "regex_extract",  # group z of the first match of y in x, or NULL
    "regex_replace",  # x with z for each match of y
    "date_add",  # z plus y of the unit x
    "period_starts",  # the array of the dates from y to z, one unit x apart
    "date_diff",  # how many starts of the unit x lie between y and z
    "first_in_order",  # an aggregate: x, of the first row by the sort keys z in which y is true
    "joined_in_order",  # an aggregate: the texts x with y between, by the sort keys z
    "neighbours",  # an aggregate: the x of rank y (from 0) and the next, for the percentile z
    "examples",  # an aggregate: `joined`, of the lowest y distinct texts x, which the query z gives
    "compare_wide",  # x and y by the symbol z, where no decimal type holds both
    "cast_fails",  # x does not convert to the type y; z is a copy of x
    "cast_error",  # fails with the message x, as the type y; z is the value
    "row_hash",  # a number whose sum over many rows does not overflow
]

Quaternary = Literal[
    "text_in_format",  # w, or a quicker reading of x, if it matches y, in the format z
    "readable",  # w, a copy of x; fails with the message z if y, a function of `bound`, would fail
]

Variadic = Literal[
    Literal["round", "concat_ws", "array", "text_array", "sort_keys"],
    Literal["greatest", "least"],  # of those that are not NULL
    "concat",  # NULL if any is
    "checksum",  # of values of any type; like `row_hash`, it can be summed
    "json_object",  # of keys and values in turn
    # At a path in the document x. The keys and positions of the path follow it.
    Literal["json_text", "json_variant", "json_elements", "json_child"],
    "source_json_with_keys",  # `source_json`, with a struct's keys in the case of those that follow
    "json_redacted",  # see `engines.base.json_redaction`
    # Of the rule names that are not NULL: their list, or their text with commas between
    Literal["name_list", "concat_names", "marked_names"],
]

Translated = Literal[Nullary, Unary, Binary, Ternary, Quaternary, Variadic]

# The printer writes these alike for every engine, most of them by asking the host's `Embedding`.
PrintedNullary = Literal["run_time", "run_date", "run_id", "is_rebuild", "is_partial", "bound"]
PrintedUnary = Literal["may_lose", "error_text", "authored"]
PrintedVariadic = Literal["verbatim"]  # its arguments, with nothing between them
PrintedBinary = Literal["let"]  # y, in which `bound` stands for x

ARITY: dict[str, int | None] = {
    name: arity
    for arity, names in [
        *enumerate([Nullary, Unary, Binary, Ternary, Quaternary]),
        (None, Variadic),
    ]
    for name in get_args(names)
}
