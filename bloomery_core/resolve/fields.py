"""The value that one mapping gives each field."""

import graphlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bloomery_core.base import types
from bloomery_core.base.errors import CircularDerivation, Failures, ResolutionError
from bloomery_core.base.location import Location
from bloomery_core.base.values import Scalar
from bloomery_core.ir.entities import FieldMapping
from bloomery_core.ir.project import FxRates
from bloomery_core.ir.terms import Read, Ref, SourcePath, Term, names_in, with_run_date
from bloomery_core.resolve.lookup import find_field
from bloomery_core.resolve.recipes import chosen_recipe, recipe_term
from bloomery_core.spec import Catalog
from bloomery_core.spec.entities import EntitySpec
from bloomery_core.spec.fields import CurrencyColumn, FieldMappingSpec, LinkSpec
from bloomery_core.spec.mappings import MappingSpec
from bloomery_core.spec.model import SpecModel
from bloomery_core.steps.registry import StepRegistry
from bloomery_core.typecheck.chains import ChainContext, Link, check_chain
from bloomery_core.typecheck.conversions import assign, constant
from bloomery_core.typecheck.expressions import check_expression
from bloomery_core.typecheck.paths import parse_path


@dataclass(frozen=True)
class Definitions:
    """What a mapping may use besides its own entity."""

    catalog: Catalog | None
    fx_rates: FxRates | None
    steps: StepRegistry


@dataclass(frozen=True)
class FieldResolver:
    entity: EntitySpec
    mapping: MappingSpec
    definitions: Definitions

    @cached_property
    def scope(self) -> dict[str, Ref]:
        return {name: Ref(name, field.type) for name, field in self.entity.fields.items()}

    def fields(self, failures: Failures) -> tuple[FieldMapping, ...]:
        resolved, written = {}, self.mapping.all_fields
        for name in self.entity.fields:
            with failures.gathering():
                if name in written and (filled := self._filled(name, written[name])):
                    resolved[name] = filled
        with failures.gathering():
            return _in_order(resolved)
        return ()

    def path(self, text: str, at: Location) -> SourcePath:
        return parse_path(text, at, in_each=self.mapping.each is not None)

    def paths(self, owner: SpecModel, written: str | Sequence[str], *keys: str) -> list[SourcePath]:
        """The path, or the list of paths, that `owner` has under `keys`."""
        listed = [written] if isinstance(written, str) else written
        return [self.path(text, owner.at(*keys, n)) for n, text in enumerate(listed)]

    def _filled(self, name: str, filled: FieldMappingSpec) -> FieldMapping | None:
        declared = self.entity.fields[name].type
        if filled.recipe is not None:
            return self._from_recipe(name, filled)
        if filled.step is not None:
            value = assign(self._macro_call(filled.step, filled), declared, filled.at("step"))
        elif filled.expr is not None:
            at = filled.at("expr")
            value = assign(
                check_expression(filled.expr, with_run_date(self.scope), at), declared, at
            )
        elif filled.value is not None:
            value = constant(filled.value, declared, filled.at("value"))
        else:
            value = self._chain(filled, declared)
            self._require_catalog_currency(name, filled)
        return FieldMapping(
            field=name,
            value=value,
            zone_in=filled.zone_in,
            currency=_final_currency(filled),
            currency_column=_currency_column(filled),
            at=filled.at(),
        )

    def _chain(self, filled: FieldMappingSpec, declared: types.LogicalType) -> Term:
        assert isinstance(filled.from_, str | tuple)
        at, currency = filled.at("from"), filled.currency_in
        if currency and not isinstance(declared, types.NUMERIC):
            message = f"currency_in describes an amount, and the field is {declared}"
            raise ResolutionError(message, at=filled.key_at("currency_in"), hint="remove it")
        if isinstance(currency, CurrencyColumn):
            find_field(self.mapping.target, currency.column, self.scope, currency.at("column"))
            currency = currency.column
        context = ChainContext(
            siblings=self._types,
            fx_rates=self.definitions.fx_rates,
            currency_in=currency,
            zone_in=filled.zone_in,
            macro=self._macro_link,
        )
        links = [_link(each) for each in filled.transform]
        paths = self.paths(filled, filled.from_, "from")
        return check_chain(
            paths, links, declared, context, filled.at("zone_in") if filled.zone_in else at
        )

    def _require_catalog_currency(self, name: str, filled: FieldMappingSpec) -> None:
        catalog, linked = self.definitions.catalog, self.entity.fields[name].canonical
        canonical = catalog.canonical_fields.get(linked) if catalog and linked else None
        converts = [link for link in filled.transform if link.name == "convert"]
        if converts and canonical and canonical.currency not in (None, _final_currency(filled)):
            raise ResolutionError(
                f"this converts to {_final_currency(filled)}, "
                f"and the catalog has '{linked}' in {canonical.currency}",
                at=converts[-1].at("args", 1),
                hint=f"convert to {canonical.currency}",
            )

    @cached_property
    def _types(self) -> dict[str, types.LogicalType]:
        return {name: field.type for name, field in self.entity.fields.items()}

    def _from_recipe(self, name: str, filled: FieldMappingSpec) -> FieldMapping | None:
        field, catalog = self.entity.fields[name], self.definitions.catalog
        recipe = chosen_recipe(name, field, filled, catalog)
        if recipe is None or catalog is None:
            return None
        paths = {alias: listed for alias, (listed, _) in self._operands(filled).items()}
        linked = sorted(paths.keys() & catalog.canonical_fields.keys())
        direct = None
        if filled.direct is not None:
            at = filled.at("direct")
            direct = Read(self.path(filled.direct, at), field.type, at=at)
        return FieldMapping(
            field=name,
            value=recipe_term(recipe, paths, field.type, filled, catalog),
            recipe=recipe.id,
            operands=tuple((path, name) for name in linked for path in paths[name]),
            direct=direct,
            recipe_at=recipe.at("expr" if recipe.expr else "requires"),
            at=filled.at(),
        )

    def _operands(self, filled: FieldMappingSpec) -> dict[str, tuple[list[SourcePath], Location]]:
        return {
            alias: (self.paths(filled, written, "from", alias), filled.at("from", alias))
            for alias, written in filled.operand_paths.items()
        }

    def _macro_call(self, use: str, filled: FieldMappingSpec) -> Term:
        from bloomery_core.typecheck.macros import macro_field

        parameters = located_parameters(filled, filled.parameters)
        return macro_field(
            self.definitions.steps, use, self._operands(filled), parameters, filled.at("step")
        )

    def _macro_link(self, link: Link, value: Term) -> Term:
        from bloomery_core.typecheck.macros import macro_link

        return macro_link(self.definitions.steps, link, value)


