"""Something to ask of a new warehouse."""

from bloomery.onboarding.drafting.draft import Draft
from bloomery_core.base.types import STRING

_MOST_GROUPS = 12


def first_question(draft: Draft) -> str:
    """A count of a fact by a field with few values; the dated facts have the first turn."""
    facts = [(entity, mart) for entity, mart in draft.marts.items() if mart.measures]
    for entity, mart in sorted(
        facts, key=lambda fact: (bool(fact[1].question), bool(fact[1].date_evidence))
    ):
        groups = (
            field.name
            for field in entity.fields
            if field.type == STRING
            and not (field.classification or field.question)
            and 1 < field.statistics.distinct <= min(_MOST_GROUPS, entity.rows - 1)
        )
        by = next(groups, "" if mart.question else f"{next(iter(mart.dates))}_month")
        return f"bloomery query --metrics {mart.measures[0].name}" + (by and f" --by {by}")
    return "bloomery query"
