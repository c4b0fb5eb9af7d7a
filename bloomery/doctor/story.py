"""Four days of builds of `story.yaml`: an upsert, a version of history, and two blocked writes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from importlib.resources import files

from bloomery.doctor.scratch_session import ScratchSession
from bloomery.doctor.table.section import Result, refusal
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.base.types import STRING, TIMESTAMP, LogicalType
from bloomery_core.compiler import build_project_ir
from bloomery_core.lower.blueprint import Own, Relation
from bloomery_core.lower.context import Context
from bloomery_core.lower.project import lower_project
from bloomery_core.runtime.runner import Blocked, Runner, build_order
from bloomery_core.spec import load_project
from bloomery_core.warehouse import WarehouseError

_COLUMNS: dict[str, dict[str, LogicalType]] = {
    "accounts": {
        **dict.fromkeys(("id", "balance", "_load_id", "_source_row_id"), STRING),
        "_ingested_at": TIMESTAMP,
    },
    "plans": dict.fromkeys(("id", "tier"), STRING),
}
_QUESTIONS = {
    "accounts": "SELECT id, balance FROM {mart}",
    "rejects": "SELECT COUNT(*) FROM {rejects}",
    "versions": "SELECT id, tier, EXTRACT(DAY FROM valid_to) FROM {plan}",
}


@dataclass(frozen=True, kw_only=True)
class Day:
    title: str
    accounts: Sequence[tuple[int, str]]
    """All that the source holds: it is a feed, which earlier rows have left."""
    plans: Sequence[tuple[int, str | None]]
    blocked: Mapping[str, str] = field(default_factory=dict)
    """The check that stops each table."""
    expected: Mapping[str, set[tuple[object, ...]]]


_UPSERTED: dict[str, set[tuple[object, ...]]] = {
    "accounts": {(1, Decimal("10.50")), (2, 25), (3, 30)},
    "rejects": {(1,)},
    "versions": {(1, None, 2), (1, "silver", None), (2, "gold", None)},
}
DAYS = (
    Day(
        title="a first build",
        accounts=[(1, "10.50"), (2, "20")],
        plans=[(1, None), (2, "gold")],
        expected={
            "accounts": {(1, Decimal("10.50")), (2, 20)},
            "rejects": {(0,)},
            "versions": {(1, None, None), (2, "gold", None)},
        },
    ),
    Day(
        title="an upsert and a new version",
        accounts=[(2, "25"), (3, "30"), (4, "n/a")],
        plans=[(1, "silver"), (2, "gold")],
        expected=_UPSERTED,
    ),
    Day(
        title="a blocked write",
        accounts=[(2, "26"), (5, "-1")],
        plans=[(2, "lead"), (2, "tin")],
        blocked={"mart": "balance_range_min", "plan": "key_unique"},
        expected=_UPSERTED,
    ),
    Day(
        title="a mended source",
        accounts=[(5, "1")],
        plans=[(1, "silver"), (2, "gold")],
        expected=_UPSERTED | {"accounts": _UPSERTED["accounts"] | {(5, 1)}},
    ),
)


def story_results(session: ScratchSession, begin: Callable[[str], object]) -> Iterator[Result]:
    story = _Story(session)
    for number, day in enumerate(DAYS, start=1):
        begin(day.title)
        try:
            yield from story.play(day, datetime(2024, 1, number, 12))
        except WarehouseError as error:
            yield refusal(day.title, error)
            return  # each day builds on the one before


class _Story:
    def __init__(self, session: ScratchSession) -> None:
        self._session, self._runner = session, Runner(session.warehouse)
        # The project's own naming could send a source to the user's tables.
        naming = replace(session.naming, around=DefaultNaming())
        text = (files(__package__) / "story.yaml").read_text("utf-8")
        ir = build_project_ir(load_project({"story.yaml": text.replace("SCRATCH", naming.schema)}))
        context = Context(ir, naming)
        self._relations: Sequence[Relation] = lower_project(ir, naming).relations
        self._tables = {
            "mart": context.mart("accounts"),
            "rejects": context.silver("account__reject"),
            "plan": context.silver("plan"),
        }

    def play(self, day: Day, now: datetime) -> Iterator[Result]:
        landed = [(*row, now.day, f"{now.day}-{row[0]}", now) for row in day.accounts]
        for name, rows in (("accounts", landed), ("plans", day.plans)):
            source = Own(self._session.naming.schema, name)
            self._runner.replace(source, self._session.table(_COLUMNS[name], rows))
        self._runner.now = now.replace(hour=13)
        for name, *others in (("mart", "rejects"), ("plan",)):
            checks = self._build([self._tables[each] for each in (name, *others)])
            case = f"{day.title}: the checks that block the {name}"
            yield Result(case, day.blocked.get(name, ""), ", ".join(checks))
        names = {name: self._runner.relation(table) for name, table in self._tables.items()}
        for name, question in _QUESTIONS.items():
            found = self._session.warehouse.fetch(question.format_map(names))
            expected = sorted(day.expected[name], key=_order)
            yield Result(f"{day.title}: the {name}", expected, sorted(found, key=_order))

    def _build(self, wanted: list[Own]) -> tuple[str, ...]:
        try:
            self._runner.build(build_order(self._relations, wanted))
        except Blocked as blocked:
            return blocked.checks
        return ()


def _order(row: tuple[object, ...]) -> list[str]:
    return [*map(str, row[:2])]
