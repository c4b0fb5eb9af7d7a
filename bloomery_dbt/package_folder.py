"""Keeps the generated package equal to the specs, and compiles only when it may not be."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bloomery_core.base.errors import SpecWarning
from bloomery_core.project.folder import Layout, ProjectFolder, is_unchanged, read_folder
from bloomery_core.project.output_folder import take_lock, write_artifacts, writing_to
from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.engine_facts import facts_file

if TYPE_CHECKING:
    from bloomery_core.emit import EmittedArtifact
    from bloomery_dbt.outer_project import OuterProject

LOCAL_PATH = ".bloomery/dbt"
"""What `packages.yml` declares."""


class Stamp(NamedTuple):
    """What the package was last made from, and what it then held. Most are digests."""

    specs: str = ""
    layout: Layout = Layout("", "", None)
    engine: str = ""
    outer_project: str = ""
    files: str = ""


@dataclass(frozen=True)
class PackageFolder:
    root: Path
    install_path: str
    """dbt's `packages-install-path`."""
    specs_package: Path | None = None
    """The installed package that has the specs, where the project itself has none."""
    is_hooked: bool = True
    """False where another program parses for dbt. The package must then do without the plugin."""

    @property
    def specs_root(self) -> Path:
        return self.specs_package or self.root

    @property
    def installed(self) -> Path:
        return self.root / self.install_path / PACKAGE_NAME

    def locked(self) -> AbstractContextManager[object]:
        """Hold this while writing or reading: another command may be for another engine."""
        if not os.access(self.root, os.W_OK):
            return nullcontext()
        with writing_to(self._state):
            self._state.mkdir(exist_ok=True)
            return take_lock(self._state / "dbt.lock")

    def declare(self) -> None:
        """Write the one file that `dbt deps` reads. It runs before there is a profile."""
        from bloomery_dbt.emitter import PROJECT_FILE

        path, content = self.root / LOCAL_PATH / PROJECT_FILE.path, PROJECT_FILE.content.encode()
        with writing_to(path.parent):
            if not path.is_file() or path.read_bytes() != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)

    def refresh(self, engine: str) -> tuple[SpecWarning, ...]:
        """Bring the package up to date. Returns the warnings, if it had to compile."""
        last = self.stamp()
        is_same = bool(last.specs) and is_unchanged(self.specs_root, last.layout, last.specs)
        folder = None if is_same else read_folder(self.specs_root)
        outer = None if self.is_hooked else self._outer_project()
        host = engine, digest_of([repr(outer)])
        with writing_to(self._state):
            home = self._home()
            is_intact = last.files == _folder_digest(home)
            is_current = folder is None or folder.digest == last.specs
            if is_intact and is_current and host == (last.engine, last.outer_project):
                return ()
            folder = folder or read_folder(self.specs_root)
            artifacts, warnings = _compile(folder, engine, outer, home if is_intact else None)
            if is_intact:
                write_artifacts(home, artifacts)
            else:
                self._replace(home, artifacts)
            stamp = Stamp(folder.digest, Layout.of(folder.settings), *host, _folder_digest(home))
            (self._state / "dbt.stamp").write_text(json.dumps(stamp), "ascii")
        return warnings

    def _outer_project(self) -> "OuterProject":
        from bloomery_dbt.outer_project import read_outer_project

        return read_outer_project(self.root)

    def stamp(self) -> Stamp:
        """One that is missing or damaged matches nothing."""
        try:
            specs, layout, *others = json.loads((self._state / "dbt.stamp").read_bytes())
            return Stamp(specs, Layout(*layout), *others)
        except (OSError, ValueError, TypeError):
            return Stamp()

    @property
    def _state(self) -> Path:
        return (self.root / LOCAL_PATH).parent

    def _home(self) -> Path:
        """Where dbt will read the package: behind a link or, lacking links, in a folder."""
        installed, local = self.installed, self.root / LOCAL_PATH
        # `dbt deps` links by absolute path, which in a copied project leads to the original.
        if installed.is_symlink() and installed.resolve() != local.resolve():
            installed.unlink()
        if not os.path.lexists(installed):
            installed.parent.mkdir(parents=True, exist_ok=True)
            try:
                way = os.path.relpath(local.resolve(), installed.parent.resolve())
                installed.symlink_to(way, target_is_directory=True)
            except (OSError, ValueError):
                installed.mkdir()
        return local if installed.is_symlink() else installed

    def _replace(self, home: Path, artifacts: list["EmittedArtifact"]) -> None:
        """Only the stamp may be at fault, so the old package stays until the new one is whole."""
        draft = self._state / "dbt.draft"
        shutil.rmtree(draft, ignore_errors=True)
        write_artifacts(draft, artifacts)
        if home.exists():
            shutil.rmtree(home)
        shutil.move(draft, home)


def _compile(
    folder: ProjectFolder, engine: str, outer: "OuterProject | None", intact_package: Path | None
) -> tuple[list["EmittedArtifact"], tuple[SpecWarning, ...]]:
    from bloomery_dbt.emitter import project_files
    from bloomery_dbt.part_index import PartIndex

    ir = folder.rebuild_ir()
    if outer:
        files = project_files(folder.settings, ir, engine, outer=outer)
        return [*files, facts_file(engine)], ir.warnings + outer.warnings
    parts = PartIndex(engine, intact_package)
    files = project_files(folder.settings, ir, engine, parts.reuse)
    return [*files, parts.artifact(), facts_file(engine)], ir.warnings


def _folder_digest(folder: Path) -> str:
    """Of names and contents. Sizes and times can stay the same through an edit."""
    paths = sorted(
        f"{parent}/{name}"
        for parent, _, names in os.walk(folder)
        for name in names
        if not name.endswith(".lock")
    )
    start = len(str(folder))
    return digest_of(part for path in paths for part in (path[start:], content_of(path)))


def content_of(path: Path | str) -> bytes:
    try:
        with FileIO(path) as file:  # half the cost of a Path, for a thousand files in each command
            return file.readall()
    except FileNotFoundError:  # a link to nothing, such as an editor's lock
        return b""


def digest_of(parts: Iterable[str | bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(os.fsencode(part) + b"\0")
    return total.hexdigest()
