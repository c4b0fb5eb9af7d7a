"""With `each`, what tells that several elements came from deliveries of the same source row."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from bloomery_core.ir.entities import Entity, Mapping
from bloomery_core.ir.terms import SourcePath, names_in, paths_in


@dataclass(frozen=True)
class Elements:
    entity: Entity
    mapping: Mapping

    @cached_property
    def row_key(self) -> tuple[str, ...]:
        """The part of the key that all of a row's elements share."""
        return tuple(filter(self.is_shared, self.entity.key))

    @property
    def row_version(self) -> tuple[str, ...]:
        return tuple(filter(self.is_shared, self.entity.version_key))

    @property
    def row_order(self) -> tuple[str, ...]:
        """The start of the dedupe order, as far as it says which whole row is the later one."""
        dedupe = self.entity.dedupe
        return tuple(takewhile(self.is_shared, dedupe.order if dedupe else ()))

    @property
    def label(self) -> tuple[str, ...]:
        """The first field that is read from the row, if there is one."""
        read = (each.name for each in self.entity.fields if self._paths.get(each.name))
        return tuple(filter(self.is_shared, read))[:1]

    @property
    def is_indexed(self) -> bool:
        """Whether the key holds `@index`."""
        return any(path.is_index for name in self.entity.key for path in self._paths.get(name, ()))

    def is_shared(self, name: str) -> bool:
        return all(path.column for path in self._paths.get(name, ()))

    @cached_property
    def _paths(self) -> dict[str, set[SourcePath]]:
        """For each field, the paths that it reads, through other fields too."""
        paths: dict[str, set[SourcePath]] = {}
        for each in self.mapping.fields:
            through = (path for name in names_in(each.value) for path in paths.get(name, ()))
            paths[each.field] = {*paths_in(each.value), *through}
        return paths
