"""The editor's documents, the projects that they belong to, and their diagnostics."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from bloomery.servers.lsp.positions import Positions
from bloomery.servers.lsp.projects import OpenProject
from bloomery_core import __version__
from bloomery_core.analysis.editing.assistant import Assistant
from bloomery_core.analysis.editing.fixes import marked_by
from bloomery_core.analysis.editing.grammar import versions
from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.location import Location
from bloomery_core.project.folder import plain_text, read_text
from bloomery_core.project.root import SETTINGS_FILE, find_project, is_project
from bloomery_core.project.session import Problem

_SPEC = re.compile(rf"^({'|'.join(versions())}):", re.MULTILINE)


class Document(NamedTuple):
    project: OpenProject
    name: str
    """As the compiler's errors name it."""
    uri: str
    text: str
    positions: Positions

    def location(self, start: int, end: int) -> types.Location:
        return types.Location(self.uri, self.positions.range(start, end))


class Server(LanguageServer):
    scratch: Path
    """Holds the SQL that is shown, until the server ends."""

    def __init__(self) -> None:
        # Whole texts: for changes, pygls would count lines at characters where editors do not.
        super().__init__("bloomery", __version__, types.TextDocumentSyncKind.Full)
        self.projects: dict[Path, OpenProject] = {}
        self._published: dict[Path, set[str]] = {}
        self._were_on_disk: dict[Path, bool] = {}
        """Whether each file was there when the editor last opened, changed or saved it."""

    def touched(self, uri: str) -> OpenProject | None:
        """Compile the project that a file is in."""
        if path := _path_of(uri):
            self._were_on_disk[path] = os.path.lexists(path)
        if (root := self._root_of(uri)) is None:
            return None
        if root not in self.projects:
            self.projects[root] = OpenProject(root, self._unsaved, self._publish)
        if self.may_change(self.projects[root], uri):
            self.projects[root].edited()
        return self.projects[root]

    def may_change(self, project: OpenProject, uri: str) -> bool:
        """The host's own models, and the many files that a build writes, change nothing."""
        path, folder = _path_of(uri), project.snapshot.folder
        if path is None or folder is None or path.parent == project.root:
            return path is not None
        if not project.snapshot.is_read:  # the settings may name other folders by now
            return True
        places = (folder.settings.specs, folder.settings.steps, folder.settings.catalog or "specs")
        inside = (
            [project.root / each for each in places] if is_project(project.root) else [project.root]
        )
        written = Path(to_fs_path(uri) or path)  # a spec may be a link to elsewhere
        return any(
            path.is_relative_to(each.resolve()) or written.is_relative_to(each) for each in inside
        )

    async def document(self, uri: str, *, waits: bool = True) -> Document | None:
        """None for a file that is not bloomery's. `waits` is for the compile of the latest edit."""
        root, path = self._root_of(uri), _path_of(uri)
        if root is None or path is None:
            return None
        project = self.projects.get(root) or self.touched(uri)
        assert project
        await project.is_known.wait()
        name = Path(os.path.relpath(path, root)).as_posix()
        if waits or name not in project.snapshot.texts:
            await project.current()
        names = (*project.snapshot.texts, SETTINGS_FILE)
        if name not in names:  # it may be reached through a link
            name = next((each for each in names if (root / each).resolve() == path), "")
        return self.file(project, name) if name and path.suffix.lower() != ".py" else None

    def file(self, project: OpenProject, name: str) -> Document:
        path = (project.root / name).resolve()
        uri, text = self._open().get(path) or (path.as_uri(), project.snapshot.texts.get(name))
        if text is None:
            text = ""
            with suppress(BloomeryError):
                text = read_text(project.root, name)
        text = plain_text(text)
        return Document(project, name, uri, text, Positions(text, self.workspace.position_codec))

    def assistant(self, document: Document) -> Assistant:
        return document.project.snapshot.assistant({document.name: document.text})

    def diagnostic(self, problem: Problem, document: Document) -> types.Diagnostic:
        at = problem.at if problem.at and problem.at.file else Location(document.name)
        is_error = isinstance(problem, BloomeryError)
        return types.Diagnostic(
            range=document.positions.range(*marked_by(problem.message, at, document.text)),
            message="\n".join(filter(None, (problem.message, problem.hint))),
            severity=types.DiagnosticSeverity.Error
            if is_error
            else types.DiagnosticSeverity.Warning,
            code=problem.code,
            source="bloomery",
        )

    def _publish(self, project: OpenProject) -> None:
        # A project may hold another, whose diagnostics are not this one's to clear.
        own = [
            path for path, (uri, _) in self._open().items() if self._root_of(uri) == project.root
        ]
        # An error about the project as a whole has no file.
        home = (
            SETTINGS_FILE
            if is_project(project.root) or not own
            else os.path.relpath(own[0], project.root)
        )
        by_file: dict[str, list[Problem]] = {}
        for problem in project.snapshot.problems:
            by_file.setdefault((problem.at and problem.at.file) or home, []).append(problem)
        found = {}
        for name, problems in by_file.items():
            document = self.file(project, name)
            found[document.uri] = [self.diagnostic(each, document) for each in problems]
        cleared = {*self._published.get(project.root, ()), *(self._open()[path][0] for path in own)}
        self._published[project.root] = {*found}
        for uri in sorted(cleared | found.keys()):
            params = types.PublishDiagnosticsParams(uri, found.get(uri, []))
            self.text_document_publish_diagnostics(params)

    def _open(self) -> dict[Path, tuple[str, str]]:
        """The address and the text of each open file."""
        documents = ((_path_of(each.uri), each) for each in self.workspace.text_documents.values())
        return {path: (each.uri, each.source) for path, each in documents if path}

    def _unsaved(self) -> dict[Path, str]:
        """A file that is deleted or renamed while it is open is gone, until it is edited."""
        return {
            path: text
            for path, (_, text) in self._open().items()
            if not self._were_on_disk.get(path) or os.path.lexists(path)
        }

    def _root_of(self, uri: str) -> Path | None:
        """With no bloomery.yaml above a spec, its folder is the project, as it is for `check`."""
        path, written = _path_of(uri), to_fs_path(uri)
        if path is None or written is None:
            return None
        # The folders as they are written come first, since `specs` may be a link to elsewhere.
        around = (each.resolve() for each in Path(written).parents if is_project(each))
        known = (each for each in path.parents if each in self.projects)
        root = next(around, None) or find_project(path.parent) or next(known, None)
        is_yaml = path.suffix.lower() in (".yaml", ".yml")
        if root is None and is_yaml and _SPEC.search(plain_text(self._unsaved().get(path, ""))):
            return path.parent
        return root


def _path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path).resolve() if path else None
