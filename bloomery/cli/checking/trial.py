"""One run of a Python step for `bloomery check --steps`, in a process of its own."""

import pickle
import sys
from pathlib import Path

from bloomery_core.base.errors import BloomeryError
from bloomery_core.runtime.python_step import run_step


def main(answer: Path) -> None:
    call, inputs = pickle.load(sys.stdin.buffer)
    outcome: object
    try:
        outputs = run_step(call, inputs)
        outcome = {
            name: list(zip(*table.to_pydict().values(), strict=True))
            for name, table in outputs.items()
        }
    except BloomeryError as error:
        outcome = error
    answer.write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
