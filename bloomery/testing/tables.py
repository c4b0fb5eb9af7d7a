"""The tables that a test may name. Only those that it needs are ever lowered."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from bloomery_core.base.errors import MissingReference, StepContractViolation, suggest
from bloomery_core.base.location import Location
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_MART
from bloomery_core.ir.terms import SourcePath
from bloomery_core.lower.blueprint import External, HostModel, Input, Own, Relation, find_all
from bloomery_core.lower.context import Context
from bloomery_core.lower.gates import RULE
from bloomery_core.lower.project import lower_project
from bloomery_core.runtime.runner import build_order


@dataclass
class Source:
    """A table that the project reads and does not build."""

    table: External | HostModel
    columns: dict[str, LogicalType | None] = field(default_factory=dict)
    """Those that the specs read, in lower case, with any type that a step declares."""
    ingestion: dict[SourcePath, str] = field(default_factory=dict)
    is_read_by_step: bool = False
    """A step takes columns with the types that they have, and may read any of them."""

    def __str__(self) -> str:
        table = self.table
        if isinstance(table, HostModel):
            return ".".join(filter(None, (table.declared_in, table.name)))
        return ".".join(filter(None, (table.catalog, table.schema, table.name)))


class Tables:
    def __init__(self, ir: ProjectIR) -> None:
        self.ir, self.context = ir, Context(ir, DefaultNaming())
        parts = lower_project(ir, self.context.naming).parts
        mapped = [each.name for each in self.context.entities if not each.step]
        self._unlowered = dict(zip([*mapped, *map(str, range(len(parts)))], parts, strict=False))
        self._relations: dict[Own, Relation] = {}

    def relation(self, name: Own) -> Relation:
        while name not in self._relations:
            likely = name.name.partition("__")[0]
            self._lower(likely if likely in self._unlowered else next(reversed(self._unlowered)))
        return self._relations[name]

    def everything(self) -> list[Relation]:
        for part in [*self._unlowered]:
            self._lower(part)
        return [*self._relations.values()]

    def behind(self, wanted: Iterable[Own], given: Container[Own]) -> list[Relation]:
        """What must be built for `wanted`, in order."""
        found: dict[Own, Relation] = {}
        for name in (pending := [*wanted]):
            if name not in found and name not in given:
                found[name] = self.relation(name)
                pending += (each for each in found[name].inputs if isinstance(each, Own))
        return build_order(found.values())

    def built_named(self, name: str, at: Location) -> Own:
        if found := self._built.get(name):
            return found
        if self._sources_named(name):
            hint = "put its rows under `given`, and expect those of an entity"
            raise MissingReference(
                f"'{name}' is a source, which no build changes", at=at, hint=hint
            )
        if (entity := name.removesuffix("__reject")) in self.ir.entity_named:
            hint = "give it a `quarantine`, or expect `blocked` checks"
            raise MissingReference(f"'{entity}' has no reject table", at=at, hint=hint)
        hint = suggest(name, (each for each in self._built if ("." in each) == ("." in name)))
        raise MissingReference(f"the project builds no table '{name}'", at=at, hint=hint)

    def given_named(self, name: str, at: Location) -> Source | Own:
        """A source comes before an entity of the same name."""
        match self._sources_named(name):
            case [source]:
                return source
            case [] if name in self._built:
                return self._built[name]
            case []:
                names = [*(each.table.name for each in self.sources), *self.ir.entity_named]
                names += (*map(str, self.sources), *self._built) if "." in name else ()
                message = f"the project has no source, entity or model '{name}'"
                raise MissingReference(message, at=at, hint=suggest(name, set(names)))
            case several:
                hint = f"write {' or '.join(map(str, several))}"
                raise MissingReference(f"several sources are called '{name}'", at=at, hint=hint)

    @cached_property
    def source_of(self) -> dict[Input, Source]:
        """Specs may write one table in several ways."""
        context, found, by_name = self.context, dict[Input, Source](), dict[str, Source]()

        def source(table: Input, columns: Iterable[str | None]) -> Source | None:
            if not isinstance(table, External | HostModel):
                return None
            each = found[table] = by_name.setdefault(str(Source(table)), Source(table))
            for column in filter(None, columns):
                each.columns.setdefault(column.lower(), None)
            return each

        rates = self.ir.fx_rates
        for mapping in (m for e in context.entities if not e.step for m in e.readings):
            paths = (*mapping.paths_read, *mapping.unmapped, mapping.each)
            if read := source(context.source(mapping.source), (p.column for p in paths if p)):
                read.ingestion |= {path: name for name, path in mapping.ingestion}
        if rates:
            pair, period = (
                (rates.from_currency, rates.to_currency),
                (rates.valid_from, rates.valid_to),
            )
            source(context.supplied(rates.relation), (*pair, rates.rate, *period))
        for handed in (each for step in self.ir.steps for each in step.inputs):
            if read := source(context.step_input(handed.source), handed.requires):
                read.is_read_by_step = True
                read.columns |= {each.name.lower(): each.type for each in handed.columns or ()}
        return found

    @cached_property
    def sources(self) -> list[Source]:
        return [*{str(each): each for each in self.source_of.values()}.values()]

    def can_block(self, check: str) -> bool:
        """It lowers no more than it takes to find that check."""
        rules = (r for e in self.context.entities for m in e.mappings for r in m.rules)
        if any(rule.name == check and rule.disposition == Disposition.FAIL for rule in rules):
            return True
        relations: Iterable[Relation] = self._relations.values()
        while not any(check in self._checks(each) for each in relations):
            if not self._unlowered:
                return False
            relations = self._lower(next(iter(self._unlowered)))
        return True

    @cached_property
    def stopped_by(self) -> dict[str, list[Own]]:
        """By the name of each blocking check, the relations that it may stop."""
        found: dict[str, list[Own]] = {}
        for relation in self.everything():
            for name in dict.fromkeys(self._checks(relation)):
                found.setdefault(name, []).append(relation.name)
        return found

    def _checks(self, relation: Relation) -> Iterator[str]:
        ctes = find_all(exp.CTE, relation.gate, relation.query)
        for breaches in (each.this for each in ctes if RULE in each.this.named_selects):
            names = (branch.selects[0] for branch in _branches(breaches))
            labels = (each.name for each in find_all(exp.Literal, *names))
            yield from (m[1] for each in labels if (m := re.match(r"(\w+)($| \()", each)))
        if relation.python:
            yield StepContractViolation.__name__
        entity = self.ir.entity_named.get(relation.name.name)
        for rule in (rule for each in entity.mappings for rule in each.rules) if entity else ():
            if rule.disposition == Disposition.FAIL:
                yield rule.name
        for check in self.ir.cross_checks:
            if any(c.is_blocking and c.name.startswith(f"{check.name}__") for c in relation.checks):
                yield check.name

    def _lower(self, part: str) -> tuple[Relation, ...]:
        relations = self._unlowered.pop(part).lower().relations
        self._relations |= {each.name: each for each in relations}
        return relations

    def _sources_named(self, name: str) -> list[Source]:
        exact = [each for each in self.sources if str(each) == name]
        return exact or [s for s in self.sources if f".{s}".lower().endswith(f".{name.lower()}")]

    @cached_property
    def _built(self) -> dict[str, Own]:
        """By every name that a test may use. An entity comes before a mart of the same name."""
        ir, context = self.ir, self.context
        marts = {n: context.mart(n) for n in (*ir.mart_named, *(each.name for each in ir.rollups))}
        tables = [*marts.values()]
        if ir.cross_checks or any(not each.step for each in context.entities):
            tables.append(context.mart(QUALITY_MART.name))
        if ir.date_dimension:
            tables.append(context.gold(ir.date_dimension.name))
        tables += (context.silver(each.name, "reconcile") for each in ir.reconcile)
        tables += (context.silver(each.name, "coverage") for each in ir.coverage)
        for entity in context.entities:
            tables.append(context.silver(entity.name))
            tables += [context.silver(entity.name, "reject")] * bool(entity.quarantine)
        return marts | {name: each for each in tables for name in (each.name, str(each))}


def _branches(query: exp.Query) -> list[exp.Query]:
    if isinstance(query, exp.Union):
        return [*_branches(query.left), *_branches(query.right)]
    return [query]
