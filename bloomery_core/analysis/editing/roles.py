"""Which names each key of a spec takes."""

import re
from collections.abc import Iterator, Sequence

from bloomery_core.analysis.editing.outline import Site
from bloomery_core.analysis.editing.vocabulary import (
    SCALARS,
    TODAY,
    WINDOWS,
    Role,
    Thing,
    Vocabulary,
    qualified,
)
from bloomery_core.base.location import NOWHERE
from bloomery_core.ir.entities import INGESTION_TYPES, Relationship
from bloomery_core.ir.marts import Aggregate
from bloomery_core.ir.terms import Ref
from bloomery_core.resolve.summaries import parents_of
from bloomery_core.spec.written import Items, Keys, Text

_Keys = Sequence[str | None]
_NO_NAMES = Role()
_INGESTION = {
    name: Thing("field", name, node=Ref(name, of)) for name, of in INGESTION_TYPES.items()
}


def role_of(site: Site, known: Vocabulary) -> Role:
    match site.keys:
        case ("entities", None):
            return Role(known.entities, declares=True)
        case ("entities", str(entity), *keys):
            return _in_entity(site, entity, keys, known)
        case ("target",):
            return Role(known.entities)
        case ("key" | "fields", None):
            return _mapped(site, known)
        case ("key" | "fields", str(field), *keys):
            return _in_field(site, 0, field, known.fields(site.beside(0, "target")), keys, known)
        case ("relationships" | "canonical_relationships", *keys):
            return _in_relationship(site, keys, known)
        case ("reconcile", "left" | "right"):
            read = re.search(r"(\w+)\.", site.text)
            return Role(known.fields(read[1] if read else "") | known.all_fields)
        case ("coverage", "relationship"):
            return Role(known.relationships)
        case ("marts", None):
            return Role(known.marts, declares=True)
        case ("marts", str(mart), *keys) if keys:
            return _InMart(site, mart, known).role(keys)
        case ("rollups", None):
            return Role(known.rollups, declares=True)
        case ("rollups", _, "of"):
            return Role(known.marts)
        case ("rollups", _, "keep" | "partition_by"):
            return Role(known.columns(site.beside(2, "of")))
        case ("rollups", _, "measures") | ("exposures", _, "depends_on", "metrics"):
            return Role(known.metrics)
        case ("exposures", _, "depends_on", "marts"):
            return Role(known.rollups | known.marts)
        case ("metrics", None):
            return Role(known.metrics, declares=True)
        case ("metrics" | "metric_templates", str(metric), *keys) if keys:
            return _in_metric(site, metric, keys, known)
        case ("dimensions", str()) | ("dimensions", _, "fields"):
            return Role(known.all_fields)
        case ("canonical_fields", None):
            return Role(known.canonical_fields, declares=True)
        case ("canonical_fields", _, "entity"):
            return Role(known.entities)
        case ("canonical_fields", str(canonical), "recipes", "id"):
            return Role(known.usable("recipe", canonical), declares=True)
        case ("metric_templates", None):
            return Role(known.usable("template"), declares=True)
        case ("canonical_fields", _, "recipes", "requires"):
            return Role(known.canonical_fields)
        case ("canonical_fields", _, "recipes", "expr"):
            operands = _texts(site.maps[-1].get("requires"))
            unknown = {name: Thing("canonical", name) for name in operands}
            return Role({n: known.canonical_fields.get(n, t) for n, t in unknown.items()}, SCALARS)
        case ("steps", "use"):
            return Role(known.usable("step"))
        case ("steps", "inputs" | "outputs", str()):
            return Role(known.entities | known.relations)
        case ("tests", _, "then", *keys) | ("tests", _, *keys):
            return _in_test(site, keys, known)
    return _in_reading(site, 0, site.keys, known)


def _in_entity(site: Site, entity: str, keys: _Keys, known: Vocabulary) -> Role:
    written = site.maps[2].get("fields") if keys else None
    new = {str(name): Thing("field", name, entity) for name in _entries(written)}
    fields = new | known.fields(entity)
    match keys:
        case ["fields", None]:
            return Role(fields, declares=True)
        case ["fields", _, "determines"] | ["key" | "cluster_by"] | ["history", "changed_at"]:
            return Role(fields)
        case ["quality", "per" | "from" | "until"] | ["erasures", "key", None]:
            return Role(fields)
        case ["dedupe", "field" | "tie_break"] | ["partition_by"]:
            return Role(fields | _INGESTION)
        case ["fields", _, "canonical"]:
            own = {each.name for each in known.ir.canonical_fields if each.entity == entity}
            return Role(known.canonical_fields, fits=lambda each: each.name in own)
        case ["fields", str(field), *inner]:
            role = _in_field(site, 2, field, fields, inner, known)
            return role._replace(fits=lambda each: (each.owner, each.name) != (entity, field))
        case ["quality", "expr"]:
            return Role(TODAY | fields, SCALARS)
        case ["quality", "via"]:
            return _relationships(known, [link for link, _ in _to_one(entity, known)])
    return _in_reading(site, 2, keys, known)


