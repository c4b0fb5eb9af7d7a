"""Runs inside each dbt command, so that dbt parses a package that matches the specs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from dbt.adapters.factory import get_adapter
from dbt.config.runtime import RuntimeConfig
from dbt.contracts.graph.manifest import Manifest
from dbt.exceptions import TargetNotFoundError
from dbt.parser.manifest import ManifestLoader
from dbt_common.events.base_types import EventLevel
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note
from dbt_common.exceptions import DbtRuntimeError

from bloomery_core.errors import BloomeryError, batch
from bloomery_core.memory import collection_paused
from bloomery_dbt import PACKAGE_NAME, host_project
from bloomery_dbt.package_folder import PackageFolder


def attach(command: click.Context) -> None:
    project, profile = command.obj["project"], command.obj["profile"]
    name = command.obj["flags"].WHICH
    if name in ("clean", "serve"):
        return
    package = PackageFolder(Path(project.project_root).resolve(), project.packages_install_path)
    with _reported(package.root):
        if not host_project.wants_package(project):
            return
        with package.locked():
            if name == "deps":
                package.declare()
                return
            generated = _refresh(package, profile)
    host_project.anchor_database(profile.credentials, package.root)
    command.with_resource(_parsing_watched(package, generated))


@contextmanager
def _parsing_watched(package: PackageFolder, generated: tuple[str, ...]) -> Iterator[None]:
    """dbt offers plugins no hook around parsing, so wrap its parser for this one command."""
    original, parse = vars(ManifestLoader)["get_full_manifest"], ManifestLoader.get_full_manifest

    def parse_current(config: RuntimeConfig, **options: Any) -> Manifest:
        with _reported(package.root), package.locked(), collection_paused():
            # Another command may have come between, and `dbt retry` switches to its own target.
            if _state(package, config) != generated:
                _refresh(package, config)
            host_project.pin_settings(config, package.installed)
            try:
                manifest = parse(config, **options)
            except TargetNotFoundError as error:
                if missing := host_project.missing_models(package.root, error.target_name):
                    raise batch(missing) from error
                raise
        host_project.build_sources_first(manifest)
        host_project.restore_test_descriptions(manifest)
        if config.args.WHICH in ("build", "run", "snapshot"):
            with _reported(package.root):
                _check_engine(config)
        return manifest

    ManifestLoader.get_full_manifest = staticmethod(parse_current)  # type: ignore[method-assign]
    try:
        yield
    finally:
        ManifestLoader.get_full_manifest = original  # type: ignore[method-assign]


def _check_engine(config: Any) -> None:
    from bloomery_core.dialects import get_dialect

    adapter: Any = get_adapter(config)
    dialect = get_dialect(config.credentials.type)
    with adapter.connection_named(PACKAGE_NAME):
        _, cursor = adapter.connections.add_select_query(dialect.version_query)
        dialect.check_version(cursor.fetchall()[0][0])


def _refresh(package: PackageFolder, profile: Any) -> tuple[str, ...]:
    if warnings := package.refresh(profile.credentials.type, profile.target_name):
        from bloomery_core.report import render_warnings

        for text in render_warnings(warnings, package.root):
            fire_event(Note(msg=text), level=EventLevel.WARN)
    return _state(package, profile)


def _state(package: PackageFolder, profile: Any) -> tuple[str, ...]:
    return profile.credentials.type, profile.target_name, package.stamp()


@contextmanager
def _reported(root: Path) -> Iterator[None]:
    """dbt prints its own kind of error without a traceback."""
    try:
        yield
    except BloomeryError as error:
        from bloomery_core.report import render_error

        raise DbtRuntimeError(render_error(error, root)) from error
