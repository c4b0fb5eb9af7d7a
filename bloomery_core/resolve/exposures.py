"""Exposures, and what they depend on."""

from collections.abc import Collection, Iterator

from bloomery_core.base.errors import DanglingExposure, Failures, suggest
from bloomery_core.ir.project import Exposure
from bloomery_core.ir.quality_metrics import QUALITY_MART, QUALITY_METRICS
from bloomery_core.spec import Project
from bloomery_core.spec.exposures import ExposureSpec


def resolve_exposures(project: Project, failures: Failures) -> tuple[Exposure, ...]:
    metrics, marts = {*project.metrics}, {*project.marts, *project.rollups}
    if project.mappings:
        metrics.update(metric.name for metric in QUALITY_METRICS)
        marts.add(QUALITY_MART.name)
    for name, spec in project.exposures.items():
        failures.add(*_dangling(name, spec, "metric", metrics))
        failures.add(*_dangling(name, spec, "mart", marts))
    return tuple(
        Exposure(
            name=name,
            kind=spec.kind,
            owner=spec.owner,
            url=spec.url,
            metrics=tuple(sorted(spec.depends_on.metrics)),
            marts=tuple(sorted(spec.depends_on.marts)),
            at=spec.at(),
        )
        for name, spec in project.exposures.items()
    )


def _dangling(
    name: str, spec: ExposureSpec, noun: str, known: Collection[str]
) -> Iterator[DanglingExposure]:
    for position, wanted in enumerate(getattr(spec.depends_on, f"{noun}s")):
        if wanted not in known:
            yield DanglingExposure(
                f"'{name}' depends on the {noun} '{wanted}', which does not exist",
                at=spec.depends_on.at(f"{noun}s", position),
                hint=suggest(wanted, known),
            )
