"""A relation as a dbt model or snapshot, and its checks as tests."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.naming import Layer
from bloomery_core.emit import ArtifactKind, EmitContext, EmittedArtifact
from bloomery_core.ir.project import fingerprint
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import (
    Check,
    Column,
    HostModel,
    Input,
    Own,
    Rebuilt,
    Relation,
    Snapshot,
    Stored,
    Upserted,
    View,
)
from bloomery_dbt import GENERATED
from bloomery_dbt.embedding import DbtEmbedding, refer_to, reference
from bloomery_dbt.outer_project import OuterProject
from bloomery_dbt.pinned import PINNED
from bloomery_dbt.semantic import LEGACY_FOLDER, V2_FOLDER
from bloomery_dbt.takeover import takeover_meta
from bloomery_dbt.text import as_yaml, call, comment, inert, jinja, present

_DAY = "date_day"
_START_SESSION = "{% do bloomery.start_session() if execute %}"
_SNAPSHOT_COLUMNS = {
    "dbt_valid_from": "valid_from",
    "dbt_valid_to": "valid_to",
    "dbt_scd_id": "_version_id",
    "dbt_updated_at": "_version_recorded_at",
}


@dataclass(frozen=True)
class Node:
    relation: Relation
    ctx: EmitContext
    relations: Mapping[Own, Relation]
    """Those that were lowered with it."""
    time_spine: Own | None
    outer: OuterProject | None
    """Set for committed output, which the plugin does not fit into the project."""
    seeds: Mapping[Input, HostModel]
    """What it reads in place of a table."""
    semantics: dict[str, Any]
    """Further properties, which make it a semantic model of dbt v2."""

    @property
    def is_time_spine(self) -> bool:
        return self.relation.name == self.time_spine

    def artifacts(self) -> Iterator[EmittedArtifact]:
        relation = self.relation
        section = "snapshots" if isinstance(relation.storage, Snapshot) else "models"
        folder = self._folder(section)
        tests = [
            {"name": check.name, "description": inert(check.description)}
            for check in relation.checks
        ]
        own = self._properties()
        described = {folder: own}
        if self.semantics:
            # A model has its properties in one file, so each version of dbt gets its own.
            described = {(for_v2 := f"{V2_FOLDER}/{relation.subject}"): own | self.semantics}
            if relation.name.model == relation.subject:
                described[f"{LEGACY_FOLDER}/{relation.subject}"] = own
            else:
                folder = for_v2

        def properties(entry: dict[str, Any]) -> str:
            return as_yaml(present(**{section: [entry]}, data_tests=tests))

        name, plain = relation.name.model, properties(own)
        if relation.python:
            yield _file(f"{folder}/{name}.py", self._python(), ArtifactKind.MODEL)
        else:
            yield _file(f"{folder}/{name}.sql", self._sql(plain), ArtifactKind.MODEL)
        for place, entry in described.items():
            text = self._header("#") + (plain if entry is own else properties(entry))
            yield _file(f"{place}/{name}.yml", text, ArtifactKind.CONFIG)
        for check in relation.checks:
            path = f"{self._folder('tests')}/{check.name}.sql"
            yield _file(path, self._test(check), ArtifactKind.AUDIT)

    def _folder(self, section: str) -> str:
        """Helpers sit in a folder named for what they serve, so `--select order` takes them."""
        gold_schema, _ = self.ctx.naming.relation(self.relation.subject, Layer.GOLD)
        layer = Layer.GOLD if self.relation.name.schema == gold_schema else Layer.SILVER
        return f"{section}/{layer}/{self.relation.subject}"

    def _header(self, mark: str = "--") -> str:
        origin = self.relation.spec_file or "the specs"
        return comment(f"{GENERATED} from {origin}. Edit that, not this file.", mark)

    def _sql(self, properties: str) -> str:
        embedding = self._embedding()
        query = embedding.template(self.ctx.dialect.design(self.relation).query)
        if isinstance(self.relation.storage, Snapshot):
            # Given its own current rows, a snapshot changes nothing.
            unchanged = embedding.template(_current_versions(self.relation))
            branches = ("{% if execute and bloomery.is_trial() %}", unchanged, "{% else %}", query)
            query = "\n".join((*branches, "{% endif %}"))
        unnamed = [each for each in self.relation.inputs if each not in embedding.named]
        body = f"{_depends_on(self.seeds.get(each, each) for each in unnamed)}\n{query}\n"
        text = self._header() + comment(f"fingerprint: {fingerprint((body, properties))}") + body
        if isinstance(self.relation.storage, Snapshot):
            return f"{{% snapshot {self.relation.name.name} %}}\n{text}{{% endsnapshot %}}\n"
        return text

    def _embedding(self, *, is_written: bool = False) -> DbtEmbedding:
        kept = (each for each in self.relations.values() if each.storage != Rebuilt())
        helpers = {each.name for each in kept if each.name.model != each.subject}
        return DbtEmbedding(
            self.ctx.dialect, self.relation, helpers, is_written=is_written, seeds=self.seeds
        )

    def _python(self) -> str:
        from bloomery_dbt.python_steps import python_model

        references = {each: reference(self.seeds.get(each, each)) for each in self.relation.inputs}
        return python_model(self.relation, self.ctx, references)

    def _test(self, check: Check) -> str:
        embedding = DbtEmbedding(self.ctx.dialect, seeds=self.seeds)
        query = embedding.template(check.offenders)
        severity = "" if check.is_blocking else jinja("config(severity='warn')") + "\n"
        attached = (
            "" if self.relation.name in embedding.named else _depends_on([self.relation.name])
        )
        start = severity + _START_SESSION * self.ctx.dialect.dbt_resets_sessions
        return f"{self._header()}{comment(check.description)}{attached}{start}\n{query}\n"

    def _properties(self) -> dict[str, Any]:
        return present(
            name=self.relation.name.model,
            description=inert(self.relation.metadata.description or ""),
            config=self._restated(self._config()),
            time_spine={"standard_granularity_column": _DAY} if self.is_time_spine else None,
            columns=[self._column(column) for column in self.relation.columns],
        )

    def _restated(self, config: dict[str, Any]) -> dict[str, Any]:
        """A project's settings replace a package's, but leave its `meta` for macros to read."""
        if self.outer:
            skipped = "schema" if self.outer.chooses_schemas else None
            stated = {key: config[key] for key in PINNED if key in config and key != skipped}
            config.setdefault("meta", {})["stated"] = stated
        return config

    def _config(self) -> dict[str, Any]:
        relation, metadata = self.relation, self.relation.metadata
        upserted = self.ctx.dialect.upserted(relation)
        stages = {*upserted.checkpoints, *upserted.bounds}
        table = self.ctx.dialect.dbt_name(relation.name.name)
        storage = self.ctx.dialect.storage
        readers = [*map(inert, map(storage.grantee, metadata.readers or ()))]
        grants = None if metadata.readers is None else {storage.select_privilege: readers}
        return present(
            **self._storage(),
            schema=inert(relation.name.schema),
            alias=table if relation.name.known_as or table != relation.name.name else None,
            contract={"enforced": True, "alias_types": False} if self._has_contract else None,
            persist_docs={"relation": True, "columns": True},
            **self.ctx.dialect.design(relation).dbt_config,
            grants=grants,
            tags=[*map(inert, metadata.tags)],
            meta=present(
                owner=inert(metadata.owner or ""),
                grants=grants,
                is_derived=upserted.is_derived or None,
                tombstone=upserted.tombstone,
                stages=[cte.alias for cte in relation.query.ctes if cte.alias in stages],
                checkpoints=[*upserted.checkpoints],
                pruned_by=upserted.pruned_by and self._column_name(upserted.pruned_by),
                **takeover_meta(relation, self.relations, self.ctx.dialect),
            ),
            pre_hook=[*self._before()],
            post_hook=[*self._after()],
        )

    def _storage(self) -> dict[str, Any]:
        quote = self.ctx.dialect.quote
        match self.relation.storage:
            case Rebuilt():
                return {"materialized": "table"}
            case View():
                # dbt replaces its inputs first, so a blocked build would leave readers nothing.
                tables = self.ctx.dialect.storage
                is_view = tables.can_be_view(self.relation) and not tables.drops_dependent_views
                return {"materialized": "view" if is_view else "table"}
            case Upserted(key, is_permanent):
                return {
                    "materialized": "bloomery_upsert",
                    "unique_key": [*map(inert, key)],
                    "full_refresh": False if is_permanent else None,
                }
            case Snapshot(key, watched, closes_deletes):
                return {
                    "strategy": "check",
                    "unique_key": [*map(quote, key)],
                    "check_cols": [quote(watched)],
                    "hard_deletes": "invalidate" if closes_deletes else "ignore",
                    "snapshot_meta_column_names": _SNAPSHOT_COLUMNS,
                }

    @cached_property
    def _has_contract(self) -> bool:
        """A contract is how a dbt table gets declared types and NOT NULL. Helpers need neither."""
        relation = self.relation
        return (
            isinstance(relation.storage, Rebuilt)
            and relation.name.model == relation.subject
            and not relation.python
            and all(column.type != types.UNKNOWN for column in relation.columns)
        )

    @property
    def _is_created_as_declared(self) -> bool:
        return self._has_contract or isinstance(self.relation.storage, Upserted)

    @cached_property
    def _not_null(self) -> list[str]:
        return self.ctx.dialect.not_null(self.relation)

    def _column(self, column: Column) -> dict[str, Any]:
        dialect = self.ctx.dialect
        is_not_null = self._is_created_as_declared and column.name in self._not_null
        # dbt v2's parser leaves these null, which dbt 1.12 cannot read.
        defaults = {"warn_unenforced": True, "warn_unsupported": True} if self.outer else {}
        not_null = {"type": "not_null", **defaults}
        is_quoted = dialect.quote(column.name) != column.name
        return present(
            name=self._column_name(column.name),
            quote=is_quoted or None,
            data_type=None if column.type == types.UNKNOWN else dialect.column_type(column.type),
            description=inert(column.description or ""),
            granularity="day" if self.is_time_spine and column.name == _DAY else None,
            constraints=[not_null] if is_not_null else None,
            config=present(meta=present(classification=column.classification)),
        )

    def _column_name(self, name: str) -> str:
        """As `model.columns` has it."""
        dialect = self.ctx.dialect
        return inert(name if dialect.quote(name) == name else dialect.kept_name(name))

    def _before(self) -> Iterator[str]:
        """A gate is a pre-hook and no test, because plain `dbt run` skips tests."""
        relation = self.relation
        if self.ctx.dialect.dbt_resets_sessions:
            yield _START_SESSION
        if self.outer:
            yield jinja("bloomery.start_if_unhooked()")
        if relation.gate:
            gate = self._embedding().template(relation.gate)
            is_lazy = self.ctx.dialect.storage.is_lazy
            yield _only_if("is_building", _called("bloomery.run_gate()", gate) if is_lazy else gate)
        if isinstance(relation.storage, Snapshot):
            yield _only_if("is_building", jinja("bloomery.prepare_snapshot()"))
        for each in relation.inputs:
            read = self.relations.get(each) if isinstance(each, Own) else None
            if read and isinstance(read.storage, Snapshot) and read.subject == relation.name.name:
                yield _only_if(
                    "is_building", jinja(call("bloomery.report_skipped_snapshot", read.name.name))
                )
        if relation.needs_utc:
            yield _only_if("is_building", "{% do bloomery.start_utc() %}")

    def _after(self) -> Iterator[str]:
        relation = self.relation
        embedding = self._embedding(is_written=True)
        can_add = self.ctx.dialect.storage.can_add_not_null
        if relation.needs_utc:
            yield _only_if("is_building", "{% do bloomery.end_utc() %}")
        if self._not_null and can_add and not self._is_created_as_declared:
            yield _on_table("require_not_null", self._not_null)
        if relation.takes_over and self.ctx.dialect.storage.can_take_over:
            yield _only_if("is_building", "{% do bloomery.leave_staged_view() %}")
        if index := self.ctx.dialect.design(relation).index:
            yield _on_table("create_index", [*index])
        yield from (_only_if("is_storing", embedding.template(each)) for each in relation.after)
        if relation.erased_rows:
            kept = [*(each.name for each in relation.columns), *_SNAPSHOT_COLUMNS.values()]
            erase = call("bloomery.erase_undeclared", kept)
            yield _only_if("is_storing", _called(erase, embedding.template(relation.erased_rows)))
        if relation.receipt:
            yield _only_if(
                "is_storing",
                _called("bloomery.keep_receipt()", embedding.template(relation.receipt)),
            )
        if relation.stale_rows:
            report = call("bloomery.report_stale_rows", relation.subject)
            yield _only_if("is_storing", _called(report, embedding.template(relation.stale_rows)))


def _current_versions(snapshot: Relation) -> exp.Query:
    end = Column(_SNAPSHOT_COLUMNS["dbt_valid_to"], types.TIMESTAMP)
    return sql.select(
        sql.columns(each.name for each in snapshot.columns),
        sql.table(Stored(snapshot.name, (*snapshot.columns, end)), "recorded"),
        where=sql.is_null(sql.column(end.name)),
    )


def _only_if(macro: str, hook: str) -> str:
    return f"{{% if bloomery.{macro}() %}}\n{hook}\n{{% endif %}}"


def _on_table(macro: str, columns: list[str]) -> str:
    return _only_if("is_building", f"{{% do bloomery.{macro}(this, {columns}) if execute %}}")


def _called(macro: str, body: str) -> str:
    return f"{{% call {macro} %}}\n{body}\n{{% endcall %}}"


def _depends_on(inputs: Iterable[Input]) -> str:
    return "".join(f"-- depends_on: {jinja(refer_to(each))}\n" for each in inputs)


def _file(path: str, content: str, kind: ArtifactKind) -> EmittedArtifact:
    return EmittedArtifact.create(path=path, content=content, kind=kind)
