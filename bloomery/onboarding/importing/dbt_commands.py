"""Runs dbt in this process, with artifacts of its own, so that the project's `target/` stays."""

import io
import json
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bloomery.onboarding.importing import DbtImportError
from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.profile import profiles_folder

_SILENT = ("--log-level=none", "--log-level-file=none", "--no-send-anonymous-usage-stats")
_VERBS = {"compile": "compiling", "run": "building"}


@dataclass(frozen=True)
class Built:
    relation: str | None
    error: str | None


@dataclass(frozen=True)
class Dbt:
    root: Path
    scratch: Path
    target: str | None
    variables: str | None
    progress: Callable[[str], None]

    def compile(self, select: Sequence[str], exclude: Sequence[str]) -> tuple[Any, list[str]]:
        """The manifest, and the ids of the selected models and snapshots."""
        self.progress("reading the dbt project")
        with suppress(OSError):  # with it, dbt parses only what has changed
            shutil.copy(self.root / "target" / "partial_parse.msgpack", self.scratch)
        listed = self._result(
            "ls",
            *("--resource-type", "model", "--resource-type", "snapshot"),
            *("--output", "json", "--output-keys", "unique_id", "fqn"),
            *(("--select", *select) if select else ()),
            *("--exclude", f"package:{PACKAGE_NAME}", *exclude),
        )
        if not (nodes := [*map(json.loads, listed)]):
            raise DbtImportError(
                "no dbt model or snapshot is selected",
                hint="`dbt ls` lists them, and takes the same --select and --exclude",
            )
        self._result(
            "compile",
            "--full-refresh",  # an incremental model then gives the query for all of its rows
            "--no-inject-ephemeral-ctes",
            *("--indirect-selection", "empty"),
            *("--select", *(f"+fqn:{'.'.join(node['fqn'])}" for node in nodes)),
        )
        manifest = json.loads((self.scratch / "manifest.json").read_bytes())
        return manifest, [node["unique_id"] for node in nodes]

    def run(self, names: Iterable[str]) -> dict[str, Built]:
        """Builds the models of these names, in any package, and all that they read."""
        results = self._result("run", "--select", *(f"+{name}" for name in names))
        models = {each.node.unique_id: each for each in results}

        @cache
        def error(key: str) -> str | None:
            """Its own, or that of the model because of which it was skipped."""
            if (result := models.get(key)) is None or result.status == "success":
                return None
            if result.status == "skipped":
                causes = filter(None, map(error, result.node.depends_on.nodes))
                return next(causes, "dbt skipped it")
            return str(result.message)

        return {key: Built(each.node.relation_name, error(key)) for key, each in models.items()}

    def _result(self, command: str, *arguments: str) -> Any:
        from dbt.cli.main import dbtRunner

        def show(event: Any) -> None:
            if event.info.name == "NodeStart":
                self.progress(f"{_VERBS[command]} {event.data.node_info.node_name}")

        options = {
            "--project-dir": self.root,
            "--profiles-dir": profiles_folder(self.root),
            "--target-path": self.scratch,
            "--log-path": self.scratch,
            "--target": self.target,
            "--vars": self.variables,
        }
        given = (part for key, value in options.items() if value for part in (key, str(value)))
        with redirect_stdout(io.StringIO()):
            outcome = dbtRunner(callbacks=[show]).invoke([command, *arguments, *given, *_SILENT])
        if outcome.exception:
            raise DbtImportError(
                f"`dbt {command}` fails:\n{outcome.exception}",
                hint="have `dbt build` pass first"
                + ", or leave that model out with --exclude" * (command == "compile"),
            )
        return outcome.result
