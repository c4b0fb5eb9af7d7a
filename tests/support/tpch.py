"""TPC-H's tables as entities, and its 22 queries as models.

The queries, and their answers at scale 0.01, are read from the Trino that the tests install.
"""

import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pyarrow.parquet
import yaml

from tests.support.servers.running import installed

KEYS = {
    "region": ["r_regionkey"],
    "nation": ["n_nationkey"],
    "supplier": ["s_suppkey"],
    "customer": ["c_custkey"],
    "part": ["p_partkey"],
    "partsupp": ["ps_partkey", "ps_suppkey"],
    "orders": ["o_orderkey"],
    "lineitem": ["l_orderkey", "l_linenumber"],
}
NAMES = [f"q{number}" for number in range(1, 23)]
_TYPES = {"int": "int", "decimal": "decimal(15,2)", "date": "date"}


def generate(scale: str, folder: Path) -> dict[str, Path]:
    program = Path(sys.executable).with_name("tpchgen-cli")
    command = [program, "parquet", "-s", scale, "--output-dir", folder]
    subprocess.run(command, check=True, capture_output=True)
    return {name: folder / f"{name}.parquet" for name in KEYS}


def specs(files: dict[str, Path]) -> str:
    entities = {}
    for name, file in files.items():
        columns = pyarrow.parquet.read_schema(file)
        fields = {c.name: _TYPES.get(re.match("[a-z]+", str(c.type))[0], "string") for c in columns}
        entities[name] = {"grain": name, "key": KEYS[name], "source": name, "fields": fields}
    return yaml.safe_dump({"spec_version": 1, "entities": entities}, sort_keys=False)


def query(name: str) -> str:
    """Unchanged, but that the view of q15 is a CTE, since a model is one statement."""
    view = r"CREATE OR REPLACE VIEW (\w+) AS(.*?);"
    return re.sub(view, r"WITH \1 AS (\2)", _read(f"{name}.sql"), flags=re.DOTALL)


def answer(name: str) -> list[list[str]]:
    return [line.split("|") for line in _read(f"{name}.result").splitlines()[1:]]


def _read(file: str) -> str:
    [jar] = installed().glob("opt/trino-server/plugin/tpch/tpch-*.jar")
    with ZipFile(jar) as archive:
        return archive.read(f"io/trino/tpch/queries/{file}").decode()
