"""`bloomery mcp` as a process on stdio, while its host builds beside it."""

import os

import anyio
from mcp import Client, StdioServerParameters

from integration_tests.harness.commands import BIN

SPECS = """
spec_version: 1
entities:
  sale:
    grain: one row per sale
    key: [id]
    source: sales
    fields: {id: int, day: date, region: string, amount: int}
---
metrics_version: 1
metrics:
  revenue: {grain: sale, additivity: additive, agg: sum, expr: amount}
---
marts_version: 1
marts:
  sales: {grain: sale, base: sale, flatten: [{date: day, role: sold}], measures: [revenue]}
"""


def test_it_answers_before_and_after_a_build_beside_it(project):
    project.write_specs(SPECS)
    project.sql("""
        create table bronze.sales as select *, date '2025-01-01' as day
        from (values (1, 'EU', 5), (2, 'EU', 7), (3, 'US', 100)) t(id, region, amount)""")
    server = StdioServerParameters(
        command=str(BIN / "bloomery"),
        args=["mcp", str(project.root), "--policy", "region eq EU"],
        env=dict(os.environ),
    )
    strays = []

    async def on_message(message):
        strays.extend([message] * isinstance(message, Exception))

    async def converse():
        async with Client(server, message_handler=on_message) as client:

            async def ask():
                result = await client.call_tool("query_metrics", {"metrics": ["revenue"]})
                return result.structured_content

            assert "build first" in (await ask())["errors"][0]["hint"]
            project.build().ok()
            assert (await ask())["rows"] == [{"revenue": 12}]
            project.edit("expr: amount", "expr: amount * 2")
            project.sql("delete from bronze.sales where id = 3")  # which needs the file's lock
            assert (await ask())["rows"] == [{"revenue": 24}]

    anyio.run(converse)
    assert strays == []
