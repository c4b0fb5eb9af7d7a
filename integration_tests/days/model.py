"""The rules of docs/quality.md and docs/history.md in plain Python. It shares no code with the
compiler, and takes no short cuts: each build judges everything that it knows afresh."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import timedelta

from integration_tests.days.stories import Row

ARRIVAL_LAG = timedelta(days=3)


class Blocked(Exception):
    """The build must fail, and name this check."""


@dataclass(frozen=True)
class Seen:
    """A source row, as the specs of the day that read it judged it."""

    row: Row
    n: int | None
    is_excluded: bool
    broken: tuple[tuple[str, str], ...]
    delivery: int


class Model:
    def __init__(self):
        self.rules = None
        self.builds = 0
        self.seen = {}
        self.verdicts = {}
        """By identity: the outcome, and the rules broken."""
        self.ever_rejected = set()
        self.versions = defaultdict(list)
        """By key: [values, is it open, did it start as the one before it ended]."""

    @property
    def remembers(self):
        history = self.rules.history
        return history == "dated" or (self.rules.incremental and history != "close")

    def build(self, day):
        self.rules = day.rules
        known = self.seen if self.remembers else {}
        read, copies = {}, Counter()
        for row in day.rows:
            copies[self._content(row)] += 1
            identity = (self._content(row), copies[self._content(row)])
            if self._is_in_window(row, known):
                delivery = known[identity].delivery if identity in known else self.builds + 1
                read[identity] = self._judge(row, delivery)
        if self.rules.metadata != "all":
            new = {self._twin(seen.row) for identity, seen in read.items() if identity not in known}
            known = {
                identity: seen
                for identity, seen in known.items()
                if seen.row.k is None or self._twin(seen.row) not in new
            }
        self._settle(known | read, day.parents)
        self.builds += 1
        if self.rules.history in ("observed", "close"):
            self._observe()

    def replay(self, day):
        again = {
            identity: self._judge(self.seen[identity].row, self.seen[identity].delivery)
            for identity in self._with_outcome("quarantined")
        }
        self._settle(self.seen | again, day.parents)

    def _content(self, row):
        if self.rules.metadata == "all":
            return row.source, row.seq
        read = row if self.rules.exclude else replace(row, gone=False)
        return read if self.rules.metadata == "time" else replace(read, ingested_at=None)

    def _is_in_window(self, row, known):
        times = [seen.row.ingested_at for seen in known.values() if seen.row.source == row.source]
        return (
            self.rules.metadata == "none"
            or not times
            or row.ingested_at >= max(times) - ARRIVAL_LAG
        )

    def _version(self, row):
        return row.k, row.day if self.rules.history == "dated" else None

    def _twin(self, row):
        """Without row ids, what a row that was edited in place shares with its earlier state."""
        order = (row.rev, row.seq) if self.rules.dedupe else None
        return (
            row.source,
            self._version(row),
            order,
            self.rules.metadata == "time" and row.ingested_at,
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
        return Seen(row, n, rules.exclude and row.gone, tuple(broken.items()), delivery)

    def _settle(self, seen, parents):
        rules = self.rules
        live = {identity: each for identity, each in seen.items() if not each.is_excluded}
        broken = {identity: dict(each.broken) for identity, each in live.items()}
        for identity, each in live.items():
            if rules.orphan and each.row.parent not in (None, *parents):
                broken[identity]["link_referential"] = rules.orphan
        judged = {i: each for i, each in live.items() if not self._is_outranked(i, live, broken)}
        for identity, each in judged.items():
            others = (other.row for i, other in judged.items() if i != identity)
            if rules.repeated_tag and any(self._repeats(each.row, other) for other in others):
                broken[identity]["tag_unique"] = rules.repeated_tag

        verdicts = {i: ("deduped" if i in live else "excluded", {}) for i in seen}
        for identity in judged:
            is_refused = "quarantine" in broken[identity].values()
            verdicts[identity] = ("quarantined" if is_refused else "kept", broken[identity])
        kept = [seen[i].row for i, (outcome, _) in verdicts.items() if outcome == "kept"]
        kept = [row for row in kept if row.k is not None]
        blocking = {name for i in judged for name, how in broken[i].items() if how == "fail"}
        if len({self._version(row) for row in kept}) < len(kept):
            blocking.add("key_unique")
        if len({(row.k, row.source) for row in kept}) > len({row.k for row in kept}):
            blocking.add("key_from_one_source" if rules.history == "dated" else "key_unique")
        if blocking:
            raise Blocked(*sorted(blocking))
        self.seen, self.verdicts = seen, verdicts
        self.ever_rejected |= {self.seen[i].row.seq for i in self._with_outcome("quarantined")}

    def _is_outranked(self, identity, live, broken):
        row = live[identity].row
        rivals = [
            i
            for i, other in live.items()
            if (other.row.source, self._version(other.row)) == (row.source, self._version(row))
        ]
        if row.k is None:
            return False
        if self.rules.dedupe:
            return identity != max(rivals, key=lambda i: (live[i].row.rev, live[i].row.seq, i[1]))

        def arrival(i):
            return self.rules.metadata != "none" and live[i].row.ingested_at, live[i].delivery

        admitted = (i for i in rivals if "quarantine" not in broken[i].values())
        return self.remembers and any(arrival(i) > arrival(identity) for i in admitted)

    def _repeats(self, row, other):
        if self.rules.history == "dated" and row.k == other.k:
            return False
        same_partition = not self.rules.partitioned or row.day == other.day
        return row.tag is not None and row.tag == other.tag and same_partition

    def _with_outcome(self, *outcomes):
        return [identity for identity, (outcome, _) in self.verdicts.items() if outcome in outcomes]

    def _values(self, identity):
        seen, (_, broken) = self.seen[identity], self.verdicts[identity]
        is_unknown = broken.get("link_referential") == "unknown_member"
        parent = "__unknown__" if is_unknown else seen.row.parent
        return seen.row.k, seen.row.seq, seen.n, seen.row.tag, parent

    def _observe(self):
        today = {self.seen[i].row.k: self._values(i) for i in self._with_outcome("kept")}
        withdrawn = {self.seen[i].row.k for i in self._with_outcome("quarantined")}
        for key in {*today, *self.versions}:
            versions = self.versions[key]
            is_open = bool(versions) and versions[-1][1]
            if key not in today:
                if is_open and (
                    self.rules.history == "close" or (self.rules.dedupe and key in withdrawn)
                ):
                    versions[-1][1] = False
            elif not is_open or versions[-1][0] != today[key]:
                if is_open:
                    versions[-1][1] = False
                versions.append([today[key], True, is_open])

    def entity(self):
        """Its rows: the values, then the flags or the place in the key's history."""
        kept = self._with_outcome("kept")
        if self.rules.history is None:
            return Counter((*self._values(i), tuple(sorted(self.verdicts[i][1]))) for i in kept)
        if self.rules.history != "dated":
            return Counter(
                (*values, number, is_open, follows)
                for versions in self.versions.values()
                for number, (values, is_open, follows) in enumerate(versions)
            )
        rows = Counter()
        for identity in kept:
            row = self.seen[identity].row
            days = [self.seen[i].row.day for i in kept if self.seen[i].row.k == row.k]
            until = min((day for day in days if day > row.day), default=None)
            rows[*self._values(identity), row.day, until] += 1
        return rows

    def open_rejects(self):
        refused = self._with_outcome("quarantined")
        return Counter((self.seen[i].row.seq, tuple(sorted(self.verdicts[i][1]))) for i in refused)

    def counts(self):
        """Rows evaluated, quarantined, deduped and excluded, and the breaches of rules."""
        kinds = (("kept", "quarantined"), ("quarantined",), ("deduped",), ("excluded",))
        breaches = sum(len(broken) for _, broken in self.verdicts.values())
        return (*(len(self._with_outcome(*kind)) for kind in kinds), breaches)
