"""What every part of the lowering needs: the project, and where its relations live."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bloomery_core.base.naming import Address, DefaultNaming, Layer, NamingPolicy, TargetNaming
from bloomery_core.ir.entities import Entity, Relationship, Source
from bloomery_core.ir.marts import Mart
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_HISTORY, QUALITY_MART
from bloomery_core.lower.blueprint import External, HostModel, Input, Own

_Name = tuple[str, str]
"""A schema and a table, as specs write them: in the default way, whatever the policy."""


class _Table(NamedTuple):
    relation: Own
    capitals: dict[str, str]
    """The columns that are not in lower case, by their lower case."""


@dataclass(frozen=True)
class Context:
    ir: ProjectIR
    naming: NamingPolicy
    outside: Mapping[_Name, _Table] | None = None
    """Set where `ir` is a slice of the project: the project's tables that the slice reads."""

    def around(self, entity: Entity) -> "Context":
        """All that the entity's relations may depend on. Lowering them sees nothing else."""
        rates = self.ir.fx_rates
        links = tuple(self._links.get(entity.name, ()))
        written = [(each.source.schema or "", each.source.name) for each in entity.readings]
        written += [DefaultNaming().relation(rates.relation, Layer.SILVER)] if rates else []
        return Context(
            ProjectIR(entities=(entity,), relationships=links, fx_rates=rates),
            self.naming,
            {name: self._written_as[name] for name in written if name in self._written_as},
        )

    def around_mart(self, mart: Mart) -> "Context":
        """The same for a mart: the marts below it, the checks that gate it, and their entities."""
        ir, stack = self.ir, mart.stack
        read = {name for each in stack for name in each.entities_read}
        reconcile = tuple(each for each in ir.reconcile if not read.isdisjoint(each.entities))
        coverage = tuple(each for each in ir.coverage if not read.isdisjoint(each.entities))
        read.update(*(each.entities for each in reconcile), *(each.entities for each in coverage))
        read.update(each.table for each in stack if each.table in ir.entity_named)  # see `model_of`
        names = sorted(read)
        links = {link.name: link for name in names for link in self._links.get(name, ())}
        sliced = ProjectIR(
            entities=tuple(ir.entity_named[name] for name in names),
            relationships=tuple(links.values()),
            reconcile=reconcile,
            coverage=coverage,
            marts=stack,
        )
        return Context(sliced, self.naming, {})

    def silver(self, name: str, helper: str | None = None) -> Own:
        return self._own(name, Layer.SILVER, helper)

    def mart(self, name: str, helper: str | None = None) -> Own:
        mart = self.ir.mart_named.get(name)
        if not (mart and mart.own_table):
            return self._own(name, Layer.GOLD, helper)
        model = self.ir.model_of(mart)
        found = self.gold(f"{model}__{helper}" if helper else model)
        if helper or model == mart.table:
            return found
        return Own(found.schema, mart.table if found.name == model else found.name, model)

    def gold(self, name: str) -> Own:
        """A gold relation that keeps the name that its spec gives it."""
        schema, _ = self.naming.relation(name, Layer.GOLD)
        return Own(*self._target.built(schema, name))

    def source(self, source: Source) -> Input:
        if source.is_ref:
            found = self._target.host_model(source.name, source.declared_in)
            return (
                External(*found) if found else HostModel(source.name, source.at, source.declared_in)
            )
        if source.schema is None:
            return self._in_layer(source.name, Layer.BRONZE)
        own = None if source.catalog else self._written_as.get((source.schema, source.name))
        written = Address(source.catalog, source.schema, source.name)
        return own.relation if own else External(*self._target.source(written))

    def step_input(self, source: Source) -> Input:
        is_silver = source.schema == Layer.SILVER and not source.catalog
        return self.supplied(source.name) if is_silver else self.source(source)

    def supplied(self, name: str) -> Input:
        """A silver table that the specs may build, and that the user supplies otherwise."""
        own = self._written_as.get(DefaultNaming().relation(name, Layer.SILVER))
        return own.relation if own else self._in_layer(name, Layer.SILVER)

    def capitals(self, read: Input) -> Mapping[str, str]:
        """A path folds its column's name, and PostgreSQL would then miss a field like `Amount`."""
        tables = self._written_as.values()
        return next((each.capitals for each in tables if each.relation == read), {})

    @cached_property
    def entities(self) -> tuple[Entity, ...]:
        """Those that are built."""
        return tuple(entity for entity in self.ir.entities if entity.mappings)

    @cached_property
    def to_one_sides(self) -> dict[str, dict[str, tuple[str, ...]]]:
        """By entity and by the name of its check: fields that a relationship claims are unique."""
        sides: dict[str, dict[str, tuple[str, ...]]] = {}
        for link in self.ir.relationships:
            ours, theirs = zip(*link.via, strict=True)
            if link.cardinality != "one_to_many":
                sides.setdefault(link.to_entity, {})[link.name] = theirs
            if link.cardinality != "many_to_one":
                claims = sides.setdefault(link.from_entity, {})
                claims[f"{link.name}_from" if link.name in claims else link.name] = ours
        return sides

    def _own(self, name: str, layer: Layer, helper: str | None) -> Own:
        schema, table = self.naming.relation(name, layer)
        return Own(*self._target.built(schema, f"{table}__{helper}" if helper else table))

    def _in_layer(self, name: str, layer: Layer) -> External:
        """A table that the user supplies, and that specs name without a schema."""
        written = Address(None, layer.value, name)
        found = self._target.source(written)
        if found == written:
            found = Address(None, *self.naming.relation(name, layer))
        return External(*found, is_unqualified=True)

    @property
    def _target(self) -> TargetNaming:
        return self.naming if isinstance(self.naming, TargetNaming) else TargetNaming()

    @cached_property
    def _links(self) -> dict[str, list[Relationship]]:
        links: dict[str, list[Relationship]] = {}
        for link in self.ir.relationships:
            for end in {link.from_entity, link.to_entity}:
                links.setdefault(end, []).append(link)
        return links

    @cached_property
    def _written_as(self) -> Mapping[_Name, _Table]:
        if self.outside is not None:
            return self.outside
        ir, tables = self.ir, {}

        def capitals(columns: Iterable[str]) -> dict[str, str]:
            return {each.lower(): each for each in columns if each != each.lower()}

        def add(name: str, layer: Layer, columns: Iterable[str] = ()) -> None:
            table = _Table(self._own(name, layer, None), capitals(columns))
            tables[DefaultNaming().relation(name, layer)] = table

        for entity in self.entities:
            add(entity.name, Layer.SILVER, entity.field_named)
            if entity.quarantine:
                add(f"{entity.name}__reject", Layer.SILVER)
        for mart in ir.marts:
            tables[Layer.GOLD, mart.table] = _Table(
                self.mart(mart.name), capitals(mart.column_named)
            )
        for rollup in ir.rollups:
            add(rollup.name, Layer.GOLD, (each.name for each in (*rollup.keep, *rollup.measures)))
        for check in ir.reconcile:
            add(f"{check.name}__reconcile", Layer.SILVER, check.left.by)
        for coverage in ir.coverage:
            parent = ir.entity_named[coverage.entities[0]]
            add(f"{coverage.name}__coverage", Layer.SILVER, parent.key)
        add(QUALITY_MART.name, Layer.GOLD)
        add(QUALITY_HISTORY, Layer.GOLD)
        if calendar := ir.date_dimension:
            tables[Layer.GOLD, calendar.name] = _Table(self.gold(calendar.name), {})
        return tables
