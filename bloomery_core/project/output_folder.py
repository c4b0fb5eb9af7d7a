"""Keeps a folder equal to a set of artifacts, and leaves all else in it alone.

A ledger in the folder lists the generated files with their checksums. That tells a stale file of
ours from a file of the user's.
"""

import errno
import hashlib
import json
import os
import posixpath
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal

from filelock import FileLock, SoftFileLock

from bloomery_core.base.errors import EmitError, batch
from bloomery_core.project.folder import LEDGER_FILE

if TYPE_CHECKING:
    from bloomery_core.emit import EmittedArtifact

Difference = Literal["missing", "changed", "stale"]

_LOCK_FILE = ".bloomery.lock"
_DRAFTS = ".bloomery-drafts"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


def differences(folder: Path, artifacts: Iterable["EmittedArtifact"]) -> dict[str, Difference]:
    """The paths that `write_artifacts` would touch, sorted, each with the reason."""
    return _compare(folder, _contents(artifacts), _read_ledger(folder))


def write_artifacts(folder: Path, artifacts: Iterable["EmittedArtifact"]) -> dict[str, Difference]:
    """Bring the folder up to date, and return the differences that there were."""
    wanted = _contents(artifacts)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with take_lock(folder / _LOCK_FILE):
            return _update(folder, wanted)


def take_lock(path: Path) -> AbstractContextManager[object]:
    """Wait for the lock at `path`. Leaving the returned context releases it."""
    try:
        return FileLock(path).acquire()
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
            raise
    # Some network and container mounts have no locks. There the file's existence is the lock.
    return SoftFileLock(path.with_suffix(".soft.lock")).acquire()


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turns the file system's errors into a refusal."""
    try:
        yield
    except OSError as error:
        raise EmitError(
            f"cannot write '{error.filename or folder}': {error.strerror}",
            hint="check the path, its permissions and the free space, then run the command again",
        ) from error


def _update(folder: Path, wanted: Mapping[str, bytes]) -> dict[str, Difference]:
    owned = _read_ledger(folder)
    found = _compare(folder, wanted, owned)
    if foreign := [name for name, how in found.items() if how == "changed" and name not in owned]:
        raise batch([_in_the_way(folder / name) for name in foreign])

    checksums = {name: _checksum(content) for name, content in wanted.items()}
    drafts = {name: folder / _DRAFTS / str(n) for n, name in enumerate(found) if name in wanted}
    stale = found.keys() - wanted.keys()
    (folder / _DRAFTS).mkdir(exist_ok=True)
    try:
        # Write everything before replacing anything: a full disk leaves the old files whole.
        for parent in {posixpath.dirname(name) for name in drafts}:
            (folder / parent).mkdir(parents=True, exist_ok=True)
        for name, draft in drafts.items():
            draft.write_bytes(wanted[name])
        with _uninterrupted():
            # Claim the new files first, so that the run after a killed one knows them as ours.
            _write_ledger(folder, checksums | owned)
            for name in stale:
                (folder / name).unlink()
            for name, draft in drafts.items():
                draft.replace(folder / name)
            _write_ledger(folder, checksums)
    finally:
        shutil.rmtree(folder / _DRAFTS, ignore_errors=True)
    for name in stale:
        _remove_empty_parents(folder, name)
    return found


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C, and any kill that a process may put off, waits until the folder is whole again."""
    received: list[int] = []
    is_allowed = threading.current_thread() is threading.main_thread()
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_allowed and signal.getsignal(number) is not None  # None is a handler written in C
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in received:
            signal.raise_signal(each)


def _compare(
    folder: Path, wanted: Mapping[str, bytes], owned: Mapping[str, str]
) -> dict[str, Difference]:
    found: dict[str, Difference] = {}
    for name in sorted({*wanted, *owned}):
        present = _read(path := f"{folder}/{name}")
        if name not in wanted:
            # A file that the user has edited since is theirs now.
            if present is not None and _checksum(present) == owned[name]:
                found[name] = "stale"
        elif present != wanted[name]:
            found[name] = "changed" if os.path.lexists(path) else "missing"
    return found


def _contents(artifacts: Iterable["EmittedArtifact"]) -> dict[str, bytes]:
    contents: dict[str, bytes] = {}
    for artifact in artifacts:
        if not _is_inside(artifact.path) or artifact.path in contents:
            raise EmitError(
                f"the emitter gave the path '{artifact.path}' twice, or it leads out of the folder",
                hint="give each artifact a relative path of its own",
            )
        contents[artifact.path] = artifact.content.encode()
    return contents


def _read_ledger(folder: Path) -> dict[str, str]:
    """A missing or damaged ledger owns nothing, so nothing is lost through it."""
    try:
        entries = dict(json.loads(_read(folder / LEDGER_FILE) or b"{}"))
        return {name: checksum for name, checksum in entries.items() if _is_inside(name)}
    except (TypeError, ValueError):
        return {}


def _write_ledger(folder: Path, checksums: Mapping[str, str]) -> None:
    ledger = folder / LEDGER_FILE
    content = (json.dumps(checksums, indent=2, sort_keys=True) + "\n").encode()
    if _read(ledger) != content:
        draft = folder / _DRAFTS / LEDGER_FILE
        draft.write_bytes(content)
        draft.replace(ledger)


def _remove_empty_parents(folder: Path, name: str) -> None:
    with suppress(OSError):
        for parent in PurePosixPath(name).parents[:-1]:
            (folder / parent).rmdir()


def _in_the_way(path: Path) -> EmitError:
    return EmitError(
        f"'{path}' is in the way, and bloomery has no record of writing it",
        hint="move or delete it, or write to another folder",
    )


def _is_inside(name: str) -> bool:
    path = Path(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _read(path: Path | str) -> bytes | None:
    """At half the cost of a Path: a dbt package has thousands of files."""
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    with FileIO(path) as file:
        return file.readall()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
