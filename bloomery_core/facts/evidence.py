"""The facts of the tables that specs may read and do not declare: helpers, and checks' evidence."""

from collections.abc import Sequence
from dataclasses import replace

from bloomery_core.facts.columns import Privacy
from bloomery_core.facts.findings import Findings
from bloomery_core.facts.tables import Table
from bloomery_core.ir.cross_checks import Coverage, Reconcile
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.project import ProjectIR

_OF_THE_ROW = ("raw", "key_values", "_source_row_id")
"""The columns of a reject table that hold its source's values."""
_OF_THE_VERDICT = ("_source", "_load_id", "_ingested_at", "_quality_outcome", "_quality_failed")


def reject_table(entity: Entity, table: Table, sources: Sequence[Table]) -> Table:
    """It keeps source values that no field shows, and never a secret."""
    assert entity.quarantine
    redacted = {path.column for path in entity.quarantine.redact if not path.steps}
    held = list(table.columns.values())
    for mapping, source in zip(entity.mappings, sources, strict=True):
        paths = (*mapping.paths_read, *mapping.unmapped) if source.privacy.level else ()
        held += (source.column(p.column) for p in paths if p.column and p.column not in redacted)
    privacy = Privacy.highest(each.privacy for each in held if each.privacy.level != "secret")
    rejects = Table.of("reject", is_outside=True)
    for name in _OF_THE_ROW:
        rejects.columns[name] = rejects.column(name)._replace(privacy=privacy.computed())
    return rejects


def helper_table(served: Table) -> Table:
    """A table such as `silver.order__history`, from that of the entity or mart that it serves."""
    for name in _OF_THE_VERDICT:
        served.column(name)
    return replace(served, unlisted=served.privacy.computed(), is_outside=True)


def evidence_table(check: Reconcile | Coverage, ir: ProjectIR, findings: Findings) -> Table:
    left, right = map(findings.silver, check.entities)
    if isinstance(check, Coverage):
        key = ir.entity_named[check.parent].key or [name for _, name in check.via]
        read = {name: [left.column(name)] for name in key}
    else:
        key = check.left.by
        pairs = zip(key, check.right.by, strict=True)
        read = {ours: [left.column(ours), right.column(theirs)] for ours, theirs in pairs}
        sides = {"left_value": (check.left, left), "right_value": (check.right, right)}
        for name, (side, table) in sides.items():
            read[name] = [] if (side.agg or "").startswith("count") else [table.column(side.field)]
        read["difference"] = read["left_value"] + read["right_value"]
    evidence = Table.of(check.name, is_outside=True)
    for name, origins in read.items():
        privacy = Privacy.highest(each.privacy for each in origins)
        evidence.columns[name.lower()] = evidence.column(name)._replace(privacy=privacy)
    evidence.add_key(key)
    return evidence
