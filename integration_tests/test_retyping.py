"""A new type that stored values do not fit is refused, and no message shows one of them."""

import pytest

SPECS = """
spec_version: 1
entities:
  kept:
    grain: one row per person
    key: [id]
    source: people
    materialization: incremental_by_key
    fields: {id: int, code: string, born: date, paid: 'decimal(6,2)'}
  watched:
    grain: one row per person
    key: [id]
    source: people
    scd: type2
    fields: {id: int, code: string}
"""


@pytest.mark.engines
def test_a_failed_change_of_type_prints_no_stored_value(on_postgres):
    project = on_postgres
    project.write_specs(SPECS)
    project.sql("""
        create table bronze.people as
        select 1 as id, 'hush' as code, '1987-06-05' as born, 12.00 as paid
    """)
    project.build().ok()
    project.sql("update bronze.people set id = 2, code = '7', born = '8'")

    def refusal(old, new, dbt="build"):
        project.write_specs(SPECS.replace(old, new))
        outcome = project.build(dbt=dbt)
        assert outcome.returncode
        logs = "".join(each.read_text() for each in project.root.glob("logs/*.log"))
        assert "hush" not in outcome.output + logs
        assert "1987-06-05" not in outcome.output + logs
        return " ".join(outcome.output.split())

    assert "would alter 1 value(s)" in refusal("code: string,", "code: int,")
    assert "would alter 1 value(s)" in refusal("born: date", "born: int")
    assert "would alter 1 value(s)" in refusal("code: string}", "code: int}", "run -s watched")

    project.sql("delete from bronze.people")
    project.write_specs(SPECS.replace("'decimal(6,2)'", "int"))
    project.build(day=1).ok()
    assert project.sql("select code, paid::text from silver.kept where id = 1") == [("hush", "12")]
