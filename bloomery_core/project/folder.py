"""Reads a project folder. The hosts import this on every command, so the compiler loads late."""

import codecs
import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bloomery_core.base.errors import BloomeryError, Failures, InvariantViolated, SpecParseError
from bloomery_core.base.location import Location
from bloomery_core.base.naming import NamingPolicy, TargetNaming
from bloomery_core.base.reuse import Memory, forget_all_but, reused
from bloomery_core.project.root import SETTINGS_FILE, is_project

if TYPE_CHECKING:
    from bloomery_core.compiler import Progress
    from bloomery_core.ir.project import ProjectIR
    from bloomery_core.spec import Settings
    from bloomery_core.steps.registry import StepRegistry

LEDGER_FILE = ".bloomery-files.json"
"""Marks a folder of generated files, and lists them."""

_THIS_PROCESS = os.urandom(8).hex()
_MEMORY_OF: ContextVar[Callable[[Path], Memory] | None] = ContextVar("memories", default=None)
_MOST_REMEMBERED = 8
_CHARACTERS_WORTH_KEEPING = 20_000
_SPEC_SUFFIXES = (".yaml", ".yml")
_STEP_SUFFIXES = (*_SPEC_SUFFIXES, ".sql", ".py")
_HIDDEN_PREFIXES = (".", "~$", "__pycache__")  # the second is an editor's lock file
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")


class Layout(NamedTuple):
    """The settings that say which files a project has."""

    specs: str
    steps: str
    catalog: str | None

    @classmethod
    def of(cls, settings: "Settings") -> "Layout":
        return cls(settings.specs, settings.steps, settings.catalog)


@dataclass(frozen=True)
class ProjectFolder:
    root: Path
    settings: "Settings"
    sources: Mapping[str, str]
    """The text of each spec file, by its path from the root."""
    step_sources: Mapping[str, str]
    """Likewise, each manifest, SQL body and Python module in the folder of steps."""
    watched: tuple[Path, ...]
    """The files and folders in which a change may change the project."""
    memory: Memory | None = field(default=None, compare=False, repr=False)
    """What earlier compiles of this folder worked out."""
    settings_text: str = ""

    def build_ir(self) -> "ProjectIR":
        progress = self.run_stages()
        if progress.error:
            raise progress.error
        return progress.ir

    def rebuild_ir(self) -> "ProjectIR":
        """The same, for a command that follows each edit: it resolves only the edited entities."""
        if self.memory or sum(map(len, self.sources.values())) < _CHARACTERS_WORTH_KEEPING:
            return self.build_ir()
        from bloomery_core.project.kept_entities import kept_memory

        with suppress(BloomeryError):  # it is reported in its turn
            _ = self.steps  # which may register transforms, and so change the product
        with kept_memory(self.root, product_digest()) as memory:
            progress = self.run_stages(memory)
        if progress.error:
            raise progress.error
        return progress.ir

    def run_stages(self, memory: Memory | None = None) -> "Progress":
        """Go as far as the project allows. A refusal is returned, not raised."""
        from bloomery_core.compiler import Progress, Stage, run_stages
        from bloomery_core.ir.project import ProjectIR
        from bloomery_core.spec import load_project

        progress, memory = Progress(Stage.RESOLVE, ProjectIR()), memory or self.memory
        try:
            with memory.in_use() if memory else nullcontext():
                forget_all_but("files", self.sources.keys() | self.step_sources.keys())
                progress = run_stages(load_project(self.sources), steps=self.steps)
            if not progress.error:
                self._require_known_schemas(progress.ir)
        except InvariantViolated:
            raise
        except BloomeryError as error:
            return replace(progress, stage=Stage.RESOLVE, error=error)
        return replace(
            progress, ir=replace(progress.ir, quality_history=self.settings.quality_history)
        )

    def _require_known_schemas(self, ir: "ProjectIR") -> None:
        read = [mapping.source for entity in ir.entities for mapping in entity.mappings]
        read += [each.source for step in ir.steps for each in step.inputs]
        self.settings.require_known_schemas({source.schema for source in read if source.schema})

    @cached_property
    def steps(self) -> "StepRegistry":
        from bloomery_core.steps.registry import EMPTY_REGISTRY

        if not self.step_sources:
            return EMPTY_REGISTRY
        from bloomery_core.project.steps.assembly import assemble_registry

        inputs = dict(self.step_sources), self.settings.steps
        if self._has_python:
            return assemble_registry(*inputs)
        return reused("steps", "registry", lambda: inputs, lambda: assemble_registry(*inputs))

    @property
    def _has_python(self) -> bool:
        """Annotations are code, which may take its schemas from outside the project."""
        return any(path.lower().endswith(".py") for path in self.step_sources)

    def naming(self, target: str | None = None) -> NamingPolicy:
        """Where the settings put relations under this target or gateway."""
        sources = self.settings.source_schemas_for(target)
        return TargetNaming(self.settings.prefix_for(target) or "", tuple(sources.items()))

    @cached_property
    def digest(self) -> str:
        """Changes whenever the specs, the steps, the settings or bloomery's own code do."""
        texts = self.settings_text, Layout.of(self.settings), self.sources, self.step_sources
        return _digest(*texts, *([repr(self.steps.annotated)] if self._has_python else []))


