"""Databricks SQL over Delta. Its expressions are Spark's."""

from dataclasses import replace
from functools import partial

from sqlglot import exp

from bloomery_core.engines import spark
from bloomery_core.engines.base.settings import settings_query
from bloomery_core.engines.databricks.changes import changing
from bloomery_core.engines.databricks.client import DatabricksClient
from bloomery_core.engines.databricks.scaffold import SCAFFOLD
from bloomery_core.engines.databricks.storage import STORAGE
from bloomery_core.engines.spark.refusals import refusals
from bloomery_core.engines.spark.settings import IS_ANSI, NEEDED_DEFAULTS

_ANSI = "ANSI_MODE=true on a SQL warehouse, or spark.sql.ansi.enabled=true on a cluster"

ENGINE = replace(
    spark.ENGINE,
    name="databricks",
    title="Databricks",
    driver="databricks",
    extra="databricks",
    scaffold=SCAFFOLD,
    client_class=DatabricksClient,
    storage=STORAGE,
    nodes={**spark.ENGINE.nodes, exp.Delete: changing, exp.Update: changing},
    settings_query=settings_query({_ANSI: IS_ANSI} | NEEDED_DEFAULTS),
    keeps_collations=True,
    is_verified=False,
    limits=replace(
        spark.ENGINE.limits,
        has_recursion=True,
        of_parts=partial(refusals, engine="databricks", is_spark_4=True),
    ),
    dbt_resets_sessions=False,
    dbt_has_catalogs=True,
)
