"""What is decided about the rows that do not look like data."""

from dataclasses import dataclass

from bloomery.onboarding.loading.grid import GridRow


@dataclass(frozen=True)
class Verdict:
    row: GridRow
    reason: str
    """What the row is, as in `a total`; or, for a close call, the doubt."""
    is_close_call: bool = False
    hint: str | None = None
    """For a row that cannot be kept as it is: the fix, other than leaving it out."""
