"""PostgreSQL. It has no TRY_CAST, so each cast stands behind a test that it will succeed."""

from bloomery_core.base.naming import SYSTEM_COLUMNS
from bloomery_core.engines.base.engine import Engine
from bloomery_core.engines.base.limits import Limits
from bloomery_core.engines.base.settings import settings_query
from bloomery_core.engines.base.sources import SessionFunctions
from bloomery_core.engines.base.standard import (
    STANDARD,
)
from bloomery_core.engines.postgres.client import PostgresClient
from bloomery_core.engines.postgres.conversions import CONVERSIONS, SHORTCUTS
from bloomery_core.engines.postgres.documents import DOCUMENTS
from bloomery_core.engines.postgres.functions import FUNCTIONS
from bloomery_core.engines.postgres.internals import INTERNALS
from bloomery_core.engines.postgres.scaffold import SCAFFOLD
from bloomery_core.engines.postgres.storage import STORAGE

_RESERVED = """
all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean
both case cast char character check coalesce collate collation column concurrently constraint create
cross current_catalog current_date current_role current_schema current_time current_timestamp
current_user dec decimal default deferrable desc distinct do else end except exists extract false
fetch float for foreign freeze from full grant greatest group grouping having ilike in initially
inner inout int integer intersect interval into is isnull join json json_array json_arrayagg
json_exists json_object json_objectagg json_query json_scalar json_serialize json_table json_value
lateral leading least left like limit localtime localtimestamp merge_action national natural nchar
none normalize not notnull null nullif numeric offset on only or order out outer overlaps overlay
placing position precision primary real references returning right row select session_user setof
similar smallint some substring symmetric system_user table tablesample then time timestamp to
trailing treat trim true union unique user using values varchar variadic verbose when where window
with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot
xmlserialize xmltable
"""

ENGINE = Engine(
    name="postgres",
    title="PostgreSQL",
    driver="psycopg2",
    extra="postgres",
    scaffold=SCAFFOLD,
    client_class=PostgresClient,
    type_names={
        "string": "TEXT",
        "int": "BIGINT",
        "decimal": "NUMERIC",
        "float": "DOUBLE PRECISION",
        "bool": "BOOLEAN",
        "date": "DATE",
        "timestamp": "TIMESTAMP",
        "variant": "JSONB",
        "binary": "BYTEA",
        "name_list": "TEXT[]",
    },
    operations=STANDARD | CONVERSIONS | FUNCTIONS | DOCUMENTS | INTERNALS,
    shortcuts=SHORTCUTS,
    storage=STORAGE,
    reserved_words=frozenset(_RESERVED.split()),
    binding="(SELECT {body} FROM (SELECT {value} OFFSET 0) AS _bound({name}))",
    version_query="SELECT CURRENT_SETTING('server_version')",
    oldest_version=(16,),
    # A float converts as its text would, which then has all of its digits.
    settings_query=settings_query(
        {"extra_float_digits = 1": "CAST(CURRENT_SETTING('extra_float_digits') AS INT) > 0"}
    ),
    default_schema="public",
    keeps_collations=True,
    fence="OFFSET 0",
    session_functions=SessionFunctions(
        "CREATE OR REPLACE FUNCTION {name}({parameters}) RETURNS {type}"
        " LANGUAGE SQL STABLE PARALLEL SAFE AS $body$ SELECT {body} $body$",
        ("{x} ANYELEMENT", "{y} ANYCOMPATIBLE"),
        prefix="pg_temp.",
    ),
    limits=Limits(
        select_columns=1664,
        row_bytes=8000,
        system_columns=SYSTEM_COLUMNS,
    ),
)