def _mapped(site: Site, known: Vocabulary) -> Role:
    """A mapping lists the key's fields under `key`, and the others under `fields`."""
    entity = known.ir.entity_named.get(site.beside(0, "target"))
    if entity is None:
        return _NO_NAMES
    is_key, taken = site.path[0] == "key", site.maps[-1]
    return Role(
        known.fields(entity.name),
        fits=lambda each: (each.name in entity.key) == is_key and each.name not in taken,
    )


def _in_field(
    site: Site, depth: int, name: str, fields: dict[str, Thing], keys: _Keys, known: Vocabulary
) -> Role:
    match keys:
        case ["recipe"]:
            linked = getattr(fields[name].node, "canonical", None) if name in fields else None
            return Role(known.usable("recipe", site.beside(-1, "canonical") or linked or ""))
        case ["step"] | ["transform", "step"] | ["quality", "repair", "via"]:
            return Role(known.usable("macro"))
        case ["expr"]:
            return Role(TODAY | fields, SCALARS)
        case ["currency_in", "column"] | ["transform", "convert"]:
            return Role(fields)
        case ["from" | "direct"] | ["from", str()]:
            return _source_columns(site, depth, known)
    return _NO_NAMES


def _in_reading(site: Site, depth: int, keys: _Keys, known: Vocabulary) -> Role:
    match keys:
        case ["source"] | ["erasures", "source"]:
            return Role(known.relations)
        case ["exclude", "from"] | ["unmapped" | "each"] | ["ingestion", str()]:
            return _source_columns(site, depth, known)
    return _NO_NAMES


def _source_columns(site: Site, depth: int, known: Vocabulary) -> Role:
    """They are known where the source is one of the project's own tables."""
    return Role(qualified("$", known.stored_in(known.relations.get(site.beside(depth, "source")))))


def _in_relationship(site: Site, keys: _Keys, known: Vocabulary) -> Role:
    match keys:
        case ["name"]:
            return Role(known.relationships, declares=True)
        case ["from" | "to"]:
            return Role(known.entities)
        case ["via", None] | ["via"]:
            return Role(known.fields(site.beside(1, "from")))
        case ["via", _]:
            return Role(known.fields(site.beside(1, "to")))
    return _NO_NAMES


def _in_metric(site: Site, name: str, keys: _Keys, known: Vocabulary) -> Role:
    metric = known.ir.metric_named.get(name)
    grain = site.beside(2, "grain") or (metric and metric.grain) or ""
    match keys:
        case ["grain"]:
            return Role(known.entities)
        case ["template"]:
            return Role(known.usable("template"))
        case ["requires"]:
            return Role(known.canonical_fields)
        case ["expr"]:
            return Role(_measurable(grain, known), SCALARS)
        case ["filter", "dimension" | "column"] | ["semi_additive", "over" | "per"]:
            return Role(_measurable(grain, known))
        case (
            ["requires_metrics"]
            | ["ratio", "numerator" | "denominator"]
            | ["ratio", "denominator", "metric"]
            | ["derived", "inputs", str()]
            | ["derived", "inputs", _, "metric"]
            | ["conversion", "from" | "to"]
        ):
            return Role(known.metrics, fits=lambda each: each.name != name)
        case ["derived", "expr"]:
            inputs = {}
            for alias, value in _entries(site.maps[-1].get("inputs")).items():
                read = "".join(_texts(value.get("metric") if isinstance(value, Keys) else value))
                inputs[str(alias)] = known.metrics.get(read) or Thing("metric", read)
            return Role(inputs, SCALARS)
        case [*_, "ignore"] | ["conversion", "by"]:
            return Role(_dimensions((), known))
    return _NO_NAMES


def _in_test(site: Site, keys: _Keys, known: Vocabulary) -> Role:
    tables = known.rollups | known.marts | known.entities
    match keys:
        case ["given" | "expect", None]:
            return Role(known.entities if keys[0] == "given" else tables)
        case ["given" | "expect", str(name), None]:
            return Role(known.columns_of((known.relations | tables).get(name)))
        case ["metrics", "metrics"]:
            return Role(known.metrics)
        case ["metrics", "by"] | ["metrics", "where", None]:
            request = site.maps[-2 if site.is_key else -1]
            metrics = map(known.ir.metric_named.get, _texts(request.get("metrics")))
            return Role(_dimensions([mart.name for m in metrics if m for mart in m.marts], known))
    return _NO_NAMES


def _dimensions(marts: Sequence[str], known: Vocabulary) -> dict[str, Thing]:
    """The columns of `marts`, or with none, of every mart that has measures."""
    marts = marts or [mart.name for mart in known.ir.marts if mart.measures]
    return {name: each for mart in marts for name, each in known.columns(mart).items()}


def _measurable(grain: str, known: Vocabulary) -> dict[str, Thing]:
    """A measure reads its entity's fields, by their canonical names too, and its marts' columns."""
    marts = (mart.name for mart in known.ir.marts if mart.base == grain)
    columns = {name: each for mart in marts for name, each in known.columns(mart).items()}
    fields, entity = known.fields(grain), known.ir.entity_named.get(grain)
    linked = (each for each in (entity.fields if entity else ()) if each.canonical)
    return {each.canonical or "": fields[each.name] for each in linked} | columns | fields


