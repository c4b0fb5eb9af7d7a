"""The parts of the catalog that later stages read."""

from bloomery_core.ir.catalog import CanonicalField, CanonicalRelationship
from bloomery_core.ir.project import DateDimension, FxRates, ProjectIR
from bloomery_core.spec import Catalog, Project


def resolve_catalog(project: Project, catalog: Catalog | None) -> ProjectIR:
    """An IR with nothing else in it yet."""
    needs_calendar = project.calendar or any(mart.measures for mart in project.marts.values())
    calendar = DateDimension() if needs_calendar else None
    if catalog is None:
        return ProjectIR(date_dimension=calendar)
    if given := catalog.date_dimension:
        calendar = DateDimension(
            name=given.name,
            start_year=given.start_year,
            end_year=given.end_year,
            at=given.at("name"),
        )
    fields = (
        CanonicalField(name=name, at=field.at(), **{k: v for k, v in field if k != "recipes"})
        for name, field in sorted(catalog.canonical_fields.items())
    )
    relationships = (
        CanonicalRelationship(
            from_entity=link.from_,
            to_entity=link.to,
            via=link.via,
            cardinality=link.cardinality,
            at=link.at(),
        )
        for link in catalog.canonical_relationships
    )
    return ProjectIR(
        canonical_fields=tuple(fields),
        canonical_relationships=tuple(sorted(relationships, key=repr)),
        date_dimension=calendar,
        fx_rates=_fx_rates(catalog),
    )


def _fx_rates(catalog: Catalog) -> FxRates | None:
    if (rates := catalog.fx_rates) is None:
        return None
    return FxRates(
        relation=rates.relation,
        from_currency=rates.from_,
        to_currency=rates.to,
        rate=rates.rate,
        valid_from=rates.valid_from,
        valid_to=rates.valid_to,
        at=rates.at("relation"),
    )
