"""A status for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from bloomery.cli.columns import aligned
from bloomery.cli.common import counted
from bloomery.health.status import EntityStatus, ModelStatus, Status
from bloomery.health.unusual import in_words

_BARS = "▁▂▃▄▅▆▇█"
_TREND = 10
_HEADINGS = ("", "entity", "last build", "newest row", "rows", "", "rejects", "")


def as_table(status: Status) -> Iterator[str]:
    entities, models = status.entities, status.models
    if not (entities or models):
        yield "The specs have no entity with a source yet."
        return
    totals = []
    if entities:
        rows = [_HEADINGS, *(_row(each, status.checked_at) for each in entities)]
        yield from (*aligned(rows, indent=""), "")
        totals.append(counted(len(entities), "entity", "entities"))
    if models:
        yield from (*aligned([("", "model", "rows"), *map(_model_row, models)], indent=""), "")
        totals.append(counted(len(models), "model"))
    everything: list[EntityStatus | ModelStatus] = [*entities, *models]
    troubled, total = [each for each in everything if each.findings], " and ".join(totals)
    if not troubled:
        yield f"ok: {total}, nothing unusual"
        return
    yield f"{len(troubled):,} of {total} {'need' if troubled[1:] else 'needs'} attention:"
    yield from aligned((each.name, found.message) for each in troubled for found in each.findings)


def trend(counts: Sequence[int]) -> str:
    """Bars from zero, so that a small change looks small."""
    shown = counts[-_TREND:]
    top = max(shown) or 1
    return "".join(_BARS[-(-count * (len(_BARS) - 1) // top)] for count in shown)


def _row(entity: EntityStatus, now: datetime) -> tuple[str, ...]:
    mark, last = "!" if entity.findings else "", entity.last_build
    if not last:
        return mark, entity.name, "never", "-", "-", "", "-", ""
    newest = _ago(entity.newest_row, now) if entity.newest_row else "-"
    return (
        mark,
        entity.name,
        _ago(last.built_at, now),
        f"{newest} ({entity.freshness})" if entity.freshness else newest,
        f"{last.rows:,}",
        trend([each.rows for each in entity.builds]),
        f"{last.rejects:,}",
        trend([each.rejects for each in entity.builds]),
    )


def _model_row(model: ModelStatus) -> tuple[str, ...]:
    return "!" * bool(model.findings), model.name, "-" if model.rows is None else f"{model.rows:,}"


def _ago(moment: datetime, now: datetime) -> str:
    age = now - moment
    if age < -timedelta(minutes=1):
        return f"in {in_words(-age)}"
    return "just now" if age < timedelta(minutes=1) else f"{in_words(age)} ago"
