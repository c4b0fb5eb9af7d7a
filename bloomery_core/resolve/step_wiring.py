"""Pairs each step that the project runs with its wiring."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bloomery_core.base.errors import (
    Failures,
    SpecParseError,
    StepError,
    suggest,
)
from bloomery_core.base.location import Location
from bloomery_core.spec import Project
from bloomery_core.spec.steps import WiringSpec
from bloomery_core.steps.definition import Definition
from bloomery_core.steps.registry import StepRegistry


@dataclass(frozen=True)
class Use:
    """A step that the project runs."""

    definition: Definition
    wiring: WiringSpec | None = None
    """An annotated model needs none."""

    @property
    def at(self) -> Location:
        return self.wiring.at("use") if self.wiring else self.definition.at

    def entity(self, output: str) -> str:
        return self.wiring.outputs[output].rpartition(".")[2] if self.wiring else output


def uses_of(project: Project, steps: StepRegistry, failures: Failures) -> list[Use]:
    """Sorted by ref. A wiring that does not fit its manifest is left out."""
    found = {definition.ref: Use(definition) for definition in steps.annotated}
    taken = {name: entity.at() for name, entity in project.entities.items()}
    taken |= {name: use.at for name, use in found.items()}
    for wiring in project.steps:
        with failures.gathering():
            definition = steps.definition(wiring.use, wiring.at("use"))
            if other := definition if definition.is_bare else found.get(definition.ref):
                raise SpecParseError(
                    f"step '{definition.ref}' is already run, at {other.at}",
                    at=wiring.at("use"),
                    hint="remove this wiring: a step is wired once, and only if it has a manifest",
                )
            _require_fit(definition, wiring)
            use = Use(definition, wiring)
            for output in wiring.outputs:
                _claim(use.entity(output), wiring.at("outputs", output), taken)
            found[definition.ref] = use
    return [use for _, use in sorted(found.items())]


def _claim(name: str, at: Location, taken: dict[str, Location]) -> None:
    if name in taken:
        message = f"silver.{name} is defined twice; the other is at {taken[name]}"
        raise StepError(message, at=at, hint="give the output another relation")
    taken[name] = at


def _require_fit(step: Definition, wiring: WiringSpec) -> None:
    if step.kind == "sql_macro":
        raise StepError(
            f"step '{step.use}' is a sql_macro, which writes no relation",
            at=wiring.at("use"),
            hint=f"use it in a mapping: {{step: {step.use}, from: {{name: path}}}}",
        )
    failures = Failures()
    failures.add(*_unmatched(step, wiring, "input", step.inputs, wiring.inputs))
    failures.add(*_unmatched(step, wiring, "output", step.outputs, wiring.outputs))
    failures.add(*_dangling(step, wiring))
    failures.raise_any()


def _unmatched(
    step: Definition,
    wiring: WiringSpec,
    noun: str,
    declared: Mapping[str, object],
    wired: Mapping[str, object],
) -> Iterator[StepError]:
    for name in wired:
        if name not in declared:
            message = f"step '{step.use}' has no {noun} '{name}'"
            at = wiring.key_at(f"{noun}s", name)
            yield StepError(message, at=at, hint=suggest(name, declared))
    for name in declared:
        if name not in wired:
            message = f"the {noun} '{name}' of step '{step.use}' is not wired"
            hint = f"add `{name}: silver.<relation>` under `{noun}s`"
            yield StepError(message, at=wiring.at("use"), hint=hint)


def _dangling(step: Definition, wiring: WiringSpec) -> Iterator[SpecParseError]:
    """What `quality`, `applies_to` and `canonical` name, and does not exist."""
    rules = [rule.name for rule in wiring.quality]
    for position, rule in enumerate(wiring.quality):
        if rule.name in rules[:position]:
            message = f"the step has two rules named '{rule.name}'"
            yield SpecParseError(message, at=rule.at("name"), hint="rename one")
        elif rule.name not in wiring.applies_to and len(step.outputs) > 1:
            message = f"the rule '{rule.name}' does not say which output it judges"
            hint = f"add `applies_to: {{{rule.name}: <output>}}`"
            yield SpecParseError(message, at=rule.at("name"), hint=hint)
    named = [
        *((name, "rule", rules, wiring.key_at("applies_to", name)) for name in wiring.applies_to),
        *(
            (o, "output", step.outputs, wiring.at("applies_to", r))
            for r, o in wiring.applies_to.items()
        ),
        *((o, "output", step.outputs, wiring.key_at("canonical", o)) for o in wiring.canonical),
    ]
    for name, noun, known, at in named:
        if name not in known:
            yield SpecParseError(
                f"the step has no {noun} '{name}'", at=at, hint=suggest(name, known)
            )
