"""The recipe that a mapping records, and the term that it computes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from bloomery_core.base import types
from bloomery_core.base.errors import (
    ResolutionError,
    TypeCheckError,
    UntypedRecipeOperand,
    suggest,
)
from bloomery_core.ir.terms import Call, SourcePath, Term, walk
from bloomery_core.spec import Catalog
from bloomery_core.spec.catalog import RecipeSpec
from bloomery_core.spec.entities import FieldSpec
from bloomery_core.spec.fields import FieldMappingSpec
from bloomery_core.typecheck.arithmetic import SYMBOLS
from bloomery_core.typecheck.conversions import convert
from bloomery_core.typecheck.expressions import check_expression, names_read
from bloomery_core.typecheck.operations import ORDERINGS
from bloomery_core.typecheck.paths import read_first

ANY_AMOUNT = types.DecimalType(types.MAX_PRECISION, 18)
"""For a source number of no stated type, which must neither overflow nor be rounded early."""


def chosen_recipe(
    name: str, field: FieldSpec, filled: FieldMappingSpec, catalog: Catalog | None
) -> RecipeSpec | None:
    """None where the field's link to the catalog is broken, which is reported there."""
    at = filled.at("recipe")
    if field.canonical is None:
        message = f"recipes belong to canonical fields, and '{name}' is linked to none"
        raise ResolutionError(message, at=at, hint="add `canonical: name` to the entity's field")
    if catalog is None or field.canonical not in catalog.canonical_fields:
        return None
    recipes = {each.id: each for each in catalog.canonical_fields[field.canonical].recipes}
    if (recipe := recipes.get(filled.recipe or "")) is None:
        message = f"the canonical field '{field.canonical}' has no recipe '{filled.recipe}'"
        raise ResolutionError(message, at=at, hint=suggest(filled.recipe or "", recipes))
    bound = filled.operand_paths
    unbound = [operand for operand in recipe.requires if operand not in bound]
    for alias in bound:
        if alias not in recipe.requires:
            raise ResolutionError(
                f"the recipe '{recipe.id}' has no operand '{alias}'",
                at=filled.key_at("from", alias),
                hint=suggest(alias, unbound) if unbound else "remove it",
            )
    if unbound:
        raise ResolutionError(
            f"the recipe '{recipe.id}' also requires {', '.join(unbound)}",
            at=filled.at("from"),
            hint=f'add `{unbound[0]}: "$.{unbound[0]}"` under `from`',
        )
    if recipe.expr is None and len(recipe.requires) != 1:
        message = f"with no `expr` a recipe passes one operand through, and this has {len(bound)}"
        raise ResolutionError(message, at=recipe.at("requires"), hint="add `expr`")
    return recipe


def recipe_term(
    recipe: RecipeSpec,
    paths: Mapping[str, Sequence[SourcePath]],
    declared: types.LogicalType,
    filled: FieldMappingSpec,
    catalog: Catalog,
) -> Term:
    known = catalog.canonical_fields
    typed = {name: known[name].type for name in paths if name in known} | recipe.types

    def scope(untyped: types.LogicalType) -> dict[str, Term]:
        return {
            name: read_first(listed, typed.get(name, untyped), filled.at("from", name))
            for name, listed in paths.items()
        }

    if recipe.expr is None:
        return convert(scope(declared)[recipe.requires[0]], declared, filled.at("recipe"))
    at = recipe.at("expr")
    untyped = [name for name in names_read(recipe.expr, at, paths) if name in paths.keys() - typed]
    if not untyped:
        return convert(check_expression(recipe.expr, scope(declared), at), declared, at)
    # Outside arithmetic, what an operand meets shows whether it is text, a number or a date.
    for of_type in (types.STRING, ANY_AMOUNT, declared):
        operands = scope(of_type)
        with suppress(TypeCheckError):
            value = check_expression(recipe.expr, operands, at)
            if _orders_text(value, [operands[name] for name in untyped]):
                break
            if _computes_with(value, [operands[name] for name in untyped]):
                break
            return convert(value, declared, at)
    example = ", ".join(f"{name}: decimal(12,2)" for name in untyped)
    raise UntypedRecipeOperand(
        f"the recipe '{recipe.id}' computes with {', '.join(map(repr, untyped))}, "
        "whose type nothing states",
        at=at,
        hint=f"add the types to the recipe, as in `types: {{{example}}}`",
    )


def _orders_text(value: Term, untyped: Sequence[Term]) -> bool:
    """As text, '10' is less than '9'."""
    orderings = (part for part in walk(value) if isinstance(part, Call) and part.op in ORDERINGS)
    return any(a in untyped and a.type == types.STRING for each in orderings for a in each.args)


def _computes_with(value: Term, untyped: Sequence[Term]) -> bool:
    """Arithmetic needs a scale."""
    sums = (part for part in walk(value) if isinstance(part, Call) and part.op in SYMBOLS)
    return any(a in untyped and a.type != types.STRING for each in sums for a in walk(each))
