"""Why a request is refused."""

from dataclasses import dataclass
from typing import Any, ClassVar

from bloomery_core.base.errors import FilterTypeMismatch as FilterTypeMismatch, PlannerError


@dataclass(frozen=True)
class MartCoverage:
    """A mart that carries one of the requested metrics."""

    mart: str
    metric: str
    grain: str


class InvalidRequest(PlannerError):
    """The request is malformed."""


class UnknownMember(PlannerError):
    """No metric or dimension has this name."""

    def __init__(self, message: str, *, did_you_mean: str | None = None, **details: Any) -> None:
        super().__init__(message, **details)
        self.did_you_mean = did_you_mean


class UnreachableAtGrain(PlannerError):
    """The names exist, but the marts cannot answer for them together."""

    def __init__(
        self, message: str, *, covering_marts: tuple[MartCoverage, ...] = (), **details: Any
    ) -> None:
        super().__init__(message, **details)
        self.covering_marts = covering_marts


class AmbiguousDimension(PlannerError):
    """The request does not say which of several dimensions it means."""


class PersonalDataWithheld(PlannerError):
    """The answer would reveal a `pii` value to a reader who may see none."""


class UnsupportedFilter(PlannerError):
    """A well-formed request for something that the planner does not offer."""

    reason: ClassVar[str] = "unsupported_filter"

    def __init__(
        self,
        message: str,
        *,
        normalized: str | None = None,
        nearest_supported: str | None = None,
        **details: Any,
    ) -> None:
        super().__init__(message, **details)
        self.normalized = normalized
        self.nearest_supported = nearest_supported


class FilterTooComplex(UnsupportedFilter):
    """A filter is nested too deeply, or has too many clauses once normalized."""

    reason = "filter_too_complex"


class InvalidLiteral(UnsupportedFilter):
    """A value that engines would read differently, such as NaN."""

    reason = "invalid_literal"


class UnsupportedHierarchy(UnsupportedFilter):
    """A filter asks for ancestors or descendants."""

    reason = "unsupported_hierarchy"


class UnsupportedNegation(UnsupportedFilter):
    """A negated operator has no opposite."""

    reason = "unsupported_negation"


class UnsupportedPagination(UnsupportedFilter):
    """A page other than the first."""

    reason = "unsupported_pagination"


class UnsupportedSetRelation(UnsupportedFilter):
    """A filter treats a dimension as a set."""

    reason = "unsupported_set_relation"


class UnsupportedSortNulls(UnsupportedFilter):
    """NULLs are asked to sort other than as the smallest value."""

    reason = "unsupported_sort_nulls"


class UnsupportedTextOperator(UnsupportedFilter):
    """A text operator other than `like` and `ilike`."""

    reason = "unsupported_text_operator"


KNOWN_UNSUPPORTED = frozenset(kind.reason for kind in UnsupportedFilter.__subclasses__())
