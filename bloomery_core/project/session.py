"""A project that is open in an editor, whose text changes with each key."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bloomery_core.analysis.editing.assistant import Assistant
from bloomery_core.analysis.editing.outline import without_entry
from bloomery_core.analysis.editing.vocabulary import Vocabulary
from bloomery_core.base.errors import BloomeryError, InvariantViolated, SpecWarning
from bloomery_core.base.reuse import Memory
from bloomery_core.ir.project import ProjectIR
from bloomery_core.project.folder import ProjectFolder, read_folder
from bloomery_core.project.root import SETTINGS_FILE
from bloomery_core.spec import Settings
from bloomery_core.spec.model import SpecModel
from bloomery_core.spec.passages import LINE_BREAK
from bloomery_core.steps.manifest import StepManifest

Problem = BloomeryError | SpecWarning
_MOST_SALVAGES = 6


@dataclass(frozen=True)
class Snapshot:
    """What one compile found."""

    folder: ProjectFolder | None = None
    """The last that could be read."""
    problems: tuple[Problem, ...] = ()
    ir: ProjectIR | None = None
    """Set if there is no error."""
    known: Vocabulary = field(default_factory=Vocabulary)
    is_read: bool = True
    """False while the settings or a file cannot be read, so that `folder` is an earlier one."""

    @property
    def texts(self) -> dict[str, str]:
        """Of the files that the compiler reads, but for the settings."""
        return {**self.folder.sources, **self.folder.step_sources} if self.folder else {}

    def assistant(self, newer: Mapping[str, str]) -> Assistant:
        """`newer` has the text of files that may have changed since."""
        steps = self.folder.step_sources if self.folder else {}
        models: dict[str, type[SpecModel]] = {SETTINGS_FILE: Settings}
        models |= {name: StepManifest for name in steps if not name.lower().endswith(".sql")}
        texts = {**self.texts, **newer}.items()
        specs = {name: text for name, text in texts if not name.lower().endswith(".py")}
        return Assistant(self.known, specs, models)


class Session:
    """`compiled` and `salvaged` may run in two threads, but neither in two at once."""

    def __init__(self, root: Path) -> None:
        self.root, self._memory, self._of_salvages = root, Memory(), Memory()

    def compiled(self, unsaved: Mapping[Path, str], last: Snapshot) -> Snapshot:
        # A compile imports annotated steps, and half-typed Python must never run.
        unsaved = {path: text for path, text in unsaved.items() if path.suffix.lower() != ".py"}
        try:
            folder = replace(read_folder(self.root, unsaved=unsaved), memory=self._memory)
        except InvariantViolated:
            raise
        except BloomeryError as error:
            return replace(last, problems=error.failures, ir=None, is_read=False)
        progress = folder.run_stages()
        problems = progress.error.failures if progress.error else ()
        ir = None if progress.error else progress.ir
        return Snapshot(folder, (*problems, *progress.ir.warnings), ir, last.known.after(progress))

    def salvaged(self, snapshot: Snapshot) -> Vocabulary:
        """The names of a project that has errors, from compiles without the lines at fault."""
        folder, known = snapshot.folder, snapshot.known
        errors = [each for each in snapshot.problems if isinstance(each, BloomeryError)]
        for _ in range(_MOST_SALVAGES):
            if folder is None or (sources := _without(errors, folder.sources)) == folder.sources:
                break
            folder = replace(folder, sources=sources, memory=self._of_salvages)
            progress = folder.run_stages()
            known = known.with_all_of(progress)
            errors = [*progress.error.failures] if progress.error else []
        return known


def _without(errors: list[BloomeryError], sources: Mapping[str, str]) -> dict[str, str]:
    lines: dict[str, list[str]] = {}
    for at in (each.at for each in errors if each.at and each.at.file in sources):
        left = lines.get(at.file) or LINE_BREAK.split(sources[at.file])
        lines[at.file] = without_entry(left, min(max(at.line, 1), len(left)) - 1)
    return {**sources, **{file: "\n".join(each) for file, each in lines.items()}}
