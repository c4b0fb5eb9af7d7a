"""The edits that one version may not make after another."""

from collections import defaultdict
from collections.abc import Iterator

from bloomery_core.analysis.changes.differences import Comparison
from bloomery_core.analysis.changes.spelling import holds_all
from bloomery_core.analysis.changes.subjects import served_metrics
from bloomery_core.analysis.lineage.columns import read_by
from bloomery_core.analysis.lineage.graph import Node, field_node
from bloomery_core.base.errors import ContractViolation, PlanError, RenameTargetMissing, suggest
from bloomery_core.base.graphs import closure
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.project import ProjectIR


def stale_renames(comparison: Comparison) -> Iterator[PlanError]:
    for entity in comparison.new.entities:
        old = comparison.old.entity_named.get(entity.name)
        known = old.field_named if old else {}
        for field in entity.fields:
            former = field.renamed_from
            if former is None or ("field", entity.name, former) in comparison.renames:
                continue
            if field.name in known and known[field.name].renamed_from == former:
                continue  # the old version made this rename
            if former in known:
                problem = f"the old version has '{field.name}' too"
                hint = f"remove the old '{field.name}' in a change of its own, then rename"
            else:
                problem = "the old version has no such field"
                gone = [name for name in known if name not in entity.field_named]
                is_misspelt = gone and field.name not in known
                hint = suggest(former, gone) if is_misspelt else "remove `renamed_from`"
            message = f"'{entity.name}.{field.name}' is renamed from '{former}', and {problem}"
            yield RenameTargetMissing(message, at=field.at, hint=hint)


def broken_contracts(comparison: Comparison) -> Iterator[PlanError]:
    """A metric must be retired, or moved to another field, before its field goes or shrinks."""
    before, after = _readers(comparison.old), _readers(comparison.new)
    for entity in comparison.old.entities:
        now = comparison.new.entity_named.get(entity.name)
        for field in entity.fields:
            successor = comparison.successor(entity.name, field)
            readers = set(before[field_node(entity.name, field.name)])
            if now is None or successor is None:
                fate = "is removed"
            elif _is_filled(entity, field.name) and not _is_filled(now, successor.name):
                fate = "is no longer mapped"
            elif not holds_all(successor.type, field.type):
                fate = f"narrows from {field.type} to {successor.type}"
                readers |= after[field_node(entity.name, successor.name)]
            else:
                continue
            if readers:
                names = ", ".join(f"'{name}'" for name in sorted(readers))
                which = (
                    f"the metrics {names} read" if len(readers) > 1 else f"the metric {names} reads"
                )
                declared = successor or now
                yield ContractViolation(
                    f"'{entity.name}.{field.name}' {fate}, and {which} it",
                    at=declared.at if declared else None,
                    hint="retire or rewrite the metric first, in a change of its own",
                )


def _is_filled(entity: Entity, name: str) -> bool:
    return any(name in mapping.field_named for mapping in entity.mappings)


def _readers(ir: ProjectIR) -> defaultdict[Node, set[str]]:
    """The reachable metrics that read each field, themselves or through other metrics."""
    linked = defaultdict(list)
    for entity in ir.entities:
        for field in entity.fields:
            linked[field.canonical].append(field_node(entity.name, field.name))
    found = defaultdict(set)
    for metric in served_metrics(ir):
        for name in closure([metric.name], lambda each: ir.metric_named[each].requires_metrics):
            part = ir.metric_named[name]
            needed = (node for canonical in part.requires for node in linked[canonical])
            read = (node for _, fields in read_by(part, ir) for node in fields)
            for node in (*needed, *read):
                found[node].add(metric.name)
    return found
