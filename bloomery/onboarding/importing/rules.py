"""dbt's tests as keys, rules and relationships of the same severity."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.drafts import Draft, Setbacks, Yaml
from bloomery.onboarding.importing.manifest import Node, Test
from bloomery.onboarding.importing.report import Remark
from bloomery.onboarding.names import ascii_identifier
from bloomery_core.base import types
from bloomery_core.base.naming import unused

_LONGEST_NAME = 40


@dataclass(frozen=True)
class Rule:
    test: Test
    column: str | None
    """None for a rule on rows."""
    spec: Yaml


@dataclass
class Rules:
    """Those of all the models of one import."""

    tables: Mapping[Node, Draft]
    setbacks: Setbacks
    of: dict[Draft, list[Rule]] = field(default_factory=dict)
    relationships: dict[Draft, list[Yaml]] = field(default_factory=dict)
    left: list[Remark] = field(default_factory=list)
    _parents: dict[Draft, list[Draft]] = field(default_factory=dict)

    def add(self, draft: Draft) -> None:
        for test in draft.node.tests:
            try:
                if reason := self.setbacks.parts.get(("test", test.name)):
                    raise Untranslatable(reason)
                self.of.setdefault(draft, []).extend(self._rules(test, draft))
            except Untranslatable as reason:
                self.left.append(Remark("test", test.name, str(reason)))

    def relationship(self, child: Draft, column: str, parent: Draft) -> str:
        """The name of that from `column` to the parent's key, which is declared if it is new."""
        kinds = {child.shape.columns[column], parent.shape.columns[parent.key.columns[0]]}
        if len(kinds) > 1 and not all(isinstance(each, types.EXACT) for each in kinds):
            raise Untranslatable(f"{column} and the key of {parent.name} differ in type")
        ends = {"from": child.name, "to": parent.name, "via": {column: parent.key.columns[0]}}
        declared = self.relationships.setdefault(child, [])
        if same := next((each for each in declared if ends.items() <= each.items()), None):
            return str(same["name"])
        taken = {each["name"] for listed in self.relationships.values() for each in listed}
        name = unused(_named(f"{child.name}_{column.removesuffix('_id')}"), taken)
        declared.append({"name": name, **ends, "cardinality": "many_to_one"})
        return name

    def _rules(self, test: Test, draft: Draft) -> Iterator[Rule]:
        column, arguments = draft.column(test.column), test.arguments
        if not test.kind:
            raise Untranslatable("it is a SQL file")
        if not test.is_plain:
            raise Untranslatable("it has a `where` or a threshold")
        if test.column and not column:
            raise Untranslatable(f"'{test.column}' is not a column")
        if _is_in_key(test, draft):
            return
        if not draft.can_be_entity:
            raise Untranslatable(f"rules need an entity, and {draft.name} has no key for one")
        on_fail = {"on_fail": "fail" if test.blocks else "flag"}
        match test.kind:
            case "not_null" | "unique" if column:
                yield Rule(test, column, {"rule": test.kind, **on_fail})
            case "accepted_values" if column and isinstance(arguments.get("values"), list):
                values = [*dict.fromkeys(map(_as_dbt_compares, arguments["values"]))]
                yield Rule(test, column, {"rule": "in_set", "values": values, **on_fail})
            case "accepted_range" if column and arguments.get("inclusive", True) is True:
                bounds = {end: arguments.get(f"{end}_value") for end in ("min", "max")}
                given = {end: value for end, value in bounds.items() if value is not None}
                if not all(isinstance(each, int | float) for each in given.values()):
                    raise Untranslatable("its bounds are SQL")
                yield Rule(test, column, {"rule": "range", **given, **on_fail})
            case "expression_is_true" if not {"/", "{"} & {*str(arguments.get("expression", "{"))}:
                condition = " ".join(filter(None, (column, str(arguments["expression"]))))
                taken = {each.spec.get("name", "") for each in self.of[draft]}
                name = unused(_named(condition), taken)
                rule = {"rule": "expression", "name": name, "expr": condition}
                yield Rule(test, None, rule | on_fail)
            case "relationships" if column:
                yield self._referential(test, draft, column)
            case _:
                raise Untranslatable(f"no rule does what this `{test.kind}` does")

    def _referential(self, test: Test, child: Draft, column: str) -> Rule:
        named = {node.id: draft for node, draft in self.tables.items()}
        parent = named.get(test.others[0]) if test.others else child
        if parent is None:
            raise Untranslatable("the table that it refers to is not imported")
        if parent.key.columns != (parent.column(test.arguments.get("field")),):
            raise Untranslatable(f"it refers to a column that is not the key of {parent.name}")
        via = self.relationship(child, column, parent)
        if parent is not child:
            if self._needs(parent, child):
                raise Untranslatable(f"{parent.name} is built from {child.name}, and so after it")
            self._parents.setdefault(child, []).append(parent)
        # An entity whose `fail_above` is 0% blocks on any row that it would quarantine.
        on_missing = "quarantine" if test.blocks else "flag"
        return Rule(test, None, {"rule": "referential", "via": via, "on_missing": on_missing})

    def _needs(self, later: Draft, earlier: Draft) -> bool:
        """Through dbt's models too, which read the imported ones once the originals are gone."""
        pending, seen = [later.node], set()
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                referred = self._parents.get(self.tables[node], []) if node in self.tables else []
                pending += [*node.parents, *(each.node for each in referred)]
        return earlier.node in seen


def _is_in_key(test: Test, draft: Draft) -> bool:
    key = set(draft.key.columns) if draft.key.is_stated or draft.can_be_entity else set()
    listed = test.arguments.get("combination_of_columns") or [test.column]
    columns = {*map(draft.column, listed)}
    if test.kind == "not_null":
        return columns <= key
    return test.kind in ("unique", "unique_combination_of_columns") and bool(key) and key <= columns


def _as_dbt_compares(value: object) -> object:
    return value if isinstance(value, bool | int) else str(value)


def _named(text: str) -> str:
    return ascii_identifier(text, "rule", _LONGEST_NAME)
