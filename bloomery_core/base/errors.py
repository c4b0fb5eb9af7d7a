"""Every error that bloomery raises. The class name is the code that users see."""

import bisect
import copy
import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from bloomery_core.base.location import Location


class BloomeryError(Exception):
    """A refusal, with its place and a fix.

    A stage raises once for all that it found; `collected` then holds each failure.
    """

    def __init__(
        self,
        message: str,
        *,
        source_path: str | None = None,
        collected: tuple["BloomeryError", ...] = (),
        at: Location | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(message)
        if source_path is None and at is not None and at.file:
            source_path = f"{at.file}: {at.path}" if at.path else at.file
        self.message = message
        self.source_path = source_path
        self.collected = collected
        self.at = at
        self.hint = hint

    @property
    def code(self) -> str:
        return type(self).__name__

    @property
    def failures(self) -> tuple["BloomeryError", ...]:
        """The individual failures, whether or not this is a batch."""
        return self.collected or (self,)

    def __str__(self) -> str:
        if len(self.collected) > 1:
            lines = (f"  {failure.code}: {failure}" for failure in self.collected)
            return "\n".join([self.message, *lines])
        place = f"{self.at}: " if self.at and self.at.file else ""
        return place + self.message + (f" ({self.hint})" if self.hint else "")


@dataclass(frozen=True)
class SpecWarning:
    """Something that compiles, but is probably not what the author meant."""

    code: str
    message: str
    at: Location
    hint: str | None = None


@dataclass(frozen=True)
class MeasureRef:
    measure: str
    grain: str


class Failures:
    """Gathers the failures of a stage, so that one does not hide the next."""

    def __init__(self) -> None:
        self.found: list[BloomeryError] = []

    def add(self, *errors: BloomeryError) -> None:
        for error in errors:
            self.found += error.failures

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Note a refusal raised in the block, and go on after the block."""
        try:
            yield
        except InvariantViolated:
            raise
        except BloomeryError as error:
            self.add(error)

    def raise_any(self) -> None:
        if self.found:
            raise batch(self.found)


def batch(failures: Sequence[BloomeryError]) -> BloomeryError:
    """One error for all of `failures`, of the narrowest class that they share."""
    distinct = {(failure.code, str(failure)): failure for failure in failures}
    ordered = tuple(sorted(distinct.values(), key=_reading_order))
    first = ordered[0]
    if len(ordered) == 1:
        error = copy.copy(first)
        error.collected = ordered
        return error
    lineage = [kind for kind in type(first).__mro__ if issubclass(kind, BloomeryError)]
    families = lineage[:-1] or lineage
    shared = (kind for kind in families if all(isinstance(other, kind) for other in ordered))
    return next(shared, families[-1])(
        f"{len(ordered)} errors:", source_path=first.source_path, collected=ordered
    )


def _reading_order(error: BloomeryError) -> tuple[str, int, int]:
    return (error.at.file, error.at.line, error.at.column) if error.at else ("", 0, 0)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint for a word that is not among `choices`: the nearest one, or else a list."""
    known = sorted(choices)
    # Among very many names, try only the neighbours in sorted order, so that errors stay cheap.
    middle = bisect.bisect(known, word)
    near = known if len(known) <= 200 else known[max(middle - 25, 0) : middle + 25]
    if nearest := difflib.get_close_matches(word.lower()[:100], near, n=1):
        return f"did you mean '{nearest[0]}'?"
    if not known:
        return "none is declared; declare it first"
    return f"choose from {', '.join(known[:12])}{', ...' if len(known) > 12 else ''}"


class SpecParseError(BloomeryError):
    """A document is not valid YAML, or not the shape that its kind has."""


class UnknownTransformError(BloomeryError):
    """A chain names a transform that is neither built in nor registered."""


class TypeCheckError(BloomeryError):
    """A value, chain or expression does not fit the type that its place needs."""


class TransformRegistrationError(BloomeryError):
    """An extension transform is malformed, or its name is taken."""


class InvariantViolated(BloomeryError):
    """A bug in bloomery, not in the specs."""


class ResolutionError(BloomeryError):
    """The documents do not fit together."""


class MissingReference(ResolutionError):
    """A name refers to nothing."""


class CircularDerivation(ResolutionError):
    """Something is defined in terms of itself."""


class UntypedRecipeOperand(ResolutionError):
    """A recipe computes with an operand whose type nothing states."""


class GuardrailError(BloomeryError):
    """The specs would build, and give a wrong or unsafe result."""


class UnitMismatch(GuardrailError):
    """Money is added to a count."""


class TaxBasisMismatch(GuardrailError):
    """Net, gross or unknown amounts are added together."""


class CurrencyMismatch(GuardrailError):
    """Amounts in different currencies are added together."""


class GrainMismatch(GuardrailError):
    """A recipe or metric mixes fields of entities at different grains."""


class AssertLoweringError(GuardrailError):
    """An `assert` does not fit its field's type."""


class SecretPublished(GuardrailError):
    """A secret field reaches a mart."""


class AudienceWidened(GuardrailError):
    """A table shows private data to a role that its entity does not."""


class ClassificationLowered(GuardrailError):
    """A plain copy of a column states a lower class than that column's."""


class ReservedEntityName(GuardrailError):
    """An entity takes a name that lineage ids use as a prefix."""


class UndeclaredZone(GuardrailError):
    """A wall-clock time is used as an instant, and its zone is not stated."""


class IngestionMetadataMissing(GuardrailError):
    """A key needs ingestion metadata that the mapping does not supply."""


class DedupeTieBreakMissing(GuardrailError):
    """A `dedupe` does not say which of two equally late rows wins."""


class DedupeDispositionConflict(GuardrailError):
    """A row could stay although the value that orders it did not convert."""


class QuarantineRetentionMissing(GuardrailError):
    """A rule quarantines rows, and nothing says how long they are kept."""


class RedactionConflict(GuardrailError):
    """A redacted path is one that the mapping reads."""


class GrainViolation(GuardrailError):
    """A mart's grain is not that of its base, or of one of its measures."""

    def __init__(
        self, message: str, *, offending_measures: tuple[MeasureRef, ...] = (), **details: Any
    ) -> None:
        super().__init__(message, **details)
        self.offending_measures = offending_measures


class FanoutRisk(GuardrailError):
    """A join could repeat a mart's rows, or a total would count a value more than once."""


class HistoricalFanout(GuardrailError):
    """A mart or a query reads history without saying which version it means."""


class MartMissingTimeDimension(GuardrailError):
    """A mart has measures and no date role."""


class DanglingExposure(GuardrailError):
    """An exposure depends on a metric or mart that does not exist."""


class InvalidMetricShape(GuardrailError):
    """A metric's keys do not make up any one kind of metric."""


class MetricFilterInvalid(GuardrailError):
    """A metric's filter names no dimension, or its values do not fit."""


class FalseAdditivityClaim(GuardrailError):
    """A metric is called additive, and its values cannot be summed."""


class NonAdditiveWithoutComponents(GuardrailError):
    """A non-additive metric does not say what to compute it from."""


class AdditivityViolation(GuardrailError):
    """A ratio would be stored, and so invite summing."""


class RatioOperandsDisagree(GuardrailError):
    """The operands of one metric are about different rows."""


class UndeclaredRatioRows(GuardrailError):
    """A ratio does not say what becomes of rows whose denominator is zero."""


class UnprovableRollup(GuardrailError):
    """A rollup stores a measure that cannot be aggregated again."""


class StepError(BloomeryError):
    """A step is wired or declared wrongly."""


class UnknownStep(StepError):
    """No manifest has this ref and version."""

    def __init__(
        self, message: str, *, available_versions: tuple[int, ...] = (), **details: Any
    ) -> None:
        super().__init__(message, **details)
        self.available_versions = available_versions


class StepDeterminismError(StepError):
    """A step would not give the same rows when run again."""


class StepContractViolation(StepError):
    """A step's result differs from what it declares."""


class PlanError(BloomeryError):
    """One version of the specs cannot follow another."""


class ContractViolation(PlanError):
    """A field is removed or narrowed while a metric reads it."""


class RenameTargetMissing(PlanError):
    """`renamed_from` names a field that the old version lacks."""


class EmitError(BloomeryError):
    """The output cannot be produced."""


class UnsupportedByTarget(EmitError):
    """The host or engine cannot express what the specs say."""


class PlannerError(BloomeryError):
    """A metric request cannot be answered."""


class FilterTypeMismatch(PlannerError):
    """A filter's value is not one that its dimension can have."""
