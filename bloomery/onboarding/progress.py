"""Tells the user how far a long command has come."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

import rich.console
import rich.progress

_SECONDS_BETWEEN_LINES = 5
_LARGE = 10_000_000


class Progress:
    """A live line on a terminal. In a log, a line for each large step and every few seconds."""

    def __init__(self, display: rich.progress.Progress) -> None:
        self._display, self._task = display, display.add_task("", total=None)
        self._last_line = monotonic()

    def begin(self, step: str, size: int = 0) -> None:
        self._display.update(self._task, description=step)
        is_due = size > _LARGE or monotonic() - self._last_line > _SECONDS_BETWEEN_LINES
        if is_due and not self._display.console.is_terminal:
            self._display.console.out(f"{step} ...", highlight=False)
            self._last_line = monotonic()


@contextmanager
def show_progress() -> Iterator[Progress]:
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(
        rich.progress.SpinnerColumn(),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as display:
        yield Progress(display)
