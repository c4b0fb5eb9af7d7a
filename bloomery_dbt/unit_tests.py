"""Lets the project's unit tests name a generated model. dbt looks only in the test's package."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dbt.parser import unit_tests
from dbt.parser.unit_tests import UnitTestManifestLoader

from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.patching import patched


@contextmanager
def generated_models_testable() -> Iterator[None]:
    find, parse = unit_tests.find_tested_model_node, UnitTestManifestLoader.parse_unit_test_case

    def find_ours_too(manifest: Any, project: str, model: str) -> Any:
        return find(manifest, project, model) or find(manifest, PACKAGE_NAME, model)

    def parse_as_ours(self: Any, case: Any) -> None:
        parse(self, case)
        tested = self.manifest.nodes[case.depends_on.nodes[0]]
        if tested.package_name == PACKAGE_NAME:
            # The model's SQL relies on its package's macros, and those on its declared columns.
            test = self.unit_test_manifest.nodes[case.unique_id]
            test.package_name, test.columns = PACKAGE_NAME, tested.columns

    with (
        patched(unit_tests, "find_tested_model_node", find_ours_too),
        patched(UnitTestManifestLoader, "parse_unit_test_case", parse_as_ours),
    ):
        yield
