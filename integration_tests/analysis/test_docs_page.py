"""The page of `bloomery docs`, opened from disk in a headless Chromium with no network."""

import shutil
import subprocess
from contextlib import nullcontext

import pytest
import yaml
from click.testing import CliRunner

from bloomery import lineage, load_project, node_labels, resolve
from bloomery.cli import main
from tests.analysis.edits import EDITS
from tests.analysis.shop import edited
from tests.analysis.test_models import DAILY, SPECS as TRIPS
from tests.analysis.test_row_lineage import text_of
from tests.support.bare_host import BareHost

pytestmark = pytest.mark.engines

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
AXE = "axe-core@4.14.1"
WIDE, NARROW = {"width": 1280, "height": 720}, {"width": 360, "height": 740}
SHOP = text_of("shop")
MARKUP = "</script><b id=bold>{{ 1 }}</b> &amp; <!--"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "install Chromium, or leave out the tests marked `engines`"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def open_page(browser, tmp_path):
    page = browser.new_page(offline=True)
    page.set_default_timeout(60_000)
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    file = tmp_path / "page.html"

    def open_specs(specs, *options, **others):
        for name, text in {"bloomery.yaml": "", "specs/specs.yaml": specs, **others}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        result = CliRunner().invoke(main, ["docs", str(tmp_path), "--out", str(file), *options])
        assert result.exit_code == 0, result.output
        page.goto(file.as_uri())
        return page

    yield open_specs
    page.close()
    assert (errors, requests) == ([], [file.as_uri()])


def click(page, node, within="#canvas"):
    page.click(f'{within} a[data-id="{node}"]')
    page.wait_for_selector(f'#canvas .selected[data-id="{node}"]')


def visit(page, node):
    script = """id => new Promise((done) => {
        addEventListener("hashchange", () => requestAnimationFrame(() => setTimeout(done)));
        location.hash = id;
    })"""
    page.evaluate(script, node)


def resize(page, size):
    page.set_viewport_size(size)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def ids(page, selector):
    return page.locator(selector).evaluate_all("all => all.map(a => a.dataset.id)")


def lit(page, how=":not(.by-rows)"):
    return set(ids(page, f"#canvas a.lit{how}"))


def focus(page):
    return page.evaluate("document.activeElement.dataset.id")


def is_in_view(page, selector):
    script = """(line) => {
        const [a, b] = [line, line.closest("#viewport")].map((e) => e.getBoundingClientRect());
        return a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
    }"""
    return page.locator(selector).evaluate(script)


def test_a_click_lights_the_path_from_source_to_dashboard(open_page):
    page = open_page(edited())
    click(page, "metric.m_1")
    assert lit(page) == {
        *("source.raw_lines.$.qty", "source.raw_lines.$.total"),
        *("line.quantity", "line.unit_price", "mart.lines.quantity", "mart.lines.unit_price"),
        *(
            "metric.m_1",
            "metric.per_line",
            "exposure.board",
            "mart.monthly",
            "mart.monthly.revenue",
        ),
    }
    assert "sum(unit_price * quantity)" in page.inner_text("#details")

    page.click("#fit")
    click(page, "customer.region")
    assert {"source.raw_customers.$.region", "metric.northern_orders"} <= lit(page, "")
    assert "line.quantity" not in lit(page, "")

    page.go_back()
    page.wait_for_selector('#canvas .selected[data-id="metric.m_1"]')
    page.keyboard.press("Escape")
    page.wait_for_selector(".tiles")
    assert not lit(page)


def test_what_decides_rows_is_lit_apart_and_can_be_left_out(open_page):
    page = open_page(SHOP)
    visit(page, "source.shop_order_lines.$.order_id")
    metrics = {"revenue", "revenue_this_year", "average_order_value", "items_sold"}
    by_rows = lit(page, ".by-rows")
    assert {name[7:] for name in by_rows if name.startswith("metric.")} == metrics
    assert "order_line.order_id" in lit(page) - by_rows
    edge = page.locator("path.lit.decides").first
    dashes = edge.evaluate("e => getComputedStyle(e).strokeDasharray")
    assert dashes != "none"

    page.uncheck("#with-rows")
    assert not lit(page, ".by-rows")


def test_a_metric_that_counts_rows_has_a_source(open_page):
    page = open_page(edited("agg: count, expr: line_id", "agg: count, expr: '1'"))
    visit(page, "source.raw_lines.$.line")
    assert {"metric.line_count", "exposure.board"} <= lit(page, "")


