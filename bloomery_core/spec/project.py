"""All the documents of a project, merged by kind."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import starmap
from typing import TypeVar

from bloomery_core.base.errors import Failures, SpecParseError
from bloomery_core.base.reuse import forget_all_but, reused
from bloomery_core.spec.calendar import CalendarSpec
from bloomery_core.spec.catalog import Catalog
from bloomery_core.spec.entities import EntityDocument, EntitySpec, RelationshipSpec
from bloomery_core.spec.exposures import ExposureDocument, ExposureSpec
from bloomery_core.spec.loader import load_model, validate
from bloomery_core.spec.mappings import MappingSpec
from bloomery_core.spec.marts import MartDocument, MartSpec, RollupSpec
from bloomery_core.spec.metrics import DimensionSpec, MetricDocument, MetricSpec
from bloomery_core.spec.model import (
    UNSUPPORTED_KEYS,
    SpecModel,
    defined_twice,
    nearest_key,
    unknown_key,
)
from bloomery_core.spec.reader import read_documents
from bloomery_core.spec.rules import CoverageSpec, ReconcileSpec
from bloomery_core.spec.steps import StepDocument, WiringSpec
from bloomery_core.spec.tests import SpecTest, SpecTestDocument
from bloomery_core.spec.written import Keys, Written, key_place_of, place_of

Model = TypeVar("Model", bound=SpecModel)


class SpecKind(StrEnum):
    CATALOG = "catalog"
    ENTITY_MODEL = "entity_model"
    EXPOSURES = "exposures"
    MAPPING = "mapping"
    MARTS = "marts"
    METRICS = "metrics"
    STEPS = "steps"
    TESTS = "tests"


DOCUMENTS: dict[SpecKind, type[SpecModel]] = {
    SpecKind.CATALOG: Catalog,
    SpecKind.ENTITY_MODEL: EntityDocument,
    SpecKind.EXPOSURES: ExposureDocument,
    SpecKind.MAPPING: MappingSpec,
    SpecKind.MARTS: MartDocument,
    SpecKind.METRICS: MetricDocument,
    SpecKind.STEPS: StepDocument,
    SpecKind.TESTS: SpecTestDocument,
}
_BY_VERSION_KEY = {
    key: model
    for model in DOCUMENTS.values()
    for key in model.model_fields
    if key.endswith("_version")
}


@dataclass(frozen=True)
class Project:
    """Each map is sorted by name."""

    entities: Mapping[str, EntitySpec] = field(default_factory=dict)
    mappings: tuple[MappingSpec, ...] = ()
    """Inline ones too, sorted by target and source."""
    relationships: Mapping[str, RelationshipSpec] = field(default_factory=dict)
    reconcile: Mapping[str, ReconcileSpec] = field(default_factory=dict)
    coverage: Mapping[str, CoverageSpec] = field(default_factory=dict)
    metrics: Mapping[str, MetricSpec] = field(default_factory=dict)
    dimensions: Mapping[str, DimensionSpec] = field(default_factory=dict)
    marts: Mapping[str, MartSpec] = field(default_factory=dict)
    rollups: Mapping[str, RollupSpec] = field(default_factory=dict)
    exposures: Mapping[str, ExposureSpec] = field(default_factory=dict)
    steps: tuple[WiringSpec, ...] = ()
    catalog: Catalog | None = None
    calendar: CalendarSpec | None = None
    tests: Mapping[str, SpecTest] = field(default_factory=dict)
    """In the order in which they are written. The compiler never reads them."""

    @property
    def mart_tables(self) -> dict[str, str]:
        """The name of each mart, by that of its table."""
        return {spec.table or f"mart_{name}": name for name, spec in self.marts.items()}

    @property
    def wired_outputs(self) -> set[str]:
        """The entities that the wired steps write."""
        return {each.rpartition(".")[2] for step in self.steps for each in step.outputs.values()}

    def catalog_or(self, given: Catalog | None) -> Catalog | None:
        """The one catalog, whether it is among the documents or was loaded by itself."""
        if given and self.catalog and given != self.catalog:
            raise _second_catalog(given, self.catalog)
        return self.catalog or given


def load_catalog(text: str) -> Catalog:
    return load_model(Catalog, text, "catalog")


def load_project(sources: Mapping[str, str]) -> Project:
    """Parse YAML texts, by their names. One `SpecParseError` holds the failures of them all."""
    failures = Failures()
    documents = []
    for name in sorted(sources):
        for written in read_documents(sources[name], name, failures):
            with failures.gathering():
                documents.append(validate(_model_of(written), written, failures))
    project = _merged([document for document in documents if document], failures)
    failures.raise_any()
    return project


def _model_of(document: Written) -> type[SpecModel]:
    version_keys = list(_BY_VERSION_KEY)
    hint = f"start it with one of {', '.join(version_keys)}, set to 1"
    if not isinstance(document, Keys):
        raise SpecParseError("a spec document must be a map", at=place_of(document), hint=hint)
    if earlier := getattr(document, "model", None):
        return type(earlier)
    marks = [key for key in document if key in _BY_VERSION_KEY]
    if len(marks) > 1:
        raise SpecParseError(
            f"a document has one kind, and this has both '{marks[0]}' and '{marks[1]}'",
            at=key_place_of(document[marks[1]]),
            hint="start a new document here, with a line `---`",
        )
    if marks:
        return _BY_VERSION_KEY[marks[0]]
    for key, value in document.items():
        if key in UNSUPPORTED_KEYS:
            raise unknown_key("a document", key, value, None, version_keys)
    for mark, model in _BY_VERSION_KEY.items():
        if sum(key in model.model_fields for key in document) > len(document) / 2:
            return model  # which then says that its version key is missing or misspelt
        if nearest_key(next(iter(document), ""), version_keys) == mark:
            hint = f"if it is {model.noun}, start it with `{mark}: 1`"
    at = key_place_of(next(iter(document.values()), document))
    raise SpecParseError("this document does not say what kind it is", at=at, hint=hint)


def _merged(documents: list[SpecModel], failures: Failures) -> Project:
    def of(kind: type[Model]) -> list[Model]:
        return [document for document in documents if isinstance(document, kind)]

    def named(noun: str, pairs: Iterable[tuple[str, Model]]) -> dict[str, Model]:
        found: dict[str, Model] = {}
        for name, model in pairs:
            if (first := found.setdefault(name, model)) is not model:
                failures.add(
                    defined_twice(f"the {noun} '{name}'", model.at("name"), first.at("name"))
                )
        return dict(sorted(found.items()))

    models, marts, catalogs = of(EntityDocument), of(MartDocument), of(Catalog)
    failures.add(*(_second_catalog(extra, catalogs[0]) for extra in catalogs[1:]))
    calendars = [each.calendar for each in of(MetricDocument) if each.calendar]
    failures.add(*(defined_twice("the calendar", c.at(), calendars[0].at()) for c in calendars[1:]))
    entities = named("entity", (pair for each in models for pair in each.entities.items()))
    inline = [*filter(None, starmap(_inline_mapping, entities.items()))]
    forget_all_but("inline mappings", entities)
    tests = [pair for each in of(SpecTestDocument) for pair in each.tests.items()]
    named("test", tests)
    return Project(
        entities=entities,
        mappings=tuple(sorted(inline + of(MappingSpec), key=lambda m: (m.target, m.source_name))),
        relationships=named("relationship", ((r.name, r) for d in models for r in d.relationships)),
        reconcile=named("check", ((c.name, c) for each in models for c in each.reconcile)),
        coverage=named("check", ((c.name, c) for each in models for c in each.coverage)),
        metrics=named("metric", (pair for d in of(MetricDocument) for pair in d.metrics.items())),
        dimensions=named(
            "dimension", (p for d in of(MetricDocument) for p in d.dimensions.items())
        ),
        marts=named("mart", (pair for each in marts for pair in each.marts.items())),
        rollups=named("rollup", (pair for each in marts for pair in each.rollups.items())),
        exposures=named("exposure", (p for d in of(ExposureDocument) for p in d.exposures.items())),
        steps=tuple(wiring for each in of(StepDocument) for wiring in each.steps),
        catalog=next(iter(catalogs), None),
        calendar=next(iter(calendars), None),
        tests=dict(tests),
    )


def _inline_mapping(name: str, entity: EntitySpec) -> MappingSpec | None:
    def make() -> MappingSpec | None:
        return entity.inline_mapping(name) if entity.source else None

    return reused("inline mappings", name, lambda: entity.identity, make)


def _second_catalog(second: Catalog, first: Catalog) -> SpecParseError:
    return SpecParseError(
        "a project has one catalog at most",
        at=second.key_at("catalog_version"),
        hint=f"merge this one into the one at {first.key_at('catalog_version')}",
    )
