"""All that bloomery knows of an engine. Other code asks what it can do, never what it is called."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlglot import exp

from bloomery_core.base.engine_versions import require_version
from bloomery_core.base.errors import UnsupportedByTarget, batch
from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.engines.base.client import Client, Fetch
from bloomery_core.engines.base.embedding import Embedding
from bloomery_core.engines.base.limits import Limits
from bloomery_core.engines.base.printer import Printer, printer_for
from bloomery_core.engines.base.scaffold import Scaffold
from bloomery_core.engines.base.sources import SessionFunctions
from bloomery_core.engines.base.storage import TableDesign, TableStorage
from bloomery_core.engines.base.syntax import Syntax
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Relation, Upserted


@dataclass(frozen=True, eq=False, kw_only=True)
class Engine(Syntax):
    storage: TableStorage
    title: str
    """Its name in a sentence."""
    driver: str
    """The Python package that connects to it."""
    extra: str
    """The extra of ours that installs the driver."""
    scaffold: Scaffold
    client_class: type[Client]
    version_query: str
    oldest_version: tuple[int, ...]
    settings_query: str = ""
    """Gives NULL, or names a setting without which values would be wrong."""
    default_schema: str = "main"
    use_database: str = ""
    """A statement that selects `{database}`, where dbt's connection does not start in it."""

    is_verified: bool = True
    """The conformance suite has run on the engine itself. Otherwise a probe precedes a build."""
    is_embedded: bool = False
    """It runs in the host's process, on a file that it locks, and reads and gives Arrow tables."""
    needs_begin: bool = False
    """It has transactions, but its driver and the hosts start none by themselves."""
    has_exact_percentiles: bool = True
    """In the SQL that semantic layers write for it."""
    keeps_trailing_zeros: bool = True
    """Otherwise a decimal has them as text only if its column is declared with a scale."""
    has_slow_wide_decimals: bool = False
    """It computes much faster in 18 digits, and skips a scan that its statistics rule out."""
    has_quick_float_percentiles: bool = False
    """Its own percentiles, several at once, are much faster than an exact one."""
    has_slow_lateral_joins: bool = False
    """It plans `each_element` much faster than a join with the same array."""
    dbt_aliases_subqueries: bool = True
    """Under `--empty` and `--sample`, where dbt puts a subquery in the place of a relation."""
    dbt_resets_sessions: bool = False
    """Its dbt adapter changes a setting, which the macro `start_session` puts back."""
    dbt_has_catalogs: bool = True
    """Otherwise its dbt adapter refuses a `database`, and takes a catalog as part of the schema."""
    dbt_misreads_backslashes: bool = False
    r"""Its dbt adapter splits statements with a lexer that takes \' for an escaped quote."""
    instant_of: str = ""
    """The timestamp `{0}` with its zone, where semantic layers take no time without one."""
    inlines_ctes: bool = False
    """A CTE is planned and run again at each use."""

    session_functions: SessionFunctions | None = None
    limits: Limits = field(default_factory=Limits)

    def check_limits(self, ir: ProjectIR) -> None:
        if refusals := [*self.limits.refusals(ir, self.name), *self.storage.refusals(ir)]:
            raise batch(refusals)

    def check_version(self, reported: str) -> None:
        """Refuse an engine that is too old. `reported` is the result of `version_query`."""
        require_version(self.name, self.oldest_version, reported)

    def check_settings(self, fetch: Fetch) -> None:
        if self.settings_query and (need := fetch(self.settings_query)[0][0]):
            raise UnsupportedByTarget(
                f"bloomery needs {need}", hint="set it for the cluster or the connection"
            )

    def render(self, node: exp.Expr, embedding: Embedding | None = None) -> str:
        return self._printer(self, embedding or Embedding(self)).generate(node, copy=False)

    def design(self, relation: Relation) -> TableDesign:
        return self.storage.design(self, relation)

    def column_type(self, t: LogicalType) -> str:
        """As a table declares it."""
        if isinstance(t, DecimalType) and self.storage.decimal_column:
            return self.storage.decimal_column.format(precision=t.precision, scale=t.scale)
        return self.physical_type(t)

    def not_null(self, relation: Relation) -> list[str]:
        """The columns that are declared so."""
        exempt = {c.name for c in relation.columns if c.type.kind in self.storage.never_null_kinds}
        names = relation.not_null if self.storage.has_not_null else []
        return [name for name in names if name not in exempt]

    def upserted(self, relation: Relation) -> Upserted:
        """A relation's storage, less the steps that this engine does without."""
        storage = relation.storage if isinstance(relation.storage, Upserted) else Upserted(())
        if not self.storage.prunes_by_constants:
            storage = replace(storage, bounds=(), pruned_by=None)
        has_checkpoints = self.inlines_ctes or self.storage.prunes_by_constants
        return storage if has_checkpoints else replace(storage, checkpoints=())

    def dbt_name(self, table: str) -> str:
        """Where dbt leaves names bare, one that needs quotes must bring them."""
        is_bare = table.isascii() and table.isidentifier()
        needs_quotes = not is_bare or table.lower() in self.reserved_words
        return self.quote(table) if self.folds_to_upper_case and needs_quotes else table

    def call(self, operation: str, *args: str) -> str:
        """An operation on SQL that is text already."""
        return self.render(sql.op_named(operation, *(exp.Var(this=arg) for arg in args)))

    def utc_now(self) -> exp.Expr:
        return sql.op("utc_now")

    @cached_property
    def client(self) -> Client:
        return self.client_class(self)

    @cached_property
    def _printer(self) -> type[Printer]:
        return printer_for(self)
