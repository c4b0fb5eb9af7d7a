"""Runs inside each dbt command, so that dbt parses a package that matches the specs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from dbt.adapters.factory import get_adapter
from dbt.config.project import Project
from dbt.config.runtime import RuntimeConfig
from dbt.contracts.graph.manifest import Manifest
from dbt.contracts.graph.semantic_manifest import SemanticManifest
from dbt.exceptions import ParsingError, TargetNotFoundError
from dbt.flags import get_flags
from dbt.parser.manifest import ManifestLoader
from dbt_common.events.base_types import EventLevel
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note
from dbt_common.exceptions import DbtRuntimeError

from bloomery_core.base.engine_names import DEFAULT_ENGINE
from bloomery_core.base.engine_versions import require_version
from bloomery_core.base.errors import BloomeryError, batch
from bloomery_core.project.root import is_project
from bloomery_dbt import PACKAGE_NAME, host_project, project_semantics, project_sources
from bloomery_dbt.compiled_jinja import jinja_compiled_once
from bloomery_dbt.engine_facts import EngineFacts, read_facts
from bloomery_dbt.namesakes import namesakes_allowed
from bloomery_dbt.package_folder import LOCAL_PATH, PackageFolder, Stamp
from bloomery_dbt.patching import patched
from bloomery_dbt.profile import declared_engine
from bloomery_dbt.retry import sources_read_again
from bloomery_dbt.table_index import TableIndex
from bloomery_dbt.unit_tests import generated_models_testable

_BUILDS = ("build", "run", "snapshot")


def attach(command: click.Context) -> None:
    project, profile = command.obj["project"], command.obj["profile"]
    name = command.obj["flags"].WHICH
    if name in ("clean", "serve"):
        return
    package = PackageFolder(Path(project.project_root).resolve(), project.packages_install_path)
    with _reported(package.root):
        if is_project(package.root) and not host_project.wants_package(project):
            return
        if name == "deps":
            command.with_resource(_installing_watched(package, project))
            return
        package = replace(
            package,
            specs_package=host_project.specs_package(project),
            is_hooked=not getattr(command.obj["flags"], "USE_V2_PARSER", False),
        )
    if not (package.specs_package or is_project(package.root)):
        return
    with _reported(package.specs_root), package.locked():
        generated = _refresh(package, profile.credentials.type)
        engine = read_facts(package.installed)
    host_project.anchor_database(profile.credentials, engine, package.root)
    command.with_resource(_parsing_watched(package, generated))
    command.with_resource(generated_models_testable())
    command.with_resource(namesakes_allowed())
    command.with_resource(jinja_compiled_once())
    if name == "retry":
        command.with_resource(sources_read_again())


@contextmanager
def _installing_watched(package: PackageFolder, project: Project) -> Iterator[None]:
    """The project, or a package that `dbt deps` has only just fetched, may list ours."""
    from dbt.deps.local import LocalPinnedPackage

    resolve, is_listed = LocalPinnedPackage.resolve_path, False

    def resolve_declared(self: LocalPinnedPackage, *arguments: Any) -> Any:
        nonlocal is_listed
        path = resolve(self, *arguments)  # type: ignore[no-untyped-call]
        if Path(path).resolve() == (package.root / LOCAL_PATH).resolve():
            is_listed = True
            with _reported(package.root), package.locked():
                package.declare()
        return path

    with patched(LocalPinnedPackage, "resolve_path", resolve_declared):
        yield
    if is_listed:
        _generate_for_linters(package, project)


def _generate_for_linters(package: PackageFolder, project: Project) -> None:
    """Tools such as SQLFluff parse the project after `dbt deps`, and run no plugin.

    There is no profile yet, so the engine is a guess. The next dbt command corrects it.
    """
    try:
        package = replace(package, specs_package=host_project.specs_package(project))
        if is_project(package.specs_root):
            with package.locked():
                _refresh(package, declared_engine(package.root) or DEFAULT_ENGINE)
    except BloomeryError as error:
        from bloomery_core.project.report import render_error

        _warn(render_error(error, package.specs_root))


@contextmanager
def _parsing_watched(package: PackageFolder, generated: Stamp) -> Iterator[None]:
    """dbt offers plugins no hook around parsing, so wrap its parser for this one command."""
    parse, validate = ManifestLoader.get_full_manifest, SemanticManifest.validate

    def validate_later(self: SemanticManifest) -> bool:
        return project_semantics.is_shared(self.manifest) or validate(self)

    def parse_current(config: RuntimeConfig, **options: Any) -> Manifest:
        with _reported(package.specs_root), package.locked():
            # Another command may have come between, and `dbt retry` switches to its own target.
            if (config.credentials.type, package.stamp()) != (generated.engine, generated):
                _refresh(package, config.credentials.type)
            engine = read_facts(package.installed)
            host_project.anchor_database(config.credentials, engine, package.root)
            host_project.pin_settings(config, package.installed)
            if package.specs_package:
                ours = config.vars.vars.setdefault(PACKAGE_NAME, {})
                ours["bloomery_project"] = package.specs_package.name
            try:
                with patched(SemanticManifest, "validate", validate_later):
                    manifest = parse(config, **options)
            except TargetNotFoundError as error:
                if missing := host_project.missing_inputs(package.specs_root, error.target_name):
                    raise batch(missing) from error
                raise
            _fit_into_project(manifest, config, engine)
            if not (config.cli_vars or package.specs_package):
                flags = get_flags()  # type: ignore[no-untyped-call]
                index = TableIndex(
                    package.root, Path(flags.PROFILES_DIR), flags.PROFILE, flags.TARGET
                )
                index.keep(package.stamp().specs, config, manifest)
        return manifest

    with patched(ManifestLoader, "get_full_manifest", staticmethod(parse_current)):
        yield


def _fit_into_project(manifest: Manifest, config: Any, engine: EngineFacts) -> None:
    """This comes after dbt has saved the manifest for partial parsing, so none of it sticks."""
    adapter: Any = get_adapter(config)
    host_project.restore_test_descriptions(manifest)
    host_project.keep_audiences(manifest)
    if not config.quoting["identifier"]:
        host_project.quote_names(manifest, adapter)
    following_by_name = project_sources.adopt_sources(manifest)
    if project_semantics.is_shared(manifest):
        left_out = project_semantics.give_way(manifest)
        if left_out and config.args.WHICH in (*_BUILDS, "parse"):
            _warn(
                "The project has its own, so bloomery leaves these out of dbt's semantic layer: "
                f"{', '.join(left_out)}. `bloomery query` still answers from the specs. To leave "
                "out all of them, set `dbt: {semantic_layer: false}` in bloomery.yaml."
            )
        if not SemanticManifest(manifest).validate():
            raise ParsingError("Semantic Manifest validation failed.")
    if config.args.WHICH in _BUILDS:
        with adapter.connection_named(PACKAGE_NAME):
            _check_engine(adapter, engine)
            for source in following_by_name:
                project_sources.require_no_table(adapter, source)


def _check_engine(adapter: Any, engine: EngineFacts) -> None:
    if engine.oldest_version:  # a service has only today's
        _, cursor = adapter.connections.add_select_query(engine.version_query)
        require_version(engine.name, engine.oldest_version, cursor.fetchall()[0][0])


def _refresh(package: PackageFolder, engine: str) -> Stamp:
    if warnings := package.refresh(engine):
        from bloomery_core.project.report import render_warnings

        for text in render_warnings(warnings, package.specs_root):
            _warn(text)
    return package.stamp()


def _warn(text: str) -> None:
    fire_event(Note(msg=text), level=EventLevel.WARN)


@contextmanager
def _reported(root: Path) -> Iterator[None]:
    """dbt prints its own kind of error without a traceback."""
    try:
        yield
    except BloomeryError as error:
        from bloomery_core.project.report import render_error

        raise DbtRuntimeError(render_error(error, root)) from error
