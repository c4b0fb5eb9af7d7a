import json
import os
import signal
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from tests.support.servers.running import HOST, free_port, installed, serving

_JVM = (
    "-Xmx3G",
    "-XX:+UseG1GC",
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=256M",
    "-Djdk.attach.allowAttachSelf=true",
    "-Duser.timezone=UTC",
    "-Dfile.encoding=UTF-8",
)


@contextmanager
def started(*, worker: bool = False) -> Iterator[dict[str, str]]:
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="bloomery-trino-") as name, ExitStack() as nodes:
        folder = Path(name)
        (folder / "plugin").mkdir()
        (folder / "plugin/iceberg").symlink_to(installed() / "opt/trino-server/plugin/iceberg")
        settings = {"discovery.uri": f"http://{HOST}:{port}", "plugin.dir": folder / "plugin"}
        leading = {"coordinator": "true", "node-scheduler.include-coordinator": not worker}
        nodes.enter_context(_node(folder, "coordinator", port, settings | leading))
        if worker:
            following = {"coordinator": "false"}
            nodes.enter_context(_node(folder, "worker", free_port(), settings | following))
        yield {
            "TRINO_HOST": HOST,
            "TRINO_PORT": str(port),
            "TRINO_USER": "bloomery",
            "TRINO_CATALOG": "iceberg",
        }


def _node(folder: Path, name: str, port: int, settings: dict) -> AbstractContextManager[None]:
    etc = folder / name / "etc"
    (etc / "catalog").mkdir(parents=True)
    (etc / "jvm.config").write_text("\n".join(_JVM))
    files = {
        "config": {**settings, "http-server.http.port": port},
        "node": {
            "node.environment": "test",
            "node.id": name,
            "node.bind-ip": HOST,
            "node.internal-address": HOST,
        },
        "catalog/iceberg": {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "TESTING_FILE_METASTORE",
            "hive.metastore.catalog.dir": (folder / "warehouse").as_uri(),
        },
    }
    for file, properties in files.items():
        lines = (f"{key}={value}\n" for key, value in properties.items())
        (etc / f"{file}.properties").write_text("".join(lines))

    def is_ready() -> bool:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://{HOST}:{port}/v1/info", timeout=10) as response:
                return not json.load(response)["starting"]
        except OSError:
            return False

    prefix = installed()
    launcher = [sys.executable, prefix / "opt/trino-server/bin/launcher.py", "run"]
    command = [*launcher, "--etc-dir", etc, "--data-dir", folder / name / "data"]
    env = os.environ | {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    return serving(command, folder / name / "log", is_ready, signal.SIGKILL, env=env)
