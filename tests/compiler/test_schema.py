"""The JSON Schemas agree with the parser."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

from bloomery_core.analysis.json_schema import all_spec_schemas, spec_json_schema
from bloomery_core.base.errors import SpecParseError
from bloomery_core.spec import SpecKind, load_project
from bloomery_core.spec.project import DOCUMENTS as MODELS
from bloomery_core.typecheck.links import BUILT_IN
from tests.compiler.mutation import DOCUMENTS, mutated

VALIDATORS = {
    next(key for key in MODELS[kind].model_fields if key.endswith("_version")): (
        Draft202012Validator(schema)
    )
    for kind, schema in all_spec_schemas().items()
}
# JSON Schema cannot compare one value with another.
ABOUT_VALUES = re.compile(
    "defined twice|before the warning|ends before|determines itself|among the operands"
    "|belongs to a mapping|is reserved|no effect on a type1|to end its version"
)


def schema_errors(document):
    marked = [each for key, each in VALIDATORS.items() if key in document]
    return list(marked[0].iter_errors(document)) if marked else ["no version key"]


def parser_errors(document):
    try:
        project = load_project({"a.yaml": json.dumps(document)})
    except SpecParseError as error:
        return [each.message for each in error.failures if not ABOUT_VALUES.search(each.message)]
    # The schema also knows the transforms, which the typechecker looks up.
    fields = [field for mapping in project.mappings for field in mapping.all_fields.values()]
    return [link for field in fields for link in field.transform if link.name not in BUILT_IN]


@pytest.mark.parametrize("kind", SpecKind)
def test_each_schema_is_valid_sorted_and_explains_every_key(kind):
    schema = spec_json_schema(kind.value)
    Draft202012Validator.check_schema(schema)

    assert json.dumps(schema) == json.dumps(schema, sort_keys=True)
    assert "v1" in schema["$id"]
    for model in (schema, *schema.get("$defs", {}).values()):
        assert all(key["description"] for key in model.get("properties", {}).values())


def test_the_sample_with_its_shorthands_is_valid():
    assert [schema_errors(document) for document in DOCUMENTS] == [[]] * len(DOCUMENTS)


def test_a_misspelt_transform_is_invalid():
    document = json.loads(json.dumps(DOCUMENTS[1]).replace('"trim"', '"tirm"'))
    assert schema_errors(document)


def disagreements(seed):
    for document in (each for each in mutated(seed) if each not in DOCUMENTS):
        of_schema, of_parser = schema_errors(document), parser_errors(document)
        if bool(of_schema) != bool(of_parser):
            yield seed, of_schema, of_parser


def test_schema_and_parser_accept_the_same_documents():
    assert [each for seed in range(200) for each in disagreements(seed)] == []