@pytest.mark.parametrize("specs", [SHOP, edited()], ids=["shop", "catalog"])
def test_the_page_knows_each_id_and_each_reach_that_the_command_prints(open_page, specs):
    page, project = open_page(specs), load_project({"specs.yaml": specs})
    graph = resolve(project).graph.with_columns
    typed = [*graph.named, *node_labels(project).values()]
    first = """ids => ids.map((id) => {
        const box = document.querySelector("#search");
        box.value = id;
        box.dispatchEvent(new Event("input"));
        return document.querySelector("#catalogue a")?.dataset.id;
    })"""
    opened = dict(zip(typed, page.evaluate(first, typed), strict=True))
    assert all(opened.values())
    assert all(opened[n.name] == n.name for n in graph.nodes if n.kind != "canonical_field")

    columns = [node for node in graph.nodes if node.kind in ("source_column", "entity_field")]
    script = "ids => ids.map((id) => [...pathOf(items.get(id)).downstream])"
    for node, found in zip(columns, page.evaluate(script, [n.name for n in columns]), strict=True):
        reached = lineage(graph, node, "downstream").nodes
        assert {each.name for each in reached if each.kind == "metric"} == {
            name for name in found if name.startswith("metric.")
        }


def test_an_exact_name_opens_that_node(open_page):
    page = open_page(edited())
    for typed, node in {
        "order": "entity:order",
        "ORDERS": "mart.orders",
        "order.status": "order.status",
        "orders.status": "mart.orders.status",
        "per_line": "metric.per_line",
        "metric.revenue": "metric.m_1",
        "canonical.cf_1": "line.unit_price",
        "quality:status_in_set": "rule:order.status_in_set",
        "gold.mart_lines": "mart.lines",
        "'source.raw_lines.$.qty'": "source.raw_lines.$.qty",
    }.items():
        page.fill("#search", typed)
        assert ids(page, "#catalogue a")[0] == node


def test_the_keyboard_reaches_each_node_and_the_view_follows(open_page):
    page = open_page(TRIPS, **{"steps/daily.sql": DAILY})
    resize(page, {"width": 800, "height": 600})
    page.keyboard.press("Tab")
    assert page.inner_text(":focus") == "Skip to the graph"
    page.keyboard.press("Enter")

    everything, passed = ids(page, "#canvas :is(a, button)"), []
    for _ in everything:
        passed.append(focus(page))
        assert is_in_view(page, ":focus")
        page.keyboard.press("ArrowDown")
    assert passed == everything

    page.keyboard.press("ArrowLeft")
    assert focus(page) in ("mart.days.paid", "mart.days.driven")
    column = focus(page)
    page.keyboard.press("Enter")
    page.wait_for_selector("#canvas .selected:focus")
    page.keyboard.press("ArrowRight")
    assert focus(page) == column.replace("mart.days", "metric")

    before = page.locator(":focus").bounding_box()
    page.keyboard.press("Shift+ArrowRight")
    assert page.locator(":focus").bounding_box()["x"] < before["x"]
    page.keyboard.press("Tab")
    assert page.locator("#details:focus").count() == 1


def test_a_narrow_window_stays_readable(open_page):
    table, column = "customer_of_the_northern_regional_office", "credit_limit_agreed_in_the_review"
    specs = edited("  customer:", f"  {table}:", "to: customer", f"to: {table}", "credit", column)
    page = open_page(specs)
    visit(page, f"{table}.{column}")
    page.fill("#search", column)
    split_words = """(root) => {
        const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), range = new Range();
        const found = [];
        while (walker.nextNode()) {
            for (const word of walker.currentNode.data.matchAll(/[a-z]+/g)) {
                range.setStart(walker.currentNode, word.index);
                range.setEnd(walker.currentNode, word.index + word[0].length);
                if (range.getClientRects().length > 1) found.push(word[0]);
            }
        }
        return found;
    }"""
    for size in ({"width": 760, "height": 600}, NARROW, WIDE):
        resize(page, size)
        assert page.locator("#canvas .selected").bounding_box()["height"] >= 21 * 0.6
        assert is_in_view(page, "#canvas .selected")
        assert page.locator("body").evaluate(split_words) == []
        shown = page.locator("html, #catalogue, #catalogue a *, #canvas a span")
        assert shown.evaluate_all("all => all.every((e) => e.scrollWidth <= e.clientWidth)")
    assert page.locator("#catalogue a small").first.inner_text() == table


