"""Runs commands and says what they cost. Time is CPU time, which suffers least from load."""

import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

BIN = Path(sys.executable).parent
REPEATS = 3
_QUIET = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
    "PYTHONDONTWRITEBYTECODE": "",
}


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Result:
    """`ours` over `theirs` must be at most `limit`."""

    measure: str
    ours: float
    theirs: float
    limit: float
    unit: str = "s"

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        cells = [self.measure, *(f"{_rounded(n)} {self.unit}" for n in (self.ours, self.theirs))]
        cells += [f"{ratio:.3g}", f"{self.limit:.3g}", "met" if ratio <= self.limit else "missed"]
        return f"| {' | '.join(cells)} |"


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def run(program: str | Path, *args: str | Path, cwd: Path | None = None) -> Cost:
    with TemporaryFile("w+") as output:
        process = subprocess.Popen(
            [BIN / program, *args], cwd=cwd, env=os.environ | _QUIET, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise SystemExit(f"{process.args} failed:\n{output.read()[-3000:]}")
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_megabyte)


def best(*attempts: Callable[[], Cost], repeats: int = REPEATS) -> list[Cost]:
    """The cheapest run of each. They take turns, so that all meet the same conditions."""
    rounds = [[attempt() for attempt in attempts] for _ in range(repeats)]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def at_once(*attempts: Callable[[], Cost]) -> list[Cost]:
    """For long runs, between which the machine's speed would drift. On Linux they share a core."""

    def pinned(attempt: Callable[[], Cost]) -> Cost:
        if sys.platform == "linux":  # for this thread, and the processes that it starts
            os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        return attempt()

    with ThreadPoolExecutor(len(attempts)) as pool:
        return [*pool.map(pinned, attempts)]


def new_project(folder: Path, host: str = "dbt") -> Path:
    run("bloomery", "init", folder, "--host", host, "--template", "empty")
    return folder
