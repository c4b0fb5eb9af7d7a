"""Amounts whose currency is a column are only ever added up within one currency."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bloomery_core.base.errors import CurrencyMismatch
from bloomery_core.ir.metric_kinds import Measure
from bloomery_core.ir.metrics import Metric
from bloomery_core.ir.project import ProjectIR
from bloomery_core.metrics.planner.coverage import Coverage, readings
from bloomery_core.metrics.planner.request import Clause, Op, predicates_of

_Test = tuple[str, Sequence[object]]
"""An operator and its values."""
_ANY_OTHER = object()
"""Stands for the currencies that no filter names."""


@dataclass(frozen=True)
class UngroupedCurrency:
    """A currency column that a request does not group by, so its filters must fix it."""

    asked: Metric
    name: str
    measure: Measure
    column: str
    positions: tuple[int, ...]
    """Those of the clauses that test this column alone."""

    def require_one(self, clauses: Sequence[Clause]) -> None:
        own = (each for each in self.measure.filters if each.dimension == self.column)
        tests: list[list[_Test]] = [[(each.op, each.values)] for each in own if not each.column]
        for predicates in (predicates_of(clauses[n]) for n in self.positions):
            tests.append([(each.op, each.values) for each in predicates])
            tests += [[(Op.IS_NULL, [False])]] * all(each.drops_null for each in predicates)
        if not _leave_one_value(tests):
            reads = f" reads '{self.name}', which" if self.name != self.asked.name else ""
            raise CurrencyMismatch(
                f"'{self.asked.name}'{reads} takes the {self.measure.agg} of amounts whose "
                f"currency is in '{self.column}', and this request would mix currencies",
                at=self.measure.at,
                hint=f"group by '{self.column}', or filter it to one value; "
                "for a total, `convert` the amounts to one currency",
            )


def ungrouped_currencies(ir: ProjectIR, coverage: Coverage) -> Iterator[UngroupedCurrency]:
    for asked in coverage.metrics:
        for metric, ignored in readings(ir, [asked]):
            if not isinstance(measure := metric.definition, Measure):
                continue
            mart, omitted = coverage.carriers[metric.name], coverage.omitted(ignored, metric.name)
            grouped = {each.name for each in coverage.groups_on(mart, omitted).values()}
            tested = coverage.clauses_on(mart, omitted).items()
            for column in (each for each in measure.currency_columns if each not in grouped):
                positions = tuple(n for n, one in tested if {each.name for each in one} == {column})
                yield UngroupedCurrency(asked, metric.name, measure, column, positions)


def _leave_one_value(clauses: Sequence[Sequence[_Test]]) -> bool:
    """Whether at most one value can pass some test of every clause. NULL is a value here."""
    named = {str(value) for tests in clauses for _, values in tests for value in values}
    passing = [
        value
        for value in (*named, None, _ANY_OTHER)
        if all(any(_may_pass(value, *test) for test in tests) for tests in clauses)
    ]
    return len(passing) <= 1 and _ANY_OTHER not in passing


def _may_pass(value: object, op: str, values: Sequence[object]) -> bool:
    if op == Op.IS_NULL:
        return (value is None) == values[0]
    if op in (Op.EQ, Op.IN, Op.NE, Op.NOT_IN):
        return (value in {*map(str, values)}) == (op in (Op.EQ, Op.IN))
    return value is not None