def test_a_columns_details_list_columns_and_all_can_be_reached(open_page):
    page = open_page(SHOP)
    visit(page, "order_line.order_id")
    assert "source.shop_order_lines.$.order_id" in ids(page, "#details dd a")
    assert "mart.orders.total" not in ids(page, "#details dd a")
    while (more := page.locator("#details .more")).count():
        more.first.click()
    graph = resolve(load_project({"specs.yaml": SHOP})).graph.with_columns
    reached = lineage(graph, graph.named["order_line.order_id"], "downstream").nodes
    assert {n.name for n in reached if n.kind == "mart_column"} <= {*ids(page, "#details dd a")}


def test_a_link_to_a_node_that_is_gone_says_so(open_page):
    page = open_page(edited())
    for node in ("%E0%A4%A", "<b id=bold>", "gone.quantity"):
        visit(page, node)
        assert f"Nothing here is called {node}." in page.inner_text("#details")
    assert page.title().startswith("Not found")
    assert "line.quantity" in ids(page, "#details a")


def test_both_sides_of_a_reconcile_show_it(open_page):
    check = (
        "reconcile: [{name: tally, left: 'sum(line.quantity) by order_id', "
        "right: order.customer_id, tolerance: '0', on_fail: flag}]\nrelationships:"
    )
    page = open_page(edited("relationships:", check))
    for node in ("entity:line", "entity:order", "line.quantity", "order.customer_id"):
        visit(page, node)
        assert "reconcile:tally" in ids(page, "#details a")
    visit(page, "reconcile:tally")
    assert {"line.quantity", "order.customer_id"} <= lit(page)


def test_the_title_names_the_selection_and_escape_clears_it_from_anywhere(open_page):
    page = open_page(SHOP)
    plain = page.title()
    for place in ("#search", "#canvas .selected", "#details a", "#only-path"):
        visit(page, "order.status")
        assert page.title() == f"order.status · {plain}"
        page.fill("#search", "sta")
        page.locator(place).first.focus()
        page.keyboard.press("Escape")
        page.wait_for_selector(".tiles")
        assert (page.title(), page.input_value("#search"), lit(page, "")) == (plain, "", set())


def test_a_cumulative_metric_is_in_plain_words_and_each_table_has_its_sql(open_page):
    page = open_page(SHOP)
    visit(page, "metric.revenue_this_year")
    words = "each day covers its year so far, and a longer period shows its last day"
    assert words in page.inner_text("#details")
    for node, table, read in (
        ("mart.orders", "gold.mart_orders", "order_line"),
        ("entity:order", "silver.order__staged", "shop_orders"),
    ):
        visit(page, node)
        page.locator("#details summary", has_text=table).last.click()
        assert read in page.inner_text("#details details[open] pre")


@pytest.fixture(scope="module")
def axe(request):
    folder = request.config.cache.mkdir("axe")
    install = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", AXE]
    subprocess.run(install, check=True, capture_output=True)
    return (folder / "node_modules/axe-core/axe.min.js").read_text("utf-8")


def violations(page):
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [(each["id"], each["nodes"][0]["html"], each["nodes"][0]["any"]) for each in found]


def test_the_accessibility_checker_finds_nothing(open_page, axe):
    page = open_page(SHOP)
    page.evaluate(axe)
    assert violations(page) == []
    for node, scheme, size in (
        ("metric.revenue", "light", WIDE),
        ("order_line.order_id", "dark", WIDE),
        ("entity:order", "light", NARROW),
    ):
        page.emulate_media(color_scheme=scheme)
        resize(page, size)
        visit(page, node)
        assert violations(page) == []


PEOPLE = f"""
spec_version: 1
entities:
  person:
    grain: a person
    key: [id]
    source: people
    quarantine: {{retention: 9d}}
    fields:
      id: string
      age: {{type: int, quality: [{{rule: range, min: 0, on_fail: quarantine}}]}}
      email: {{type: string, classification: pii}}
---
tests_version: 1
tests:
  unborn_are_rejected:
    description: '{MARKUP}'
    given: {{people: [{{id: canary1, age: -1, email: canary2}}]}}
    expect: {{person: [], person__reject: [{{raw: canary3}}]}}
"""


