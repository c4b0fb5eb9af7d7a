"""What an editor is told, without the protocol. `‸` is the cursor."""

import random
import re

import pytest

from bloomery_core.analysis.editing.fixes import fix_for
from bloomery_core.analysis.editing.generated import generated_sql
from bloomery_core.analysis.editing.words import span_of
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.engines import get_dialect
from bloomery_core.project.session import Session, Snapshot
from tests.editing.project import FILES, folder_of, write_project

ENTITIES, MARTS, MORE = "specs/entities.yaml", "specs/marts.yaml", "specs/more.yaml"
METRICS, MAPPINGS, MODEL = "specs/metrics.yaml", "specs/mappings.yaml", "steps/per_order.sql"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("project")).resolve()


@pytest.fixture(scope="module")
def snapshot(root):
    compiled = Session(root).compiled({}, Snapshot())
    assert compiled.ir
    return compiled


def at_cursor(snapshot, old, new):
    """The assistant, the file and the offset, once `old` is replaced by `new`."""
    file = next(name for name, text in FILES.items() if old in text)
    text = FILES[file].replace(old, new, 1)
    return snapshot.assistant({file: text.replace("‸", "")}), file, text.index("‸")


def labels(snapshot, old, new):
    assistant, file, offset = at_cursor(snapshot, old, new)
    return {each.label for each in assistant.completions(file, offset)[1]}


