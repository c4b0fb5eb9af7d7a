"""An import from start to end."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from bloomery.onboarding.importing import DbtImportError, verifying
from bloomery.onboarding.importing.dbt_commands import Dbt
from bloomery.onboarding.importing.files import earlier_imports
from bloomery.onboarding.importing.manifest import Manifest, Node
from bloomery.onboarding.importing.originals import Originals
from bloomery.onboarding.importing.planning import Planner
from bloomery.onboarding.importing.report import ImportReport, RowComparison
from bloomery.onboarding.scaffold.existing_project import adopt
from bloomery.targets.hosts import host_of, open_warehouse
from bloomery_core.project.folder import ProjectFolder, read_folder
from bloomery_core.project.root import SETTINGS_FILE, is_project
from bloomery_core.spec import load_settings


def import_dbt(
    path: str | os.PathLike[str] = ".",
    *,
    select: Sequence[str] = (),
    exclude: Sequence[str] = (),
    target: str | None = None,
    variables: str | None = None,
    verify: bool = False,
    progress: Callable[[str], None] = lambda step: None,
) -> ImportReport:
    """Write specs and SQL models for the models of the dbt project at `path`.

    `select`, `exclude` and `variables` are as dbt's own options take them. Only `verify` writes
    to the warehouse. `progress` is told of each step as it begins.
    """
    root = Path(path).resolve()
    if host_of(root) != "dbt":
        raise DbtImportError(
            f"'{root}' has no dbt_project.yml",
            hint="change into the dbt project, or name its folder",
        )
    select, exclude = ([each] if isinstance(each, str) else each for each in (select, exclude))
    folder = _folder(root)
    with TemporaryDirectory() as scratch, chdir(root):
        dbt = Dbt(root, Path(scratch), target, variables, progress)
        data, ids = dbt.compile(select, exclude)
        models = yaml.safe_load((root / "dbt_project.yml").read_bytes()).get("models") or {}
        manifest = Manifest(data, models.get("+grants") or models.get("grants"))
        selected = [node for node in manifest.nodes.values() if node.id in ids]
        with open_warehouse(folder, target) as warehouse:
            originals = Originals(manifest, warehouse)
            _require_inputs(selected, originals)
            files, report = Planner(folder, originals, selected, progress).plan()
        if report.files:
            setup = adopt(root, "dbt")
            if setup and (root / "package-lock.yml").exists():
                setup.append("the next `dbt deps` adds the generated package to package-lock.yml")
            report = replace(report, setup=tuple(setup))
            _write(root, files.specs | files.steps)
        if verify:
            report = replace(report, comparisons=_verified(selected, manifest, dbt))
    return report


def _folder(root: Path) -> ProjectFolder:
    if is_project(root):
        return read_folder(root)
    settings = load_settings("", SETTINGS_FILE)
    for name in (settings.specs, settings.steps):
        if any(each.suffix for each in (root / name).rglob("[!.]*")):
            raise DbtImportError(
                f"the folder '{name}' has files, which bloomery would take for its own",
                hint=f"run `bloomery init .`, and name other folders in {SETTINGS_FILE} if need be",
            )
    return ProjectFolder(root, settings, {}, {}, ())


def _require_inputs(selected: Sequence[Node], originals: Originals) -> None:
    """The warehouse is what tells each column's type."""
    read = {each for node in selected for each in node.ancestors if each.kind != "model"}
    absent = sorted(each.name for each in read if not originals.is_built(each))
    if absent and not any(map(originals.is_built, selected)):
        raise DbtImportError(
            f"the warehouse does not have {', '.join(absent[:5])}{', ...' * bool(absent[5:])}",
            hint="run `dbt seed` and `dbt build` first, so that there are rows to compare with",
        )


def _write(root: Path, texts: Mapping[str, str]) -> None:
    """All of the files or none, since a part of them may not compile."""
    written = []
    try:
        for name, text in texts.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            with (root / name).open("x", encoding="utf-8", newline="\n") as file:
                written.append(root / name)
                file.write(text)
    except BaseException:
        for path in written:
            path.unlink()
        raise


def _verified(selected: Sequence[Node], manifest: Manifest, dbt: Dbt) -> tuple[RowComparison, ...]:
    folder = _folder(dbt.root)
    marks = earlier_imports(chain(folder.sources.values(), folder.step_sources.values()))
    names = {
        n: marks[n.id, False] for n in selected if n.kind == "model" and (n.id, False) in marks
    }
    if not names:
        return ()
    try:
        built = dbt.run({*names.values(), *(node.data["name"] for node in names)})
    except DbtImportError as error:  # the files are written, so the report must still be seen
        return tuple(
            RowComparison(each.name, error=" ".join(error.message.split())) for each in names
        )
    with open_warehouse(folder, dbt.target) as warehouse:
        originals, found = Originals(manifest, warehouse), []
        for node, name in names.items():
            dbt.progress(f"comparing {node.name}")
            found.append(verifying.verify(node, name, built, originals))
    return tuple(found)
