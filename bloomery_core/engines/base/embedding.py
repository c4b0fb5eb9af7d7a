"""An embedding is what a host changes in an engine's SQL."""

from collections.abc import Mapping

from bloomery_core.engines.base.syntax import Syntax
from bloomery_core.lower.blueprint import (
    External,
    HostModel,
    Input,
    Own,
    Published,
    SourceColumn,
    Stored,
)


class Embedding:
    """How SQL sits in a host's file. This one is no host at all: the SQL runs as it is."""

    def __init__(self, dialect: Syntax) -> None:
        self.dialect = dialect
        self.printed_names: dict[str, str] = {}
        """The printer's memory of `identifier`: most of a query is the same few names."""
        self.printed_strings: dict[str, str] = {}
        """Likewise of `string`."""

    def relation(self, source: Input) -> str:
        match source:
            case Stored(relation):
                return self.relation(relation)
            case Published():
                return self.relation(source.name)
            case Own(schema, name):
                parts = [schema, name]
            case External(catalog, schema, name):
                parts = [catalog, schema, name] if catalog else [schema, name]
            case HostModel(name):
                parts = [name]
        return ".".join(map(self.identifier, parts))

    def uncollated(self, source: External | HostModel) -> str:
        """For SQL that compares its columns as they come. Only a host can look them up."""
        return self.relation(source)

    def column_types(self, table: Input) -> Mapping[str, str]:
        """As the storage macro of this name gives them, where they are known."""
        return {}

    def read(self, wanted: str, source: SourceColumn | None, *args: str, fails: bool) -> str:
        """See `sql.Reading`."""
        reader = self.dialect.reader
        return (reader.fails if fails else reader.read)(wanted, self.type_of(source), *args)

    def if_fallible(self, wanted: str, source: SourceColumn, text: str) -> str:
        """`text`, which is needless if every value of the column converts."""
        return "" if self.type_of(source) in self.dialect.reader.exact_types(wanted) else text

    def type_of(self, source: SourceColumn | None) -> str:
        return self.column_types(source.table).get(source.name, "") if source else "varchar"

    def identifier(self, name: str) -> str:
        return self.dialect.quote(name)

    def string(self, text: str) -> str:
        return self.dialect.string(text)

    def run_time(self) -> str:
        """When this run started, as a UTC timestamp."""
        return str(self.dialect.operations["utc_now"])

    def run_date(self) -> str:
        """The day on which this run started, in UTC, unless the user has set another."""
        return f"CAST({self.run_time()} AS DATE)"

    def is_rebuild(self) -> str:
        """A condition that is true when the user has asked for a full refresh."""
        return "FALSE"

    def run_id(self) -> str:
        """Text that names this run."""
        return "NULL"

    def error_text(self, message: str) -> str:
        """`message` is SQL for text that the host will print in an error."""
        return message

    def is_partial(self) -> str:
        """A condition that is true when the host gives this run only some of each input's rows."""
        return "FALSE"

    def may_lose(self, entity: str) -> str:
        """A condition that is true when the user allows this run to lose rows of `entity`."""
        return "FALSE"
