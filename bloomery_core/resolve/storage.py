"""How a table is kept, and who may read it: what entities, marts and rollups share."""

from collections.abc import Mapping

from bloomery_core.base import types
from bloomery_core.base.errors import Failures, TypeCheckError
from bloomery_core.ir.node import Materialization, Partition
from bloomery_core.resolve.lookup import find_field, require_comparable
from bloomery_core.spec.entities import EntitySpec, GrantsSpec
from bloomery_core.spec.marts import MartSpec, RollupSpec

Stored = EntitySpec | MartSpec | RollupSpec


def materialization_of(spec: Stored) -> Materialization:
    if spec.materialization:
        return Materialization(spec.materialization)
    return Materialization.INCREMENTAL_BY_PARTITION if spec.partition_by else Materialization.FULL


def readers_of(grants: GrantsSpec | None) -> tuple[str, ...] | None:
    return tuple(sorted(set(grants.select))) if grants else None


def partitions_of(
    name: str, spec: Stored, columns: Mapping[str, types.LogicalType], failures: Failures
) -> tuple[Partition, ...]:
    partitions = []
    for position, text in enumerate(spec.partition_by):
        transform, _, column = text.removesuffix(")").rpartition("(")
        at = spec.at("partition_by", position).within(text.rindex(column), len(column))
        with failures.gathering():
            of_type = find_field(name, column, columns, at)
            require_comparable(column, of_type, "a partition", at)
            wanted = (types.TimestampType,) if transform == "hours" else types.TEMPORAL
            if transform and not isinstance(of_type, wanted):
                kinds = " or a ".join(kind.kind for kind in wanted)
                message = f"{transform}() takes a {kinds}, and '{column}' is {of_type}"
                raise TypeCheckError(message, at=at, hint=f"partition by `{column}` itself")
            partitions.append(Partition(column, transform or None))
    return tuple(dict.fromkeys(partitions))


def clustering_of(
    name: str,
    spec: EntitySpec | MartSpec,
    columns: Mapping[str, types.LogicalType],
    failures: Failures,
) -> tuple[str, ...]:
    for position, column in enumerate(spec.cluster_by):
        at = spec.at("cluster_by", position)
        with failures.gathering():
            require_comparable(column, find_field(name, column, columns, at), "clustered by", at)
    return spec.cluster_by
