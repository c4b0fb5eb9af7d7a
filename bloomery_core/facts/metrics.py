"""How the facts pass through measures, formulas and rollups."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bloomery_core.base import types
from bloomery_core.facts.aggregates import aggregated
from bloomery_core.facts.columns import Facts, Symbol
from bloomery_core.facts.expressions import Scope
from bloomery_core.facts.findings import Aggregation, Findings
from bloomery_core.facts.tables import Table
from bloomery_core.ir.marts import Mart
from bloomery_core.ir.metric_kinds import Balance, Formula, Measure
from bloomery_core.ir.metrics import Metric, Rollup
from bloomery_core.ir.project import ProjectIR


@dataclass(frozen=True)
class Metrics:
    ir: ProjectIR
    findings: Findings

    def resolved(self) -> tuple[Metric, ...]:
        """The project's metrics, each with its class and its currencies."""
        found: dict[str, tuple[Metric, Facts]] = {}
        return tuple(self._resolved(metric, found)[0] for metric in self.ir.metrics)

    def _resolved(
        self, metric: Metric, found: dict[str, tuple[Metric, Facts]]
    ) -> tuple[Metric, Facts]:
        if metric.name in found:
            return found[metric.name]
        definition, facts = metric.definition, Facts(Symbol(metric.name))
        if isinstance(definition, Formula):
            inputs = Table.of("request")
            for each in definition.inputs:
                read = self.ir.metric_named[each.metric]
                inputs.columns[each.alias.lower()] = self._resolved(read, found)[1]
            facts = Scope.of(inputs, self.findings).facts(definition.value)
        elif isinstance(definition, Measure) and not metric.is_builtin:
            facts, held_in = self._measured(metric, definition)
            if held_in:
                definition = replace(definition, currency_columns=held_in)
        codes = {each if isinstance(each, str) else "" for each in facts.currency}
        metric = replace(
            metric,
            definition=definition,
            classification=facts.privacy.level or None,
            currencies=tuple(sorted(codes)),
        )
        found[metric.name] = metric, facts
        return metric, facts

    def rollup_table(self, rollup: Rollup) -> Table:
        mart = self.findings.gold(rollup.of).another()
        columns = {each.name.lower(): mart.column(each.name) for each in rollup.keep}
        kept = frozenset(each.symbol for each in columns.values())
        rows = mart.copy()
        group = rows.group(kept, rollup.name)
        for metric in (self.ir.metric_named[each.name] for each in rollup.measures):
            if isinstance(measure := metric.definition, Measure):
                # The metric has been judged on the mart, so nothing found here is kept.
                aggregation = _aggregation(measure, Scope.of(mart, Findings()))
                aggregation = replace(aggregation, currency_by=kept)
                columns[metric.name.lower()] = aggregated(aggregation, group, rows)
        rows.row = group
        return rows.stored(columns, rollup.name)

    def _measured(self, metric: Metric, measure: Measure) -> tuple[Facts, tuple[str, ...]]:
        facts, held_in = Facts(Symbol(metric.name)), set[str]()
        for table, names in self._tables(metric, measure):
            aggregation = _aggregation(measure, Scope.of(table, self.findings))
            rows = aggregation.rows
            is_summed = aggregation.needs_one_currency
            currency = rows.settled(aggregation.value.currency) if is_summed else ()
            loose = (c for c in currency if isinstance(c, Symbol))
            holders = [name for name in map(rows.holder_of, loose) if name in names]
            held_in.update(names[name] for name in holders if name)
            aggregation = replace(
                aggregation,
                by=frozenset(table.column(n).symbol for n in self._dated_by(metric, measure)),
                currency_by=frozenset(table.column(name).symbol for name in holders if name),
            )
            self.findings.aggregations.append(aggregation)
            addends = aggregation.value.addends
            if addends and all(each.role == "flow" and not rows.repeats(each) for each in addends):
                self.findings.flows.add(metric.name)
            results = rows.copy()
            facts = aggregated(aggregation, results.group((), metric.name), results)
        return facts, tuple(sorted(held_in))

    def _tables(self, metric: Metric, measure: Measure) -> Iterator[tuple[Table, dict[str, str]]]:
        """Each table that the measure is computed on, and how it spells its columns."""
        grain = self.ir.entity_named[metric.grain or ""]
        listing = (self.ir.mart_named[each.name] for each in metric.marts)
        marts = [mart for mart in listing if mart.base == grain.name]
        read = set(measure.columns_read)
        if not marts and not read <= grain.field_named.keys():
            marts = [mart for mart in self.ir.marts if _could_carry(mart, grain.name, read)][:1]
        for mart in marts:
            yield self.findings.gold(mart.name), {n.lower(): n for n in mart.column_named}
        if not marts:
            yield self.findings.silver(grain.name), {n.lower(): n for n in grain.field_named}

    def _dated_by(self, metric: Metric, measure: Measure) -> list[str]:
        """A balance is read on one date, and a flow is meant anew on each."""
        if isinstance(measure, Balance):
            return [measure.over]
        grain = self.ir.entity_named[metric.grain or ""]
        dates = (n for n in grain.key if isinstance(grain.field_named[n].type, types.TEMPORAL))
        return list(dates) if measure.is_flow else []


def _could_carry(mart: Mart, grain: str, read: set[str]) -> bool:
    return mart.base == grain and read <= mart.column_named.keys()


def _aggregation(measure: Measure, scope: Scope) -> Aggregation:
    for each in measure.filters:
        scope.require(each.condition)
    return Aggregation(
        kind="metric",
        agg=measure.agg,
        value=scope.facts(measure.value),
        rows=scope.rows,
        per_row=measure.per_row,
        is_balance=isinstance(measure, Balance),
        is_added_up=measure.agg in ("min", "max") and measure.adds_its_results,
        at=measure.at,
    )
