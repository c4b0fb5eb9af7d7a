"""Totals and subtotals, which would double every sum if they were loaded as rows.

That a row equals the sum of others is never enough to leave it out. It must also be labelled
as a total, or lack what every other row has. One of the two without the other is a close call.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from functools import cache

from bloomery.onboarding.loading.cells import Kind
from bloomery.onboarding.loading.grid import Grid, GridRow, is_among
from bloomery.onboarding.loading.labels import Label, balance_label, label_of, names_a_statistic
from bloomery.onboarding.loading.scratch import text
from bloomery.onboarding.loading.shape import Shape
from bloomery.onboarding.loading.sums import Figures, Match, Sums
from bloomery.onboarding.loading.suspects import Suspect, count_empties, mark_hollow, may_stand_out
from bloomery.onboarding.loading.verdicts import Verdict

_SMALL_FILE = 5000  # rows; in a larger one, only the first and last ordinary rows are tried
_TRIED_OF_A_LOOK = 1000
_FEW_ROWS = 6
_MOST_CATEGORIES = 20


class _Call(Enum):
    ROW = auto()
    TOTAL = auto()
    CLOSE = auto()


def find_totals(
    grid: Grid,
    shape: Shape,
    sample: Sequence[GridRow],
    gone: Collection[int],
    kept: Collection[int],
) -> list[Verdict]:
    """`gone` are the rows that are left out already, and `kept` those that the user vouches for."""
    columns = shape.amounts or [n for n, kind in enumerate(shape.kinds) if kind is Kind.NUMBER]
    if grid.size - len(gone) < 2 or not columns:
        return []
    is_left = f"NOT {is_among(gone)}"
    [ends] = grid.scratch.fetch(f"SELECT min(n), max(n) FROM {grid.relation} WHERE {is_left}")
    sums = cache(lambda: Sums(grid, columns, sample, is_left))

    def judge(rows: Sequence[GridRow]) -> list[Verdict]:
        tried = (Suspect(row, grid, shape, row.n in ends) for row in rows if row.n not in kept)
        suspects = [each for each in tried if each.stands_out or not each.is_anchored]
        return [*_verdicts(suspects, sums(), ends, is_left)] if suspects else []

    if grid.size <= _SMALL_FILE:
        return judge(grid.rows(is_left))
    # If the first rows of each look are no totals, the thousands after them need not be read.
    odd, look = may_stand_out(shape)
    firsts = f"""
        SELECT n FROM {grid.relation} WHERE {is_left} AND ({odd})
        QUALIFY row_number() OVER (PARTITION BY {look} ORDER BY n) <= {_TRIED_OF_A_LOOK}
    """
    verdicts = judge(grid.rows(f"n IN {ends} OR n IN ({firsts})"))
    if any(each.row.n not in ends for each in verdicts):
        return judge(grid.rows(f"n IN {ends} OR ({is_left} AND ({odd}))"))
    return verdicts


def _verdicts(
    suspects: Sequence[Suspect], sums: Sums, ends: Sequence[int], is_left: str
) -> Iterator[Verdict]:
    grid, shape = suspects[0].grid, suspects[0].shape
    figures = sums.figures([each.row for each in suspects])
    marked = {found: each for found, each in zip(figures, suspects, strict=True) if each.stands_out}
    calls, matches = _judge(marked, sums, count_empties(grid, shape, is_left) if marked else {})
    proven = _judge_categories(marked, calls, sums)
    _doubt_near_sums(marked, calls)
    _doubt_rows_below_the_total(marked, calls, ends[1])
    totals = [each for each in marked if calls[each] is not _Call.ROW]
    plain = [
        found
        for found, each in zip(figures, suspects, strict=True)
        if not each.is_anchored and calls.get(found, _Call.ROW) is _Call.ROW
    ]
    unmarked = _unmarked_sums(plain, totals, sums, ends)
    matches |= unmarked
    for each in (*totals, *unmarked):
        if calls.get(each) is _Call.TOTAL:
            is_wrong = marked[each].label and any(each.values) and each not in {*matches, *proven}
            yield Verdict(each.row, "totals that do not add up" if is_wrong else "totals")
        elif match := matches.get(each):
            others = f"{match.rows:,} other row{'s' * (match.rows > 1)}"
            doubt = f"may be a total, since it equals the sum of {others}"
            yield Verdict(each.row, doubt, is_close_call=True)
        else:
            doubt = "looks like a total or a balance, but is not the sum of the rows beside it"
            yield Verdict(each.row, doubt, is_close_call=True)
    for each in plain:
        if each.row.n in ends and each in marked and marked[each].label >= Label.LIKELY:
            note = f"kept line {each.row.line}, {each.row}: it is not a sum"
            grid.file.notes += [note] * (note not in grid.file.notes)


def _judge(
    marked: dict[Figures, Suspect], sums: Sums, empties: dict[int, int]
) -> tuple[dict[Figures, _Call], dict[Figures, Match]]:
    """A row that matched by chance upsets the sums after it, so try again without it."""
    for figures, suspect in marked.items():
        is_plain = suspect.label >= Label.LIKELY or suspect.is_bare
        figures.may_be_rounded = is_plain and not suspect.is_anchored
    looks = Counter(each.look for each in marked.values())
    tried = [figures for figures, suspect in marked.items() if not suspect.is_statistic]
    while True:
        matches = sums.in_either_direction(tried)
        odd = [
            each
            for figures, each in marked.items()
            if figures in matches or each.label or each.is_statistic or each.is_bare
        ]
        mark_hollow(marked.values(), odd, empties, sums.size)
        matching = Counter(marked[each].look for each in matches)
        proven = {marked[each].look for each, match in matches.items() if match.addends > 1}
        calls = {}
        for figures, each in marked.items():
            share = matching[each.look] / looks[each.look]
            match = matches.get(figures)
            # Among many rows of one look, a few add up by chance.
            if match and (share >= 0.5 or match.is_whole or (each.label and each.is_hollow)):
                is_habit = share >= 0.8 and matching[each.look] > 1 and each.look in proven
                # Subtotals that were not tried still count as holes in their columns.
                each.is_hollow |= is_habit and matching[each.look] > _TRIED_OF_A_LOOK / 2
                calls[figures] = _call_with_sum(each, match, is_habit)
            elif each.is_statistic:
                calls[figures] = _call_on_statistic(each)
            else:
                calls[figures] = _call_without_sum(each, figures, sums)
        if not (by_chance := {marked[e].look for e in matches if calls[e] is _Call.ROW}):
            return calls, matches
        least = min(sorted(by_chance), key=lambda look: matching[look] / looks[look])
        tried = [e for e in tried if marked[e].look != least or calls[e] is not _Call.ROW]


def _call_with_sum(it: Suspect, match: Match, is_habit: bool) -> _Call:
    """`is_habit` says that the other rows of its look add up too."""
    is_long, is_labelled = match.addends > 1, it.label >= Label.LIKELY
    is_beyond_chance = match.is_whole and (match.addends > 2 or (is_long and match.columns > 1))
    if it.is_anchored:
        is_marked = is_labelled or (it.is_hollow and not it.own_words)
        if is_marked and (is_habit or (it.is_hollow and is_labelled and is_long)):
            return _Call.TOTAL
        # A count or a sum of the ids stands where an id would.
        is_undated = bool(it.shape.dates) and set(it.shape.dates) <= set(it.lacks)
        if is_beyond_chance and it.is_hollow and is_undated and len(it.lacks) > 1 and not it.words:
            return _Call.TOTAL
        is_doubtful = (is_marked and is_long) or (it.is_hollow and is_beyond_chance)
        return _Call.CLOSE if is_doubtful else _Call.ROW
    if is_labelled and (it.is_hollow or not it.own_words):
        return _Call.TOTAL
    if it.label:
        if is_habit or (it.is_hollow and is_long):
            return _Call.TOTAL
        return _Call.CLOSE if is_long or it.is_hollow else _Call.ROW
    if not it.is_hollow:
        return _Call.ROW
    if it.is_bare:
        return _Call.TOTAL if is_habit or (is_long and match.is_whole) else _Call.CLOSE
    if it.own_words <= 1 and (is_habit or (it.lacks_anchor and is_beyond_chance)):
        return _Call.TOTAL
    return _Call.CLOSE if is_long else _Call.ROW


def _call_without_sum(it: Suspect, figures: Figures, sums: Sums) -> _Call:
    given = [value for value in figures.values if value is not None]
    is_labelled = it.label >= Label.LIKELY
    if it.is_anchored:
        is_doubtful = is_labelled and it.is_hollow and bool(given) and not it.own_words
        return _Call.CLOSE if is_doubtful else _Call.ROW
    if not it.label:
        if not (it.is_at_an_end and it.is_hollow and given):
            return _Call.ROW
        if it.is_bare:
            is_doubtful = len(it.shape.usual) > 1 or sums.is_large(figures)
        else:
            is_doubtful = sums.size > _FEW_ROWS and it.own_words <= 1 and sums.is_large(figures)
        return _Call.CLOSE if is_doubtful else _Call.ROW

    # No firm is called Subtotal, and none is paid on the day Total.
    is_misplaced = any(label_of(it.words[n]) >= Label.LIKELY for n in it.shape.misfits(it.row))
    is_plain = it.label is Label.PLAIN and not it.own_words
    is_count = is_labelled and given in ([], [sums.size - 1]) and not it.own_words
    if it.is_hollow and (is_misplaced or is_plain or is_count):
        return _Call.TOTAL
    if is_plain or (it.is_hollow and (is_labelled or not it.own_words)):
        return _Call.CLOSE
    is_doubtful = is_labelled and (not given or sums.is_large(figures)) and not it.own_words
    return _Call.CLOSE if is_doubtful else _Call.ROW


def _call_on_statistic(it: Suspect) -> _Call:
    names = [cell.strip() for cell in it.words.values() if names_a_statistic(cell)]
    if it.is_anchored:
        # A dated balance does no harm while it keeps to the column of balances.
        moved = [n for n in it.shape.amounts if it.row.cells[n].strip(" 0.,-")]
        headers = [it.grid.header.names[n] for n in moved]
        is_harmless = all(names_a_statistic(name) or "bal" in name.lower() for name in headers)
        label = max(map(balance_label, names))
        is_balance = label is Label.PLAIN or (label and it.is_at_an_end)
        return _Call.CLOSE if is_balance and not is_harmless else _Call.ROW
    if any(balance_label(it.words.get(n, "")) for n in it.shape.dates):
        return _Call.TOTAL
    if it.own_words:
        is_balance = it.lacks_anchor and any(map(balance_label, names))
        return _Call.CLOSE if is_balance else _Call.ROW
    above = [cell for row in it.neighbours if row.n < it.row.n for cell in row.texts]
    if any(label_of(cell) >= Label.LIKELY or names_a_statistic(cell) for cell in above):
        return _Call.TOTAL if it.is_hollow else _Call.CLOSE
    if names[0].lower() in ("max", "min"):
        return _Call.ROW  # more often a person
    if it.lacks_anchor and it.is_at_an_end:
        return _Call.TOTAL
    return _Call.CLOSE if it.is_at_an_end or it.lacks_anchor else _Call.ROW


def _judge_categories(
    marked: dict[Figures, Suspect], calls: dict[Figures, _Call], sums: Sums
) -> set[Figures]:
    """Statistics list `Total` as one more region or sex, in rows far from those that it adds up.

    Changes `calls`, and returns the rows that add up in this way.
    """
    groups = defaultdict(list)
    for figures, each in marked.items():
        for position, cell in each.words.items():
            if label_of(cell) >= Label.LIKELY:
                groups[position, cell].append(figures)
    totals = [each.row.n for each, call in calls.items() if call is _Call.TOTAL]
    proven: set[Figures] = set()
    for position, cell in sorted(groups, key=lambda each: -len(groups[each]))[:_MOST_CATEGORIES]:
        members = groups[position, cell]
        if len(members) < 2:
            break
        relation = marked[members[0]].grid.relation
        own = f"n IN (SELECT n FROM {relation} WHERE c{position} = {text(cell)})"
        gaps = [sums.gap_to_the_rest(own, without) for without in ([], totals)]
        if min(gaps) <= 0.001:
            proven.update(members)
            calls.update(dict.fromkeys(members, _Call.TOTAL))
        elif min(gaps) <= 0.05:
            calls.update({each: _Call.CLOSE for each in members if calls[each] is _Call.ROW})
    return proven


def _doubt_near_sums(marked: dict[Figures, Suspect], calls: dict[Figures, _Call]) -> None:
    """A subtotal is off where rows were withheld or added after it was typed in."""
    looks = defaultdict(list)
    before = None
    for figures, each in marked.items():
        anchors = {*each.shape.dates, *each.shape.ids}
        if anchors.intersection(each.lacks) and len(each.lacks) > 1 and not each.is_anchored:
            is_near = each.own_words <= 1 and figures.is_near_the_sum_since(before)
            looks[each.look].append((figures, is_near or calls[figures] is _Call.TOTAL))
            before = figures
    for rows in looks.values():
        if 2 * sum(is_near for _, is_near in rows) >= len(rows):
            doubted = (row for row, _ in rows if calls[row] is _Call.ROW and any(row.values))
            calls.update(dict.fromkeys(doubted, _Call.CLOSE))


def _doubt_rows_below_the_total(
    marked: dict[Figures, Suspect], calls: dict[Figures, _Call], last: int
) -> None:
    """Such as `Net` or `Tax due`, which end the file and have no date or id."""
    below: list[Figures] = []
    for distance, (figures, each) in enumerate(reversed(marked.items())):
        if each.row.n != last - distance or each.is_anchored or not each.lacks:
            return
        if calls[figures] is not _Call.ROW:
            calls.update(dict.fromkeys(below, _Call.CLOSE))
            return
        if any(figures.values):
            below.append(figures)


def _unmarked_sums(
    plain: list[Figures], totals: list[Figures], sums: Sums, ends: Sequence[int]
) -> dict[Figures, Match]:
    """Rows that look like any other. Where the sum is no accident, the user must say."""
    for each in plain:
        each.may_be_rounded = False
    for upwards in (True, False):
        for tried in ([each for each in plain if each.row.n in ends], plain):
            matches = sums.find(tried, totals, upwards=upwards, is_thorough=False)
            reach_the_end = any(each.row.n == ends[upwards] for each in matches)
            if reach_the_end and any(_is_telling(*each) for each in matches.items()):
                return matches
    return {}


def _is_telling(figures: Figures, match: Match) -> bool:
    """Small whole numbers add up by accident all the time."""
    is_small = all(abs(v) < 100 and v == int(v) for v in figures.values if v is not None)
    return match.addends > 1 and (not is_small or match.columns > 1 or match.addends > 3)
