"""BigQuery. A timestamp is a DATETIME in UTC, and a variant is its text: JSON rounds numbers."""

from sqlglot import exp

from bloomery_core.base.types import LogicalType
from bloomery_core.engines.base.engine import Engine
from bloomery_core.engines.base.limits import Limits
from bloomery_core.engines.base.standard import STANDARD
from bloomery_core.engines.bigquery.aggregates import AGGREGATES
from bloomery_core.engines.bigquery.client import BigQueryClient
from bloomery_core.engines.bigquery.conversions import CONVERSIONS, SHORTCUTS
from bloomery_core.engines.bigquery.documents import DOCUMENTS
from bloomery_core.engines.bigquery.fragments import is_of_one_row
from bloomery_core.engines.bigquery.functions import FUNCTIONS
from bloomery_core.engines.bigquery.grammar import AUTHORED_NODES, NODES
from bloomery_core.engines.bigquery.internals import INTERNALS
from bloomery_core.engines.bigquery.numbers import NUMBERS
from bloomery_core.engines.bigquery.refusals import refusals
from bloomery_core.engines.bigquery.scaffold import SCAFFOLD
from bloomery_core.engines.bigquery.storage import STORAGE

_RESERVED = """
all and any array as asc assert_rows_modified at between by case cast collate contains create cross
cube current default define desc distinct else end enum escape except exclude exists extract false
fetch following for from full graph_table group grouping groups hash having if ignore in inner
intersect interval into is join lateral left like limit lookup match_recognize merge natural new no
not null nulls of on or order outer over partition preceding proto qualify range recursive respect
right rollup rows select set some struct tablesample then to treat true unbounded union unnest using
when where window with within
"""


class BigQuery(Engine):
    def physical_type(self, t: LogicalType) -> str:
        """A cast takes no precision or scale, so `numbers.py` holds values to theirs."""
        return self.type_names[t.kind]

    def binds(self, value: exp.Expr) -> bool:
        return is_of_one_row(value)


ENGINE = BigQuery(
    name="bigquery",
    title="BigQuery",
    driver="google.cloud.bigquery",
    extra="bigquery",
    scaffold=SCAFFOLD,
    client_class=BigQueryClient,
    type_names={
        "string": "STRING",
        "int": "INT64",
        "decimal": "BIGNUMERIC",  # NUMERIC would round each product to 9 places
        "float": "FLOAT64",
        "bool": "BOOL",
        "date": "DATE",
        "timestamp": "DATETIME",
        "variant": "STRING",
        "binary": "BYTES",
        "name_list": "ARRAY<STRING>",
    },
    operations=STANDARD | CONVERSIONS | NUMBERS | FUNCTIONS | AGGREGATES | DOCUMENTS | INTERNALS,
    shortcuts=SHORTCUTS,
    nodes=NODES,
    authored_nodes=AUTHORED_NODES,
    storage=STORAGE,
    reserved_words=frozenset(_RESERVED.split()),
    binding="(SELECT {body} FROM (SELECT {value} AS {name}))",
    version_query="SELECT '2'",  # of its API: the service has no version
    oldest_version=(),
    default_schema="analytics",
    keeps_collations=True,
    is_verified=False,
    keeps_trailing_zeros=False,
    has_exact_percentiles=False,
    instant_of="TIMESTAMP({0}, 'UTC')",
    inlines_ctes=True,
    limits=Limits(select_columns=10_000, correlates_in_joins=False, of_parts=refusals),
)
