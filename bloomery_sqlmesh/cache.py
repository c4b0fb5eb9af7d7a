"""SQLMesh's file cache, with a checksum."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar, cast

from sqlmesh.utils.cache import FileCache

Value = TypeVar("Value")


class CheckedCache(Generic[Value]):
    """SQLMesh stops reading an entry before gzip's checksum, so a flipped bit could change SQL."""

    def __init__(self, folder: Path, name: str) -> None:
        self._files = FileCache[object](folder, prefix=name)

    def get_or_make(self, inputs: object, make: Callable[[], Value]) -> Value:
        """The `repr` of `inputs` must stand for all that `make` reads."""
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()
        match self._files.get(key):
            case (bytes(checksum), bytes(data)) if checksum == hashlib.sha256(data).digest():
                with suppress(Exception):  # written with another version of some library
                    return cast(Value, pickle.loads(data))
        value = make()
        data = pickle.dumps(value)
        self._files.put(key, value=(hashlib.sha256(data).digest(), data))
        return value