def is_unchanged(root: Path, layout: Layout, digest: str) -> bool:
    """Whether a project that had this layout and digest still has them. It loads no compiler.

    Text alone does not show that of a project with Python steps, so there the answer is no.
    """
    root = root.resolve()
    try:
        settings_text = _settings_text(root, {})
        sources, step_sources, _ = _read_files(root, layout, None, {})
    except BloomeryError:
        return False
    return _digest(settings_text, layout, sources, step_sources) == digest


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps([product_digest(), *parts]).encode()).hexdigest()


@contextmanager
def remembering() -> Iterator[None]:
    """In this block, a folder that is read again compiles only what has changed since."""
    token = _MEMORY_OF.set(lru_cache(_MOST_REMEMBERED)(lambda root: Memory()))
    try:
        yield
    finally:
        _MEMORY_OF.reset(token)


def product_digest() -> str:
    """Stands for all the code that turns specs into SQL."""
    # Nothing tells whether a registered transform is as it was, so no other process may match.
    transforms = sys.modules.get("bloomery_core.typecheck.transforms")
    return code_digest() + (_THIS_PROCESS if transforms and transforms.registered else "")


@cache
def code_digest() -> str:
    """Of the code itself, since an install from git or a checkout changes under one version."""
    from importlib.metadata import version

    digest, site = hashlib.sha256(version("sqlglot").encode()), Path(__file__).parents[2]
    for package in ("bloomery_core", "bloomery_dbt", "bloomery_sqlmesh"):
        for parent, folders, names in os.walk(site / package):
            folders[:] = sorted(each for each in folders if each != "__pycache__")
            for name in sorted(each for each in names if each.endswith((".py", ".sql", ".j2"))):
                digest.update(Path(parent, name).read_bytes())
    return digest.hexdigest()


def read_folder(
    path: Path, catalog: Path | None = None, unsaved: Mapping[Path, str] | None = None
) -> ProjectFolder:
    """Read a project, or a bare folder of specs. `catalog` replaces the setting of that name.

    `unsaved` holds an editor's text for some files, which need not exist yet, by their real paths.
    """
    from bloomery_core.spec import load_settings

    root, unsaved = path.resolve(), unsaved or {}
    written = _settings_text(root, unsaved)
    settings = load_settings(written, SETTINGS_FILE)
    sources, step_sources, watched = _read_files(root, Layout.of(settings), catalog, unsaved)
    if not sources and not is_project(root):
        raise SpecParseError(
            f"'{path}' has no {SETTINGS_FILE} and no spec files",
            hint="name a folder of *.yaml specs, or start a project with `bloomery init`",
        )
    memory_of = _MEMORY_OF.get()
    memory = memory_of(root) if memory_of else None
    return ProjectFolder(root, settings, sources, step_sources, watched, memory, written)


def _settings_text(root: Path, unsaved: Mapping[Path, str]) -> str:
    marker = [root / SETTINGS_FILE] if is_project(root) else []
    return _read_all(root, marker, unsaved).get(SETTINGS_FILE, "")


