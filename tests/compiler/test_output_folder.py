"""A process that dies while it writes generated files, at each step in turn."""

import os
import signal
from itertools import count
from pathlib import Path

import pytest

from bloomery_core.emit import ArtifactKind, EmittedArtifact
from bloomery_core.project.output_folder import differences, write_artifacts

OLD = {"a.sql": "old a", "b/b.sql": "old b", "gone/c.sql": "old c"}
NEW = {"a.sql": "new a", "b/b.sql": "new b", "added/d.sql": "new d"}

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def artifacts(files):
    return [
        EmittedArtifact.create(path=path, content=content, kind=ArtifactKind.CONFIG)
        for path, content in files.items()
    ]


def models(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.sql")}


def killed_folders(tmp_path, method, kill=signal.SIGKILL):
    """A folder for each call of `Path.<method>`, left by a process that died just before it."""
    for fatal in count():
        folder = tmp_path / str(fatal)
        write_artifacts(folder, artifacts(OLD))
        if (child := os.fork()) == 0:
            write_and_die(folder, method, fatal, kill)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code != -kill:
            assert (code, models(folder)) == (0, NEW)
            return
        yield folder


def write_and_die(folder, method, fatal, kill):
    real, calls = getattr(Path, method), count()

    def step(*args):
        if next(calls) == fatal:
            os.kill(os.getpid(), kill)
        return real(*args)

    setattr(Path, method, step)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        write_artifacts(folder, artifacts(NEW))
        os._exit(0)
    finally:
        os._exit(1)


def test_a_kill_while_writing_leaves_one_whole_output(tmp_path):
    left = [models(folder) for folder in killed_folders(tmp_path, "write_bytes")]
    assert left == [OLD] * 4 + [NEW]


@pytest.mark.parametrize("kill", [signal.SIGINT, signal.SIGTERM])
def test_a_kill_that_can_wait_lets_the_files_move_first(tmp_path, kill):
    assert [models(folder) for folder in killed_folders(tmp_path, "replace", kill)] == [NEW] * 5


@pytest.mark.parametrize("method", ["write_bytes", "replace", "unlink"])
@pytest.mark.parametrize("wanted", [OLD, NEW])
def test_the_run_after_a_kill_leaves_no_trace_of_it(tmp_path, method, wanted):
    write_artifacts(clean := tmp_path / "clean", artifacts(wanted))
    folders = list(killed_folders(tmp_path, method))
    assert folders
    for folder in folders:
        write_artifacts(folder, artifacts(wanted))
        assert differences(folder, artifacts(wanted)) == {}
        assert names(folder) == names(clean)


def names(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
