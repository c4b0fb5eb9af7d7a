"""What the differences between two versions reach."""

from collections.abc import Callable
from functools import cached_property

from bloomery_core.analysis.changes.differences import Comparison, Difference
from bloomery_core.analysis.changes.flow import EACH_BUILD, Flow
from bloomery_core.analysis.changes.subjects import served_metrics
from bloomery_core.analysis.changes.traits import ChangeClass, Effect
from bloomery_core.analysis.lineage.graph import (
    Node,
    exposure_node,
    field_node,
    mart_node,
    metric_node,
)

_KEEP_ANSWERS = ("mart", "quarantine")
"""Subjects that change no metric's answer, unless their rows change."""


class Impact:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._flow = comparison, Flow(comparison.new)

    def restated_entities(self) -> set[str]:
        """Those whose stored rows no longer mean what the specs say."""
        grave = (ChangeClass.RESTATING, ChangeClass.BREAKING)
        roots = self._nodes(lambda each: each.effect >= Effect.ROWS and each.change_class in grave)
        reached = self._flow.downstream(roots, without=EACH_BUILD)
        return {
            entity.name
            for _, entity in self._comparison.entities
            if any(field_node(entity.name, field.name) in reached for field in entity.fields)
        }

    def reread_entities(self) -> set[str]:
        """Those in which source rows that were already read would now give other rows."""
        edited = {
            each.subject.entity
            for each in self._comparison.differences
            if each.effect == Effect.LEDGER
        }
        rewritten = self._flow.downstream(self._nodes(lambda each: each.effect >= Effect.ROWS))
        return {
            entity.name
            for _, entity in self._comparison.entities
            if entity.name in edited or self._flow.inputs_of(entity) & rewritten
        }

    def misfit_entities(self) -> set[str]:
        """Those whose stored rows may not fit the new types."""
        return {
            each.subject.entity
            for each in self._comparison.differences
            if each.subject.entity
            and each.change_class == ChangeClass.BREAKING
            and each.trait
            and each.trait.name == "type"
        }

    def metrics(self) -> tuple[str, ...]:
        """Those whose answers may change."""
        served = served_metrics(self._comparison.new)
        return self._noticing("metric", {m.name: metric_node(m.name, m.id) for m in served})

    def exposures(self) -> tuple[str, ...]:
        """Those on such a metric, or on a mart whose rows or columns change."""
        names = (exposure.name for exposure in self._comparison.new.exposures)
        return self._noticing("exposure", {name: exposure_node(name) for name in names})

    def _noticing(self, kind: str, nodes: dict[str, Node]) -> tuple[str, ...]:
        existing, _ = self._comparison.subjects
        return tuple(
            name
            for name, node in nodes.items()
            if node in self._noticed and ("", f"{kind}:{name}") in existing
        )

    @cached_property
    def _noticed(self) -> set[Node]:
        def changes_answers(each: Difference) -> bool:
            if each.effect != Effect.READERS:
                return each.effect > Effect.READERS
            is_addition = each.change_class == ChangeClass.ADDITIVE
            return not is_addition and each.subject.kind not in _KEEP_ANSWERS

        reshaped = [
            each.subject.name
            for each in self._comparison.differences
            if each.subject.kind in ("mart", "rollup") and each.effect >= Effect.READERS
        ]
        reshaped += [mart for mart, _, _ in self._comparison.renamed_columns()]
        return self._flow.downstream([*self._nodes(changes_answers), *map(mart_node, reshaped)])

    def _nodes(self, is_wanted: Callable[[Difference], bool]) -> list[Node]:
        return [each.node for each in filter(is_wanted, self._comparison.differences) if each.node]
