"""Carries resolved entities from one process to the next, through the user's cache.

The next compile uses them as an editor's does: only where all that they were made from is the same.
So what is kept may be of any age.
"""

import io
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pydantic
import yaml

from bloomery_core.base.reuse import Memory
from bloomery_core.ir.entities import Field, FieldMapping, Rule
from bloomery_core.ir.terms import Call, Const, Read, Ref, SourcePath
from bloomery_core.project import user_cache
from bloomery_core.spec.outlines import OUTLINED, Outline, reduce_passage, reduce_spec
from bloomery_core.spec.passages import Passage
from bloomery_core.spec.written import Anchored, Keys
from bloomery_core.steps.registry import StepRegistry

_STAGES = ("files", "inline mappings", "references", "entities")
"""The other stages cost no more to run than to load."""
_NUMEROUS = (Call, Const, Field, FieldMapping, Read, Ref, Rule, SourcePath)
_SHARE_WORTH_STORING = 0.1
"""It costs less to resolve fewer entities than this again than to store them all."""
_MOST_PROJECTS = 20
"""A record takes megabytes, and outlives its checkout."""


@contextmanager
def kept_memory(root: Path, product: str) -> Iterator[Memory]:
    """`product` stands for our code. Each environment has one record of each project."""
    key = f"{sys.prefix}\n{root}"
    versions = f"{product} {sys.version} {pydantic.VERSION} {yaml.__version__}\0".encode()
    kept = user_cache.recall("entities", key) or b""
    memory = loads(kept[len(versions) :]) if kept.startswith(versions) else Memory(_STAGES)
    entities = memory.shelves["entities"]
    before = dict(entities)
    yield memory
    resolved = sum(each is not before.get(name) for name, each in entities.items())
    if resolved > len(entities) * _SHARE_WORTH_STORING:
        with suppress(RecursionError):  # pickle recurses into a deep expression
            user_cache.keep("entities", key, versions + dumps(memory))
        user_cache.forget_all_but_newest("entities", _MOST_PROJECTS)
    for reading in memory.shelves["files"].values():
        reading.close()


def loads(data: bytes) -> Memory:
    memory = Memory(_STAGES)
    memory.shelves.update(pickle.loads(data))
    return memory


def dumps(memory: Memory) -> bytes:
    files = {name: each.keeping(_is_outlined) for name, each in memory.shelves["files"].items()}
    passages = {id(each.value): each for reading in files.values() for each in reading.passages}

    def of_keys(value: Keys) -> tuple[Any, ...]:
        return reduce_passage(passages[id(value)]) if id(value) in passages else _unlike_all(value)

    def of_spec(spec: Any) -> tuple[Any, ...]:
        return reduce_spec(spec) if id(spec._written) in passages else _unlike_all(spec)

    reducers: dict[type, Callable[[Any], Any]] = {
        Anchored: Anchored.reduce_with_anchor,
        Keys: of_keys,
        Outline: of_keys,
        StepRegistry: _unlike_all,
        **dict.fromkeys(OUTLINED, of_spec),
        **dict.fromkeys(_NUMEROUS, _by_its_fields),
    }
    pickler = pickle.Pickler(data := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = reducers
    pickler.dump({stage: memory.shelves[stage] for stage in _STAGES} | {"files": files})
    return data.getvalue()


def _is_outlined(passage: Passage) -> bool:
    return isinstance(passage.value.model, OUTLINED)


def _by_its_fields(node: Any) -> tuple[Any, ...]:
    """Pickle's own way gives each object a dict, which doubles the garbage collector's work."""
    return _made, (type(node), *(getattr(node, name) for name in node.__dataclass_fields__))


def _made(kind: Any, *values: object) -> object:
    return kind(**dict(zip(kind.__dataclass_fields__, values, strict=True)))


def _unlike_all(_: object) -> tuple[Any, ...]:
    """What was made from such a value is made again."""
    return object, ()