class _InMart:
    """Follows the mart as it is written, since one with a half-typed step does not compile."""

    def __init__(self, site: Site, name: str, known: Vocabulary) -> None:
        self.site, self.name, self.known = site, name, known
        base = site.beside(2, "base")
        table = known.entities.get(base) or known.marts.get(base)
        below = known.ir.mart_named.get(base) if table and table.kind == "mart" else None
        self.base, self.of_base = below.base if below else base, known.columns_of(table)
        self.entities = [self.base, *(hop.entity for hop in (below.hops if below else ()))]
        self.flattened, self.far = dict(self.of_base), ""
        steps = site.maps[2].get("flatten")
        for step in steps if isinstance(steps, Items) else ():
            is_current = any(step is each for each in site.holders)
            self._follow(_entries(step), is_current)
            if is_current:
                break

    def _follow(self, step: Keys, is_current: bool) -> None:
        link = self.known.ir.relationship_named.get("".join(_texts(step.get("via"))))
        if link is None:
            return
        self.far = link.to_entity if link.from_entity in self.entities else link.from_entity
        if not is_current:
            self.entities.append(self.far)
            prefix, kept = "".join(_texts(step.get("prefix"))), _texts(step.get("fields"))
            fields = self.known.fields(self.far).items()
            self.flattened |= {prefix + n: each for n, each in fields if n in kept or not kept}

    def role(self, keys: _Keys) -> Role:
        known, site = self.known, self.site
        columns = self.flattened | known.columns(self.name)
        match keys:
            case ["base" | "grain"]:
                tables = known.marts | known.entities if keys[0] == "base" else known.entities
                return Role(tables, fits=lambda each: each != Thing("mart", self.name))
            case ["fields"]:
                return Role(self.of_base)
            case ["flatten", "via"]:
                links = [link for each in self.entities for link, _ in _to_one(each, known)]
                return _relationships(known, links)
            case ["flatten", "fields"]:
                return Role(known.fields(self.far))
            case ["flatten", "date" | "as_of"]:
                return Role(columns, fits=self._is_a_time)
            case ["flatten", "summarize"]:
                is_list = isinstance(site.holders[-1], Items)
                links = [link for link, _ in self._children(self.base)]
                return Role(known.relationships) if is_list else _relationships(known, links)
            case ["columns", None] | ["flatten", "columns", None]:
                return Role(columns, declares=True)
            case ["flatten", "columns", _, "expr" | "where" | "order_by"]:
                return Role(TODAY | self._summarized(), SCALARS)
            case ["where"] | ["columns", str()] | ["columns", _, "expr"]:
                computed = [*_entries(site.maps[2].get("columns"))]
                place = computed.index(keys[1]) if keys[1:] and keys[1] in computed else 0
                later = {Thing("column", each, self.name) for each in computed[place:]}
                new = {str(each): Thing("column", each, self.name) for each in computed[:place]}
                functions = WINDOWS if keys[1:] else SCALARS
                return Role(TODAY | new | columns, functions, fits=lambda each: each not in later)
            case ["assert", "measure" | "by"] | ["partition_by" | "cluster_by"]:
                return Role(columns)
            case ["measures"]:
                own = {m.name for m in known.ir.metrics if m.grain == self.base}
                return Role(known.metrics, fits=lambda each: each.name in own)
        return _NO_NAMES

    def _is_a_time(self, thing: Thing) -> bool:
        is_time = str(getattr(thing.node, "type", "")) in ("date", "timestamp")
        is_summary = isinstance(getattr(thing.node, "origin", None), Aggregate)
        return is_time and (is_summary or thing in self.flattened.values())

    def _children(self, parent: str) -> Iterator[tuple[Relationship, str]]:
        for link in self.known.ir.relationships:
            if link.to_entity == parent and link.cardinality != "one_to_many":
                yield link, link.from_entity
            elif link.from_entity == parent and link.cardinality != "many_to_one":
                yield link, link.to_entity

    def _summarized(self) -> dict[str, Thing]:
        """The child's fields, and its parents' as `relationship.field`."""
        child, known = self.base, self.known
        for name in reversed(_texts(self.site.maps[3].get("summarize"))):
            child = next((each for link, each in self._children(child) if link.name == name), "")
        names = known.fields(child)
        for link, parent in _to_one(child, known):
            names |= qualified(link.name, known.fields(parent))
            names.setdefault(link.name, known.relationships[link.name])
        return names


def _to_one(entity: str, known: Vocabulary) -> Iterator[tuple[Relationship, str]]:
    return ((each.relationship, each.parent) for each in parents_of(entity, known.ir, NOWHERE))


def _relationships(known: Vocabulary, fitting: Sequence[Relationship]) -> Role:
    names = {each.name for each in fitting}
    return Role(known.relationships, fits=lambda each: each.name in names)


def _texts(value: object) -> list[str]:
    listed = value if isinstance(value, Items) else [value]
    return [str(each) for each in listed if isinstance(each, Text)]


def _entries(value: object) -> Keys:
    return value if isinstance(value, Keys) else Keys()
