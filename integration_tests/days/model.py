"""The rules of docs/quality.md and docs/history.md in plain Python. It shares no code with the
compiler, and takes no short cuts: each build reads its whole source, and judges all afresh."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from integration_tests.days.stories import Row


class Blocked(Exception):
    """The build must fail, and name one of these checks."""


@dataclass(frozen=True)
class Seen:
    """A source row, as the specs of the day that last read it judged it."""

    row: Row
    n: int | None
    usd: int | None
    is_excluded: bool
    is_ignored: bool
    broken: tuple[tuple[str, str], ...]
    delivery: int
    judged_by: tuple
    has_left: bool = False

    @property
    def is_refused(self):
        return not self.is_excluded and any(how == "quarantine" for _, how in self.broken)


class Model:
    def __init__(self):
        self.rules = None
        """Those of the last build that went through."""
        self.builds = 0
        self.seen = {}
        self.verdicts = {}
        """By identity: the outcome, and the rules broken."""
        self.closed = set()
        self.ever_rejected = set()
        self.stray_rejects = set()
        """Those that were open when the ledger was begun anew, and that it does not have."""
        self.versions = defaultdict(list)
        """By key: [values, is it open, did it start as the one before it ended]."""

    def build(self, day):
        after = _Build(self, day).run()
        vars(self).update(vars(after))

    def replay(self, day):
        after = _Build(self, day).replay()
        vars(self).update(vars(after))

    def can_replay(self):
        """Where the model can follow: it does not know what becomes of a stray reject."""
        return self.rules.has_ledger and self.rules.quarantine and not self.stray_rejects

    def with_outcome(self, *outcomes):
        return [identity for identity, (outcome, _) in self.verdicts.items() if outcome in outcomes]

    def values(self, identity):
        seen, (_, broken) = self.seen[identity], self.verdicts[identity]
        is_unknown = broken.get("link_referential") == "unknown_member"
        parent = "__unknown__" if is_unknown else seen.row.parent
        return seen.row.k, seen.row.seq, seen.n, seen.usd, seen.row.tag, seen.row.day, parent

    def changes_of(self, key):
        """The days on which a dated version of the key starts, or a deletion ends one."""
        found = [self.seen[i] for i in self.with_outcome("kept", "excluded", "deduped")]
        found = [each for each in found if not each.is_refused]
        return [each.row.day for each in found if each.row.k == key and not each.is_ignored]

    def entity(self):
        """Its rows: the values, then the flags or the place in the key's history."""
        kept = self.with_outcome("kept")
        if self.rules.history is None:
            return Counter((*self.values(i), tuple(sorted(self.verdicts[i][1]))) for i in kept)
        if self.rules.history != "dated":
            return Counter(
                (*values, number, is_open, follows)
                for versions in self.versions.values()
                for number, (values, is_open, follows) in enumerate(versions)
            )
        rows = Counter()
        for identity in kept:
            row = self.seen[identity].row
            until = min((day for day in self.changes_of(row.k) if day > row.day), default=None)
            rows[*self.values(identity), row.day, until] += 1
        return rows

    def current_count(self):
        if self.rules is None:
            return 0
        rows = list(self.entity().elements())
        if self.rules.history == "dated":
            return sum(row[-1] is None for row in rows)
        return sum(row[-2] for row in rows) if self.rules.history else len(rows)

    def open_rejects(self):
        refused = self.with_outcome("quarantined")
        return Counter((self.seen[i].row.seq, tuple(sorted(self.verdicts[i][1]))) for i in refused)

    def counts(self):
        """Rows evaluated, quarantined, deduped and excluded, and the breaches of rules."""
        kinds = (("kept", "quarantined"), ("quarantined",), ("deduped",), ("excluded",))
        breaches = sum(len(broken) for _, broken in self.verdicts.values())
        return (*(len(self.with_outcome(*kind)) for kind in kinds), breaches)


