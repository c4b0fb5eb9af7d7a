"""`@frozen` behaves as `@dataclass(frozen=True)` does. Fingerprints rest on its `repr`."""

import inspect
import pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace
from functools import partial

import pytest

from bloomery_core.base.frozen import frozen


def define(decorate):
    @decorate(kw_only=True)
    class Placed:
        at: int = field(default=0, compare=False, repr=False)

    @decorate
    class Named(Placed):
        name: str
        parts: tuple = field(default_factory=tuple)
        note: str = "{}"

    return Named


Ours, Stock = define(frozen), define(partial(dataclass, frozen=True))


@frozen
class Empty:
    pass


def test_it_takes_and_prints_what_a_dataclass_does():
    def parameters(cls):
        return [(each.name, each.kind) for each in inspect.signature(cls).parameters.values()]

    assert parameters(Ours) == parameters(Stock)
    assert repr(Ours("a", at=1)) == repr(Stock("a", at=1))
    assert vars(replace(Ours("a", (1,)), at=2)) == vars(replace(Stock("a", (1,)), at=2))


def test_equality_goes_by_the_class_and_the_compared_fields():
    assert len({Ours("a", at=1), Ours("a", at=2), Ours("b"), Stock("a")}) == 3
    assert pickle.loads(pickle.dumps(Empty())) == Empty()


def test_nothing_can_be_changed():
    with pytest.raises(FrozenInstanceError):
        Ours("a").name = "b"
    with pytest.raises(FrozenInstanceError):
        del Ours("a").name
