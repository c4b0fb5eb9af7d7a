"""Recipes, metric templates and steps: what a spec may use, whether or not one does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bloomery_core.compiler import Progress
from bloomery_core.ir.node import Node
from bloomery_core.spec import Catalog
from bloomery_core.steps.definition import Definition

Shelf = Literal["recipe", "template", "macro", "step"]


@dataclass(frozen=True, kw_only=True)
class Usable(Node):
    kind: Shelf
    name: str
    owner: str = ""
    """The canonical field of a recipe."""
    description: str | None = None
    takes: tuple[str, ...] = ()
    """Its operands, its inputs, or the canonical fields that it requires."""
    parameters: tuple[str, ...] = ()
    expr: str | None = None

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.kind, self.owner, self.name


def library_of(progress: Progress) -> Iterator[Usable]:
    yield from _in_catalog(progress.catalog) if progress.catalog else ()
    # The others are models, which specs name by their tables.
    wired = (each for each in progress.steps.definitions if not (each.is_bare or each.is_annotated))
    yield from map(_step, wired)


def _in_catalog(catalog: Catalog) -> Iterator[Usable]:
    for owner, canonical in catalog.canonical_fields.items():
        for recipe in canonical.recipes:
            yield Usable(
                kind="recipe",
                name=recipe.id,
                owner=owner,
                takes=recipe.requires,
                expr=recipe.expr,
                at=recipe.at("id"),
            )
    for name, template in catalog.metric_templates.items():
        yield Usable(
            kind="template",
            name=name,
            description=template.description,
            takes=template.requires,
            expr=template.expr,
            at=catalog.key_at("metric_templates", name),
        )


def _step(step: Definition) -> Usable:
    return Usable(
        kind="macro" if step.kind == "sql_macro" else "step",
        name=step.use,
        takes=(*step.accepts, *step.inputs),
        parameters=tuple(step.parameters),
        at=step.at,
    )
