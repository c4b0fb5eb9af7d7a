"""Installs the servers, and runs one until its block ends."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

HOST = "127.0.0.1"
PACKAGES = ("postgresql=18", "trino-server=434")


def installed() -> Path:
    """The folder with the servers' programs: `BLOOMERY_TEST_SERVERS`, filled on first use."""
    # The default is outside the checkout, where an account without privileges can read it.
    default = Path(tempfile.gettempdir(), "bloomery-test-servers")
    prefix = Path(os.environ.get("BLOOMERY_TEST_SERVERS", default))
    with FileLock(f"{prefix}.lock"):
        if not all((prefix / part).exists() for part in ("bin/postgres", "opt/trino-server")):
            micromamba = shutil.which("micromamba")
            if micromamba is None:
                raise RuntimeError(
                    "the engine tests install their servers with micromamba, which is not on the "
                    f"PATH. Install it, or put conda-forge's {' and '.join(PACKAGES)} in {prefix}"
                )
            options = ["--yes", "--quiet", "--prefix", str(prefix), "--channel", "conda-forge"]
            subprocess.run([micromamba, "create", *options, *PACKAGES], check=True)
    return prefix


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(
    command: Sequence[str | Path],
    log: Path,
    is_ready: Callable[[], bool],
    stop_signal: int,
    **options,
) -> Iterator[None]:
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, cwd=log.parent, **options)
    try:
        deadline = time.monotonic() + 600
        while not is_ready():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.5)
        yield
    finally:
        server.send_signal(stop_signal)
        server.wait()