def test_an_entity_shows_its_tests_and_its_history_and_no_value(
    open_page, axe, monkeypatch, tmp_path
):
    host = BareHost()
    host.load(PEOPLE)
    host.fetch("create table bronze.people (id text, age int, email text)")
    for rows in ("('canary4', 1), ('canary5', 2)", "('canary6', 3), ('canary7', -4)"):
        host.fetch(f"insert into bronze.people select *, 'canary8' from (values {rows})")
        host.build()
    monkeypatch.setattr(
        "bloomery.targets.hosts.open_warehouse", lambda *_: nullcontext(host.warehouse)
    )

    page = open_page(PEOPLE, "--status")
    visit(page, "entity:person")

    for words in ("unborn_are_rejected", MARKUP, "the rows of person__reject", "specs.yaml:16"):
        assert words in page.inner_text("#details")
    assert page.locator(".chart svg").evaluate_all("all => all.map((e) => e.ariaLabel)")[:2] == [
        "Rows, oldest build first: 2; 3",
        "Rejects, oldest build first: 0; 1",
    ]
    assert page.get_by_label("Rows that failed age_range_min, oldest build first: 0; 1").count()
    assert "canary" not in (tmp_path / "page.html").read_text("utf-8")
    page.evaluate(axe)
    assert violations(page) == []


def test_search_finds_a_rule_and_shows_when_it_fires(open_page):
    page = open_page(edited())
    page.keyboard.press("/")
    page.keyboard.type("order in_set")
    assert page.locator("#catalogue a span").all_inner_texts() == ["status_in_set"]
    page.keyboard.press("Enter")
    page.wait_for_selector("#details h2")
    assert "status not in ('open', 'paid')" in page.inner_text("#details")
    assert "order.status" in lit(page)


def test_checks_across_entities_are_rules_too(open_page):
    page = open_page(edited(*EDITS["check"][0]))
    page.fill("#search", "coverage")
    page.keyboard.press("Enter")
    page.wait_for_selector("#details h2")
    assert "fewer than 1 rows have line.order_id = order.order_id" in page.inner_text("#details")


def test_users_text_stays_text(open_page):
    page = open_page(edited("owner: finance", f"owner: '{MARKUP}'"))
    click(page, "exposure.board", within="#catalogue")
    assert MARKUP in page.inner_text("#details")
    assert page.locator("#bold").count() == 0


def star(count):
    """Facts that all join one dimension, so that the graph is a single connected piece."""
    fields = {"id": "int", "day": "date", **{f"f{n}": "int" for n in range(10)}}
    facts = [f"e{n}" for n in range(1, count)]
    entity = {"grain": "a row", "key": ["id"], "fields": fields}
    link = {"to": "e0", "via": {"f0": "id"}, "cardinality": "many_to_one"}
    measure = {"agg": "sum", "expr": "f1", "additivity": "additive"}
    entities = {name: entity | {"source": f"raw_{name}"} for name in ("e0", *facts)}
    relationships = [link | {"name": f"{name}_e0", "from": name} for name in facts]
    metrics = {f"total_{name}": measure | {"grain": name} for name in facts[::2]}
    marts = {
        name: {
            "grain": name,
            "base": name,
            "flatten": [{"via": f"{name}_e0", "prefix": "d_"}, {"date": "day", "role": "on"}],
            "measures": [f"total_{name}"],
        }
        for name in facts[::2]
    }
    return yaml.safe_dump_all(
        [
            {"spec_version": 1, "entities": entities, "relationships": relationships},
            {"metrics_version": 1, "metrics": metrics},
            {"marts_version": 1, "marts": marts},
        ]
    )


def test_at_200_entities_only_the_path_is_drawn_and_all_of_it_is_in_view(open_page):
    page = open_page(star(200))
    page.fill("#search", "total_e151")
    click(page, "metric.total_e151", within="#catalogue")
    cards = page.locator("#canvas .card").all()
    assert sorted(card.locator(".head span").inner_text() for card in cards) == [
        "e151",
        "e151",
        "raw_e151",
        "total_e151",
    ]
    view = page.locator("#viewport").bounding_box()
    for box in (card.bounding_box() for card in cards):
        assert box["width"] > 150
        assert view["x"] <= box["x"] <= view["x"] + view["width"] - box["width"]
        assert view["y"] <= box["y"] <= view["y"] + view["height"] - box["height"]
