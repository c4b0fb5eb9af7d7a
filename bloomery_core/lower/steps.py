"""A step runs once, into `<ref>__result`. Its outputs are checked there, and then published."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import Entity, Rule
from bloomery_core.ir.node import Disposition, Metadata, common_readers
from bloomery_core.ir.steps import PythonBody, Step, StepOutput
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Check, Column, Own, PythonCall, Relation
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.checks import declared_checks, key_check
from bloomery_core.lower.entity.layout import FLAGS, OK, Layout, column_of
from bloomery_core.lower.erased_keys import without_erased_keys
from bloomery_core.lower.gates import GroupCheck, breach, gate
from bloomery_core.lower.sql_steps import MISFIT, needs_utc, typed_result
from bloomery_core.lower.terms import inline
from bloomery_core.steps.call import OUTPUT_COLUMN, stacked_name

_VIOLATION = "StepContractViolation"


def lower_steps(context: Context) -> Iterator[Relation]:
    for step in context.ir.steps:
        outputs = [_Output(context, step, position) for position in range(len(step.outputs))]
        # One gate for all, so that readers never see the outputs of two different runs.
        breaches = [found for output in outputs for found in output.breaches()]
        names = ", ".join(f"{each.name}: silver.{each.entity}" for each in step.outputs)
        shared = gate(f"the output of step {step.use} ({names})", breaches)
        result = _result(context, step, outputs)
        if step.is_inferred and not breaches:  # nothing can block it, so it is published at once
            yield replace(outputs[0].published(None), query=result.query)
            continue
        yield replace(result, verdict=shared)
        yield from (output.published(shared) for output in outputs)


def _result(context: Context, step: Step, outputs: list["_Output"]) -> Relation:
    inputs = {each.name: context.step_input(each.source) for each in step.inputs}
    stored = {column.name: column for output in outputs for column in output.stored.values()}
    columns = list(stored.values())
    python = None
    if isinstance(step.body, PythonBody):
        columns[:0] = [Column(OUTPUT_COLUMN, types.STRING)] if outputs[0].is_stacked else []
        nothing = {column.name: sql.null(column.type) for column in columns}
        query: exp.Query = sql.select(nothing, where=exp.false())
        python = PythonCall(step, tuple(inputs.items()))
    else:
        columns += [] if step.is_inferred else [Column(MISFIT, types.STRING)]
        query = without_erased_keys(context, step.outputs[0], typed_result(step, inputs))
    return Relation(
        name=outputs[0].result,
        subject=outputs[0].name.name,
        spec_file=step.at.file,
        columns=tuple(columns),
        query=query,
        python=python,
        needs_utc=needs_utc(query),
        metadata=Metadata(
            description=f"What the step {step.use} last returned, before checks.",
            readers=common_readers(each.entity.metadata for each in outputs),
        ),
    )


@dataclass(frozen=True)
class _Output:
    context: Context
    step: Step
    position: int

    @property
    def declared(self) -> StepOutput:
        return self.step.outputs[self.position]

    @property
    def entity(self) -> Entity:
        return self.context.ir.entity_named[self.declared.entity]

    @property
    def name(self) -> Own:
        return self.context.silver(self.entity.name)

    @property
    def result(self) -> Own:
        return self.context.silver(self.step.ref, "result")

    @property
    def is_python(self) -> bool:
        return isinstance(self.step.body, PythonBody)

    @property
    def is_stacked(self) -> bool:
        """A function's outputs lie side by side in the result. A query's are all the same rows."""
        return self.is_python and len(self.step.outputs) > 1

    @cached_property
    def stored(self) -> dict[str, Column]:
        """Each column as the result table has it. Python hands a variant over as its text."""
        tables = len(self.step.outputs) if self.is_stacked else 1
        return {
            column.name: Column(
                stacked_name(column.name, self.position, tables),
                types.STRING if self.is_python and column.type == types.VARIANT else column.type,
                classification=column.classification,
            )
            for column in self.declared.columns
        }

    def published(self, shared_gate: exp.Query | None) -> Relation:
        columns = [
            Column(each.name, each.type, each.required, each.description, each.classification)
            for each in self.declared.columns
        ]
        query = self._rows()
        if flagged := self._rules(Disposition.FLAG):
            names = (sql.when(_broken(rule), rule.name) for rule in flagged)
            is_clean = sql.negate(sql.is_true(sql.any_of(map(_broken, flagged))))
            marks = {FLAGS: sql.op("name_list", *names), OK: is_clean}
            query = sql.select(sql.columns(self.stored) | marks, self._checked_rows())
            columns.append(Column(FLAGS, types.NAME_LIST, True, "The rules that this row breaks."))
            columns.append(Column(OK, types.BOOL, True, "Whether this row breaks no rule."))
        return Relation(
            name=self.name,
            subject=self.name.name,
            spec_file=self.step.at.file,
            columns=tuple(columns),
            query=query,
            key=self.entity.key,
            metadata=replace(
                self.entity.metadata,
                description=self.entity.metadata.description or self.entity.grain,
            ),
            gate=shared_gate,
            checks=tuple(self._host_checks()),
            declares_not_null=not self.step.is_inferred,
        )

    def breaches(self) -> Iterator[exp.Query]:
        if not (
            self.is_python or self.declared.is_key_proven
        ):  # a function's result has met its contract before it is written
            yield from self._contract_breaches()
        for check in self._group_checks(with_key=False):
            yield check.breaches(self._checked_rows())
        for rule in self._rules(Disposition.FAIL):
            yield sql.select(
                breach(rule.name, self._label), self._checked_rows(), where=_broken(rule)
            )

    def _contract_breaches(self) -> Iterator[exp.Query]:
        is_null = (
            (sql.is_null(sql.column(each.name)), f"column '{each.name}' is required, and is NULL")
            for each in self.declared.columns
            if each.required
        )
        misfit = sql.column(MISFIT)
        misfits = [] if self.step.is_inferred else [(sql.not_null(misfit), misfit.copy())]
        problem = sql.case(*misfits, *is_null)
        rule = sql.op("concat", f"{_VIOLATION} (", problem, ")")
        yield sql.select(breach(rule, self._label), self.result, where=sql.not_null(problem.copy()))
        if self.entity.key:
            name = f"{_VIOLATION} (key_unique: {', '.join(self.entity.key)})"
            yield GroupCheck(name, "", self._label).breaches(self.result)

    def _host_checks(self) -> Iterator[Check]:
        is_claimed = bool(self.entity.key) and not self.declared.is_key_proven
        for check in self._group_checks(with_key=is_claimed):
            yield Check(
                name=f"{self.entity.name}__{check.name}",
                description=check.description,
                offenders=check.breaches(self.name),
                is_blocking=True,
            )
        for rule in self.entity.mappings[0].rules:
            yield Check(
                name=f"{self.entity.name}__{rule.name}",
                description=f"No row breaks {rule.name}.",
                offenders=sql.select(
                    breach(rule.name, self._label), self.name, where=_broken(rule)
                ),
                is_blocking=rule.disposition == Disposition.FAIL,
            )

    def _group_checks(self, *, with_key: bool) -> Iterator[GroupCheck]:
        layout = Layout(self.context, self.entity)
        if with_key:
            yield key_check(layout)
        yield from declared_checks(layout)

    def _rows(self) -> exp.Select:
        values = {}
        for column in self.declared.columns:
            stored = self.stored[column.name]
            value = sql.column(stored.name)
            is_text = stored.type != column.type
            values[column.name] = sql.op("text_to_variant", value) if is_text else value
        is_own = sql.eq(sql.column(OUTPUT_COLUMN), self.declared.name)
        return sql.select(values, self.result, where=is_own if self.is_stacked else None)

    def _checked_rows(self) -> exp.Expr:
        return (
            sql.derived(self._rows(), "step_output") if self.is_python else sql.table(self.result)
        )

    def _rules(self, disposition: Disposition) -> list[Rule]:
        return [rule for rule in self.entity.mappings[0].rules if rule.disposition == disposition]

    @property
    def _label(self) -> tuple[Column, ...]:
        fields = self.entity.field_named
        return tuple(column_of(fields[name]) for name in self.entity.key)


def _broken(rule: Rule) -> exp.Expr:
    assert rule.violation
    return inline(rule.violation)
