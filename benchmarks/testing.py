"""What the shop's tests cost, against checking it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measuring import Result, best, run


def measure(scratch: Path, peer: Path) -> Iterator[Result]:
    run("bloomery", "init", shop := scratch / "shop")
    tested, checked = best(*(partial(run, "bloomery", each, shop) for each in ("test", "check")))
    name = "`bloomery test` on the shop, against `bloomery check`"
    yield Result(name, tested.seconds, checked.seconds, 1.5)
