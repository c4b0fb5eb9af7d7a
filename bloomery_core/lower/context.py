"""What every part of the lowering needs: the project, and where its relations live."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from bloomery_core.ir.entities import Entity, Relationship, Source
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_MART
from bloomery_core.lower.blueprint import External, HostModel, Input, Own
from bloomery_core.naming import DefaultNaming, Layer, NamingPolicy


@dataclass(frozen=True)
class Context:
    ir: ProjectIR
    naming: NamingPolicy
    outside: Mapping[tuple[str, str], Own] | None = None
    """Where `ir` is a slice of the project: the own relations that it reads, as it writes them."""

    def around(self, entity: Entity) -> "Context":
        """All that the entity's relations may depend on. Lowering them sees nothing else."""
        rates = self.ir.fx_rates
        links = tuple(self._links.get(entity.name, ()))
        written = [(each.source.schema or "", each.source.name) for each in entity.mappings]
        written += [DefaultNaming().relation(rates.relation, Layer.SILVER)] if rates else []
        return Context(
            ProjectIR(entities=(entity,), relationships=links, fx_rates=rates),
            self.naming,
            {name: self._written_as[name] for name in written if name in self._written_as},
        )

    def silver(self, name: str, helper: str | None = None) -> Own:
        return self._own(name, Layer.SILVER, helper)

    def mart(self, name: str, helper: str | None = None) -> Own:
        return self._own(name, Layer.GOLD, helper)

    def gold(self, name: str) -> Own:
        """A gold relation that is no mart, and so keeps its name."""
        return Own(self.mart(name).schema, name)

    def source(self, source: Source) -> Input:
        if source.is_ref:
            return HostModel(source.name, source.at)
        if source.schema is None:
            return External(None, *self.naming.relation(source.name, Layer.BRONZE), True)
        own = None if source.catalog else self._written_as.get((source.schema, source.name))
        return own or External(source.catalog, source.schema, source.name)

    def step_input(self, source: Source) -> Input:
        is_silver = source.schema == Layer.SILVER and not source.catalog
        return self.supplied(source.name) if is_silver else self.source(source)

    def supplied(self, name: str) -> Input:
        """A silver table that the specs may build, and that the user supplies otherwise."""
        own = self._written_as.get(DefaultNaming().relation(name, Layer.SILVER))
        return own or External(None, *self.naming.relation(name, Layer.SILVER), True)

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
        return Own(schema, f"{table}__{helper}" if helper else table)

    @cached_property
    def _links(self) -> dict[str, list[Relationship]]:
        links: dict[str, list[Relationship]] = {}
        for link in self.ir.relationships:
            for end in {link.from_entity, link.to_entity}:
                links.setdefault(end, []).append(link)
        return links

    @cached_property
    def _written_as(self) -> Mapping[tuple[str, str], Own]:
        """Specs name the project's own relations in the default way, whatever the policy."""
        if self.outside is not None:
            return self.outside
        names = [(entity.name, Layer.SILVER) for entity in self.entities]
        names += [(f"{e.name}__reject", Layer.SILVER) for e in self.entities if e.quarantine]
        names += [(mart.name, Layer.GOLD) for mart in self.ir.marts]
        names += [(rollup.name, Layer.GOLD) for rollup in self.ir.rollups]
        names += [(f"{check.name}__reconcile", Layer.SILVER) for check in self.ir.reconcile]
        names.append((QUALITY_MART.name, Layer.GOLD))
        own = {DefaultNaming().relation(*name): self._own(*name, None) for name in names}
        if calendar := self.ir.date_dimension:
            own[Layer.GOLD, calendar.name] = self.gold(calendar.name)
        return own
