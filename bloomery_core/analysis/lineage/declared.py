"""The graph as the documents declare it. It needs no types, so broken specs have one too."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import product

from bloomery_core.analysis.lineage.graph import (
    Edge,
    Graph,
    Node,
    canonical_node,
    exposure_node,
    field_node,
    mart_node,
    metric_node,
    source_node,
    step_node,
)
from bloomery_core.base.errors import MissingReference, StepError
from bloomery_core.ir.node import SENSITIVE
from bloomery_core.ir.steps import Step
from bloomery_core.resolve.reachability import BUILT_IN, declared_metrics, metrics_read
from bloomery_core.spec import Catalog, Project
from bloomery_core.spec.mappings import MappingSpec
from bloomery_core.spec.steps import WiringSpec
from bloomery_core.steps.bodies import Body, dotted_name, tables_in
from bloomery_core.steps.definition import Definition


def declared_graph(
    project: Project,
    catalog: Catalog | None,
    annotated: Sequence[Definition] = (),
    inferred: Sequence[Step] = (),
) -> Graph:
    named = _Named(project, catalog, annotated)
    named.columns |= {each.ref: [c.name for c in each.outputs[0].columns] for each in inferred}
    edges = [
        *(edge for mapping in project.mappings for edge in named.mapping_edges(mapping)),
        *(edge for entity in project.entities for edge in named.erasure_edges(entity)),
        *(edge for wiring in project.steps for edge in named.step_edges(wiring)),
        *(edge for model in annotated for edge in named.model_edges(model)),
        *(edge for step in inferred for edge in named.bare_edges(step)),
        *named.metric_edges(),
        *named.consumer_edges(),
    ]
    nodes = [
        *(field_node(each.target, name) for each in project.mappings for name in each.all_fields),
        *named.canonical.values(),
        *(named.metrics[name] for name in project.metrics),
        *named.marts.values(),
        *map(exposure_node, project.exposures),
    ]
    return Graph.of(edges, nodes)


def node_labels(project: Project, catalog: Catalog | None = None) -> dict[str, str]:
    """The readable spelling of each node id that is made from an `id:`."""
    named = _Named(project, catalog)
    pairs = (
        *((node, canonical_node(name)) for name, node in named.canonical.items()),
        *((node, metric_node(name)) for name, node in named.metrics.items()),
        *((_step(wiring), step_node(wiring.use.partition("@")[0])) for wiring in project.steps),
    )
    return {node.name: plain.name for node, plain in sorted(pairs) if node != plain}


def no_such_node(name: str, known: Collection[str], labels: dict[str, str]) -> MissingReference:
    """A suggestion is there to be typed, so it is an id even where a label matched."""
    ids = {labels.get(each, each): each for each in known} | {each: each for each in known}
    exact = [spelled for spelled in sorted(ids) if spelled == name or spelled.endswith(f".{name}")]
    inside = [spelled for spelled in sorted(ids) if spelled.startswith(f"{name}.")]
    near = exact or inside or get_close_matches(name, sorted(ids), n=1)
    meant = ", ".join(list(dict.fromkeys(ids[each] for each in near))[:5])
    forms = "ids look like metric.revenue, order.total and source.raw_orders.$.total"
    return MissingReference(
        f"no node named '{name}' is in the graph", hint=f"did you mean: {meant}" if meant else forms
    )


class _Named:
    def __init__(
        self, project: Project, catalog: Catalog | None, annotated: Sequence[Definition] = ()
    ) -> None:
        self.project, self.catalog = project, project.catalog_or(catalog)
        fields = self.catalog.canonical_fields if self.catalog else {}
        self.canonical = {name: canonical_node(name, each.id) for name, each in fields.items()}
        self.metrics = {name: metric_node(name) for name in BUILT_IN}
        self.metrics |= {name: metric_node(name, each.id) for name, each in project.metrics.items()}
        self.marts = {name: mart_node(name) for name in (*project.marts, *project.rollups)}
        self.writers = {
            name: _step(wiring)
            for wiring in project.steps
            for relation in wiring.outputs.values()
            for name in (relation, _built_as(relation))
        }
        self.columns = {name: list(entity.fields) for name, entity in project.entities.items()}
        for model in annotated:
            self.columns[model.ref] = [each.name for each in model.outputs[model.ref].columns]

    def mapping_edges(self, mapping: MappingSpec) -> Iterator[Edge]:
        declared = self.project.entities[mapping.target].fields
        for name, filled in mapping.all_fields.items():
            node = field_node(mapping.target, name)
            label = f"recipe:{filled.recipe}" if filled.recipe else "direct"
            label = f"step:{filled.step}" if filled.step else label
            for path in filled.paths:
                yield Edge(source_node(mapping.source_name, path), node, label)
            if linked := self.canonical.get(declared[name].canonical or ""):
                yield Edge(node, linked, "canonical")

    def erasure_edges(self, entity: str) -> Iterator[Edge]:
        """A request decides whether its person's private values are there."""
        spec = self.project.entities[entity]
        if spec.erasures:
            source = spec.erasures.source
            table = source if isinstance(source, str) else ".".join(filter(None, source.names))
            private = (n for n, each in spec.fields.items() if each.classification in SENSITIVE)
            for name, path in product(private, spec.erasures.key.values()):
                yield Edge(source_node(table, path), field_node(entity, name), "erasure")

    def step_edges(self, wiring: WiringSpec) -> Iterator[Edge]:
        step = _step(wiring)
        for relation in (each for each in wiring.inputs.values() if isinstance(each, str)):
            yield from (Edge(read, step, "step_input") for read in self._handed(relation))
        for output, relation in wiring.outputs.items():
            # Only the manifest knows an output's columns, so its name stands for them.
            yield Edge(step, field_node(_built_as(relation), output), "step_output")
            for column, canonical in wiring.canonical.get(output, {}).items():
                node = field_node(_built_as(relation), column)
                yield Edge(step, node, "step_output")
                if canonical in self.canonical:
                    yield Edge(node, self.canonical[canonical], "canonical")

    def model_edges(self, model: Definition) -> Iterator[Edge]:
        step, handed = step_node(model.ref), list[Node]()
        for each in model.inputs.values():
            projected = [c.name for c in each.projection.columns] if each.projection else []
            handed += self._handed(each.relation or "", projected)
        if isinstance(model.body, Body):
            with suppress(StepError):  # `check` reports SQL that cannot be read
                for table in tables_in(model.body.tree):
                    handed += self._handed(dotted_name(table))
        yield from (Edge(read, step, "step_input") for read in handed)
        for column in self.columns[model.ref]:
            yield Edge(step, field_node(model.ref, column), "step_output")

    def bare_edges(self, model: Step) -> Iterator[Edge]:
        step = step_node(model.ref)
        tables = {f"gold.{t}": self.marts[name] for t, name in self.project.mart_tables.items()}
        for source in (str(each.source) for each in model.inputs):
            handed = [tables[source]] if source in tables else self._handed(source)
            yield from (Edge(read, step, "step_input") for read in handed)
        for column in self.columns[model.ref]:
            yield Edge(step, field_node(model.ref, column), "step_output")

    def _handed(self, relation: str, projected: Sequence[str] = ()) -> list[Node]:
        name = relation.removeprefix("silver.")
        if name in self.columns:
            given = (each for each in self.columns[name] if not projected or each in projected)
            return [field_node(name, each) for each in given]
        if name in self.writers:
            return [self.writers[name]]
        return [source_node(relation.removeprefix("bronze."), f"$.{each}") for each in projected]

    def metric_edges(self) -> Iterator[Edge]:
        for name, metric in declared_metrics(self.project, self.catalog).items():
            yield from _feeding(self.canonical, metric.requires, self.metrics[name], "requires")
            read = metrics_read(metric)
            yield from _feeding(self.metrics, read, self.metrics[name], "requires_metrics")

    def consumer_edges(self) -> Iterator[Edge]:
        for name, mart in self.project.marts.items():
            yield from _feeding(self.metrics, mart.measures, self.marts[name], "measure")
            if mart.base in self.project.marts.keys() - {name, *self.project.entities}:
                yield Edge(self.marts[mart.base], self.marts[name], "base")
        for name, rollup in self.project.rollups.items():
            if rollup.of in self.project.marts and rollup.of != name:
                yield Edge(self.marts[rollup.of], self.marts[name], "rollup")
        for name, exposure in self.project.exposures.items():
            needs = exposure.depends_on
            yield from _feeding(self.metrics, needs.metrics, exposure_node(name), "depends_on")
            yield from _feeding(self.marts, needs.marts, exposure_node(name), "depends_on")


def _feeding(known: dict[str, Node], names: tuple[str, ...], fed: Node, label: str) -> list[Edge]:
    """A name that refers to nothing is refused by a later stage, and draws no edge."""
    return [Edge(known[name], fed, label) for name in names if name in known]


def _step(wiring: WiringSpec) -> Node:
    return step_node(wiring.use.partition("@")[0], wiring.id)


def _built_as(output: str) -> str:
    return output.rpartition(".")[2]
