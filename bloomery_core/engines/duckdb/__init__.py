"""DuckDB. Its casts accept too much, so text is matched against the conversion table first."""

from bloomery_core.engines.base.engine import Engine
from bloomery_core.engines.base.settings import settings_query
from bloomery_core.engines.base.sources import SessionFunctions
from bloomery_core.engines.base.standard import STANDARD
from bloomery_core.engines.duckdb.client import DuckDBClient
from bloomery_core.engines.duckdb.conversions import CONVERSIONS, SHORTCUTS
from bloomery_core.engines.duckdb.documents import DOCUMENTS
from bloomery_core.engines.duckdb.functions import FUNCTIONS
from bloomery_core.engines.duckdb.internals import INTERNALS
from bloomery_core.engines.duckdb.scaffold import SCAFFOLD
from bloomery_core.engines.duckdb.storage import STORAGE

_RESERVED = """
all analyse analyze and anti any array as asc asof asymmetric at authorization between bigint binary
bit boolean both by case cast char character check coalesce collate collation column columns
concurrently constraint create cross current_catalog current_date current_role current_schema
current_time current_timestamp current_user dec decimal default deferrable desc describe distinct do
else end except exists extract false fetch float for foreign freeze from full generated glob group
grouping grouping_id having ilike in initially inner inout int integer intersect interval into is
isnull join lambda lateral leading left like limit localtime localtimestamp map national natural
nchar none not notnull null nullif numeric offset on only or order out outer overlaps overlay pivot
pivot_longer pivot_wider placing position positional precision primary qualify real references
returning right row select semi session_user setof show similar smallint some struct substring
summarize symmetric table tablesample then time timestamp to trailing treat trim true try_cast union
unique unpack unpivot user using values varchar variadic verbose when where window with
xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot
xmlserialize xmltable
"""

ENGINE = Engine(
    name="duckdb",
    title="DuckDB",
    driver="duckdb",
    extra="all",
    scaffold=SCAFFOLD,
    client_class=DuckDBClient,
    type_names={
        "string": "TEXT",
        "int": "BIGINT",
        "decimal": "DECIMAL",
        "float": "DOUBLE",
        "bool": "BOOLEAN",
        "date": "DATE",
        "timestamp": "TIMESTAMP",
        "variant": "JSON",
        "binary": "BLOB",
        "name_list": "TEXT[]",
    },
    operations=STANDARD | CONVERSIONS | FUNCTIONS | DOCUMENTS | INTERNALS,
    shortcuts=SHORTCUTS,
    storage=STORAGE,
    reserved_words=frozenset(_RESERVED.split()),
    binding="LIST_TRANSFORM([{value}], LAMBDA {name}: {body})[1]",
    version_query="SELECT VERSION()",
    oldest_version=(1, 4),
    settings_query=settings_query(
        {
            "an empty default_collation": "CHR(8490) > 'l'",  # see `source_columns`
            "default_order = ASC": "CURRENT_SETTING('default_order') LIKE 'ASC%'",
        }
    ),
    use_database="USE {database}",
    session_functions=SessionFunctions(
        "CREATE OR REPLACE TEMP MACRO {name}({parameters}) AS {body}"
    ),
    keeps_collations=True,
    is_embedded=True,
    needs_begin=True,
    has_slow_wide_decimals=True,
    has_quick_float_percentiles=True,
    has_slow_lateral_joins=True,
    dbt_aliases_subqueries=False,
)
