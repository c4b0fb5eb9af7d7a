"""The conformance table: what each conversion, transform, function and rule gives on every engine.

The tests run it on each engine that bloomery supports, and `bloomery doctor` on the user's own.
"""

from typing import Any

from bloomery.doctor.table import aggregates, conversions, expressions, rules, transforms
from bloomery.doctor.table.section import Section

SECTIONS: tuple[Section[Any], ...] = (
    conversions.OF_TEXT,
    conversions.OF_TYPED_VALUES,
    transforms.SECTION,
    expressions.SECTION,
    aggregates.OF_TOTALS,
    aggregates.OF_WINDOWS,
    rules.SECTION,
)
