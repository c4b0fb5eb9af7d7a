import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.servers.running import HOST, free_port, installed, serving

_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "timezone": "America/Chicago",
    "fsync": "off",
}


@contextmanager
def started() -> Iterator[dict[str, str]]:
    programs, port = installed() / "bin", str(free_port())
    with tempfile.TemporaryDirectory(prefix="bloomery-postgres-") as folder:
        account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            account["user"] = "nobody"
            shutil.chown(folder, "nobody")
        data = Path(folder, "data")
        options = ["--auth=trust", "--username=bloomery", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run(
            [programs / "initdb", *options, data],
            check=True,
            stdout=subprocess.DEVNULL,
            cwd=folder,
            **account,
        )

        def is_ready() -> bool:
            probe = [programs / "pg_isready", "--quiet", "--host", HOST, "--port", port]
            return subprocess.run(probe).returncode == 0

        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        command = [programs / "postgres", "-D", data, "-p", port, *settings]
        with serving(command, Path(folder, "log"), is_ready, signal.SIGINT, **account):
            yield {
                "PGHOST": HOST,
                "PGPORT": port,
                "PGUSER": "bloomery",
                "PGPASSWORD": "unused",
                "PGDATABASE": "postgres",
            }
