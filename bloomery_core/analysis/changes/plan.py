"""`plan`: the classified changes between two versions, and all that they reach."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from bloomery_core.analysis.changes.contract import broken_contracts, stale_renames
from bloomery_core.analysis.changes.differences import Comparison, Difference
from bloomery_core.analysis.changes.impact import Impact
from bloomery_core.analysis.changes.replay import replay_scope
from bloomery_core.analysis.changes.traits import ChangeClass
from bloomery_core.base.errors import Failures
from bloomery_core.ir.metrics import Unreachable
from bloomery_core.ir.node import Materialization
from bloomery_core.ir.project import ProjectIR


@dataclass(frozen=True)
class Change:
    entity: str | None
    subject: str
    """`<kind>:<name>`, such as `field:quantity`."""
    change_class: ChangeClass
    detail: str
    old: str | None = None
    new: str | None = None
    citations: tuple[str, ...] = ()
    """For a rename, the subjects that used the old name."""


@dataclass(frozen=True)
class BackfillScope:
    entities: tuple[str, ...]
    restates_history: bool


@dataclass(frozen=True)
class ReplayScope:
    entities: tuple[str, ...]
    """Parents first."""


@dataclass(frozen=True)
class Plan:
    changes: tuple[Change, ...]
    backfill_scope: BackfillScope
    downstream_impact: tuple[str, ...]
    replay_scope: ReplayScope = ReplayScope(())
    affected_exposures: tuple[str, ...] = ()

    @property
    def has_changes(self) -> bool:
        return bool(self.changes)

    @property
    def breaking(self) -> tuple[Change, ...]:
        return tuple(each for each in self.changes if each.change_class == ChangeClass.BREAKING)


def plan(old: ProjectIR | None, new: ProjectIR) -> Plan:
    """Classify each difference. With no `old`, this is the first deploy."""
    comparison = Comparison(old or ProjectIR(), new)
    failures = Failures()
    failures.add(*stale_renames(comparison))
    failures.raise_any()  # a misspelt rename also looks like a removal
    failures.add(*broken_contracts(comparison))
    failures.raise_any()

    changes = sorted(
        [*_grouped(comparison.differences, new), *_renames(comparison)],
        key=lambda each: (each.entity or "", each.subject, each.change_class.severity, each.detail),
    )
    impact = Impact(comparison)
    replayed, orphaned = replay_scope(comparison)
    restates_history = any(each.change_class == ChangeClass.RESTATING for each in changes)
    return Plan(
        tuple(changes),
        BackfillScope(tuple(sorted(impact.restated_entities() | orphaned)), restates_history),
        impact.metrics(),
        ReplayScope(replayed),
        impact.exposures(),
    )


def _grouped(differences: list[Difference], new: ProjectIR) -> Iterator[Change]:
    """One change for each subject and class."""

    def key(each: Difference) -> tuple[str, str, int]:
        return each.subject.entity or "", str(each.subject), each.change_class.severity

    for _, group in groupby(sorted(differences, key=key), key):
        first, *others = parts = list(group)
        texts = first.texts
        if others:
            texts = _labelled(parts, 0), _labelled(parts, 1)
        detail = "; ".join(_detail(each, new) for each in parts)
        yield Change(first.subject.entity, str(first.subject), first.change_class, detail, *texts)


def _labelled(parts: list[Difference], side: int) -> str | None:
    said = (
        f"{each.trait.name}: {each.texts[side]}"
        for each in parts
        if each.trait and each.texts[side]
    )
    return "; ".join(said) or None


def _detail(difference: Difference, ir: ProjectIR) -> str:
    old, new = difference.texts
    subject, trait = difference.subject, difference.trait
    if trait is None:
        metric = ir.metric_named.get(subject.name) if subject.kind == "metric" else None
        if metric and isinstance(metric.definition, Unreachable):
            return f"unreachable: {metric.definition.reason}"
        verb = "removed" if difference.is_removal else "added"
        return f"{verb} ({subject.summary})" if subject.summary else verb
    if trait.name == "description":
        return "description edited"
    if old is not None and new is not None:
        return f"{trait.name}: {old} -> {new}"
    if {old, new} == {"true", None}:
        return f"{'now' if new else 'no longer'} {trait.name}"
    if trait.node:
        return f"{trait.name} {'removed' if new is None else 'added'}"
    return f"{trait.name} removed (was {old})" if new is None else f"{trait.name} added: {new}"


def _renames(comparison: Comparison) -> Iterator[Change]:
    for (kind, *entity, former), name in comparison.renames.items():
        yield Change(
            next(iter(entity), None),
            f"{kind}:{name}",
            ChangeClass.RENAME,
            f"renamed from '{former}'",
            former,
            name,
            tuple(sorted(_citations(comparison.old, kind, former))),
        )
    for mart, former, name in comparison.renamed_columns():
        detail = f"column {name} renamed from '{former}'"
        yield Change(None, f"mart:{mart}", ChangeClass.RENAME, detail, former, name)
    for before, after in comparison.entities:
        for was in before.fields:
            field = after.field_named.get(was.name)
            keeps_rows = after.history or after.materialization != Materialization.FULL
            if keeps_rows and was.renamed_from and field and not field.renamed_from:
                detail = f"the emptied column '{was.renamed_from}' is no longer stored"
                yield Change(after.name, f"field:{was.name}", ChangeClass.ADDITIVE, detail)


def _citations(ir: ProjectIR, kind: str, name: str) -> Iterator[str]:
    if kind == "canonical":
        yield from (f"metric:{each.name}" for each in ir.metrics if name in each.requires)
    elif kind == "metric":
        yield from (f"metric:{each.name}" for each in ir.metrics if name in each.requires_metrics)
        yield from (f"mart:{each.name}" for each in ir.marts if name in each.measures)
        yield from (f"exposure:{each.name}" for each in ir.exposures if name in each.metrics)
        for rollup in ir.rollups:
            if any(each.name == name for each in rollup.measures):
                yield f"rollup:{rollup.name}"
