"""`--watch`: a command's work, done again on each save."""

from collections.abc import Callable
from pathlib import Path

from bloomery.cli.common import say
from bloomery_core.base.errors import BloomeryError, InvariantViolated
from bloomery_core.project.folder import read_folder, remembering
from bloomery_core.project.report import render_error


@remembering()
def on_each_save(root: Path, work: Callable[[], object], inputs: Callable[[], object]) -> None:
    """Work now, and whenever a save in the project changes what `inputs` returns, until Ctrl-C.

    A refusal is shown and the watch goes on, since the next save may mend it.
    """
    from watchfiles import watch

    seen: object = _NOTHING
    # The first timeout starts the work, so that no save can fall between it and the watch.
    for saved in watch(root, *_outside(root), rust_timeout=50, yield_on_timeout=True):
        if not saved and seen is not _NOTHING:
            continue
        before, seen = seen, _outcome(inputs, root)
        if seen == before:
            continue
        done = seen if isinstance(seen, _Refusal) else _outcome(work, root)
        if isinstance(done, _Refusal):
            say(done)
        say("Watching for changes. Press Ctrl-C to stop.")


_NOTHING = object()


class _Refusal(str):
    """Equal to the last one while the mistake stays, so that other saves do not repeat it."""


def _outcome(step: Callable[[], object], root: Path) -> object:
    try:
        return step()
    except InvariantViolated:
        raise
    except BloomeryError as error:
        return _Refusal(render_error(error, root))


def _outside(root: Path) -> set[Path]:
    """The folders of specs and steps that the settings or a link put elsewhere."""
    try:
        watched = [each.resolve() for each in read_folder(root).watched]
    except BloomeryError:
        return set()
    folders = {each if each.is_dir() else each.parent for each in watched}
    return {each for each in folders if not each.is_relative_to(root.resolve())}
