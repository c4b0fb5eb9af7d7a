"""`--watch`: a command's work, done again on each save."""

from collections.abc import Callable
from pathlib import Path

from bloomery.cli.common import say
from bloomery_core.base.errors import BloomeryError, InvariantViolated
from bloomery_core.project.folder import remembering
from bloomery_core.project.report import render_error


@remembering()
def on_each_save(root: Path, work: Callable[[], object], inputs: Callable[[], object]) -> None:
    """Work now, and whenever a save under `root` changes what `inputs` returns, until Ctrl-C.

    A refusal is shown and the watch goes on, since the next save may mend it.
    """
    from watchfiles import watch

    seen: object = _NOTHING
    # The first timeout starts the work, so that no save can fall between it and the watch.
    for saved in watch(root, rust_timeout=50, yield_on_timeout=True):
        if not saved and seen is not _NOTHING:
            continue
        before = seen
        try:
            seen = None
            seen = inputs()
            if seen == before:
                continue
            work()
        except InvariantViolated:
            raise
        except BloomeryError as error:
            say(render_error(error, root))
        say("Watching for changes. Press Ctrl-C to stop.")


_NOTHING = object()
