"""What is kept in memory for each project: its semantic manifest, and its prepared plans."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from bloomery_core import __version__
from bloomery_core.base.engine_names import DEFAULT_ENGINE
from bloomery_core.base.naming import NamingPolicy
from bloomery_core.engines import get_dialect
from bloomery_core.ir.project import ProjectIR
from bloomery_core.metrics.exports.library import lookup_of, metricflow_version

if TYPE_CHECKING:
    from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

_PLANS_PER_PROJECT = 512
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class HydrationKey:
    """A spec edit or an upgrade changes the key, so nothing stale is ever found."""

    spec_fingerprint: str
    bloomery_version: str
    metricflow_version: str


@dataclass(frozen=True)
class _KeyedIR:
    """Hashes and compares by its key alone, so a hit never walks the project."""

    key: HydrationKey
    ir: ProjectIR = field(compare=False)


class _Project:
    def __init__(self, ir: ProjectIR, naming: NamingPolicy, stored: bytes | None) -> None:
        self._ir, self._naming, self._stored = ir, naming, stored
        self.call: Callable[..., Any] = lru_cache(_PLANS_PER_PROJECT)(self._call)

    def _call(self, function: Callable[..., object], *args: Hashable) -> object:
        return function(self._ir, *args)

    @cached_property
    def lookup(self) -> "SemanticManifestLookup":
        """Its cost grows with the project, so planning never waits for it."""
        from bloomery_core.metrics.exports.metricflow import Manifest

        if self._stored:
            return lookup_of(self._stored)
        return lookup_of(Manifest(self._ir, get_dialect(DEFAULT_ENGINE), self._naming).document())


class LruManifestHydrator:
    """Keeps the `max_entries` projects used last. It is safe to share between threads.

    On a miss, `fetch_l2` may supply the bytes of that key's `semantic_manifest.json`. With
    `prewarm`, a miss hydrates the manifest at once; otherwise the first `get` does.
    """

    def __init__(
        self,
        naming: NamingPolicy,
        *,
        max_entries: int = 500,
        fetch_l2: Callable[[HydrationKey], bytes | None] | None = None,
        prewarm: bool = False,
    ) -> None:
        self.naming = naming
        self._fetch_l2, self._prewarm = fetch_l2, prewarm
        self._cached = lru_cache(max_entries)(self._load)

    @property
    def hits(self) -> int:
        return self._cached.cache_info().hits

    @property
    def misses(self) -> int:
        return self._cached.cache_info().misses

    @property
    def hit_rate(self) -> float:
        hits, misses, *_ = self._cached.cache_info()
        return hits / (hits + misses) if hits else 0.0

    def get(self, ir: ProjectIR) -> "SemanticManifestLookup":
        """MetricFlow's view of the project, without the metrics that it cannot express."""
        return self._project(ir).lookup

    def remembered(
        self, ir: ProjectIR, function: Callable[..., _Result], *args: Hashable
    ) -> _Result:
        """`function(ir, *args)`, kept for as long as the project is."""
        result: _Result = self._project(ir).call(function, *args)
        return result

    def _project(self, ir: ProjectIR) -> _Project:
        key = HydrationKey(ir.fingerprint, __version__, metricflow_version())
        return self._cached(_KeyedIR(key, ir))

    def _load(self, keyed: _KeyedIR) -> _Project:
        stored = self._fetch_l2(keyed.key) if self._fetch_l2 else None
        project = _Project(keyed.ir, self.naming, stored)
        if self._prewarm:
            _ = project.lookup
        return project
