"""Trino over Iceberg, which has no JSON type: a variant is stored as its text."""

from bloomery_core.engines.base.engine import Engine
from bloomery_core.engines.base.limits import Limits
from bloomery_core.engines.base.standard import (
    STANDARD,
)
from bloomery_core.engines.trino.client import TrinoClient
from bloomery_core.engines.trino.conversions import CONVERSIONS, SHORTCUTS
from bloomery_core.engines.trino.documents import DOCUMENTS
from bloomery_core.engines.trino.functions import FUNCTIONS
from bloomery_core.engines.trino.internals import INTERNALS
from bloomery_core.engines.trino.nodes import NODES
from bloomery_core.engines.trino.refusals import refusals
from bloomery_core.engines.trino.scaffold import SCAFFOLD
from bloomery_core.engines.trino.storage import STORAGE

_RESERVED = """
alter and as between by case cast constraint create cross cube current_catalog current_date
current_path current_role current_schema current_time current_timestamp current_user deallocate
delete describe distinct drop else end escape except execute exists extract false for from full
group grouping having in inner insert intersect into is join json_array json_exists json_object
json_query json_table json_value left like listagg localtime localtimestamp natural normalize not
null on or order outer prepare recursive right rollup select skip table then trim true uescape union
unnest using values when where with
"""

ENGINE = Engine(
    name="trino",
    title="Trino",
    driver="trino",
    extra="trino",
    scaffold=SCAFFOLD,
    client_class=TrinoClient,
    type_names={
        "string": "VARCHAR",
        "int": "BIGINT",
        "decimal": "DECIMAL",
        "float": "DOUBLE",
        "bool": "BOOLEAN",
        "date": "DATE",
        "timestamp": "TIMESTAMP(6)",
        "variant": "VARCHAR",
        "binary": "VARBINARY",
        "name_list": "ARRAY(VARCHAR)",
    },
    operations=STANDARD | CONVERSIONS | FUNCTIONS | DOCUMENTS | INTERNALS,
    shortcuts=SHORTCUTS,
    storage=STORAGE,
    reserved_words=frozenset(_RESERVED.split()),
    binding="TRANSFORM(ARRAY[{value}], {name} -> {body})[1]",
    nodes=NODES,
    version_query="SELECT VERSION()",
    oldest_version=(434,),
    has_exact_percentiles=False,
    dbt_misreads_backslashes=True,
    inlines_ctes=True,
    # Trino compiles an expression to one Java method, which may have 64 kB of code.
    limits=Limits(expression_columns=350, correlates_in_joins=False, of_parts=refusals),
)