def _read_files(
    root: Path, layout: Layout, catalog: Path | None, unsaved: Mapping[Path, str]
) -> tuple[dict[str, str], dict[str, str], tuple[Path, ...]]:
    """The specs, the steps, and the paths to watch."""
    marker = [root / SETTINGS_FILE] if is_project(root) else []
    specs = root / layout.specs if marker else root
    if not specs.is_dir():
        raise SpecParseError(
            f"the folder of specs, '{layout.specs}', does not exist",
            at=Location(SETTINGS_FILE),
            hint="create it, or name another with `specs: PATH`",
        )

    steps = root / layout.steps
    found = dict(_walk(specs, root, _SPEC_SUFFIXES, seen={steps.resolve()} - {specs.resolve()}))
    _add_new_files(found, unsaved, _SPEC_SUFFIXES)
    files = [file for inside in found.values() for file in inside if file not in marker]
    if catalog is None and layout.catalog:
        catalog = root / layout.catalog
    elif catalog:
        catalog = catalog.resolve()
    if catalog:
        files = [*(file for file in files if file.resolve() != catalog.resolve()), catalog]
    in_steps = (
        dict(_walk(steps, root, _STEP_SUFFIXES, seen={specs.resolve()})) if steps.is_dir() else {}
    )
    _add_new_files(in_steps, unsaved, _STEP_SUFFIXES)
    step_files = [file for inside in in_steps.values() for file in inside]
    watched = (*marker, *found, *files, *in_steps, *step_files)
    return _read_all(root, files, unsaved), _read_all(root, step_files, unsaved), watched


def read_text(root: Path, name: str) -> str:
    """The text of a file, however an editor saved it, with `\\n` ending each line."""
    path = root / name
    try:
        if path.exists() and not path.is_file():
            raise SpecParseError("this is not a file", at=Location(name), hint="name a YAML file")
        data = path.read_bytes()
    except OSError as error:
        raise _unreadable(name, error) from error
    encoding = encoding_of(data)
    try:
        return plain_text(data.decode(encoding))
    except UnicodeDecodeError as error:
        before = plain_text(data[: error.start].decode(encoding)).split("\n")
        raise SpecParseError(
            f"the byte 0x{data[error.start]:02X} is not {encoding.upper()} text",
            at=Location(name, len(before), len(before[-1]) + 1),
            hint="save the file as UTF-8",
        ) from error


def _walk(
    folder: Path, root: Path, suffixes: tuple[str, ...], seen: set[Path]
) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder with its files of these kinds. Links are followed, to each folder once."""
    seen.add(folder.resolve())
    try:
        visible = sorted(
            entry for entry in folder.iterdir() if not entry.name.startswith(_HIDDEN_PREFIXES)
        )
        subfolders = [entry for entry in visible if entry.is_dir()]
    except OSError as error:
        raise _unreadable(_name_of(folder, root), error) from error
    of_kind = (entry for entry in visible if entry.suffix.lower() in suffixes)
    yield folder, [entry for entry in of_kind if not entry.is_dir()]
    for subfolder in subfolders:
        if subfolder.resolve() not in seen and not os.path.lexists(subfolder / LEDGER_FILE):
            yield from _walk(subfolder, root, suffixes, seen)


def _add_new_files(
    found: dict[Path, list[Path]], unsaved: Iterable[Path], suffixes: tuple[str, ...]
) -> None:
    for file in unsaved:
        is_visible = not file.name.startswith(_HIDDEN_PREFIXES)
        if is_visible and file.suffix.lower() in suffixes and not os.path.lexists(file):
            for folder in (each for each in found if each.resolve() == file.parent):
                found[folder].append(folder / file.name)


def _read_all(root: Path, files: list[Path], unsaved: Mapping[Path, str]) -> dict[str, str]:
    failures, sources = Failures(), {}
    for name, file in sorted((_name_of(file, root), file) for file in files):
        text = unsaved.get(Path(os.path.realpath(file))) if unsaved else None
        with failures.gathering():
            sources[name] = read_text(root, name) if text is None else plain_text(text)
    failures.raise_any()
    return sources


def _name_of(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()


def encoding_of(data: bytes) -> str:
    """By the byte order mark or, as YAML allows, by the zero bytes of an ASCII first letter."""
    for encoding in _WIDE_ENCODINGS:
        unit = data[: len("a".encode(encoding))]
        first = codecs.decode(unit, encoding, "replace")
        if first == "\ufeff" or "\x00" < first < "\x7f":
            return encoding
    return "utf-8"


def plain_text(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _unreadable(name: str, error: OSError) -> SpecParseError:
    missing = isinstance(error, FileNotFoundError)
    return SpecParseError(
        f"cannot read '{name}': {error.strerror}",
        at=Location(name),
        hint="correct the path, or the link's target" if missing else "check its permissions",
    )