# What is replaced, by what, the words that are offered, and some that are not.
COMPLETIONS = [
    ("    owner: crm", "    own‸", "owner dedupe", "grain scd base"),
    ("    owner: crm", "    ‸", "owner dedupe", "grain"),
    ("    owner: crm", "    own‸: crm", "owner", "grain"),
    ('retention: 90d, redact: ["$.card"]}', "retention: 90d, ‸", "redact fail_above", "retention"),
    ("{rule: length, min: 3,", "{rule: length, ‸,", "min", "regex values max"),
    ("{rule: length, min: 3, max: 3, on_fail: flag}", "{rule: ‸", "length unique", "referential"),
    ("{date: order_placed_at, role: ordered,", "{date: order_placed_at, ‸,", "role", "prefix"),
    ("      - summarize: parcel_of_order", "      - ‸", "summarize", "base prefix"),
    ("scd: type2", "scd: ‸", "type1 type2", "owner"),
    ("referrer_id: string", "referrer_id: ‸", "string int decimal(12,2)", "customer"),
    ("required: true}", "required: ‸}", "true false", "yes"),
    ("transform: [trim, lower]}", "transform: [trim, lo‸", "lower to_int", "id"),
    ("transform: [trim, lower]", "transform: [{‸}]", "to_decimal", "id"),
    ("calendar: {week_start: monday}", "---\n‸", "spec_version tests_version", "calendar"),
    ("calendar: {week_start: monday}", "---\ntests_version: 1\ntests:\n  a:\n    ‸", "expect", ""),
    (
        "calendar: {week_start: monday}",
        "---\ntests_version: 1\ntests:\n  a:\n    expect:\n      parcel: [{id: 1, ‸}]",
        "weight",
        "sku",
    ),
    ("accepts: {email: string}", "acc‸", "accepts", "entities"),
    ("key: [order_id, position]", "key: [order_id, ‸", "position sku", "email"),
    ("key: [order_id, position]", "key:\n      - ‸", "position sku", "email"),
    ("tie_break: [_load_id]", "tie_break: [‸]", "_load_id status", "sku"),
    (
        "expr: \"status = 'paid'\"}",
        "expr: \"status = 'paid' AND ‸",
        "total COALESCE",
        "is_paid SUM",
    ),
    ("expr: \"status = 'paid'\"}", "expr: \"status = '‸'\"}", "", "total COALESCE"),
    (
        "expr: fee + tip}",
        "expr: fee + ‸}\n      rebate: int",
        "tip rebate ROUND run_date",
        "paid weight",
    ),
    ("via: order_of_customer, on", "via: ‸, on", "order_of_customer", "line_of_order referrer"),
    ("from: order, to: customer", "from: order, to: ‸", "customer per_order", "lines"),
    ("via: {customer_id: id}", "via: {‸}", "customer_id status", "email"),
    ("via: {customer_id: id}", "via: {customer_id: ‸}", "email id", "status"),
    ("right: order.total", "right: order.‸", "total", "sku line"),
    ("by order_id,", "by ‸,", "sku", "status"),
    ("canonical: shipping", "canonical: ‸", "shipping", "price"),
    ("target: line", "target: ‸", "line order", "lines"),
    ('  sku: {from: "@.sku"}', "  ‸", "sku", "quantity order_id email"),
    ("source: silver.customer", "source: silver.‸", "customer line", "lines"),
    ("from: $.email", "from: $.‸", "email city", "sku"),
    ("    base: lines", "    base: ‸", "lines order", "big_lines"),
    ("{via: line_of_order,", "{via: ‸,", "line_of_order tariff_of_line", "order_of_customer"),
    ("{via: order_of_customer, p", "{via: ‸, p", "order_of_customer", "referrer"),
    ("prefix: order_}", "prefix: order_, fields: [‸]}", "status", "sku"),
    ("{date: order_placed_at,", "{date: ‸,", "order_placed_at tariff_since", "sku ordered_day"),
    ("summarize: parcel_of_order", "summarize: ‸", "line_of_order", "order_of_customer"),
    ("expr: weight, where", "expr: ‸, where", "weight parcel_of_order ABS", "status"),
    ("parcel_of_order.status", "parcel_of_order.‸", "status", "weight ABS"),
    ("expr: amount, where", "expr: ‸, where", "sku", "status"),
    ("where: quantity > 1", "where: quantity > ‸", "order_status amount", "doubled LAG"),
    (
        "doubled: amount * 2",
        "doubled: 2\n      more: >\n        1 +\n        ‸",
        "doubled LAG",
        "more",
    ),
    ("  contacts:\n", "  new:\n    base: parcel\n    where: ‸\n  contacts:\n", "weight", "box"),
    ("measures: [revenue, paid", "measures: [‸, paid", "revenue", "quality_rows_evaluated"),
    ("keep: [ordered_month", "keep: [‸", "ordered_month order_status", "weight"),
    ("agg: count, expr: sku", "agg: count, expr: ‸", "sku order_status line_total", "weight"),
    ("{dimension: order_status", "{dimension: ‸", "order_status", "weight ABS"),
    ("numerator: revenue", "numerator: ‸", "revenue line_count", "line_value"),
    ("expr: today - earlier", "expr: today - ‸", "today earlier ABS", "revenue"),
    ("marts: [customers]", "marts: [‸]", "customers monthly", "customer"),
    ("    owner: crm", "    owner: crm # ‸", "", "owner"),
    # Other lines do not parse either.
    (
        "    owner: crm\n    tags: [people]",
        '    owner: "crm\n    tags: [people\n    ded‸',
        "dedupe",
        "",
    ),
    ("    base: lines\n", "    oops\n    base: lines\n    fields: [‸\n", "sku", "weight"),
    ("FROM line AS l", "FROM ‸ AS l", "line order lines heavy", "per_order sku"),
    ("FROM line AS l", "FROM gold.‸ AS l", "mart_lines", "line"),
    ("FROM line AS l", "FROM customer AS l WHERE l.‸", "valid_from valid_to city", "sku"),
    ("from: $.email", "from: $.val‸", "valid_to", "sku"),
    ("FROM counted AS c", "FROM ‸", "counted line", "items"),
    ("SUM(l.quantity)", "SUM(l.‸", "quantity sku", "status SUM"),
    ("items, o.status", "items, o.‸", "status total", "sku items"),
    ("SELECT c.order_id", "SELECT c.‸", "items order_id", "sku status"),
    ("items, o.status", "‸", "items status c o MEDIAN", "sku l"),
    ("heaviest > 9", "EXISTS (SELECT 1 FROM parcel p WHERE p.id = ‸)", "weight heaviest", "sku"),
    (
        "FROM orders WHERE heaviest > 9",
        "FROM (SELECT *, 1 AS n FROM parcel) s WHERE s.‸",
        "n weight",
        "",
    ),
    ("heaviest > 9", "true UNION ALL SELECT ‸ FROM parcel", "weight", "heaviest"),
]


