"""How soon the language server's diagnostics follow an edit, and what a second `check` saves."""

import asyncio
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil
from lsprotocol import types
from pygls.lsp.client import LanguageClient

from benchmarks.measuring import BIN, Cost, Result, best, run
from benchmarks.workload import write_specs

_ROUNDS = 7


def measure(scratch: Path, peer: Path) -> Iterator[Result]:
    specs, cache = write_specs(300, scratch.resolve() / "specs"), scratch / "cache"
    os.environ["XDG_CACHE_HOME"] = str(cache)
    entities = specs / "entities.yaml"
    text = entities.read_text()

    def check(*, is_cold: bool) -> Cost:
        if is_cold:
            shutil.rmtree(cache, ignore_errors=True)
        entities.write_text(text if is_cold else text.replace("{type: int}", "{type: float}", 1))
        return run("bloomery", "check", specs)

    cold, warm = best(lambda: check(is_cold=True), lambda: check(is_cold=False), repeats=2)
    entities.write_text(text)
    # A field is added to the first entity, so the other 299 of that file move down.
    edits = [text.replace("    fields:\n", f"    fields:\n{_fields(n)}", 1) for n in range(_ROUNDS)]
    seconds = asyncio.run(_until_diagnostics(entities, edits))
    yield Result(
        "diagnostics after an edit at 300 entities, against a cold `check`",
        seconds,
        cold.seconds,
        0.1,
    )
    yield Result("`check` after an edit, against a cold one", warm.seconds, cold.seconds, 0.25)
    del os.environ["XDG_CACHE_HOME"]


def _fields(count: int) -> str:
    return "".join(f"      new{n}: int\n" for n in range(count))


async def _until_diagnostics(file: Path, texts: list[str]) -> float:
    """The server's median CPU time for each later text. Each has one more unmapped field."""
    client, published = LanguageClient("benchmark", "1"), asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda sent: published.put_nowait(sent))
    await client.start_io(str(BIN / "bloomery"), "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    [server] = psutil.Process().children()
    item = types.TextDocumentItem(file.as_uri(), "yaml", 0, texts[0])
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    await published.get()
    costs = []
    for version, text in enumerate(texts[1:], 1):
        document = types.VersionedTextDocumentIdentifier(uri=item.uri, version=version)
        change, before = (
            types.TextDocumentContentChangeWholeDocument(text),
            sum(server.cpu_times()[:2]),
        )
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        if len((await published.get()).diagnostics) != version:
            raise SystemExit("the server's diagnostics are not those of the edit")
        costs.append(sum(server.cpu_times()[:2]) - before)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return median(costs)
