"""How a thing is done here, for the keys and values that people bring from SQL and other tools.

Such a word is no misspelling, and the nearest word that we know would mean something else.
"""

_EXCLUDE = 'leave source rows out with `exclude: [{from: "$.status", op: eq, values: [test]}]`'
_RULES = "write rules under `quality`; the key is checked without one"
_MODEL = "write the SELECT as a file in steps/, which makes it a model"
_FLATTEN = "declare a relationship, and list `{via: its_name}` under a mart's `flatten`"

_READING = {
    **dict.fromkeys(("where", "filter", "filters"), _EXCLUDE),
    **dict.fromkeys(("tests", "data_tests", "audits"), _RULES),
    **dict.fromkeys(("sql", "query", "select"), _MODEL),
    **dict.fromkeys(("join", "joins"), _FLATTEN),
    **dict.fromkeys(("primary_key", "unique_key"), "write `key: [field]`"),
    "columns": "list them under `fields`",
}

FOR_KEYS = {
    "an entity": _READING,
    "a mapping": _READING,
    "a field": {
        **dict.fromkeys(("tests", "data_tests"), _RULES),
        **dict.fromkeys(("nullable", "not_null"), "write `required: true`"),
        "unique": "write `quality: [{rule: unique, on_fail: fail}]`",
        "default": "write `transform: [{coalesce: value}]`",
        "sql": "write it as `expr`",
    },
    "a mart": {
        **dict.fromkeys(("filter", "filters"), "write a condition under `where`"),
        **dict.fromkeys(("join", "joins"), _FLATTEN),
        **dict.fromkeys(("sql", "query", "select"), _MODEL),
        "group_by": "a mart has a row for each row of its base; group in a rollup or a SQL model",
    },
    "a metric": {
        "where": "write `filter: [{dimension: status, op: eq, values: [paid]}]`",
        "sql": "write the aggregate as `agg`, and what it reads as `expr`",
    },
}
"""By what messages call the map that has the key."""

FOR_VALUES = {
    "many_to_many": (
        "many_to_one",
        "declare an entity for the pairs, with a many_to_one relationship to each side",
    ),
    "incremental": ("incremental_by_key", "write incremental_by_key"),
    "table": ("full", "write full, which builds the table anew each time"),
    "warn": ("flag", "write flag, which reports the failure and goes on"),
    "error": ("fail", "write fail, which stops the build"),
    "drop": ("quarantine", "write quarantine, which moves the row to the reject table"),
}
"""Each with a value that the key must take for the advice to hold."""
