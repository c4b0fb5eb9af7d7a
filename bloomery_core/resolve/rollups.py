"""Rollups, with their names resolved. The guardrails decide whether they are sound."""

from collections.abc import Iterator

from bloomery_core.base.errors import Failures, MissingReference, suggest
from bloomery_core.ir.metric_kinds import Mention
from bloomery_core.ir.metrics import Rollup
from bloomery_core.ir.node import Metadata
from bloomery_core.ir.project import ProjectIR
from bloomery_core.resolve.reachability import no_such_metric
from bloomery_core.resolve.storage import materialization_of, partitions_of, readers_of
from bloomery_core.spec import Project
from bloomery_core.spec.marts import RollupSpec
from bloomery_core.spec.model import defined_twice


def resolve_rollups(project: Project, ir: ProjectIR, failures: Failures) -> Iterator[Rollup]:
    for name, spec in project.rollups.items():
        measures = _mentions(spec, "measures")
        for each in measures:
            if each.name not in project.metrics:
                failures.add(no_such_metric(each.name, each.at, project.metrics))
        if name in project.marts:
            failures.add(defined_twice(f"the mart '{name}'", spec.at(), project.marts[name].at()))
        elif spec.of not in project.marts:
            hint = suggest(spec.of, project.marts)
            failures.add(
                MissingReference(f"there is no mart '{spec.of}'", at=spec.at("of"), hint=hint)
            )
        elif spec.of in ir.mart_named and all(each.name in ir.metric_named for each in measures):
            columns = ir.mart_named[spec.of].column_named
            kept = {each: columns[each].type for each in spec.keep if each in columns}
            description = f"Measures of the mart {spec.of}, by {', '.join(spec.keep)}."
            yield Rollup(
                name=name,
                of=spec.of,
                keep=_mentions(spec, "keep"),
                measures=measures,
                materialization=materialization_of(spec),
                partition_by=partitions_of(name, spec, kept, failures),
                metadata=Metadata(description=description, readers=readers_of(spec.grants)),
                at=spec.at(),
            )


def _mentions(spec: RollupSpec, key: str) -> tuple[Mention, ...]:
    return tuple(Mention(name, at=spec.at(key, n)) for n, name in enumerate(getattr(spec, key)))
