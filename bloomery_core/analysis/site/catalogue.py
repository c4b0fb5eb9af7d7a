"""The project as the page shows it: cards, with their columns and rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from bloomery_core.analysis.changes.entity_traits import rule_subject
from bloomery_core.analysis.changes.mart_traits import column_origin
from bloomery_core.analysis.changes.spelling import Speller
from bloomery_core.analysis.changes.subjects import subjects_of
from bloomery_core.analysis.changes.traits import Subject
from bloomery_core.analysis.lineage.columns import own_relations
from bloomery_core.analysis.lineage.graph import (
    Graph,
    NodeKind,
    column_node,
    field_node,
    mart_node,
    mart_rows_node,
    metric_node,
    rows_node,
    source_parts,
)
from bloomery_core.analysis.lineage.rules import judged_by, rules_of
from bloomery_core.ir.entities import Entity, Field
from bloomery_core.ir.marts import Mart
from bloomery_core.ir.metrics import Metric, Unreachable
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_MART
from bloomery_core.ir.shared_dimensions import shared_name
from bloomery_core.resolve.dependencies import gold, silver

_SPELLER = Speller()
_NOT_FACTS = {"arrival_lag", "code", "contract", "description", "id", "ingestion", "requires"}


@dataclass(frozen=True)
class Row:
    id: str
    name: str
    type: str | None = None
    definition: str | None = None
    description: str | None = None
    tags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    id: str
    name: str
    disposition: str | None
    definition: str | None
    reads: list[str]
    tags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Card:
    id: str
    kind: str
    name: str
    description: str | None = None
    facts: list[tuple[str, str]] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    rules: list[Check] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    rows_id: str | None = None
    """The node for which rows the table has."""
    aliases: list[str] = field(default_factory=list)
    """The name of its table."""

    @property
    def ids(self) -> list[str]:
        return [self.id, *filter(None, [self.rows_id]), *(row.id for row in self.rows)]


class Catalogue:
    """`graph` has the column edges."""

    def __init__(self, ir: ProjectIR, graph: Graph) -> None:
        self.ir, self.graph = ir, graph
        self.subjects = {(each.entity, str(each)): each for each in subjects_of(ir, _SPELLER)}

    def cards(self) -> Iterator[Card]:
        ir = self.ir
        yield from self._sources()
        yield from map(self._entity, ir.entities)
        yield from (self._card(None, f"step:{step.ref}") for step in ir.steps)
        yield from map(self._mart, ir.marts)
        for rollup in ir.rollups:
            columns = (edge.src for edge in self.graph.into[mart_node(rollup.name)])
            names = [node.name for node in columns if node.kind == NodeKind.MART_COLUMN]
            rows = [Row(n, n.rpartition(".")[2], tags=self._class_of(n)) for n in names]
            card = self._card(None, f"rollup:{rollup.name}", rows=rows)
            yield replace(card, aliases=[gold(f"mart_{rollup.name}")])
        if (counts := mart_rows_node(QUALITY_MART.name).name) in self.graph.named:
            name, about = QUALITY_MART.name, "What the rules found in the latest build."
            yield Card(mart_node(name).name, "mart", name, about, tags=["built in"], rows_id=counts)
        for metric in ir.metrics:
            if metric_node(metric.name, metric.id).name in self.graph.named:
                yield self._metric(metric)
        yield from (self._card(None, f"exposure:{exposure.name}") for exposure in ir.exposures)

    def _sources(self) -> Iterator[Card]:
        ir, own = self.ir, own_relations(self.ir)
        read = [m.source for entity in ir.entities if not entity.step for m in entity.readings]
        read += [each.source for step in ir.steps for each in step.inputs]
        paths = defaultdict(list)
        # In the order of the fields that they fill, so that the edges do not cross.
        fields = (field_node(e.name, each.name) for e in ir.entities for each in e.fields)
        feeding = (edge.src for node in fields for edge in self.graph.into.get(node, ()))
        for node in dict.fromkeys((*feeding, *self.graph.nodes)):
            if node.kind == NodeKind.SOURCE_COLUMN:
                relation, path = source_parts(node)
                paths[relation].append(Row(node.name, path.removeprefix("$.")))
        for name in sorted({*map(str, read), *paths} - own.keys()):
            yield Card(f"source:{name}", "source", name, rows=paths[name])

    def _entity(self, entity: Entity) -> Card:
        rules = sorted(rules_of(entity), key=lambda rule: (rule.is_implicit, rule.name))
        checks = []
        for rule in rules:
            traits = rule_subject(entity, rule, self.ir, _SPELLER).traits
            read = judged_by(entity, rule, self.ir)
            checks.append(
                Check(
                    f"rule:{entity.name}.{rule.name}",
                    rule.name,
                    traits["on_fail"].text,
                    traits["fires when"].text,
                    [
                        field_node(entity.name, name).name
                        for name in read
                        if name in entity.field_named
                    ],
                    ["implicit"] * (rule.is_implicit and rule.kind != "assert"),
                )
            )
        policies = (
            self.subjects.get((entity.name, f"{kind}:{entity.name}"))
            for kind in ("dedupe", "quarantine")
        )
        card = self._card(
            entity.name,
            f"entity:{entity.name}",
            rows=[self._field(entity, each) for each in entity.fields],
            rules=[*checks, *self._cross_checks[entity.name]],
        )
        card.facts.extend(fact for policy in policies if policy for fact in _facts(policy))
        return replace(card, rows_id=rows_node(entity.name).name, aliases=[silver(entity.name)])

    @cached_property
    def _cross_checks(self) -> defaultdict[str, list[Check]]:
        """Each is listed with both of its entities."""
        found = defaultdict(list)

        def add(kind: str, name: str, fires: str, *sides: tuple[str, Iterable[str]]) -> None:
            said = dict(_facts(self.subjects[None, f"{kind}:{name}"]))
            reads = [field_node(entity, each).name for entity, fields in sides for each in fields]
            check = Check(
                f"{kind}:{name}", name, said["on_fail"], fires.format(**said), reads, [kind]
            )
            for entity in dict(sides):
                found[entity].append(check)

        for totals in self.ir.reconcile:
            fires = "{left} and {right} differ by more than {tolerance}"
            compared = ((s.entity, (s.field, *s.by)) for s in (totals.left, totals.right))
            add("reconcile", totals.name, fires, *compared)
        for cover in self.ir.coverage:
            theirs, ours = zip(*cover.via, strict=True)
            fires = "fewer than {min} rows have {via}"
            add("coverage", cover.name, fires, (cover.parent, ours), (cover.child, theirs))
        return found

    def _field(self, entity: Entity, declared: Field) -> Row:
        traits = self.subjects[entity.name, f"field:{declared.name}"].traits
        tags = [
            "key" if declared.name in entity.key else "required" if declared.required else None,
            declared.classification,
            declared.canonical and f"canonical {declared.canonical}",
            _as_dimension(self.ir.shared_name_of.get((entity.name, declared.name))),
            *(traits[name].text for name in ("tax_basis", "currency") if name in traits),
        ]
        return Row(
            field_node(entity.name, declared.name).name,
            declared.name,
            str(declared.type),
            traits["value"].text,
            declared.description,
            list(filter(None, tags)),
        )

    def _mart(self, mart: Mart) -> Card:
        rows = [
            Row(
                column_node(mart.name, column.name).name,
                column.name,
                str(column.type),
                column_origin(mart, column, _SPELLER),
                column.description,
                tags=[
                    *filter(
                        None,
                        (column.classification, _as_dimension(shared_name(self.ir, mart, column))),
                    )
                ],
            )
            for column in mart.columns
        ]
        card = self._card(None, f"mart:{mart.name}", rows=rows)
        return replace(card, rows_id=mart_rows_node(mart.name).name, aliases=[gold(mart.table)])

    def _class_of(self, node: str) -> list[str]:
        return list(filter(None, [self.graph.classification(self.graph.named[node])]))

    def _metric(self, metric: Metric) -> Card:
        if (None, f"metric:{metric.name}") in self.subjects:
            card = self._card(None, f"metric:{metric.name}")
            card.tags.extend(filter(None, [metric.classification]))
            return card
        node, description = metric_node(metric.name, metric.id), metric.metadata.description
        if not isinstance(metric.definition, Unreachable):
            return Card(node.name, "metric", metric.name, description, tags=["built in"])
        waiting = [("waits for", ", ".join(metric.definition.missing) or metric.definition.reason)]
        return Card(node.name, "metric", metric.name, description, waiting, tags=["unreachable"])

    def _card(
        self, entity: str | None, name: str, rows: Iterable[Row] = (), rules: Iterable[Check] = ()
    ) -> Card:
        subject = self.subjects[entity, name]
        description = subject.traits.get("description")
        return Card(
            name if entity or subject.node is None else subject.node.name,
            subject.kind,
            subject.name,
            description.text if description else None,
            _facts(subject),
            list(rows),
            list(rules),
        )


def _as_dimension(shared: str | None) -> str | None:
    return shared and f"dimension {shared}"


def _facts(subject: Subject) -> list[tuple[str, str]]:
    return [
        (name, trait.text)
        for name, trait in subject.traits.items()
        if trait.text and name not in _NOT_FACTS and not name.startswith("column ")
    ]
