"""Edits of the shop, each with every change that `plan` must report for it."""

NOTE = "      note: string\n"
ORDER = "    key: [order_id]\n"
IN_SET = "values: [open, paid], on_fail: quarantine"
LINES = "    base: line\n"
MART_ASSERT = "{name: some, measure: quantity, agg: sum, min: 1, on_fail: flag}"
RENAME_NOTE = (NOTE, "      memo: {type: string, from: $.note, renamed_from: note}\n")
RENAME_QUANTITY = (
    *(
        "quantity: {type: int, canonical",
        "units_sold: {renamed_from: quantity, type: int, canonical",
    ),
    *("  quantity: {from", "  units_sold: {from"),
    *("expr: quantity}", "expr: units_sold}"),
)
IN_BOTH_MARTS = "{0} mart:lines, {0} mart:orders"

EDITS = {
    "optional field": (
        (NOTE, f"{NOTE}      channel: string\n"),
        f"additive field:channel, {IN_BOTH_MARTS.format('additive')}",
    ),
    "required field": (
        (NOTE, f"{NOTE}      channel: {{type: string, required: true}}\n"),
        f"breaking field:channel, {IN_BOTH_MARTS.format('additive')}",
    ),
    "removed field": ((NOTE, ""), f"breaking field:note, {IN_BOTH_MARTS.format('breaking')}"),
    "made required": (
        (NOTE, "      note: {type: string, required: true}\n"),
        "breaking field:note",
    ),
    "description": ((NOTE, "      note: {type: string, description: Hi}\n"), "additive field:note"),
    "assert": (
        (NOTE, "      note: {type: string, assert: {regex: a}}\n"),
        "additive quality:note_assert_regex",
    ),
    "path": ((NOTE, "      note: {type: string, from: $.remark}\n"), "restating field:note"),
    "field order": (
        ("      placed: date\n" + NOTE, NOTE + "      placed: date\n"),
        f"additive entity:order, {IN_BOTH_MARTS.format('additive')}",
    ),
    "renamed field": (RENAME_NOTE, f"rename field:memo, {IN_BOTH_MARTS.format('rename')}"),
    "renamed field with rules and readers": (
        RENAME_QUANTITY,
        "rename field:units_sold, rename mart:lines",
    ),
    "chain": (("[trim]", "[trim, lower]"), "restating field:region"),
    "expression": (("status = 'paid'", "status != 'open'"), "restating field:is_paid"),
    "lossless cast": (
        ("expr: quantity}", "expr: 'cast(quantity as decimal(30,0))'}"),
        "restating mart:orders",
    ),
    "recipe": (("total / quantity", "total / quantity / 2"), "restating field:unit_price"),
    "widened": (("decimal(6,2)", "decimal(9,3)"), "widening field:credit, widening mart:orders"),
    "narrowed": (("decimal(6,2)", "decimal(6,3)"), "breaking field:credit, breaking mart:orders"),
    "widened with its canonical field": (
        ("decimal(12,2)", "decimal(14,2)"),
        "widening field:unit_price, widening mart:lines, additive canonical:unit_price",
    ),
    "tax basis": (
        ("tax_basis: net", "tax_basis: gross"),
        "restating field:unit_price, additive canonical:unit_price",
    ),
    "owner": ((ORDER, f"{ORDER}    owner: finance\n"), "additive entity:order"),
    "tags": ((ORDER, f"{ORDER}    tags: [core]\n"), "additive entity:order"),
    "grants": ((ORDER, f"{ORDER}    grants: {{select: [bi]}}\n"), "additive entity:order"),
    "partitioning": (
        (ORDER, f"{ORDER}    partition_by: [days(placed)]\n"),
        "additive entity:order",
    ),
    "arrival lag": ((ORDER, f"{ORDER}    arrival_lag: 9d\n"), "additive entity:order"),
    "freshness": (
        (ORDER, f"{ORDER}    freshness: {{warn_after: 1d, error_after: 2d}}\n"),
        "additive entity:order",
    ),
    "exclude": (
        (ORDER, f"{ORDER}    exclude: [{{from: $.test, op: eq, values: [true]}}]\n"),
        "restating entity:order",
    ),
    "dedupe": (
        (
            ORDER,
            f"{ORDER}    dedupe: {{keep: latest_by, field: _ingested_at, tie_break: [note]}}\n",
        ),
        "restating dedupe:order",
    ),
    "unmapped": (('unmapped: ["', 'unmapped: ["$.extra", "'), "additive entity:order"),
    "source": (("raw_lines", "web.lines"), "restating entity:line"),
    "grain": (("one row per line", "one row per item"), "breaking entity:line"),
    "key": (("key: [customer_id]", "key: [customer_id, region]"), "breaking entity:customer"),
    "deletes": (
        ("scd: type2", "scd: type2\n    history: {deletes: close}"),
        "restating entity:customer",
    ),
    "scd": (
        ("    scd: type2\n", "", ", as_of: placed", ""),
        "breaking entity:customer, restating mart:orders",
    ),
    "retention": (("retention: 30d", "retention: 7d"), "additive quarantine:order"),
    "redact": (("retention: 60d", "retention: 60d, redact: [$.card]"), "restating quarantine:line"),
    "rule": ((IN_SET, IN_SET.replace("paid", "paid, void")), "restating quality:status_in_set"),
    "disposition": (
        ("on_missing: quarantine", "on_missing: flag"),
        "restating quality:line_order_referential",
    ),
    "check": (
        (
            "relationships:",
            "coverage: [{name: sold, relationship: line_order, on_fail: flag}]\nrelationships:",
        ),
        "additive coverage:sold",
    ),
    "metric": (("unit_price * quantity", "unit_price * quantity * 2"), "restating metric:revenue"),
    "filter": (("values: [north]", "values: [south]"), "restating metric:northern_orders"),
    "metric renamed by id": (("revenue", "sales"), "rename metric:sales"),
    "metric renamed without an id": (
        ("northern_orders", "north"),
        "breaking metric:northern_orders, additive metric:north, breaking mart:orders",
    ),
    "cost hint": ((LINES, f"{LINES}    cost_hint: 5\n"), "additive mart:lines"),
    "mart filter": ((LINES, f"{LINES}    where: quantity > 0\n"), "restating mart:lines"),
    "computed column": ((LINES, f"{LINES}    columns: {{x: quantity}}\n"), "additive mart:lines"),
    "mart table": ((LINES, f"{LINES}    table: fct_lines\n"), "breaking mart:lines"),
    "clustering": ((LINES, f"{LINES}    cluster_by: [quantity]\n"), "additive mart:lines"),
    "mart assert": (
        (
            LINES,
            f"{LINES}    assert: [{MART_ASSERT}]\n",
        ),
        "additive mart:lines",
    ),
    "prefix": (
        ("prefix: o_", "prefix: p_", "o_placed", "p_placed"),
        "additive mart:lines, restating mart:lines, breaking mart:lines",
    ),
    "as of": (("as_of: placed", "reading: current"), "restating mart:orders"),
    "summary": (("agg: sum, expr: quantity", "agg: max, expr: quantity"), "restating mart:orders"),
    "rollup": (("[sold_month]", "[sold_year]"), "breaking rollup:monthly"),
    "longer calendar": (("2030", "2031"), "additive date_dimension:dim_date"),
    "shorter calendar": (("2020", "2021"), "breaking date_dimension:dim_date"),
    "exposure": (("owner: sales", "owner: growth"), "additive exposure:crm_sync"),
}
