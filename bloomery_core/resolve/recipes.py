"""The recipe that a mapping records, and the term that it computes."""

from collections.abc import Collection, Mapping

from bloomery_core import types
from bloomery_core.errors import (
    ResolutionError,
    TypeCheckError,
    UntypedRecipeOperand,
    suggest,
)
from bloomery_core.ir.terms import Call, Read, SourcePath, Term, walk
from bloomery_core.spec import Catalog
from bloomery_core.spec.catalog import RecipeSpec
from bloomery_core.spec.entities import FieldSpec
from bloomery_core.spec.fields import FieldMappingSpec
from bloomery_core.typecheck.conversions import assign, convert
from bloomery_core.typecheck.expressions import check_expression, names_read

_ORDERINGS = ("lt", "lte", "gt", "gte", "between", "least", "greatest")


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
    paths: Mapping[str, SourcePath],
    declared: types.LogicalType,
    filled: FieldMappingSpec,
    catalog: Catalog,
) -> Term:
    known = catalog.canonical_fields
    typed = {name: known[name].type for name in paths if name in known} | recipe.types
    fallback = declared if recipe.expr is None else types.STRING
    scope = {
        name: Read(path, typed.get(name, fallback), at=filled.at("from", name))
        for name, path in paths.items()
    }
    if recipe.expr is None:
        return assign(scope[recipe.requires[0]], declared, filled.at("recipe"))

    at = recipe.at("expr")
    untyped = [name for name in scope if name not in typed]
    try:
        value = check_expression(recipe.expr, scope, at)
    except TypeCheckError as error:
        if read := [name for name in names_read(recipe.expr, at) if name in untyped]:
            raise _untyped(recipe, read) from error
        raise
    # As text, '10' is less than '9'.
    ordered = [
        name
        for part in walk(value)
        if isinstance(part, Call) and part.op in _ORDERINGS
        for name in untyped
        if scope[name] in part.args
    ]
    if ordered:
        raise _untyped(recipe, dict.fromkeys(ordered))
    if untyped and value.type == types.STRING:
        return convert(value, declared, at)
    return assign(value, declared, filled.at("recipe"))


def _untyped(recipe: RecipeSpec, operands: Collection[str]) -> UntypedRecipeOperand:
    listed = ", ".join(f"'{name}'" for name in operands)
    example = ", ".join(f"{name}: decimal(12,2)" for name in operands)
    return UntypedRecipeOperand(
        f"the recipe '{recipe.id}' computes with {listed}, whose type nothing states",
        at=recipe.at("expr"),
        hint=f"add the types to the recipe, as in `types: {{{example}}}`",
    )