@pytest.mark.parametrize(
    ("old", "new", "offered", "withheld"), COMPLETIONS, ids=range(len(COMPLETIONS))
)
def test_completion(snapshot, old, new, offered, withheld):
    found = labels(snapshot, old, new)
    assert set(offered.split()) <= found, new
    assert found.isdisjoint(withheld.split()), new


@pytest.mark.parametrize(
    ("old", "new", "label", "result"),
    [
        ("    owner: crm", "    ow‸", "owner", "    owner: \n"),
        ("    owner: crm", "    ow‸: crm", "owner", "    owner: crm\n"),
        ("FROM line AS l", "FROM or‸ AS l", "order", 'FROM "order" AS l'),
        ("FROM line AS l", 'FROM "or‸" AS l', "order", 'FROM "order" AS l'),
        ("source: parcels", "source: sil‸", "silver.line", "source: silver.line\n"),
        ("from: $.email", "from: $.c‸", "city", "from: $.city,"),
    ],
)
def test_what_a_completion_writes(snapshot, old, new, label, result):
    assistant, file, offset = at_cursor(snapshot, old, new)
    start, found = assistant.completions(file, offset)
    [chosen] = [each for each in found if each.label == label]
    assert result in assistant.texts[file][:start] + chosen.text + assistant.texts[file][offset:]


def test_completion_in_a_long_file(snapshot):
    many = "".join(f"  e{n}:\n    grain: a\n    key: [id\n" for n in range(120))
    own = "  tariff:\n    key: [‸\n    fields: {new: int}\n"
    assert labels(snapshot, "  tariff:\n", many + own + many + "  old:\n") >= {"new", "since"}


def test_names_are_known_in_a_project_that_has_never_compiled(root):
    unsaved = {
        root / ENTITIES: FILES[ENTITIES].replace("tags: [people]", "tags: [people"),
        root / MORE: FILES[MORE].replace("where: quantity > 1", "where: quantity >"),
    }
    session = Session(root)
    broken = session.compiled(unsaved, Snapshot())
    assert not broken.known.entities
    known = session.salvaged(broken)
    assert {"email", "city"} <= known.fields("customer").keys()
    assert {"doubled", "order_status"} <= known.columns("big_lines").keys()


@pytest.mark.parametrize(
    ("place", "said"),
    [
        ("dedupe: {keep: latest_by, field: placed‸_at", ["`order.placed_at`: timestamp"]),
        ("determines: [ci‸ty]", ["Where they live.", "One value for each: `id`"]),
        ("key: [order_id, posi‸tion]", ["Key: part of `order_id`, `position`"]),
        ("      b‸ox:", ["`contact.box`: string", "Classification: pii"]),
        ("      pa‸id: {", ["decimal(9,2)", "Currency: USD"]),
        ("      loc‸al: {", ["Currency: each row's `code`"]),
        ("doubled: am‸ount", ["`line.amount`", "What a line is worth.", "Currency: EUR"]),
        ("keep: [ordered_mo‸nth", ["date", "the month of `order_placed_at`"]),
        ("measures: [rev‸enue,", ["Grain: `line`", "Currency: EUR", "Marts: `lines`"]),
        ("{via: line_of‸_order", ["line to order", "`line.order_id = order.order_id`"]),
        ("base: per_‸order", ["model", "The lines of each order.", "Key: `order_id`"]),
        ("    arrival_‸lag", ["How far behind"]),
        ("SUM(l.quan‸tity)", ["`line.quantity`: int"]),
        ("c.order_id, it‸ems", ["`counted.items`: "]),
        ("SELECT c.order‸_id", ["`line.order_id`: int"]),
    ],
)
def test_hover(snapshot, place, said):
    assistant, file, offset = at_cursor(snapshot, place.replace("‸", ""), place)
    markdown = assistant.hover(file, offset).markdown
    assert [each for each in said if each not in markdown] == [], markdown


