"""The page of `bloomery docs`, opened from disk in a headless Chromium with no network."""

import shutil

import pytest
import yaml
from click.testing import CliRunner

from bloomery.cli import main
from tests.analysis.edits import EDITS
from tests.analysis.shop import edited

pytestmark = pytest.mark.engines

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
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
    page.set_default_timeout(120_000)
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    file = tmp_path / "page.html"

    def open_specs(specs):
        (tmp_path / "specs.yaml").write_text(specs, encoding="utf-8")
        result = CliRunner().invoke(main, ["docs", str(tmp_path), "--out", str(file)])
        assert result.exit_code == 0, result.output
        page.goto(file.as_uri())
        return page

    yield open_specs
    page.close()
    assert (errors, requests) == ([], [file.as_uri()])


def click(page, node, within="#canvas"):
    page.click(f'{within} a[data-id="{node}"]')
    page.wait_for_selector(f'#canvas .selected[data-id="{node}"]')


def lit(page):
    return set(page.locator("#canvas a.lit").evaluate_all("all => all.map(a => a.dataset.id)"))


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

    click(page, "customer.region")
    assert {"source.raw_customers.$.region", "metric.northern_orders"} <= lit(page)
    assert "line.quantity" not in lit(page)

    page.go_back()
    page.wait_for_selector('#canvas .selected[data-id="metric.m_1"]')
    page.keyboard.press("Escape")
    page.wait_for_selector(".tiles")
    assert not lit(page)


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
