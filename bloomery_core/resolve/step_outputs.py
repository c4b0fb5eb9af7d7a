"""Each output of a step becomes an entity, which specs read like any other."""

from collections.abc import Mapping

from bloomery_core.base import types
from bloomery_core.base.errors import (
    Failures,
    MissingReference,
    StepError,
    suggest,
)
from bloomery_core.ir import entities
from bloomery_core.ir.entities import Entity, Field, FieldMapping, Rule, Source
from bloomery_core.ir.node import Metadata
from bloomery_core.ir.steps import StepColumn
from bloomery_core.ir.terms import Read, Ref, SourcePath
from bloomery_core.resolve.references import check_link
from bloomery_core.resolve.rules import expression_rule
from bloomery_core.resolve.step_wiring import Use, uses_of
from bloomery_core.spec import Catalog, Project
from bloomery_core.spec.rules import ExpressionRule
from bloomery_core.spec.steps import WiringSpec
from bloomery_core.steps.definition import Definition
from bloomery_core.steps.registry import StepRegistry


def output_entities(
    project: Project, catalog: Catalog | None, steps: StepRegistry, failures: Failures
) -> tuple[Entity, ...]:
    return tuple(
        output_entity(use, output, catalog, failures)
        for use in uses_of(project, steps, failures)
        for output in use.definition.outputs
    )


def output_entity(use: Use, output: str, catalog: Catalog | None, failures: Failures) -> Entity:
    table, wiring = use.definition.outputs[output], use.wiring
    usable = {c.name: c for c in table.columns if c.type not in (types.UNKNOWN, types.BINARY)}
    links, rules = {}, []
    if wiring:
        for column, canonical in wiring.canonical.get(output, {}).items():
            with failures.gathering():
                _require_link(wiring, output, use.entity(output), column, usable, catalog)
                links[column] = canonical
        for rule in wiring.quality:
            if wiring.applies_to.get(rule.name, output) == output:
                with failures.gathering():
                    rules.append(_rule(use.definition, rule, usable))
    at = wiring.at("outputs", output) if wiring else use.at
    fields = (
        Field(
            name=name,
            type=column.type,
            required=column.required,
            canonical=links.get(name),
            classification=column.classification,
            classified_at=column.classified_at,
            description=column.description,
            at=column.at,
        )
        for name, column in usable.items()
    )
    mapping = entities.Mapping(
        source=Source(name=f"{use.definition.ref}__result", schema="silver", at=at),
        fields=tuple(
            FieldMapping(field=name, value=Read(SourcePath(name), column.type), at=column.at)
            for name, column in usable.items()
        ),
        rules=tuple(sorted(rules, key=lambda rule: rule.name)),
        at=at,
    )
    return Entity(
        name=use.entity(output),
        grain=table.grain,
        key=table.key,
        fields=tuple(fields),
        mappings=(mapping,),
        metadata=Metadata(description=table.description),
        step=use.definition.ref,
        opaque_columns=tuple(each.name for each in table.columns if each.name not in usable),
        at=at,
    )


def _require_link(
    wiring: WiringSpec,
    output: str,
    entity: str,
    column: str,
    columns: Mapping[str, StepColumn],
    catalog: Catalog | None,
) -> None:
    if column not in columns:
        message = f"'{output}' has no column '{column}'"
        at = wiring.key_at("canonical", output, column)
        raise MissingReference(message, at=at, hint=suggest(column, columns))
    at = wiring.at("canonical", output, column)
    check_link(entity, wiring.canonical[output][column], catalog, at)


def _rule(step: Definition, rule: ExpressionRule, columns: Mapping[str, StepColumn]) -> Rule:
    allowed = ("fail",) if step.kind == "python_model" else ("fail", "flag")
    if rule.on_fail not in allowed:
        raise StepError(
            f"a rule on the output of a {step.kind} cannot {rule.on_fail}",
            at=rule.at("on_fail"),
            hint=f"use {' or '.join(allowed)}, or judge the rows in an entity that maps the output",
        )
    return expression_rule(rule, {name: Ref(name, each.type) for name, each in columns.items()})
