"""The MCP server, through the package's own client in this process."""

import json
import sys

import anyio
import pytest
from mcp import Client

from bloomery.errors import WarehouseError
from bloomery.questions.arguments import read_policy
from bloomery.servers.mcp.server import server_of
from bloomery.servers.mcp.tools import Tools
from tests.questions.sales import PRIVATE, SPECS


class Agent:
    """Unless personal data is allowed, it holds every reply to showing none."""

    def __init__(self, root, policy=None, **options):
        self.tools = Tools(root, policy=policy and read_policy(policy), **options)

    def session(self, action):
        async def run():
            async with Client(server_of(self.tools)) as client:
                return await action(client)

        return anyio.run(run)

    def call(self, tool, is_error=False, **arguments):
        result = self.session(lambda client: client.call_tool(tool, arguments))
        (content,) = result.content
        assert result.is_error == is_error, content.text
        assert json.loads(content.text) == result.structured_content
        hidden = PRIVATE[-1:] if self.tools.allow_pii else PRIVATE
        assert [each for each in hidden if each in content.text] == []
        return result.structured_content

    def rows(self, **arguments):
        return [[*row.values()] for row in self.call("query_metrics", **arguments)["rows"]]

    def refusal(self, tool, **arguments):
        return self.call(tool, is_error=True, **arguments)["errors"][0]


@pytest.fixture
def start(specs):
    return lambda **options: Agent(specs.parent, **options)


def test_six_tools_only_read_and_take_the_flags_of_query(start):
    from bloomery.cli.commands.query import command

    tools = {each.name: each for each in start().session(lambda c: c.list_tools()).tools}

    assert [*tools] == [
        *("list_metrics", "describe_metric", "dimension_values"),
        *("query_metrics", "explain_metrics", "check_specs"),
    ]
    assert all(each.description and each.annotations.read_only_hint for each in tools.values())
    for name in ("query_metrics", "explain_metrics"):
        assert tools[name].input_schema["properties"].keys() <= {p.name for p in command.params}


def test_an_agent_finds_a_metric_and_asks_for_it(start):
    agent = start()

    listed = {each["name"]: each for each in agent.call("list_metrics")["metrics"]}
    assert listed["revenue"].items() >= {("description", "What we took."), ("format", "EUR")}
    about = agent.call("describe_metric", metric="revenue")
    assert about["definition"] == "SUM(amount)"
    assert {"market", "sold_month"} <= {*about["dimensions"]}
    assert any("sales.$.amount -> sale.amount" in each for each in about["lineage"])
    assert agent.call("dimension_values", dimension="market")["values"] == [
        None,
        "APAC",
        "EU",
        "US",
    ]
    values = agent.call("dimension_values", dimension="market", metric="refunds")["values"]
    assert values == [None, "EU", "US"]

    question = {"where": {"amount": {"$gt": 0.5}}, "order_by": "revenue desc"}
    expected = [["EU", "2200.50", 2], ["US", "800.00", 1]]
    assert agent.rows(metrics=["revenue", "sales"], by=["region"], **question) == expected
    assert agent.rows(metrics="revenue,sales", by="region", **question) == expected
    filled = agent.rows(metrics="sales", by="sold_day", grain="month", fill=True)
    assert [count for _, count in filled] == [2, 1, 0, 1, 1]
    assert "SUM(" in agent.call("explain_metrics", metrics="revenue", dialect="trino")["sql"]


@pytest.mark.parametrize(
    ("tool", "arguments", "fix"),
    [
        ("query_metrics", {"metrics": "revenu"}, "did you mean 'revenue'?"),
        ("query_metrics", {"metrics": "sales", "filter": {"id": 1}}, "takes metrics, by, where"),
        ("query_metrics", {"metrics": "sales", "policy": "id gt 0"}, "takes metrics"),
        ("query_metrics", {"sql": "select 1"}, "takes metrics"),
        ("query_metrics", {"metrics": "sales", "where": {"id": "one"}}, "a whole number"),
        ("query_metrics", {"metrics": "sales", "where": "id = 1"}, '{"status": "paid"}'),
        ("query_metrics", {"metrics": "cost_each", "by": "note"}, "separately"),
        ("explain_metrics", {"metrics": "sales", "dialect": "duck"}, "duckdb"),
        ("describe_metric", {"metric": "cots"}, "'cost'"),
        ("dimension_values", {"dimension": "regoin"}, "'region'"),
        ("dimension_values", {"dimension": "note"}, "name a `metric`"),
        ("query", {}, "query_metrics"),
    ],
)
def test_a_refusal_comes_with_its_fix(start, tool, arguments, fix):
    assert fix in start().refusal(tool, **arguments)["hint"]


def test_rows_are_capped_and_a_cut_answer_says_so(start):
    agent = start(max_rows=3)

    for extra in ({"by": "id"}, {"by": "id", "limit": 10**30}, {"rows": True}):
        answer = agent.call("query_metrics", metrics="sales", **extra)
        assert (len(answer["rows"]), answer["truncated"]) == (3, True)
        assert "first 3 rows" in answer["warnings"][0]
    assert not agent.call("query_metrics", metrics="sales", by="region")["truncated"]
    assert agent.call("dimension_values", dimension="market")["truncated"]


