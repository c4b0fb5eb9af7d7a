"""An engine's SQL for reading sources, as the data of `macros/sources.sql`."""

from dataclasses import asdict
from pprint import pformat

from bloomery_core.engines import Dialect
from bloomery_core.engines.base.sources import AS_IT_IS, SAME_DECIMAL, WIDENED


def readings_macro(dialect: Dialect) -> str:
    reader = dialect.reader
    data = asdict(reader) | {"exact": [AS_IT_IS, WIDENED], "same_decimal": SAME_DECIMAL}
    data["function_names"] = {}
    if functions := dialect.session_functions:
        names = {kind: f"text_as_{kind}" for kind in reader.general if kind in reader.type_names}
        names |= {kind: f"source_{kind}" for kind in ("text", "number", "json")}
        names["fails"] = "not_converted"
        data |= asdict(functions)
        data["function_names"] = {kind: functions.prefix + name for kind, name in names.items()}
    text = pformat(data, width=200, sort_dicts=False)
    return f"{{% macro source_readings() %}}\n{{% do return(\n{text}\n) %}}\n{{% endmacro %}}\n"
