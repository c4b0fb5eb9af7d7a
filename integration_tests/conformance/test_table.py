"""The conformance table, which ships for `bloomery doctor`, on each engine."""

import pytest

from bloomery.doctor.table import SECTIONS


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.title)
def test_the_engine_gives_the_tables_answers(engine, section):
    results = [*section.results(engine)]
    assert len(results) >= len(section.cases)
    assert [each for each in results if each.differs] == []
