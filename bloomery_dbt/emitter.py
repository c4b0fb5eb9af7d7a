"""A blueprint as a dbt project, which runs by itself or as a package of another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from bloomery_core.base.naming import DefaultNaming
from bloomery_core.base.values import in_largest_unit
from bloomery_core.compiler import project_fingerprint
from bloomery_core.emit import ArtifactKind, EmitContext, EmittedArtifact
from bloomery_core.engines import Dialect, get_dialect
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.blueprint import (
    Blueprint,
    Consumer,
    HostModel,
    Input,
    Own,
    Part,
    Replay,
    SourceTable,
)
from bloomery_core.lower.context import Context
from bloomery_core.lower.project import lower_project
from bloomery_core.metrics.exports.shared import Document
from bloomery_core.spec import Settings
from bloomery_core.storage.macros import constant, storage_macros
from bloomery_dbt import GENERATED, PACKAGE_NAME, SEED, UNQUALIFIED
from bloomery_dbt.by_target import prefix_macros, projects_rule_macro, source_place
from bloomery_dbt.embedding import DbtEmbedding, refer_to, source_name
from bloomery_dbt.inline_semantics import inline_properties, with_views
from bloomery_dbt.nodes import Node
from bloomery_dbt.outer_project import OuterProject
from bloomery_dbt.pinned import PINNED
from bloomery_dbt.readings import readings_macro
from bloomery_dbt.semantic import (
    LEGACY_FOLDER,
    V2_FOLDER,
    SemanticLayer,
    legacy_documents,
    semantic_layer,
)
from bloomery_dbt.text import as_yaml, call, inert, jinja, present

_HEADER = f"# {GENERATED}. Edit the specs, not this file.\n"
_LONGEST_STEM = 255 - len(".yml")
_DEFAULTS = Settings.model_construct()
_NO_PROJECT = OuterProject()

_MODEL_PATHS = ("models/sources", "models/silver", "models/gold")
# dbt v2 reads only the newer YAML. dbt 1.11 ignores that, and 1.12 refuses a window in it.
_SEMANTICS_BY_VERSION = jinja(
    f"{V2_FOLDER!r} if dbt_version.startswith('2.') else {LEGACY_FOLDER!r}"
)


def _project_file(semantics: str, *first: str) -> EmittedArtifact:
    """It does not vary with the specs: dbt parses everything again when this file changes."""
    project = {
        "name": PACKAGE_NAME,
        "profile": PACKAGE_NAME,
        "model-paths": [*_MODEL_PATHS, semantics],
        "snapshot-paths": ["snapshots/silver"],
        "on-run-start": "".join(map(jinja, (*first, "bloomery.claim_schemas()"))),
    }
    content = _HEADER + as_yaml(project)
    return EmittedArtifact.create(path="dbt_project.yml", content=content, kind=ArtifactKind.CONFIG)


PROJECT_FILE = _project_file(LEGACY_FOLDER)


Files = Sequence[EmittedArtifact]
Reuse = Callable[[Part, Callable[[], Files]], Files]
"""Gives a part's files: those that it has from before, or else those that the function makes."""


def _afresh(part: Part, make: Callable[[], Files]) -> Files:
    return make()


class DbtEmitter:
    name = "dbt"

    def __init__(
        self, settings: Settings = _DEFAULTS, outer: OuterProject | None = _NO_PROJECT
    ) -> None:
        """Without `outer`, the package is the plugin's, which fits it in as dbt parses."""
        self._settings, self._outer = settings, outer

    def emit(
        self, ir: ProjectIR, ctx: EmitContext, reuse: Reuse = _afresh
    ) -> tuple[EmittedArtifact, ...]:
        if ir.steps:
            from bloomery_dbt.python_steps import require_python_models

            require_python_models(ir.steps, ctx.dialect)
        is_wanted = self._settings.dbt.semantic_layer
        semantics = semantic_layer(ir, ctx, for_dbt_v2=bool(self._outer)) if is_wanted else {}
        calendar = ir.date_dimension if semantics else None
        time_spine = Context(ir, ctx.naming).gold(calendar.name) if calendar else None
        ctx.dialect.check_limits(ir)
        blueprint = lower_project(ir, ctx.naming)
        return package(blueprint, ctx, semantics, time_spine, reuse, self._settings, self._outer)


EMITTER = DbtEmitter()


def project_files(
    settings: Settings,
    ir: ProjectIR,
    engine: str,
    reuse: Reuse = _afresh,
    *,
    outer: OuterProject | None = None,
) -> tuple[EmittedArtifact, ...]:
    """The same for every target of the engine: what differs by target is left to Jinja."""
    ctx = EmitContext(get_dialect(engine), DefaultNaming(), project_fingerprint(ir))
    return DbtEmitter(settings, outer).emit(ir, ctx, reuse)


def package(
    blueprint: Blueprint,
    ctx: EmitContext,
    semantics: SemanticLayer,
    time_spine: Own | None = None,
    reuse: Reuse = _afresh,
    settings: Settings = _DEFAULTS,
    outer: OuterProject | None = None,
) -> tuple[EmittedArtifact, ...]:
    """Every file of the project."""
    metrics = {each["name"] for page in semantics.values() for each in page.metrics}
    seeds = _seeds(blueprint, settings, outer) if outer else {}
    artifacts = [
        *(_guard(ctx.dialect) if outer else [PROJECT_FILE]),
        _config("fingerprint.txt", ctx.fingerprint + "\n"),
        *_macros(settings, outer, ctx.dialect),
        _config("macros/storage.sql", storage_macros(ctx.dialect)),
        _config("macros/source_readings.sql", readings_macro(ctx.dialect)),
        *(_source(each, ctx.dialect, settings, seeds.get(each.name)) for each in blueprint.sources),
        *(_properties(path, page) for path, page in legacy_documents(semantics).items()),
        *(_exposure(consumer, metrics) for consumer in blueprint.consumers),
    ]
    node = partial(Node, ctx=ctx, time_spine=time_spine, outer=outer, seeds=seeds)
    inline = inline_properties(semantics) if outer else {}
    for part in blueprint.parts:
        artifacts += reuse(part, partial(_part_files, part, ctx.dialect, node, inline))
    return tuple(sorted(artifacts, key=lambda artifact: artifact.path))


