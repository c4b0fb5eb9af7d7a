"""Run a Python script, such as `dbt`, in a child of a process that has started up."""

import atexit
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

BIN = Path(sys.executable).parent
PLAIN_OUTPUT = {"NO_COLOR": "1", "COLUMNS": "400", "MAX_FORK_WORKERS": "1"}


@dataclass(frozen=True)
class Outcome:
    argv: Sequence[str]
    returncode: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def ok(self) -> "Outcome":
        """This outcome, if the command succeeded."""
        assert self.returncode == 0, f"{self.argv} exited {self.returncode}:\n{self.output}"
        return self


def run_forked(host: str, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Outcome:
    zone = env.get("TZ")
    server = _server(host, zone)
    with NamedTemporaryFile("r") as stdout, NamedTemporaryFile("r") as stderr:
        request = {"argv": argv, "cwd": str(cwd), "env": dict(env)}
        request |= {"stdout": stdout.name, "stderr": stderr.name}
        try:
            print(json.dumps(request), file=server.stdin, flush=True)
            returncode = int(server.stdout.readline())
        except BaseException:
            # Its late reply would be taken for the next command's.
            _server.cache_clear()
            raise
        return Outcome(argv, returncode, stdout.read(), stderr.read())


@cache
def _server(host: str, zone: str | None) -> subprocess.Popen[str]:
    """One for each time zone, because DuckDB reads the zone when it is imported."""
    server = subprocess.Popen(
        [sys.executable, Path(__file__).with_name("fork_server.py"), host],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | PLAIN_OUTPUT | ({"TZ": zone} if zone else {}),
    )
    atexit.register(server.communicate)
    return server