def located_parameters(
    owner: SpecModel, parameters: Mapping[str, Scalar]
) -> dict[str, tuple[Scalar, Location]]:
    return {name: (value, owner.at("parameters", name)) for name, value in parameters.items()}


def _link(link: LinkSpec) -> Link:
    if link.step:
        return Link("step", (Scalar(link.step),), link.at("step"))
    return Link(link.name or "", link.args, link.at("name"))


def _final_currency(filled: FieldMappingSpec) -> str | None:
    targets = [link.args[1].text for link in filled.transform if link.name == "convert"]
    if targets:
        return targets[-1]
    return filled.currency_in if isinstance(filled.currency_in, str) else None


def _currency_column(filled: FieldMappingSpec) -> str | None:
    currency = None if _final_currency(filled) else filled.currency_in
    return currency.column if isinstance(currency, CurrencyColumn) else None


def _in_order(fields: dict[str, FieldMapping]) -> tuple[FieldMapping, ...]:
    """Each field after those that it reads."""
    reads = {name: names_in(filled.value) for name, filled in fields.items()}
    if not any(reads.values()):
        return tuple(fields.values())
    order = graphlib.TopologicalSorter(dict.fromkeys(fields, ()))
    for name, others in reads.items():
        order.add(name, *(other for other in others if other in fields))
    try:
        return tuple(fields[name] for name in order.static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        raise CircularDerivation(
            f"'{cycle[0]}' is computed from itself: {' -> '.join(cycle)}",
            at=fields[cycle[0]].value.at,
            hint="expressions read fields, so give the source's value a field of its own",
        ) from error
