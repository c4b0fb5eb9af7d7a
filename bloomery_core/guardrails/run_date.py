"""`run_date` changes each day, and an incremental table does not compute its old rows again."""

from collections.abc import Iterator

from bloomery_core.base.errors import GuardrailError
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.node import Node
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import RUN_DATE, walk


def stored_values_stay_fresh(ir: ProjectIR) -> Iterator[GuardrailError]:
    for entity in (each for each in ir.entities if each.has_ledger):
        is_dated = bool(entity.history and entity.history.changed_at)
        hint = "read `run_date` in a mart or a model"
        for what, node in dict(_readers(entity)).items():
            yield GuardrailError(
                f"{what} reads run_date, so the stored rows of '{entity.name}' would go stale",
                at=node.at,
                hint=hint if is_dated else f"{hint}, or write `materialization: full`",
            )
    for mart in ir.marts:
        if mart.materialization.is_incremental and mart.reads_run_date:
            yield GuardrailError(
                f"the mart '{mart.name}' reads run_date, so its stored rows would go stale",
                at=mart.place_of("materialization", "partition_by"),
                hint="write `materialization: full`, or read it in a mart whose `base` is this one",
            )


def _readers(entity: Entity) -> Iterator[tuple[str, Node]]:
    for mapping in entity.mappings:
        for filled in mapping.fields:
            if RUN_DATE in walk(filled.value):
                yield f"the field '{filled.field}'", filled
        for rule in mapping.rules:
            if rule.violation and RUN_DATE in walk(rule.violation):
                yield f"the rule '{rule.name}'", rule
