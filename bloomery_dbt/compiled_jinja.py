"""dbt compiles each macro, model, test and hook that it runs anew in every command."""

import marshal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from importlib.util import MAGIC_NUMBER
from types import CodeType
from typing import Any

from dbt_common.clients import jinja
from jinja2 import Environment

from bloomery_core.project import user_cache
from bloomery_dbt import GENERATED, PACKAGE_NAME
from bloomery_dbt.patching import patched

_KIND = "jinja"
_OUR_STARTS = f"-- {GENERATED}", "{% if bloomery."
"""Of our files, and of our hooks."""
_MOST_KEPT = 10_000
"""Those of about a thousand entities."""


@contextmanager
def jinja_compiled_once() -> Iterator[None]:
    usual, has_added = jinja.get_environment, False

    def code_of(environment: Environment, node: Any, text: str) -> CodeType:
        nonlocal has_added
        if not _is_shared(node, text):
            return Environment.compile(environment, text)
        key = f"{_compilers()} {text}"
        if kept := user_cache.recall(_KIND, key):
            code: CodeType = marshal.loads(kept)
        else:
            code, has_added = Environment.compile(environment, text), True
            user_cache.keep(_KIND, key, marshal.dumps(code))
        return code

    def environment_of(node: Any = None, capture_macros: bool = False, native: bool = False) -> Any:
        environment: Any = usual(node, capture_macros, native)
        if not (capture_macros or native or jinja.MACRO_DEBUGGING):  # each gives other code
            environment.compile = partial(code_of, environment, node)
        return environment

    with patched(jinja, "get_environment", environment_of):
        try:
            yield
        finally:
            if has_added:
                user_cache.forget_all_but_newest(_KIND, _MOST_KEPT)


def _is_shared(node: Any, text: str) -> bool:
    """The project's own macros, and the hooks that it gives our models, may be private."""
    package = getattr(node, "package_name", "")
    if hasattr(node, "macro_sql"):
        return package in (PACKAGE_NAME, "dbt") or package.startswith("dbt_")
    return package == PACKAGE_NAME and text.startswith(_OUR_STARTS)


@cache
def _compilers() -> tuple[object, ...]:
    return MAGIC_NUMBER, version("jinja2"), version("dbt-common")
