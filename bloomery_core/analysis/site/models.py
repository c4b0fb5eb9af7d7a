"""The generated SQL of each table on the page."""

from collections.abc import Callable
from typing import NamedTuple

from bloomery_core.analysis.editing.generated import OverText
from bloomery_core.analysis.lineage.graph import mart_node
from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.engines import Dialect
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.blueprint import Relation
from bloomery_core.lower.context import Context
from bloomery_core.lower.project import lower_project


class Model(NamedTuple):
    owner: str | None
    """The id of the card that it builds or helps to build."""
    name: str
    sql: str


def generated_models(
    ir: ProjectIR, engine: Dialect, progress: Callable[[str], None] = lambda _: None
) -> list[Model]:
    """Under the names that specs use, with each helper before the table that it serves."""
    context, embedding = Context(ir, DefaultNaming()), OverText(engine)
    owners = {context.silver(each.name).model: f"entity:{each.name}" for each in ir.entities}
    for name in (*ir.mart_named, *(rollup.name for rollup in ir.rollups)):
        owners[context.mart(name).model] = mart_node(name).name

    def printed(relation: Relation) -> str:
        if relation.python:
            return f"-- The Python step {relation.python.step.ref} gives these rows."
        try:
            return engine.render(relation.query, embedding)
        except UnsupportedByTarget as error:
            return f"-- {error.message}"

    found = []
    for part in lower_project(ir, context.naming).parts:
        with part.lowered() as lowered:
            for relation in lowered.relations:
                progress(f"Writing the SQL of {relation.name}")
                owner = owners.get(relation.name.model) or owners.get(relation.subject)
                found.append(Model(owner, str(relation.name), printed(relation)))
    return found
