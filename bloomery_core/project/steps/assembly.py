"""The files of a steps folder become a registry."""

import ast
import difflib
import importlib.util
import posixpath
from collections.abc import Iterator, Mapping

from bloomery_core.base.errors import Failures, StepError, suggest
from bloomery_core.base.location import Location
from bloomery_core.ir.steps import Module
from bloomery_core.project.steps.derivation import AnnotatedModules
from bloomery_core.project.steps.modules import needed_by
from bloomery_core.spec.loader import load_model
from bloomery_core.steps.bodies import Body
from bloomery_core.steps.definition import Definition
from bloomery_core.steps.directives import directives_of, in_stated_dialect
from bloomery_core.steps.manifest import StepManifest
from bloomery_core.steps.registry import StepRegistry


def assemble_registry(sources: Mapping[str, str], folder: str) -> StepRegistry:
    """`sources` holds the text of each file in `folder`. Both are paths from the project's root."""
    failures, definitions = Failures(), list[Definition]()
    modules = {module.name: module for module in _modules(sources, folder, failures)}
    is_readable = not failures.found
    bodies = {_stem(path): Body(sources[path], Location(path)) for path in _having(sources, ".sql")}
    for path in _having(sources, ".yaml", ".yml"):
        body = bodies.pop(_stem(path), None)
        with failures.gathering():
            manifest = load_model(StepManifest, sources[path], path)
            definitions.append(_written(manifest, body, modules))

    annotated = AnnotatedModules(modules if is_readable else {}, failures)
    definitions += annotated.python_models(failures)
    for body in bodies.values():
        with failures.gathering():
            # A module that failed may hold its schema.
            if (is_readable and annotated.is_complete) or "output_schema" not in directives_of(
                body
            ):
                definitions.append(annotated.sql_model(in_stated_dialect(body)))
    failures.add(*_duplicates(definitions))
    failures.raise_any()
    return StepRegistry.of(definitions)


def _written(
    manifest: StepManifest, body: Body | None, modules: Mapping[str, Module]
) -> Definition:
    allowed = {"per_row", "dialect"} if manifest.kind == "sql_model" else set()
    if body and (manifest.entrypoint or directives_of(body).keys() - allowed):
        raise StepError(
            f"this SQL is named as the body of '{manifest.ref}', and cannot be",
            at=body.place(),
            hint="rename the file: a python_model has no SQL, "
            "and directives other than `per_row` and `dialect` replace a manifest",
        )
    module, _, function = (manifest.entrypoint or "").partition(":")
    if module not in modules:
        # It may be installed only where the host runs, so just a near miss is refused.
        near = difflib.get_close_matches(module, modules, n=1, cutoff=0.75)
        if near and not importlib.util.find_spec(module.partition(".")[0]):
            message, hint = f"there is no module '{module}'", f"did you mean '{near[0]}'?"
            raise StepError(message, at=manifest.at("entrypoint"), hint=hint)
        return manifest.definition(body and in_stated_dialect(body))
    names = _top_level_names(modules[module])
    if not names & {function, "*", "__getattr__"}:
        message = f"{modules[module].path} has no function '{function}'"
        raise StepError(message, at=manifest.at("entrypoint"), hint=suggest(function, names))
    return manifest.definition(None, needed_by(module, modules))


def _modules(sources: Mapping[str, str], folder: str, failures: Failures) -> Iterator[Module]:
    for path in _having(sources, ".py"):
        try:
            ast.parse(sources[path], path)
        except (SyntaxError, ValueError) as error:
            at = Location(path, getattr(error, "lineno", 0) or 1, getattr(error, "offset", 0) or 1)
            message = f"this is not valid Python: {error.args[0]}"
            failures.add(StepError(message, at=at, hint="correct the syntax"))
            continue
        inside = posixpath.relpath(_stem(path), folder)
        if name := inside.removesuffix("__init__").strip("/").replace("/", "."):
            yield Module(path, name, sources[path])


def _top_level_names(module: Module) -> set[str]:
    """All that the module may bind, without running it."""
    names = set()
    for node in ast.walk(ast.parse(module.source)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.alias):
            names.add(getattr(node, "asname", None) or node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def _duplicates(definitions: list[Definition]) -> Iterator[StepError]:
    first: dict[str, Definition] = {}
    for each in definitions:
        if (other := first.setdefault(each.use, each)) is not each:
            message = f"step '{each.use}' is defined twice; the other is at {other.at}"
            yield StepError(message, at=each.at, hint="rename one, or give it another version")


def _having(sources: Mapping[str, str], *suffixes: str) -> list[str]:
    return sorted(path for path in sources if path.lower().endswith(suffixes))


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]
