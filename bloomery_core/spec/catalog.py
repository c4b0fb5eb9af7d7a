"""The catalog: what fields mean, whatever source they come from."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from bloomery_core.base.errors import SpecParseError, suggest
from bloomery_core.spec.entities import Cardinality
from bloomery_core.spec.metrics import TemplateSpec
from bloomery_core.spec.model import SpecModel, defined_twice
from bloomery_core.spec.scalars import Currency, Filled, LowerName, Name, Names, Type, Version

Year = Annotated[int, Field(ge=1, le=9999)]


class RecipeSpec(SpecModel):
    noun = "a recipe"

    id: Filled
    """What a mapping records to choose this recipe."""
    requires: Names
    """The operands, each of which the mapping binds to a source path."""
    types: dict[str, Type] = Field(default_factory=dict)
    """The types of operands that are not named after a canonical field."""
    expr: str | None = None
    """A SQL expression over the operands. Without it, the one operand passes through."""

    def conflicts(self) -> Iterator[SpecParseError]:
        for name in self.types:
            if name not in self.requires:
                message = f"'{name}' is not among the operands in `requires`"
                hint = suggest(name, self.requires)
                yield SpecParseError(message, at=self.key_at("types", name), hint=hint)


class CanonicalFieldSpec(SpecModel):
    noun = "a canonical field"

    entity: str
    """The entity at whose grain it is stated."""
    type: Type
    """Its type."""
    id: Filled | None = None
    """Keeps its identity through a rename."""
    description: str | None = None
    """What it means."""
    unit: Literal["currency", "count"] | None = None
    """Only values of one unit may be added."""
    tax_basis: Literal["net", "gross", "unknown"] | None = None
    """Only amounts of one known basis may be added."""
    currency: Currency | None = None
    """Only amounts in one currency may be added."""
    recipes: tuple[RecipeSpec, ...] = ()
    """Ways to compute it, the most reliable first."""

    def conflicts(self) -> Iterator[SpecParseError]:
        named: dict[str, RecipeSpec] = {}
        for recipe in self.recipes:
            if (first := named.setdefault(recipe.id, recipe)) is not recipe:
                yield defined_twice(f"the recipe '{recipe.id}'", recipe.at("id"), first.at("id"))


class CanonicalRelationshipSpec(SpecModel):
    noun = "a canonical relationship"

    from_: str
    """The entity that it starts from."""
    to: str
    """The entity that it leads to."""
    via: str
    """The field that joins them."""
    cardinality: Cardinality
    """How many `from` rows go with how many `to` rows."""


class DateDimensionSpec(SpecModel):
    noun = "`date_dimension`"

    name: LowerName = "dim_date"
    """The table's name in the gold schema."""
    grain: Literal["day"] = "day"
    """It has a row for each day."""
    start_year: Year
    """The first year."""
    end_year: Year
    """The last year."""

    def conflicts(self) -> Iterator[SpecParseError]:
        if self.end_year < self.start_year:
            message = "the calendar ends before it starts"
            yield SpecParseError(message, at=self.at("end_year"), hint="swap the two years")


class FxRatesSpec(SpecModel):
    noun = "`fx_rates`"

    relation: LowerName
    """The table of rates, in the silver schema."""
    from_: Filled
    """Its column with the currency that a rate converts from."""
    to: Filled
    """Its column with the currency that a rate converts to."""
    rate: Filled
    """Its column with the rate."""
    valid_from: Filled
    """Its column with the first day of a rate."""
    valid_to: Filled
    """Its column with the first day after a rate, or NULL for the current one."""


class Catalog(SpecModel):
    """The vocabulary of a line of business. A project has one at most."""

    noun = "a catalog"

    catalog_version: Version
    """Marks the catalog."""
    vertical: str
    """A name for the line of business."""
    canonical_fields: dict[Name, CanonicalFieldSpec] = Field(default_factory=dict)
    """Fields with a unit and recipes, which entities link to with `canonical`."""
    canonical_relationships: tuple[CanonicalRelationshipSpec, ...] = ()
    """How the entities of this line of business relate."""
    metric_templates: dict[Name, TemplateSpec] = Field(default_factory=dict)
    """Metrics that a project adopts with `template`."""
    date_dimension: DateDimensionSpec | None = None
    """The calendar table; 1970 to 2069 by default, when a mart has measures."""
    fx_rates: FxRatesSpec | None = None
    """The table of exchange rates that `convert` reads."""
