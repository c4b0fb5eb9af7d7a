import pytest

from bloomery_dbt.profile import declared_engine

PROFILES = """
shop:
  target: dev
  outputs:
    dev: {type: duckdb}
    prod: {type: postgres, user: "{{ env_var('PGUSER') }}"}
    odd: {type: "{{ env_var('ENGINE') }}"}
"""


@pytest.mark.parametrize(
    ("target", "engine"), [("", "duckdb"), ("prod", "postgres"), ("odd", None), ("absent", None)]
)
def test_the_engine_is_read_without_rendering_the_profile(tmp_path, monkeypatch, target, engine):
    (tmp_path / "dbt_project.yml").write_text("profile: shop")
    (tmp_path / "profiles.yml").write_text(PROFILES)
    monkeypatch.setenv("DBT_TARGET", target)
    assert declared_engine(tmp_path) == engine
