"""One version of the specs, lowered into the scratch schema."""

from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from bloomery.preview.rows import Version
from bloomery_core.analysis.changes.differences import Comparison
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.engines import Dialect
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.blueprint import Blueprint, Own, Relation, find_all, input_of
from bloomery_core.lower.context import Context
from bloomery_core.lower.cross_checks import blocking_breaches
from bloomery_core.lower.gates import gate
from bloomery_core.lower.project import lower_project
from bloomery_core.runtime.scratch import ScratchNaming


@dataclass(frozen=True)
class Lowering:
    ir: ProjectIR
    naming: ScratchNaming

    @cached_property
    def blueprint(self) -> Blueprint:
        return lower_project(self.ir, self.naming)

    @cached_property
    def relations(self) -> dict[Own, Relation]:
        return {each.name: each for each in self.blueprint.relations}

    @cached_property
    def deployed(self) -> dict[Own, Own]:
        """Where the target keeps each relation."""
        there = lower_project(self.ir, self.naming.around).relations
        return dict(zip(self.relations, (each.name for each in there), strict=True))

    @cached_property
    def published(self) -> dict[Own, str]:
        """The entities, models, marts and rollups, with the names that specs know them by."""
        here, written = self._context, Context(self.ir, DefaultNaming())
        silver = (each.name for each in here.entities)
        gold = (*self.ir.mart_named, *(each.name for each in self.ir.rollups))
        return {here.silver(name): str(written.silver(name)) for name in silver} | {
            here.mart(name): str(written.mart(name)) for name in gold
        }

    @cached_property
    def rejects(self) -> dict[Own, Own]:
        """By the table of each entity that has any."""
        names = (each.name for each in self._context.entities if each.quarantine)
        return {self._context.silver(n): self._context.silver(n, "reject") for n in names}

    @cached_property
    def cross_gates(self) -> dict[Own, exp.Query]:
        """By the table of its evidence, the gate of each blocking `reconcile` and `coverage`."""
        gates = {}
        for breaches in blocking_breaches(self._context, self.ir.entity_named):
            [evidence] = map(input_of, find_all(exp.Table, breaches))
            if isinstance(evidence, Own) and (found := gate("the project", [breaches])):
                gates[evidence] = found
        return gates

    def table_of(self, entity: str) -> Own:
        return self._context.silver(entity)

    def name_of(self, relation: Relation) -> str:
        """For people: that of the table which it serves."""
        served = Own(relation.name.schema, relation.subject)
        return self.published.get(served) or str(self.deployed[relation.name])

    def renamed_columns(self, comparison: Comparison) -> dict[Own, dict[str, str]]:
        """For each table, new names by the old."""
        found: dict[Own, dict[str, str]] = {}
        for (kind, *entity, former), name in comparison.renames.items():
            if kind == "field":
                found.setdefault(self.table_of(*entity), {})[former] = name
        for mart, former, name in comparison.renamed_columns():
            found.setdefault(self._context.mart(mart), {})[former] = name
        return found

    def version(self, name: Own, stored_as: Own) -> Version:
        relation = self.relations[name]
        rollups = (each for each in self.ir.rollups if self._context.mart(each.name) == name)
        kept = tuple(column.name for each in rollups for column in each.keep)
        return Version(stored_as, relation.columns, relation.key or kept)

    @cached_property
    def _context(self) -> Context:
        return Context(self.ir, self.naming)


def recipe(relation: Relation, engine: Dialect) -> object:
    """Equal for two relations that give the same table from the same inputs."""
    trees = (relation.query, relation.gate, *relation.after)
    step = relation.python and repr(relation.python.step)
    return [engine.render(each) for each in trees if each], relation.storage, step
