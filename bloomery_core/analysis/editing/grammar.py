"""The keys and the fixed values that a place in a document takes, read off its JSON Schema."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from bloomery_core.analysis.editing.outline import Site
from bloomery_core.analysis.editing.words import CURSOR
from bloomery_core.analysis.json_schema import schema_of
from bloomery_core.spec.model import SpecModel, keys_of
from bloomery_core.spec.project import DOCUMENTS
from bloomery_core.spec.written import Items, Keys, Text

Schema = dict[str, Any]
_schema_of = cache(schema_of)


def versions() -> dict[str, type[SpecModel]]:
    """Each kind of spec, by the key that marks it."""
    keys = ((key, model) for model in DOCUMENTS.values() for key in keys_of(model))
    return {key: model for key, model in keys if key.endswith("_version")}


def model_of(site: Site) -> type[SpecModel] | None:
    """That of the spec document which `site` is in, if it says."""
    top = site.holders[0] if site.holders else ()
    return next((model for key, model in versions().items() if key in top), None)


def keys_at(site: Site, model: type[SpecModel] | None) -> dict[str, str]:
    """Those that the map of a key may have, with their descriptions. Required ones come first."""
    if model is None:
        kinds = {} if site.path else versions()
        return {
            key: _schema_of(each)["properties"][key]["description"] for key, each in kinds.items()
        }
    found: dict[str, str] = {}
    for schema in _schemas_at(site, model):
        properties = schema.get("properties", {})
        for key in (*schema.get("required", ()), *properties):
            found.setdefault(key, properties.get(key, {}).get("description", ""))
    return found


def values_at(site: Site, model: type[SpecModel] | None) -> list[str]:
    found: list[object] = []
    for schema in _schemas_at(site, model) if model else ():
        choices = schema.get("enum", [schema["const"]] if "const" in schema else [])
        found += ["true", "false"] if "yes" in choices else choices
        found += ["decimal(12,2)"] * schema.get("pattern", "").startswith("^decimal")
    return [*dict.fromkeys(map(str, found))]


def _schemas_at(site: Site, model: type[SpecModel]) -> list[Schema]:
    root = _schema_of(model)
    found = [root]
    for step, holder in zip(site.path, site.holders, strict=False):
        inner = (_under(each, step) for each in _fitting(found, holder))
        found = [each for schema in inner for each in _alternatives(schema, root)]
    return _fitting(found, site.holders[-1]) if site.is_key else found


def _under(schema: Schema, step: str | int) -> Schema:
    if isinstance(step, int):
        inner = schema.get("items")
    else:
        inner = schema.get("properties", {}).get(step) or schema.get("additionalProperties")
    return inner if isinstance(inner, dict) else {}


def _alternatives(schema: Schema, root: Schema) -> Iterator[Schema]:
    if "$ref" in schema:
        yield from _alternatives(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    elif "anyOf" in schema and "properties" not in schema:
        for each in schema["anyOf"]:
            yield from _alternatives(each, root)
    elif schema:
        yield schema


def _fitting(schemas: list[Schema], written: Keys | Items) -> list[Schema]:
    """Of several kinds of map, such as rules, those that agree best with what is written."""

    def misfits(schema: Schema) -> int:
        assert isinstance(written, Keys)
        properties, count = schema["properties"], 0
        for key, value in written.items():
            known = properties.get(key, {"enum": []})
            choices = known.get("enum", [known["const"]] if "const" in known else None)
            is_typed = CURSOR in key or (isinstance(value, Text) and CURSOR in value)
            is_foreign = key not in properties and CURSOR not in key
            count += is_foreign or 2 * (
                not is_typed and choices is not None and value not in choices
            )
        return count

    maps = [each for each in schemas if "properties" in each]
    if len(maps) < 2 or isinstance(written, Items):
        return schemas
    least = min(map(misfits, maps))
    return [each for each in maps if misfits(each) == least]
