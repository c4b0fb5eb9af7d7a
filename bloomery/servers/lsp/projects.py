"""Keeps each open project compiled, without ever holding up the editor."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from bloomery.targets.host_check import check_for_host
from bloomery.testing.checking import check_tests
from bloomery_core import __version__
from bloomery_core.base.errors import BloomeryError, InvariantViolated
from bloomery_core.ir.project import ProjectIR
from bloomery_core.project.folder import ProjectFolder
from bloomery_core.project.session import Problem, Session, Snapshot

_PAUSE = 0.3
"""Seconds without an edit, before the work that is too slow for each key."""


class OpenProject:
    def __init__(
        self,
        root: Path,
        unsaved: Callable[[], Mapping[Path, str]],
        publish: Callable[["OpenProject"], None],
    ) -> None:
        self.root, self._unsaved, self._publish = root, unsaved, publish
        self.snapshot, self._session = Snapshot(), Session(root)
        self.is_known, self._is_current = asyncio.Event(), asyncio.Event()
        self._is_edited = False
        self._compiling: asyncio.Task[None] | None = None
        self._following: asyncio.Task[None] | None = None
        self._slow_work = ThreadPoolExecutor(1)

    def edited(self) -> None:
        """Edits that come during a compile share the next one."""
        self._is_edited = True
        self._is_current.clear()
        if self._following:
            self._following.cancel()
        if self._compiling is None or self._compiling.done():
            self._compiling = asyncio.create_task(self._compile())

    async def current(self) -> Snapshot:
        await self._is_current.wait()
        return self.snapshot

    async def _compile(self) -> None:
        while self._is_edited:
            self._is_edited = False
            try:
                self.snapshot = await asyncio.to_thread(
                    self._session.compiled, self._unsaved(), self.snapshot
                )
            except Exception as error:
                self._session = Session(self.root)
                self.snapshot = replace(self.snapshot, problems=_failures(error), ir=None)
            # Someone who types without a pause still sees errors come and go.
            self._publish(self)
            if self.snapshot.ir is None and not self.is_known.is_set():
                await self._learn_names()
            self.is_known.set()
        self._is_current.set()
        self._following = asyncio.create_task(self._follow_up())

    async def _follow_up(self) -> None:
        await asyncio.sleep(_PAUSE)
        snapshot, loop = self.snapshot, asyncio.get_running_loop()
        if not (snapshot.folder and snapshot.ir):
            await self._learn_names()
            return
        found = await loop.run_in_executor(
            self._slow_work, _rest_of_check, snapshot.folder, snapshot.ir
        )
        if found:
            self.snapshot = replace(snapshot, problems=(*found, *snapshot.problems))
            self._publish(self)

    async def _learn_names(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            known = await loop.run_in_executor(
                self._slow_work, self._session.salvaged, self.snapshot
            )
        except Exception:
            logging.exception("cannot tell the names of %s", self.root)
        else:
            self.snapshot = replace(self.snapshot, known=known)


def _rest_of_check(folder: ProjectFolder, ir: ProjectIR) -> Sequence[Problem]:
    try:
        check_for_host(folder, ir)
        return check_tests(folder, ir)
    except Exception as error:
        return _failures(error)


def _failures(error: Exception) -> tuple[BloomeryError, ...]:
    if isinstance(error, BloomeryError) and not isinstance(error, InvariantViolated):
        return error.failures
    logging.error("cannot compile", exc_info=error)
    message = f"this is a bug in bloomery {__version__}: {error!r}"
    return (InvariantViolated(message, hint="the server's log has the traceback"),)
