"""A project as some commit has it. The working tree and the index are never touched."""

import os
import subprocess
from pathlib import Path

import click

from bloomery_core.base.errors import BloomeryError

_READ_SUFFIXES = (b".yaml", b".yml", b".sql", b".py")
_LINK_MODE = b"120000"


def check_out(ref: str, root: Path, scratch: Path) -> Path:
    """Write the commit's specs and steps under `scratch`, and return where `root` is there.

    They come from the whole repository, because settings and links may point out of `root`.
    """
    found = _git(root, "rev-parse", "--show-toplevel", "--show-prefix")
    if found is None:
        raise click.UsageError(f"--against needs a git repository, and '{root}' is not in one.")
    top, prefix = os.fsdecode(found).split("\n")[:2]
    tree = _git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{tree}}")
    if tree is None:
        raise click.UsageError(f"git knows no commit '{ref}'. In a shallow clone, fetch it first.")

    def with_index(*args: str, given: bytes = b"") -> bytes:
        output = _git(Path(top), *args, given=given, GIT_INDEX_FILE=str(scratch / "index"))
        if output is None:
            raise BloomeryError(f"git cannot read the files of '{ref}'", hint="fetch it again")
        return output

    with_index("read-tree", "--no-sparse-checkout", tree.decode().strip())
    entries = (each.partition(b"\t") for each in with_index("ls-files", "-sz").split(b"\0"))
    wanted = (
        name + b"\0"
        for details, _, name in entries
        if details.startswith(_LINK_MODE) or name.lower().endswith(_READ_SUFFIXES)
    )
    files = scratch / "files"
    with_index("checkout-index", f"--prefix={files}/", "-z", "--stdin", given=b"".join(wanted))
    return files / prefix


def _git(folder: Path, *args: str, given: bytes = b"", **env: str) -> bytes | None:
    done = subprocess.run(
        ["git", *args], cwd=folder, input=given, capture_output=True, env=os.environ | env
    )
    return None if done.returncode else done.stdout