class _Build:
    """Makes the next model, or raises and leaves the last one as it was."""

    def __init__(self, last, day):
        self.last, self.day, self.rules = last, day, day.rules
        is_trusted = self.rules.has_ledger and last.rules and last.rules.has_ledger
        self.known = last.seen if is_trusted else {}
        self.published = {i for i in self.known if last.verdicts[i][0] == "kept"}
        is_released = day.is_refresh and day.allows_loss
        self.closed = set() if is_released else set(filter(self._is_closed, self.known))
        self.faults, self.losses, self.dropped_deletions = set(), set(), []

    def run(self):
        read = self._beside_closed_versions(self._read())
        return self._finish(self._departed(read) | read)

    def replay(self):
        again = {
            i: replace(self._judge(each.row, each.delivery), has_left=each.has_left)
            for i, each in self.known.items()
            if self.last.verdicts[i][0] == "quarantined" and i not in self.closed
        }
        return self._finish(self.known | again, is_replay=True)

    def _read(self):
        read, copies, by_id = {}, Counter(), defaultdict(set)
        for row in sorted(self.day.rows, key=lambda row: row.ingested_at):
            content = self._content(row)
            copies[content] += 1
            identity = (content, copies[content])
            is_known = identity in self.known
            read[identity] = self._judge(row, self.known[identity].delivery if is_known else None)
            said = replace(read[identity], row=self._as_read(row, is_timed=False), delivery=0)
            by_id[row.source, row.id].add(said)
        if self.rules.metadata == "all" and any(len(said) > 1 for said in by_id.values()):
            self.faults.add("row_id_unique")
        return read

    def _content(self, row):
        if self.rules.metadata != "all":
            return self._as_read(row, is_timed=self.rules.metadata == "time"), self.rules.is_wider
        is_version = self.rules.history == "dated" and not self._judge(row, 0).is_refused
        return row.source, row.id, is_version and row.day

    def _as_read(self, row, is_timed):
        rules = self.rules
        return replace(
            row,
            id=None,
            gone=rules.exclude and row.gone,
            is_test=rules.exclude and row.is_test,
            ingested_at=row.ingested_at if is_timed else None,
        )

    def _judge(self, row, delivery):
        rules, broken = self.rules, {}
        implicit = "quarantine" if rules.quarantine else "fail"
        n = int(row.n) if row.n is not None and "." not in row.n else None
        if row.k is None:
            broken["k_not_null"] = implicit
        if row.n is not None and n is None:
            broken["n_coercible"] = implicit
        if rules.too_low and n is not None and n < rules.lowest:
            broken["n_range_min"] = rules.too_low
        is_ignored = rules.exclude and row.is_test
        is_excluded = is_ignored or (rules.exclude and row.gone)
        delivery = self.last.builds + 1 if delivery is None else delivery
        stamp = (rules.too_low and rules.lowest, rules.is_wider)
        seen = Seen(row, n, None, is_excluded, is_ignored, tuple(broken.items()), delivery, stamp)
        return self._converted(seen)

    def _converted(self, seen):
        if not self.rules.converts or seen.is_excluded:
            return seen
        rate = dict(self.day.rates).get(seen.row.day)
        broken = {name: how for name, how in seen.broken if name != "usd_coercible"}
        if rate is None:
            broken["usd_coercible"] = "quarantine"
        return replace(seen, usd=rate and seen.row.seq * rate, broken=tuple(broken.items()))

    def _departed(self, read):
        """The known rows that are not in the source, and stay all the same."""
        rules, kept = self.rules, {}
        is_dropping = rules.removes or (self.day.is_refresh and not rules.history)
        for identity, stored in self.known.items():
            each = stored if identity in self.closed else self._converted(stored)
            heirs = [other for other in read.values() if other.row.source == each.row.source]
            is_deletion = each.is_excluded and not each.is_ignored and each.row.k
            competes = rules.dedupe or rules.history == "dated"
            is_decisive = identity in self.published or (is_deletion and competes)
            if rules.metadata == "all" and is_decisive and not rules.removes:
                self._check_id(each, heirs)
            if identity in read or self._is_replaced(identity, each, read):
                continue
            if not is_dropping:
                kept[identity] = replace(each, has_left=True)
            elif identity in self.published and not (rules.removes and self._was_told_to_remove()):
                new = (other for i, other in read.items() if i not in self.known and other in heirs)
                later = (other for other in new if self._rank(other) >= self._rank(each))
                if all(other.row.k != each.row.k for other in later):
                    self.losses.add("stored_rows")
            elif each.is_excluded and not rules.removes:
                self.dropped_deletions.append(each)
        return kept

    def _was_told_to_remove(self):
        return self.rules.deletes or self.rules.history or self.last.rules.removes

    def _check_id(self, stored, heirs):
        with_id = [other.row for other in heirs if other.row.id == stored.row.id]
        for row in with_id:
            is_known = self.rules.history == "dated" and any(
                (each.row.id, each.row.k) == (row.id, row.k) and not each.has_left
                for each in self.known.values()
            )
            if row.k != stored.row.k and (row.k or stored.has_left) and not is_known:
                self.losses.add("row_id_unique")

    def _is_replaced(self, identity, stored, read):
        row, rules = stored.row, self.rules
        good = (each.row for each in read.values() if not (each.is_refused or each.is_excluded))
        if row.k and any(
            o.source != row.source and self._version(o) == self._version(row) for o in good
        ):
            return True
        rivals = [
            e
            for e in read.values()
            if (e.row.source, self._version(e.row)) == (row.source, self._version(row))
        ]
        is_spoilt = rivals and all(each.is_refused for each in rivals) and not stored.is_refused
        if identity in self.closed or (rules.history == "dated" and is_spoilt):
            return False
        if rules.metadata == "all":
            is_version = rules.history == "dated" and not stored.is_refused
            return any(
                (each.row.source, each.row.id) == (row.source, row.id)
                and (not is_version or each.row.day == row.day)
                for each in read.values()
            )
        new = [each.row for i, each in read.items() if i not in self.known]
        has_twin = row.k is not None
        if identity[0][1] != rules.is_wider and not (stored.has_left or has_twin):
            before = [each.row for each in self.known.values() if not each.has_left]
            gone, come = (
                sum(self._place(r) == self._place(row) for r in rs) for rs in (before, new)
            )
            if gone <= come:
                return True
        if identity[0][1] != rules.is_wider and rules.metadata == "time" and not stored.has_left:
            left = [e.row for e in self.known.values() if not e.has_left]
            gone, come = (
                sum((r.source, r.k) == (row.source, row.k) for r in rs) for rs in (left, new)
            )
            if gone <= come:
                return True
        return row.k is not None and any(self._twin(other) == self._twin(row) for other in new)

    def _place(self, row):
        return row.source, self.rules.metadata == "time" and row.ingested_at, self._version(row)

    def _twin(self, row):
        """Without row ids, what a row that was edited in place shares with its earlier state."""
        order = (row.rev, row.seq) if self.rules.dedupe else self._place(row)
        return row.source, self._version(row), order

    def _version(self, row):
        return row.k, row.day if self.rules.history == "dated" else None

    def _time(self, seen):
        return datetime.min if self.rules.metadata == "none" else seen.row.ingested_at

    def _rank(self, seen):
        return (*[seen.row.rev, seen.row.seq] * self.rules.dedupe, self._time(seen))

    def _is_closed(self, identity):
        row = self.known[identity].row
        is_version = self.rules.history == "dated" and identity in self.published
        is_ended = is_version and row.day < max(self.last.changes_of(row.k))
        return is_ended or identity in self.last.closed

    def _beside_closed_versions(self, read):
        """A closed version that is read again is as it was. Another row for it stands beside it."""
        closed = {self._spot(self.known[i]) for i in self.closed if not self.known[i].has_left}
        for spot in closed:
            stored = {
                i: e for i, e in self.known.items() if self._spot(e) == spot and not e.has_left
            }
            found = {i: each for i, each in read.items() if self._spot(each) == spot}
            said = [
                Counter(self._as_read(e.row, False) for e in rows.values())
                for rows in (stored, found)
            ]
            is_outdated = any(
                each.judged_by != self._judge(each.row, 0).judged_by
                for i, each in stored.items()
                if i in self.closed
            )
            if len(stored) == len(found) and (is_outdated or said[0] == said[1]):
                read = {i: each for i, each in read.items() if i not in found} | stored
        beside = {}
        for identity, each in read.items():
            while identity in self.closed and each is not self.known[identity]:
                identity = (identity[0], identity[1] + 100)
                each = replace(
                    each, delivery=self.known.get(identity, self._judge(each.row, None)).delivery
                )
            beside[identity] = each
        return beside

    def _spot(self, seen):
        row = seen.row
        return (
            row.source,
            self._version(row),
            self._time(seen),
            self.rules.metadata == "all" and row.id,
        )

    def _finish(self, seen, is_replay=False):
        after = Model()
        after.rules, after.builds = self.rules, self.last.builds + (not is_replay)
        after.closed = self.closed & seen.keys()
        after.seen, after.verdicts = seen, self._route(seen)
        after.versions.update({k: [list(v) for v in vs] for k, vs in self.last.versions.items()})
        rejected = {seen[i].row.seq for i in after.with_outcome("quarantined")}
        after.ever_rejected = self.last.ever_rejected | rejected
        after.stray_rejects = set() if self.rules.removes else set(self.last.stray_rejects)
        if not self.rules.removes and (self.day.is_refresh or not self.known):
            was_open = {seq for seq, _ in self.last.open_rejects()}
            after.stray_rejects |= was_open - rejected
        if not is_replay:
            if self.rules.history in ("observed", "close"):
                self._observe(after)
            self._check_losses(after)
        if blocking := self.faults | (set() if self.day.allows_loss else self.losses):
            raise Blocked(*sorted(blocking))
        return after

    def _route(self, seen):
        rules = self.rules
        rivals = {i: each for i, each in seen.items() if not each.is_ignored}
        if rules.metadata == "all" and not rules.dedupe:
            rivals = {i: each for i, each in rivals.items() if not self._is_copy(i, rivals)}
        broken = {identity: dict(each.broken) for identity, each in rivals.items()}
        for identity, each in rivals.items():
            if rules.orphan and each.row.parent not in (None, *self.day.parents):
                broken[identity]["link_referential"] = rules.orphan
        judged = {
            i: each
            for i, each in rivals.items()
            if not (each.is_excluded or self._is_outranked(i, rivals, broken))
        }
        for identity, each in judged.items():
            others = (other.row for i, other in judged.items() if i != identity)
            if rules.repeated_tag and any(self._repeats(each.row, other) for other in others):
                broken[identity]["tag_unique"] = rules.repeated_tag

        verdicts = {i: ("excluded" if e.is_excluded else "deduped", {}) for i, e in seen.items()}
        for identity in judged:
            is_refused = "quarantine" in broken[identity].values()
            verdicts[identity] = ("quarantined" if is_refused else "kept", broken[identity])
        self.faults |= {name for i in judged for name, how in broken[i].items() if how == "fail"}
        kept = [seen[i] for i, (outcome, _) in verdicts.items() if outcome == "kept"]
        self._check_keys([each for each in kept if each.row.k is not None], rivals.values())
        return verdicts

    def _check_keys(self, kept, rivals):
        is_dated = self.rules.history == "dated"
        if len({self._version(each.row) for each in kept}) < len(kept):
            self.faults.add("key_unique")
        there = [each.row for each in kept if not (is_dated and each.has_left)]
        if len({(row.k, row.source) for row in there}) > len({row.k for row in there}):
            self.faults.add("key_from_one_source" if is_dated else "key_unique")

        def place(each):
            return each.row.source, self._version(each.row), self._arrival(each)

        deleted = {place(each) for each in rivals if each.is_excluded}
        if is_dated and not self.rules.dedupe and deleted.intersection(map(place, kept)):
            self.faults.add("key_unique")

    def _is_copy(self, identity, rivals):
        def place(i):
            return i not in self.closed, rivals[i].row.ingested_at, i[1]

        def is_earlier(i, other):
            same = (other.row.source, other.row.id) == (row.source, row.id)
            return same and not other.has_left and place(i) < place(identity)

        row = rivals[identity].row
        return not rivals[identity].has_left and any(is_earlier(*each) for each in rivals.items())

    def _arrival(self, seen):
        return self._time(seen), seen.delivery

    def _is_outranked(self, identity, live, broken):
        rules, this = self.rules, live[identity]
        rivals = {
            i: other
            for i, other in live.items()
            if other.row.source == this.row.source
            and self._version(other.row) == self._version(this.row)
            and (
                this.row.k is not None or (rules.metadata == "all" and other.row.id == this.row.id)
            )
        }
        if closed := self.closed.intersection(rivals):
            return identity not in closed
        if rules.dedupe and rivals:
            return identity != max(
                rivals, key=lambda i: (live[i].row.rev, live[i].row.seq, self._time(live[i]), i[1])
            )

        def decides(i):
            if rivals[i].is_excluded:
                return rules.history == "dated"
            return "quarantine" not in broken[i].values()

        later = [i for i in rivals if self._arrival(rivals[i]) > self._arrival(this)]
        has_key = rules.has_ledger and this.row.k is not None
        return has_key and any(this.has_left or decides(i) for i in later)

    def _repeats(self, row, other):
        if self.rules.history == "dated" and row.k == other.k:
            return False
        same_partition = not self.rules.partitioned or row.day == other.day
        return row.tag is not None and row.tag == other.tag and same_partition

    def _observe(self, after):
        today = {after.seen[i].row.k: after.values(i) for i in after.with_outcome("kept")}
        endings = after.with_outcome("excluded", *["quarantined"] * self.rules.dedupe)
        withdrawn = {after.seen[i].row.k for i in endings if not after.seen[i].is_ignored}
        for key in {*today, *after.versions}:
            versions = after.versions[key]
            is_open = bool(versions) and versions[-1][1]
            if key not in today:
                if is_open and (self.rules.history == "close" or key in withdrawn):
                    versions[-1][1] = False
            elif not is_open or versions[-1][0] != today[key]:
                if is_open:
                    versions[-1][1] = False
                versions.append([today[key], True, is_open])

    def _check_losses(self, after):
        last, rules = self.last, self.rules
        for identity in after.with_outcome("kept"):
            seen, was = after.seen[identity], last.verdicts.get(identity, ("",))[0]
            for deletion in self.dropped_deletions:
                competes = rules.dedupe and not deletion.is_ignored and identity not in self.known
                is_late = competes and self._rank(seen) < self._rank(deletion)
                is_same = (seen.row.source, seen.row.k) == (deletion.row.source, deletion.row.k)
                if is_same and (was == "deduped" or is_late):
                    self.losses.add("stored_rows")
        if last.current_count() and not after.current_count():
            self.losses.add("max_loss")
        is_emptied = self.published and not after.with_outcome("kept")
        if is_emptied and rules.history == "observed" and not rules.removes:
            self.losses.add("max_loss")
        if last.rules and not (last.rules.removes or last.rules.history or rules.has_ledger):
            keys = {each.row.k for each in after.seen.values()}
            if any(last.seen[i].row.k not in keys for i in last.with_outcome("kept")):
                self.losses.add("stored_rows")
