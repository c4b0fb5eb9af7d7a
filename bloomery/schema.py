"""JSON Schemas of the spec documents."""

from bloomery_core.schema import JsonDict, all_spec_schemas, spec_json_schema
from bloomery_core.spec import SpecKind

__all__ = ["JsonDict", "SpecKind", "all_spec_schemas", "spec_json_schema"]