def test_the_policy_binds_every_call(start):
    agent = start(policy="region eq US")

    assert agent.rows(metrics="revenue") == [["800.00"]]
    assert agent.rows(metrics="sales", where={"$or": [{"region": "EU"}, {"id": 2}]}) == [[1]]
    assert [row[0] for row in agent.rows(metrics="sales", rows=True)] == [2]
    for dimension, values in {"market": ["US"], "id": [2], "note": ["plain"]}.items():
        assert agent.call("dimension_values", dimension=dimension)["values"] == values
    assert "'US'" in agent.call("explain_metrics", metrics="sales")["sql"]
    assert agent.rows(metrics="cost") == [[None]]  # `area` is the same dimension

    agent = start(policy="amount gt 0")
    assert "row policy" in agent.refusal("query_metrics", metrics="cost")["message"]
    assert "row policy" in agent.refusal("dimension_values", dimension="area")["message"]
    assert "row policy" in agent.call("describe_metric", metric="cost")["refusal"]


WAYS_OUT = [
    {"metrics": "sales", "by": "email"},
    {"metrics": "sales", "by": "birth_year"},
    {"metrics": "sales", "where": {"email": {"$like": "a%"}}},
    {"metrics": "sales", "where": {"$or": [{"id": 1}, {"born": {"$lt": "1990-01-01"}}]}},
    {"metrics": "sales", "where": {"email": {"$gt": "b"}}, "rows": True},
    {"metrics": "first_email"},
    {"metrics": "shouted"},
    {"metrics": "anns_sales", "by": "id"},
    {"metrics": "anns_again", "by": "id"},
]


def test_personal_data_needs_leave(start):
    agent, trusted = start(), start(allow_pii=True)

    for question in WAYS_OUT:
        assert trusted.rows(**question)
        for tool in ("query_metrics", "explain_metrics"):
            assert agent.refusal(tool, **question)["code"] == "PersonalDataWithheld", question
    assert "ann@example.com" in trusted.call("dimension_values", dimension="email")["values"]
    for asked in ({"dimension": "email"}, {"dimension": "id", "where": {"email": "a"}}):
        refusal = agent.refusal("dimension_values", metric="sales", **asked)
        assert refusal["code"] == "PersonalDataWithheld"
    for metric in agent.call("list_metrics")["metrics"]:
        about = agent.call("describe_metric", metric=metric["name"])
        assert not {"email", "born", "birth_month"} & {*about["dimensions"]}


def test_people_can_be_counted_and_their_rows_listed_without_their_data(start):
    agent = start()

    assert agent.rows(metrics="buyers,reachable") == [[2, 3]]
    assert [row[0] for row in agent.rows(metrics="buyers", rows=True)] == [1, 2, 3]
    refusal = agent.refusal("query_metrics", metrics="sales", rows=True, order_by="email")
    assert "not among the columns" in refusal["message"]


def test_a_policy_that_cannot_apply_is_not_quoted(start):
    agent = start(policy="id eq ann@example.com")

    assert "row policy" in agent.refusal("query_metrics", metrics="sales")["message"]
    assert "no metric" in agent.refusal("query_metrics", metrics="sails")["message"]
    agent.call("describe_metric", metric="sales")


def test_a_flag_may_be_spelt_as_on_the_command_line(start):
    asked = {"metrics": "sales", "by": "region"}
    ordered = start().rows(**asked, where="", **{"order-by": "region desc"})

    assert ordered == start().rows(**asked)[::-1]


def test_a_policy_on_personal_data_applies_and_is_not_shown(start):
    agent = start(policy="email eq ann@example.com")

    assert agent.rows(metrics="sales") == [[2]]
    assert "applied" in agent.call("explain_metrics", metrics="sales")["explanation"]


def test_a_secret_is_never_shown(start, specs):
    agent = start(allow_pii=True)

    assert agent.rows(metrics="sales", rows=True)
    assert agent.refusal("dimension_values", dimension="token")["code"] == "UnknownMember"
    specs.write_text(SPECS.replace("email, born]", "email, born, token]"), encoding="utf-8")
    assert agent.refusal("dimension_values", dimension="token")["code"] == "SecretPublished"


@pytest.mark.parametrize("failure", [WarehouseError, ValueError])
def test_the_words_of_a_failure_go_only_to_the_log(start, built, monkeypatch, caplog, failure):
    def fetch(_):
        raise failure("could not convert 'ann@example.com'")

    monkeypatch.setattr(built, "fetch", fetch)

    assert "log" in start().refusal("query_metrics", metrics="sales")["hint"]
    assert "could not convert" in caplog.text


def test_it_follows_edits_and_answers_nothing_from_broken_specs(start, specs):
    agent = start()
    assert agent.call("dimension_values", dimension="note", metric="cost")["values"]

    personal = "note: {type: string, classification: pii}, cost"
    specs.write_text(SPECS.replace("note: string, cost", personal), encoding="utf-8")
    assert agent.refusal("query_metrics", metrics="cost", by="note")
    assert agent.call("check_specs")["errors"] == []

    specs.write_text(SPECS.replace("expr: cost", "expr: cots"), encoding="utf-8")
    (error,) = agent.call("check_specs")["errors"]
    assert (error["file"], error["hint"]) == ("specs.yaml", "did you mean 'cost'?")
    assert agent.refusal("query_metrics", metrics="sales")["line"] == error["line"]


def test_without_its_extra_the_command_says_what_to_install(bloomery, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "bloomery.servers.mcp.server")

    assert 'pip install ".[mcp]"' in bloomery("mcp", exits=1).stderr