@pytest.mark.parametrize("place", ["owner: c‸rm", "grain: one row per cust‸omer", "'pa‸id'"])
def test_words_that_name_nothing(snapshot, place):
    assistant, file, offset = at_cursor(snapshot, place.replace("‸", ""), place)
    assert assistant.hover(file, offset) is None


def test_a_description_is_not_markup(root):
    text = FILES[ENTITIES].replace("Where they live.", "'![a](b) <img>'")
    assistant = Session(root).compiled({root / ENTITIES: text}, Snapshot()).assistant({})
    assert r"\!\[a\](b) \<img\>" in assistant.hover(ENTITIES, text.index("city: {")).markdown


def line_at(file, offset):
    before, after = (
        FILES[file][:offset].rpartition("\n")[2],
        FILES[file][offset:].partition("\n")[0],
    )
    return f"{before}‸{after}".strip()


@pytest.mark.parametrize(
    ("place", "definition"),
    [
        ("target: li‸ne", "‸line:"),
        ("{dimension: order_st‸atus", "‸status:"),
        ("as_of: order_pla‸ced_at", "‸placed_at: {"),
        ("relationship: line_of‸_order", "- {name: ‸line_of_order,"),
        ("expr: today - earl‸ier", "‸revenue: {"),
        ("canonical: ship‸ping", "‸shipping: {entity: order"),
        ("WHERE heav‸iest", "‸heaviest: {"),
        ('JOIN "ord‸er"', "‸order:"),
        ("FROM coun‸ted", "WITH ‸counted AS"),
        ("c.order_id, it‸ems", "SELECT l.order_id, SUM(l.quantity) AS ‸items"),
        ("base: per_‸order", "‸-- The lines"),
    ],
)
def test_definition(snapshot, place, definition):
    assistant, file, offset = at_cursor(snapshot, place.replace("‸", ""), place)
    at = assistant.mention_at(file, offset).thing.at
    assert line_at(at.file, span_of(at, FILES[at.file])[0]).startswith(definition)


def test_references_of_a_field(snapshot):
    assistant, file, offset = at_cursor(snapshot, "      status:", "      sta‸tus:")
    found = assistant.references(assistant.mention_at(file, offset).thing)
    around = [(each.file, FILES[each.file][each.start - 3 : each.end + 2]) for each in found]
    assert around == [
        (ENTITIES, "   status:\n"),
        (ENTITIES, ': "status ='),
        (METRICS, "n: order_status, "),
        (MORE, "er.status ="),
        (MODEL, " o.status\nF"),
    ]
    assert [each.declares for each in found] == [True, False, False, False, False]


def test_references_tell_namesakes_apart(snapshot):
    assistant, file, offset = at_cursor(
        snapshot, "      order_id: int\n      w", "      ‸order_id: int\n      w"
    )
    found = assistant.references(assistant.mention_at(file, offset).thing)
    assert [line_at(*each[:2]) for each in found] == [
        "‸order_id: int",
        "via: {‸order_id: order_id}",
    ]