def _part_files(
    part: Part, dialect: Dialect, node: Callable[..., Node], inline: Mapping[Own, list[Document]]
) -> Files:
    with part.lowered() as lowered:
        relations = {relation.name: relation for relation in lowered.relations}
        nodes = (
            node(each, relations=relations, semantics=semantics)
            for relation in lowered.relations
            for each, semantics in with_views(relation, inline)
        )
        replays = [_replay(lowered.replay, dialect)] if lowered.replay else []
        return [*(file for each in nodes for file in each.artifacts()), *replays]


def _seeds(blueprint: Blueprint, settings: Settings, outer: OuterProject) -> dict[Input, HostModel]:
    """Where `source_schemas` moves a table, it is a seed for some targets at most."""
    tables = (each.name for each in blueprint.sources)
    unmoved = (each for each in tables if each.schema not in settings.source_schemas)
    return {table: HostModel(seed) for table in unmoved if (seed := outer.seed_for(table))}


def _guard(dialect: Dialect) -> Iterator[EmittedArtifact]:
    """What stands in for the plugin."""
    yield _project_file(_SEMANTICS_BY_VERSION, "bloomery.require_fit()")
    guard = (files(__package__) / "macros/committed/guard.sql").read_text(encoding="utf-8")
    facts = constant("compiled_for", dialect.name), constant("pinned_settings", PINNED)
    yield _config("macros/guard.sql", "\n\n\n".join((guard.rstrip(), *facts)) + "\n")


def _macros(
    settings: Settings, outer: OuterProject | None, dialect: Dialect
) -> Iterator[EmittedArtifact]:
    # In naming.sql, so that dbt names every node again when they change.
    naming = prefix_macros(settings) + projects_rule_macro(outer.name if outer else None)
    folder = files(__package__) / "macros"
    renaming = (folder / "renaming").iterdir() if dialect.storage.can_take_over else ()
    for file in (*folder.iterdir(), *renaming):
        if file.name.endswith(".sql"):
            text = file.read_text(encoding="utf-8")
            yield _config(f"macros/{file.name}", text + naming * (file.name == "naming.sql"))


def _source(
    source: SourceTable, dialect: Dialect, settings: Settings, seed: HostModel | None
) -> EmittedArtifact:
    """A file for each table, so that an edit makes dbt parse only that table's readers again."""
    name, freshness = source.name, source.freshness
    is_unqualified = name.is_unqualified and name.schema not in settings.source_schemas
    meta = {UNQUALIFIED: is_unqualified or None, SEED: seed and inert(seed.name)}
    config = present(meta=present(**meta))
    if freshness:
        config |= {
            "loaded_at_field": DbtEmbedding(dialect).template(freshness.loaded_at),
            "freshness": {f"{level}_after": _period(age) for level, age in freshness.limits},
        }
    columns = [{"name": inert(column)} for column in source.columns]
    quoted = None if (table := dialect.dbt_name(name.name)) == name.name else inert(table)
    declared = present(
        name=inert(source_name(name)),
        **source_place(name, settings, has_catalogs=dialect.dbt_has_catalogs),
        tables=[present(name=inert(name.name), identifier=quoted, config=config, columns=columns)],
    )
    file = quote(".".join(filter(None, (name.catalog, name.schema, name.name))), safe="")
    if len(file) > _LONGEST_STEM:  # quoted, one Chinese letter takes nine
        file = f"{file[:100]}.{sha256(file.encode()).hexdigest()}"
    return _properties(f"models/sources/{file}.yml", {"sources": [declared]})


def _period(duration: timedelta) -> dict[str, Any]:
    count, period = in_largest_unit(duration)
    return {"count": count, "period": period}


def _exposure(consumer: Consumer, metrics: set[str]) -> EmittedArtifact:
    exposure = consumer.exposure
    declared = present(
        name=exposure.name,
        type=exposure.kind,
        owner={"email" if "@" in exposure.owner else "name": inert(exposure.owner)},
        url=inert(exposure.url or ""),
        depends_on=[
            *map(refer_to, consumer.reads),
            *(call("metric", PACKAGE_NAME, name) for name in exposure.metrics if name in metrics),
        ],
    )
    return _properties(f"models/gold/exposures/{exposure.name}.yml", {"exposures": [declared]})


def _replay(replay: Replay, dialect: Dialect) -> EmittedArtifact:
    """Plain SQL, outside the folders that dbt reads."""
    header = f"-- {GENERATED}: what `bloomery replay {replay.entity}` runs.\n"
    script = "".join(f"\n{dialect.render(statement)};\n" for statement in replay.statements)
    return EmittedArtifact.create(
        path=f"replay/{replay.entity}.sql", content=header + script, kind=ArtifactKind.REPLAY
    )


def _properties(path: str, document: object) -> EmittedArtifact:
    return _config(path, _HEADER + as_yaml(document))


def _config(path: str, content: str) -> EmittedArtifact:
    return EmittedArtifact.create(path=path, content=content, kind=ArtifactKind.CONFIG)
