"""Which relations each relation reads. No host can build a cycle of them."""

import graphlib
from collections.abc import Iterator

from bloomery_core.base.errors import CircularDerivation
from bloomery_core.base.location import Location
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_HISTORY, QUALITY_MART

Reads = dict[str, Location]
"""Relations as specs write them, each with the place that asks for it."""


def relation_graph(ir: ProjectIR) -> dict[str, Reads]:
    graph: dict[str, Reads] = {}
    for entity in ir.entities:
        graph[silver(entity.name)] = dict(_entity_reads(entity, ir))
        graph[silver(f"{entity.name}__reject")] = {silver(entity.name): entity.at}
    for step in ir.steps:
        for output in step.outputs:
            graph[silver(output.entity)] = {str(each.source): each.at for each in step.inputs}
    # A blocking check between two entities holds back the marts of each, so they wait for both.
    partners: dict[str, Reads] = {}
    for check in ir.cross_checks:
        pair = check.entities
        for name in pair if check.disposition == Disposition.FAIL else ():
            partners.setdefault(name, {}).update(dict.fromkeys(map(silver, pair), check.at))
    for mart in ir.marts:
        reads = graph[gold(mart.table)] = {}
        if mart.below:
            reads[gold(mart.below.table)] = mart.place_of("base")
        for name in mart.entities_read:
            reads |= partners.get(name, {})
        reads |= dict.fromkeys(map(silver, mart.entities_read), mart.at)
    for rollup in ir.rollups:
        graph[gold(f"mart_{rollup.name}")] = {gold(ir.mart_named[rollup.of].table): rollup.at}
    for reconcile in ir.reconcile:
        sides = dict.fromkeys(map(silver, reconcile.entities), reconcile.at)
        graph[silver(f"{reconcile.name}__reconcile")] = sides
    for coverage in ir.coverage:
        sides = dict.fromkeys(map(silver, coverage.entities), coverage.at)
        graph[silver(f"{coverage.name}__coverage")] = sides
    graph[gold(QUALITY_MART.table)] = {silver(each.name): each.at for each in ir.entities}
    graph[gold(f"mart_{QUALITY_HISTORY}")] = graph[gold(QUALITY_MART.table)]
    return graph


def _entity_reads(entity: Entity, ir: ProjectIR) -> Iterator[tuple[str, Location]]:
    for mapping in entity.readings:
        for rule in mapping.rules:
            if link := ir.relationship_named.get(rule.relationship or ""):
                others = {link.from_entity, link.to_entity} - {entity.name}
                yield from ((silver(other), rule.at) for other in others)
        if rates := ir.fx_rates:
            lookups = (each for filled in mapping.fields for each in filled.rate_lookups)
            yield from ((silver(rates.relation), each.at) for each in lookups)
        yield str(mapping.source), mapping.source.at


def require_no_cycle(ir: ProjectIR) -> None:
    graph = relation_graph(ir)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        loop = error.args[1][:0:-1]
        # Start at an entity: what a mart reads is rarely the mistake.
        start = next(n for n, name in enumerate(loop) if name.startswith("silver."))
        cycle = [*loop[start:], *loop[: start + 1]]
        raise CircularDerivation(
            f"{cycle[0]} would have to be built before itself: {' -> '.join(cycle)}",
            at=graph[cycle[0]][cycle[1]],
            hint="remove the source, step input, referential rule or `convert` that closes it",
        ) from error


def silver(name: str) -> str:
    return f"silver.{name}"


def gold(table: str) -> str:
    return f"gold.{table}"
