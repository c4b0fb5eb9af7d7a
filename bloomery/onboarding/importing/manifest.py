"""The parts of dbt's manifest that an import reads."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

_TABLES = ("model", "seed", "snapshot", "source")
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_TAG = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)


@dataclass(frozen=True)
class Test:
    name: str
    kind: str
    """Such as `not_null`, without its package. Empty for a test that is a SQL file."""
    column: str | None
    arguments: Mapping[str, Any]
    blocks: bool
    is_plain: bool
    """It judges every row, and one bad row is enough."""
    others: tuple[str, ...]
    """The ids of the other tables that it reads."""


@dataclass(eq=False)
class Node:
    """A model, a seed, a snapshot or a source."""

    id: str
    data: Mapping[str, Any] = field(repr=False)
    is_root: bool
    parents: list["Node"] = field(default_factory=list, repr=False)
    tests: list[Test] = field(default_factory=list, repr=False)

    @property
    def kind(self) -> str:
        return str(self.data["resource_type"])

    @property
    def name(self) -> str:
        source, version = self.data.get("source_name"), self.data.get("version")
        return f"{source}." * bool(source) + str(self.data["name"]) + f".v{version}" * bool(version)

    @property
    def config(self) -> Mapping[str, Any]:
        return self.data.get("config") or {}

    @property
    def relation(self) -> str:
        """What `ref()` or `source()` gives for it."""
        if self.config.get("materialized") == "ephemeral":
            return f"__dbt__cte__{self.data['alias']}"
        return str(self.data["relation_name"])

    @property
    def identifier(self) -> str:
        return str(self.data.get("alias") or self.data["identifier"])

    @property
    def description(self) -> str:
        return str(self.data.get("description") or "").strip()

    @property
    def column_descriptions(self) -> dict[str, str]:
        texts = {name: each.get("description") or "" for name, each in self.data["columns"].items()}
        return {name.lower(): text.strip() for name, text in texts.items() if text.strip()}

    @property
    def unique_key(self) -> list[str]:
        key = self.config.get("unique_key") or []
        return [key] if isinstance(key, str) else list(key)

    @cached_property
    def ancestors(self) -> set["Node"]:
        return {each for parent in self.parents for each in (parent, *parent.ancestors)}


class Manifest:
    def __init__(self, data: Mapping[str, Any], shared_grants: object = None) -> None:
        """`shared_grants` is the project's `+grants` for the models of all packages, as written."""
        self.data, self._shared_grants = data, shared_grants
        root, every = data["metadata"]["project_name"], {**data["nodes"], **data["sources"]}
        tables = {key: each for key, each in every.items() if each["resource_type"] in _TABLES}
        graph = {key: [n for n in needs(tables[key]) if n in tables] for key in sorted(tables)}
        self.nodes: dict[str, Node] = {}
        """Each comes after those that it reads."""
        for key in TopologicalSorter(graph).static_order():
            parents = [self.nodes[each] for each in graph[key]]
            self.nodes[key] = Node(key, tables[key], tables[key]["package_name"] == root, parents)
            _ = self.nodes[key].ancestors  # in this order, a long chain needs no deep recursion
        for owner, tests in _tests_by_table(data["nodes"]).items():
            if owner in self.nodes:
                self.nodes[owner].tests = sorted(tests, key=lambda test: test.name)

    def owner(self, node: Node) -> str | None:
        """From `meta`, or else from the model's group."""
        stated = {**node.data.get("meta", {}), **node.config.get("meta", {})}.get("owner")
        owners = {each["name"]: each["owner"] for each in self.data["groups"].values()}
        return person(stated or owners.get(node.config.get("group")))

    def is_restricted(self, node: Node) -> bool:
        """Whether it is kept from someone who would be granted a copy of it."""
        if node.kind == "source" or node.config.get("materialized") == "ephemeral":
            return False
        is_inherited = node.data.get("unrendered_config", {}).get("grants") == self._shared_grants
        widens = {*readers(self._shared_grants)} - {*readers(node.config.get("grants"))}
        return bool(widens) and not is_inherited

    def jinja(self, node: Node, but: tuple[str, ...] = ()) -> str:
        """The tags of a model and of the macros behind it, other than dbt's own and `but`."""
        texts, pending, seen = [node.data["raw_code"]], [node.data], set[str]()
        while pending:
            for key in {*pending.pop()["depends_on"].get("macros", ())} - seen:
                seen.add(key)
                macro = self.data["macros"].get(key)
                if macro and not (
                    macro["package_name"] in self._built_in or macro["name"].endswith(but)
                ):
                    texts.append(macro["macro_sql"])
                    pending.append(macro)
        tags = (tag for text in texts for tag in _TAG.findall(_COMMENT.sub("", text)))
        return "\n".join(tag for tag in tags if not re.match(r"\{\{-?\s*config\s*\(", tag))

    @cached_property
    def _built_in(self) -> tuple[str, ...]:
        return "dbt", f"dbt_{self.data['metadata']['adapter_type']}"


def needs(data: Mapping[str, Any]) -> list[str]:
    return list(dict.fromkeys(data.get("depends_on", {}).get("nodes", ())))


def readers(grants: object) -> list[str]:
    listed = grants.get("select") or grants.get("+select") if isinstance(grants, dict) else None
    return [listed] if isinstance(listed, str) else list(listed or ())


def person(owner: object) -> str | None:
    if isinstance(owner, dict):
        return person(owner.get("email") or owner.get("name"))
    if isinstance(owner, list):
        return ", ".join(map(str, owner)) or None
    return str(owner).strip() or None if owner else None


def _tests_by_table(nodes: Mapping[str, Any]) -> dict[str, list[Test]]:
    found = defaultdict(list)
    for data in (each for each in nodes.values() if each["resource_type"] == "test"):
        for owner, test in _test(data):
            found[owner].append(test)
    return found


def _test(data: Mapping[str, Any]) -> Iterator[tuple[str, Test]]:
    config, generic, read = data["config"], data.get("test_metadata") or {}, needs(data)
    thresholds = {"".join(str(config[key]).split()) for key in ("error_if", "warn_if")}
    # A source's test is attached to nothing, and a SQL file to no table in particular.
    for owner in [data["attached_node"]] if data.get("attached_node") else read[-1:]:
        test = Test(
            name=data["name"],
            kind=generic.get("name", ""),
            column=data.get("column_name") or generic.get("kwargs", {}).get("column_name"),
            arguments=generic.get("kwargs", {}),
            blocks=config["severity"].lower() == "error",
            is_plain=not config.get("where") and thresholds <= {"!=0", ">0"},
            others=tuple(each for each in read if each != owner),
        )
        yield owner, test
