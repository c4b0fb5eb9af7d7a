"""Each row's outcome, and the lines of the specs that decided it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from bloomery.stories.found import Found
from bloomery.stories.pairing import Pair
from bloomery.stories.story import Reason, StoryRow, Withheld
from bloomery.stories.visibility import ERASED
from bloomery_core.ir.entities import INGESTED_AT, SOURCE_ROW_ID, Entity
from bloomery_core.ir.node import Disposition
from bloomery_core.lower.entity.layout import (
    BLOCKING,
    EXCLUDED,
    FAILED,
    IGNORED,
    OWN_BLOCKING,
    OWN_FAILED,
    REPAIRS,
    SOURCE,
    VALID_TO,
    Outcome,
)
from bloomery_core.lower.entity.ledger.table import DEPARTED

PENDING, RESOLVED, BLOCKED = "pending", "resolved", "blocked"
_WINNERS = (Outcome.KEPT, Outcome.EXCLUDED, Outcome.QUARANTINED, Outcome.EXPIRED)
_SET_ASIDE = (Outcome.EXCLUDED, Outcome.DEDUPED)
_EFFECTS = {
    Disposition.FAIL: "which blocks a build",
    Disposition.QUARANTINE: "which rejects a row",
    Disposition.FLAG: "which only flags a row",
    Disposition.UNKNOWN_MEMBER: "so it points to the unknown member",
}


class Teller:
    def __init__(self, entity: Entity, pairs: list[Pair], versions: list[Found]) -> None:
        self.entity = entity
        self.pairs = sorted(pairs, key=self._order)
        self.number = {pair: number for number, pair in enumerate(self.pairs, 1)}
        self._is_dated = bool(entity.history and entity.history.changed_at)
        current = (v for v in versions if self._is_dated or not v.values.get(VALID_TO))
        self.shown = {each.content for each in current}
        self.rivals: dict[Hashable, list[Pair]] = defaultdict(list)
        for pair in self.pairs:
            if pair.judged and pair.row.outcome in _WINNERS and not pair.row.marks.get(IGNORED):
                self.rivals[pair.row.marks[SOURCE], pair.row.version].append(pair)

    def rows(self) -> tuple[StoryRow, ...]:
        return tuple(map(self._told, self.pairs))

    def _order(self, pair: Pair) -> list[tuple[int, str]]:
        """By key, and then from the oldest. Numbers go by their length first."""
        entity, row = self.entity, pair.row
        dedupe = entity.dedupe.order if entity.dedupe else ()
        names = (*entity.version_key, *dedupe, INGESTED_AT, SOURCE_ROW_ID)
        values = (str(row.values.get(name) or "") for name in names)
        texts = [(len(each) * each.isdigit(), each) for each in values]
        if not (pair.source or pair.judged):
            return [(-1, row.marks["first_seen"])]
        is_last = not pair.judged or row.outcome != Outcome.DEDUPED
        return [*texts, (is_last + (not pair.judged), row.content)]

    def _told(self, pair: Pair) -> StoryRow:
        row, outcome = pair.row, self._outcome(pair)
        winner = self._winner(pair) if outcome == Outcome.DEDUPED else None
        # A row that is set aside is not held to the rules.
        is_judged = outcome not in _SET_ASIDE and not row.marks.get(EXCLUDED)
        broken = row.names(FAILED, BLOCKING, OWN_FAILED, OWN_BLOCKING) if is_judged else []
        raw = next((each.raw for each in (pair.source, pair.reject) if each), {})
        return StoryRow(
            number=self.number[pair],
            source=row.marks[SOURCE],
            outcome=outcome,
            is_in_source=bool(pair.source),
            raw=raw,
            values=row.values if pair.source or pair.judged else {},
            failed_rules=tuple(broken),
            lost_to=self.number[winner] if winner else None,
            reasons=(
                *self._exclusions(pair, outcome),
                *self._defeat(pair, outcome, winner),
                *self._rules(pair, broken, is_judged),
                *self._fate(pair, outcome),
            ),
        )

    def _outcome(self, pair: Pair) -> str:
        if pair.judged is None:
            if pair.source:
                return str(Outcome.DEDUPED) if pair.copy_of else PENDING
            return RESOLVED if pair.row.marks["resolved_at"] else str(Outcome.QUARANTINED)
        is_held_back = pair.row.outcome == Outcome.KEPT and pair.row.content not in self.shown
        return BLOCKED if is_held_back else pair.row.outcome

    def _winner(self, pair: Pair) -> Pair | None:
        rivals = self.rivals[pair.row.marks[SOURCE], pair.row.version]
        rivals = sorted(rivals, key=lambda each: _WINNERS.index(Outcome(each.row.outcome)))
        copies = (each for each in rivals if each.row.content == pair.row.content)
        return pair.copy_of or next(copies, next(iter(rivals), None))

    def _exclusions(self, pair: Pair, outcome: str) -> Iterator[Reason]:
        row = pair.source
        if not (row and row.mapping and row.marks.get(EXCLUDED)):
            if row and outcome == Outcome.EXCLUDED:
                yield Reason("the specs no longer exclude it, and the next build judges it again")
            return
        verb = "excluded" if outcome == Outcome.EXCLUDED else "the next build excludes it"
        for condition in row.exclusions:
            yield Reason(f"{verb} by a condition of `exclude`", condition.at)
        if not row.exclusions:
            yield Reason(f"{verb}, since {row.mapping.each} has no element", row.mapping.at)

    def _defeat(self, pair: Pair, outcome: str, winner: Pair | None) -> Iterator[Reason]:
        if outcome != Outcome.DEDUPED:
            return
        dedupe, ours = self.entity.dedupe, pair.row.values
        if winner is None:
            at = pair.row.mapping.at if pair.row.mapping else None
            yield Reason("a later delivery of its source row has replaced it", at)
            return
        lost = f"lost to row {self.number[winner]}"
        if pair.copy_of or (winner.row.content == pair.row.content and not dedupe):
            yield Reason(f"{lost}, of which it is a copy")
        elif not dedupe:
            yield Reason(f"{lost}, which was delivered later", self.entity.at)
        else:
            order, theirs = dedupe.order, winner.row.values
            may_decide = (n for n in order if isinstance(ours[n], Withheld) or ours[n] != theirs[n])
            name = next(may_decide, None)
            if name is None:
                how = f"a tie on {', '.join(order)} that the rows' ids or contents break"
            elif isinstance(ours[name], Withheld):
                how = f"by {', '.join(order)}"
            else:
                how = f"whose {name} is {theirs[name] or 'NULL'}, against {ours[name] or 'NULL'}"
            yield Reason(f"{lost}, {how}", dedupe.at)

    def _rules(self, pair: Pair, broken: list[str], is_judged: bool) -> Iterator[Reason]:
        mapping, source = pair.row.mapping, pair.source
        rules = {rule.name: rule for rule in mapping.rules} if mapping else {}
        today = source.names(OWN_FAILED, OWN_BLOCKING) if source else broken
        for name in broken:
            if not (rule := rules.get(name)):
                yield Reason(f"broke {name}, which the specs no longer have")
            elif not (source or pair.judged):
                yield Reason(f"broke {name}", rule.at)
            elif name in today or rule.spans_rows:
                yield Reason(f"breaks {name}, {_EFFECTS[rule.disposition]}", rule.at)
            else:
                yield Reason(f"broke {name} in the last build, and passes it now", rule.at)
        if source and is_judged:
            for name in (each for each in today if each not in broken):
                yield Reason(f"will break {name} in the next build", rules[name].at)
        for name in filter(rules.__contains__, pair.row.names(REPAIRS)):
            yield Reason(f"repaired by {name}", rules[name].at)

    def _fate(self, pair: Pair, outcome: str) -> Iterator[Reason]:
        entity, row = self.entity, pair.row
        if outcome == PENDING:
            yield Reason("no build has stored it yet: it is new, or it or the specs have changed")
        elif outcome == BLOCKED:
            yield Reason("readers do not have it, since the build that judged it was stopped")
        elif outcome == Outcome.EXPIRED and entity.quarantine:
            yield Reason("it was rejected, and its retention has ended", entity.quarantine.at)
        elif outcome == Outcome.EXCLUDED and self._is_dated and not row.marks.get(IGNORED):
            yield Reason("it ends any version before it")
        if reject := pair.reject:
            first, resolved = (reject.marks[n] for n in ("first_seen", "resolved_at"))
            until = f", and resolved at {resolved[:19]}" if resolved else ""
            yield Reason(f"first rejected at {first[:19]} UTC{until}")
        if row.marks.get(DEPARTED) and not pair.source:
            yield Reason("it has left the source")
        elif pair.judged and not pair.source:
            yield Reason("it has left the source, or it or the specs have changed")
        elif pair.source and pair.source.content != row.content:
            yield Reason("these are its stored values, and today it would be read otherwise")
        if pair.source and ERASED in pair.source.raw.values():
            yield Reason("its personal values are erased, so no source value is shown", entity.at)
