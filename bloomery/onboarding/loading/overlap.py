"""Finds the rows of a file that its table holds already. The warehouse does the comparing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from bloomery.onboarding.loading.keys import Key
from bloomery.onboarding.loading.staging import Batch
from bloomery.onboarding.loading.transfer import Transfer
from bloomery_core.engines import Engine
from bloomery_core.ir.entities import INGESTED_AT, LOAD_ID, SOURCE_ROW_ID

PART = "part_of_load"
"""0 for a stored row, and from 1 on, the file that brings it."""

# Two copies of an export differ in these even where the rows are the same.
_ABOUT_THE_EXPORT = re.compile(
    r"_.*|(.*_)?(export|extract|download|generat|print|sync)(ed|ion)?_(at|on|date|time|timestamp)"
    r"|run_(date|time)|(row|line|s|sr|sl)_?(no|num|number)|row|index|no|column_1|unnamed_0"
)
_LATEST = f"{{keep: latest_by, field: {INGESTED_AT}, tie_break: [{LOAD_ID}]}}"
_AROUND_DIGITS = "$€£()+-' \N{MINUS SIGN}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_MOST_ARGUMENTS = 100  # of a function, on some engines


@dataclass(frozen=True)
class Comparison:
    transfer: Transfer
    table: str
    batches: Sequence[Batch]
    rows: str
    """The stored rows and the incoming ones, each with its `PART`."""
    columns: Sequence[str]
    shared: Sequence[str]
    """The columns that every part has, and spells alike."""
    labels: Sequence[str]
    """Those of them that are not amounts."""

    def repeats(self, key: Key) -> tuple[dict[Batch, int], str | None]:
        """How many rows of each file the table needs not take, and a query for their ids.

        Refuses a file that would double rows.
        """
        if key.takes_copies:
            return {}, None
        if key.columns and set(key.columns) <= set(self.shared):
            versions = self._versions(key)
            counts = self.transfer.fetch(f"""
                SELECT {PART}, count(CASE WHEN is_ambiguous THEN 1 END),
                  count(CASE WHEN previous = this THEN 1 END),
                  count(CASE WHEN previous <> this THEN 1 END),
                  count(CASE WHEN is_padded THEN 1 END)
                FROM ({versions}) AS versions GROUP BY {PART} ORDER BY {PART}
            """)
            if not any(ambiguous for _, ambiguous, *_ in counts):
                if any(padded for *_, padded in counts):
                    self._refuse_equal_rows(key.columns)
                found = {self.batches[n - 1]: (same, new) for n, _, same, new, _ in counts if n}
                if repeats := self._repeats_by_key(key, found):
                    return repeats, f"SELECT id FROM ({versions}) AS versions WHERE previous = this"
                return {}, None
        labels = [name for name in self.labels if not _ABOUT_THE_EXPORT.fullmatch(name)]
        alike = self._rows_alike_in(labels) if labels else {}
        if alike or not labels:
            self._refuse_equal_rows()
        if alike and len(self.labels) < len(self.shared):
            self._refuse_revised_copy(labels)
            for batch in (batch for batch, count in alike.items() if 2 * count > batch.size):
                batch.file.notes.append(
                    f"most rows have the {', '.join(labels[:5])} of earlier rows, which stay; if "
                    "this is a newer copy of those, load it alone with --replace"
                )
        return {}, None

    def _versions(self, key: Key) -> str:
        """Each row beside the one before it that has its key."""
        has_no_key = " OR ".join(f"{self._quote(name)} IS NULL" for name in key.columns)
        texts = [*map(self._as_text, key.columns)]
        is_padded = " OR ".join(f"{each} LIKE '0%' OR {each} LIKE '%.0'" for each in texts)
        window = f"OVER (PARTITION BY its_key ORDER BY {INGESTED_AT}, id)"
        return f"""
            SELECT {PART}, id, is_padded, this, lag(this) {window} AS previous,
              has_no_key OR lag({LOAD_ID}) {window} = {LOAD_ID} AS is_ambiguous
            FROM (
              SELECT {PART}, {LOAD_ID}, {INGESTED_AT}, {SOURCE_ROW_ID} AS id,
                {has_no_key} AS has_no_key, {is_padded} AS is_padded,
                {self._hash(texts)} AS its_key,
                {self._hash(map(self._as_text, self.columns))} AS this
              FROM ({self.rows}) AS all_rows
            ) AS hashed
        """

    def _repeats_by_key(self, key: Key, counts: dict[Batch, tuple[int, int]]) -> dict[Batch, int]:
        named, repeats = " and ".join(key.columns), {}
        for batch, (same, changed) in counts.items():
            if changed and key.reader:
                self._refuse(
                    batch,
                    f"the file changes {_rows(changed)} that {self.table} holds under the same "
                    f"{named}, and the entity {key.reader} does not say which version stands",
                    f"; or give {key.reader} that key and `dedupe: {_LATEST}`",
                )
            if changed:
                batch.file.notes.append(
                    f"{self.table} keeps the older version of {_rows(changed)} with the same "
                    f"{named}, so its entity needs a `dedupe`; --replace would remove them"
                )
            if same:
                repeats[batch] = same
        # Where most rows differ, the files may each number their own, and agree only by chance.
        is_renumbered = any(0 < same < changed for same, changed in counts.values())
        return {} if is_renumbered else repeats

    def _rows_alike_in(self, columns: Sequence[str]) -> dict[Batch, int]:
        found = self._shared_rows(map(self._plainly, columns))
        return {self.batches[part - 1]: int(count) for part, _, count in found}

    def _refuse_equal_rows(self, key: Sequence[str] = ()) -> None:
        """With a key, only rows that spell it in two ways, as `007` and `7`."""
        compared = [n for n in self.shared if n in key or not _ABOUT_THE_EXPORT.fullmatch(n)]
        if not (compared := compared or list(self.shared)):
            return
        # `1,500` is `1,5` in one reading, and `1500` in the other.
        amounts = {name for name in compared if name not in self.labels and name not in key}
        plain = tuple(map(self._plainly, compared))
        in_cents = tuple(self._in_cents(n) if n in amounts else self._plainly(n) for n in compared)
        why = "and no key tells the rows apart"
        if key:
            why = f"with {' and '.join(key)} spelled another way, as when leading zeros are lost"
        for values in dict.fromkeys((plain, in_cents)):
            for part, first, count in self._shared_rows(values, key)[:1]:
                holder = self.batches[first - 1].file if first else self.table
                problem = f"{holder} has {_rows(int(count))} of this file already, {why}"
                self._refuse(self.batches[part - 1], problem)

    def _shared_rows(self, values: Iterable[str], key: Sequence[str] = ()) -> list[tuple[int, ...]]:
        """Each part with values that an earlier one has, the first such, and how many rows."""
        spelling = self._hash(map(self._as_text, key)) if key else PART
        return self.transfer.fetch(f"""
            SELECT last_part, min(first_part), sum(copies) FROM (
              SELECT min({PART}) AS first_part, max({PART}) AS last_part, min(copies) AS copies
              FROM (
                SELECT {PART}, {self._hash(values)} AS this, count(*) AS copies,
                  min({spelling}) AS spelling
                FROM ({self.rows}) AS all_rows GROUP BY 1, 2
              ) AS in_each_part
              GROUP BY this HAVING min(spelling) <> max(spelling)
            ) AS shared_rows
            GROUP BY last_part ORDER BY last_part
        """)

    def _refuse_revised_copy(self, compared: Sequence[str]) -> None:
        """A file of the same name about the same things, though all of its amounts are new."""
        name = f"regexp_replace(lower({LOAD_ID}), '( ?[(][0-9]+[)])?[.][^@]*@.*', '')"
        found = self.transfer.fetch(f"""
            SELECT max(last_part) FROM (
              SELECT name, min({PART}) = 0 AS is_stored, max({PART}) AS last_part
              FROM (
                SELECT {PART}, {name} AS name, {self._hash(map(self._plainly, compared))} AS this
                FROM ({self.rows}) AS all_rows
              ) AS hashed
              GROUP BY name, this
            ) AS subjects
            GROUP BY name
            HAVING 2 * count(CASE WHEN is_stored AND last_part > 0 THEN 1 END) > least(
              count(CASE WHEN is_stored THEN 1 END), count(CASE WHEN last_part > 0 THEN 1 END)
            )
        """)
        for (part,) in found[:1]:
            self._refuse(
                self.batches[part - 1],
                f"{self.table} has rows with the same {', '.join(compared[:5])} from an earlier "
                "file of this name, and no key tells the rows apart",
            )

    def _refuse(self, batch: Batch, problem: str, other_fix: str = "") -> NoReturn:
        raise batch.file.refusal(
            problem,
            "if it is a newer copy, load it alone with --replace; to add all of its rows anyway, "
            f"pass --append{other_fix}",
        )

    @property
    def _engine(self) -> Engine:
        return self.transfer.warehouse.dialect

    def _quote(self, column: str) -> str:
        return self._engine.quote(column)

    def _as_text(self, column: str) -> str:
        return f"coalesce({self._engine.as_text(self._quote(column))}, chr(30))"

    def _plainly(self, column: str) -> str:
        """Without what a spreadsheet changes when it saves: padding, zeros, signs and commas."""
        value = f"trim(coalesce({self._engine.as_text(self._quote(column))}, ''))"
        is_decimal = f"{value} LIKE '%.%' OR {value} LIKE '%,%'"
        trimmed = f"regexp_replace({value}, '[.,]?0*$', '')"
        value = f"CASE WHEN {is_decimal} THEN {trimmed} ELSE {value} END"
        return f"regexp_replace(replace(translate({value}, '$€£, ', ''), '/0', '/'), '^0+', '')"

    def _in_cents(self, column: str) -> str:
        """The same for `(1.234,5)`, `1234.50-` and `-1,234.50`, and for `1,200` and `1200`."""
        written = self._as_text(column)
        value = f"translate({written}, {self._engine.string(_AROUND_DIGITS)}, '')"
        zeros = (
            f"CASE WHEN {value} LIKE '%.__' OR {value} LIKE '%,__' THEN ''"
            f" WHEN {value} LIKE '%._' OR {value} LIKE '%,_' THEN '0' ELSE '00' END"
        )
        sign = f"CASE WHEN translate({written}, '(-\N{MINUS SIGN}', '') <> {written} THEN '-'"
        digits = f"regexp_replace(concat(translate({value}, '.,', ''), {zeros}), '^0+', '')"
        return f"concat({sign} ELSE '' END, {digits})"

    def _hash(self, texts: Iterable[str]) -> str:
        parts = list(texts)
        while len(parts) > 1:
            groups = (
                parts[n : n + _MOST_ARGUMENTS - 1]
                for n in range(0, len(parts), _MOST_ARGUMENTS - 1)
            )
            parts = [self._engine.call("concat_ws", "chr(31)", *group) for group in groups]
        return self._engine.call("md5", parts[0])


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
