"""Results that only save time. They lie in the user's cache, where no clone can have put them."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

_CHECKSUM_LENGTH = hashlib.sha256().digest_size


def recall(kind: str, key: str) -> bytes | None:
    """What was kept under `key`, unless it is missing or damaged."""
    try:
        kept = _file(kind, key).read_bytes()
    except (OSError, RuntimeError):  # there may be no home folder
        return None
    checksum, data = kept[:_CHECKSUM_LENGTH], kept[_CHECKSUM_LENGTH:]
    return data if checksum == hashlib.sha256(data).digest() else None


def keep(kind: str, key: str, data: bytes) -> None:
    with suppress(OSError, RuntimeError):
        file = _file(kind, key)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_bytes(hashlib.sha256(data).digest() + data)


def forget_all_but_newest(kind: str, count: int) -> None:
    with suppress(OSError, RuntimeError):  # another process may be doing the same
        for file in sorted(_folder(kind).iterdir(), key=os.path.getmtime, reverse=True)[count:]:
            file.unlink()


def _file(kind: str, key: str) -> Path:
    return _folder(kind) / hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


def _folder(kind: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (cache if cache.is_absolute() else Path.home() / ".cache") / "bloomery" / kind