def test_a_folded_expression_has_its_references_in_place(snapshot):
    new = "doubled: >\n        amount +\n        ‸quantity"
    assistant, file, offset = at_cursor(snapshot, "doubled: amount * 2", new)
    assert assistant.mention_at(file, offset)[1:3] == (offset, offset + len("quantity"))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("    owner: crm", "    ownr: crm"),
        ("scd: type2", "scd: typ2"),
        ("position: int", "position: innt"),
        ('"decimal(9,2)"', '"deicmal(9,2)"'),
        ("[trim, lower]", "[trim, lowr]"),
        ("{to_utc: Europe/Oslo}", "{to_utc: Europe/Osloo}"),
        ("{rule: in_enum", "{rule: in_enumm"),
        ("\"status = 'paid'\"", "\"statos = 'paid'\""),
        ("from: $.email", "from: email"),
        ("from: $.email", "from: $.emial"),
        ('from: "$.id"', 'from: "id"'),
        ("\"$['Item Code']\"", '"Item Code"'),
        ("{step: mailbox@1}", "{step: mailbx@1}"),
        ("to: customer,", "to: custmer,"),
        ("via: {customer_id: id}", "via: {custmer_id: id}"),
        ("right: order.total", "right: order.totl"),
        ("left: sum(line.amount)", "left: sum(lien.amount)"),
        ("target: line", "target: 'lines'"),
        ("parcel_of_order.status", "parcel_of_order.stats"),
        ("amount * 2", "ROUNDD(amount) * 2"),
        ("amount * 2", ">\n        2 *\n        amunt"),
        ("measures: [revenue, paid", "measures: [revenu, paid"),
        ("SUM(l.quantity)", "SUM(l.quantty)"),
        ("FROM line AS", "FROM linee AS"),
        ("FROM orders WHERE", "FROM gold.mart_ordrs WHERE"),
        ("GROUP BY l.order_id", "GROUP BY ll.order_id"),
    ],
)
def test_a_fix_mends_the_error(right, wrong):
    file = next(name for name, text in FILES.items() if right in text)
    text = FILES[file].replace(right, wrong, 1)
    errors = folder_of(FILES | {file: text}).run_stages().error.failures
    fix = next(filter(None, (fix_for(each, text) for each in errors)), None)
    assert fix, [str(each) for each in errors]
    mended = text[: fix.start] + fix.text + text[fix.end :]
    assert folder_of(FILES | {file: mended}).run_stages().error is None, fix
    assert len(mended.split()) == len(text.split())


@pytest.mark.parametrize(
    ("place", "tables"),
    [
        ("      wei‸ght: float", ["silver.parcel__staged", "silver.parcel"]),
        ("  ord‸ers:", ["gold.mart_orders"]),
        ("{of: li‸nes", ["gold.mart_monthly"]),
        ("source: till_‸lines", ["silver.line__staged", "silver.line"]),
        ("FROM ‸counted", ["silver.per_order"]),
    ],
)
def test_generated_sql(snapshot, place, tables):
    assistant, file, offset = at_cursor(snapshot, place.replace("‸", ""), place)
    table = assistant.table_at(file, offset)
    sql = generated_sql(snapshot.ir, table, get_dialect("duckdb"), DefaultNaming())
    titles = re.findall(r"^-- (\w+\.\w+)$", sql, re.MULTILINE)
    assert set(tables) <= set(titles)
    assert {each.partition("__")[0] for each in titles} == {tables[-1]}


def test_any_text_and_any_place_get_an_answer(snapshot):
    chance = random.Random(0)
    for _ in range(250):
        file = chance.choice([*FILES])
        text = FILES[file]
        cut = chance.randrange(len(text))
        junk = "".join(
            chance.choices(["(", ")", "[", "{", '"', "'", ".", ": ", "\n", "- ", "with ", ","], k=2)
        )
        text = text[:cut] + junk + text[chance.choice([cut, cut + 9, len(text)]) :]
        assistant, offset = (
            snapshot.assistant({file: text}),
            chance.randint(max(cut - 9, 0), cut + 2),
        )
        assert assistant.completions(file, offset)[0] <= offset
        assistant.table_at(file, offset)
        if found := assistant.hover(file, offset):
            assert found.start <= offset <= found.end
