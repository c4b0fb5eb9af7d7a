"""The text of the files that an import writes, and the marks by which a later one knows them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath
from textwrap import wrap

import yaml

from bloomery.onboarding.importing.drafts import Draft, Yaml
from bloomery.onboarding.importing.manifest import Manifest, Node, readers
from bloomery.onboarding.importing.report import ModelForm
from bloomery.onboarding.importing.rules import Rule
from bloomery.onboarding.importing.staging import plain_field
from bloomery.onboarding.names import ascii_identifier
from bloomery_core.spec import Settings

_WIDTH = 100
_MARK = re.compile(r"^(?:#|/\*) (Imported from|Reads) dbt's (\S+) as (\w+)\.", re.MULTILINE)
LONGEST_NAME = 54
TODAY = "current_date"
"""In a mark, where others have an id."""
_QUERY_SUFFIX = "_query"
_LONG_KEYS = {"steps_version", "base"}


def earlier_imports(texts: Iterable[str]) -> dict[tuple[str, bool], str]:
    """The name of each table, by the id in dbt and whether it is an input."""
    marks = (found for text in texts for found in _MARK.finditer(text))
    return {(each[2], each[1] == "Reads"): each[3] for each in marks}


@dataclass
class Files:
    root: Path
    settings: Settings
    manifest: Manifest
    engine: str
    specs: dict[str, str] = field(default_factory=dict)
    steps: dict[str, str] = field(default_factory=dict)
    owners: dict[str, Draft] = field(default_factory=dict)

    def add_documents(self, stem: str, documents: Sequence[Yaml], head: str = "") -> str:
        path = f"{self._free(f'{self.settings.specs}/{stem}', '.yaml')}.yaml"
        self.specs[path] = head + "---\n".join(map(_dumped, documents))
        return path

    def add_today(self, name: str) -> None:
        stem = self._free(f"{self.settings.steps}/inputs/{name}", ".sql", ".yaml", ".yml")
        self.steps[f"{stem}.sql"] = (
            "-- The build's date, for SQL that is kept as written and so has no run_date.\n"
            + f"-- bloomery: name = {name}\n" * (name != PurePosixPath(stem).name)
            + f"/* Reads dbt's {TODAY} as {name}. */\nSELECT run_date AS today\n"
        )

    def add(
        self,
        draft: Draft,
        rules: Sequence[Rule] = (),
        relationships: Sequence[Yaml] = (),
        per_row: Sequence[str] = (),
        more: Yaml | None = None,
    ) -> None:
        """`more` has further keys for the entity."""
        documents, stem = list[Yaml](), _stem(draft)
        metadata = {} if draft.is_input else self._metadata(draft.node)
        is_entity = draft.form == ModelForm.ENTITY
        is_documented = metadata.keys() - {"description"} or draft.node.column_descriptions
        # A SQL model has no rules and no metadata, so an entity over it holds them.
        is_dressed = not (is_entity or draft.is_input) and draft.can_be_entity
        is_dressed = is_dressed and bool(rules or (is_documented and draft.key.is_stated))
        name = draft.name
        if is_dressed:
            name = name[: LONGEST_NAME - len(_QUERY_SUFFIX)] + _QUERY_SUFFIX
        draft.has_entity = is_entity or is_dressed
        if draft.has_entity:
            entity = _entity(draft, name if is_dressed else None, rules, metadata) | (more or {})
            entity["fields"] = entity.pop("fields")
            documents.append({"spec_version": 1, "entities": {draft.name: entity}})
        if relationships:
            documents[:1] = [
                (documents[0] if documents else {"spec_version": 1, "entities": {}})
                | {"relationships": [*relationships]}
            ]
        if not is_entity:
            documents += self._add_step(draft, name, stem, per_row)
        if documents:
            head = "".join(f"# {line}\n" for line in _remarks(draft, draft.has_entity))
            self.owners[self.add_documents(stem, documents, head)] = draft

    def _add_step(
        self, draft: Draft, name: str, stem: str, per_row: Sequence[str]
    ) -> Iterator[Yaml]:
        """Yields its wiring, if it needs one."""
        stem = self._free(f"{self.settings.steps}/{stem}", ".sql", ".yaml", ".yml")
        is_bare, key = draft.form == ModelForm.MODEL, () if draft.has_entity else draft.key.columns
        directives = {
            "name": name if is_bare and name != PurePosixPath(stem).name else "",
            "key": ", ".join(key) if is_bare else "",
            "dialect": self.engine if draft.form == ModelForm.AS_WRITTEN else "",
            "per_row": ", ".join(per_row),
        }
        # Without the colon, no line of a description is a directive.
        description = re.sub(r"bloomery\s*:", "bloomery", draft.node.description)
        lines = [f"-- {line}" for line in wrap(" ".join(description.split()), _WIDTH - 3)]
        lines += (f"-- bloomery: {word} = {value}" for word, value in directives.items() if value)
        remarks = [*_remarks(draft, not draft.has_entity)]
        if per_row:
            remarks.append("REVIEW: `per_row` keeps a total that may count a value more than once.")
        comment = "\n   ".join(remarks).replace("*/", "* /").replace("/*", "/ *")
        self.steps[f"{stem}.sql"] = "\n".join([*lines, f"/* {comment} */", draft.sql])
        self.owners[f"{stem}.sql"] = draft
        if is_bare:
            return
        produces = {column: {"type": str(of)} for column, of in draft.shape.columns.items()}
        output = {"grain": _grain(key), **({"key": [*key]} if key else {}), "produces": produces}
        manifest: Yaml = {"ref": name, "version": 1, "kind": "sql_model", "determinism": "pure"}
        manifest["runtime_lock"] = "none"
        wiring: Yaml = {"use": f"{name}@1"}
        if draft.wired:
            manifest["inputs"] = {each: {"grain": "row"} for each in draft.wired}
            wiring["inputs"] = {each: _host_source(node) for each, node in draft.wired.items()}
        self.steps[f"{stem}.yaml"] = _dumped(manifest | {"outputs": {"rows": output}})
        self.owners[f"{stem}.yaml"] = draft
        yield {"steps_version": 1, "steps": [wiring | {"outputs": {"rows": f"silver.{name}"}}]}

    def _metadata(self, node: Node) -> Yaml:
        grants = node.config.get("grants") or {}
        found = {
            "description": node.description,
            "owner": self.manifest.owner(node),
            "tags": [*dict.fromkeys(node.data["tags"])],
            "grants": "select" in grants and {"select": readers(grants)},
        }
        return {key: value for key, value in found.items() if value}

    def _free(self, stem: str, *suffixes: str) -> str:
        """No file is overwritten, whatever the case of its name."""
        taken = {*map(str.lower, (*self.specs, *self.steps))}

        def is_free(path: str) -> bool:
            there = self.root / path
            return path.lower() not in taken and not (there.exists() or there.is_symlink())

        stems = (stem + f"_{number}" * (number > 1) for number in count(1))
        plain = (PurePosixPath(each).as_posix() for each in stems)
        return next(each for each in plain if all(is_free(each + end) for end in suffixes))


def _entity(draft: Draft, query: str | None, rules: Sequence[Rule], metadata: Yaml) -> Yaml:
    node, key = draft.node, draft.key.columns
    if query:
        source: object = f"silver.{query}"
        fields = {name: plain_field(name, of) for name, of in draft.shape.columns.items()}
    else:
        source = _host_source(draft.source) if draft.source else f"silver.{draft.reads[0].name}"
        fields = {name: dict(each) for name, each in draft.fields.items()}
    for name, text in node.column_descriptions.items():
        if (column := draft.column(name)) in fields:
            fields[column]["description"] = text
    for rule in (each for each in rules if each.column):
        fields[rule.column or ""].setdefault("quality", []).append(rule.spec)
    entity = {"grain": _grain(key), "key": [*key], "source": source, **metadata}
    if draft.is_incremental:
        entity["materialization"] = "incremental_by_key"
    if of_rows := [each.spec for each in rules if not each.column]:
        entity["quality"] = of_rows
    if any(each.get("on_missing") == "quarantine" for each in of_rows):
        entity["quarantine"] = {"retention": "30d", "fail_above": "0%"}
    short = {name: each["type"] if len(each) == 1 else each for name, each in fields.items()}
    return entity | {"fields": short}


def _host_source(node: Node) -> Yaml:
    if node.kind == "source":
        return {"source": [node.data["source_name"], node.data["name"]]}
    package = {} if node.is_root else {"package": node.data["package_name"]}
    return {"ref": node.data["name"], **package}


def _grain(key: Sequence[str]) -> str:
    return f"one row per {' and '.join(key)}" if key else "a row of the original"


def _stem(draft: Draft) -> str:
    """The folders are those of the original."""
    if draft.is_input:
        return f"inputs/{draft.name}"
    package, *_ = draft.node.data["fqn"]
    inside = PurePosixPath(draft.node.data["path"].replace("\\", "/")).parent.parts
    folders = [package] * (not draft.node.is_root) + [*inside] * (draft.node.kind == "model")
    return "/".join([*(ascii_identifier(each, "models", 60) for each in folders), draft.name])


def _remarks(draft: Draft, has_key: bool) -> Iterator[str]:
    verb = "Reads" if draft.is_input else "Imported from"
    yield f"{verb} dbt's {'_'.join(draft.node.id.split())} as {draft.name}."
    for note in [*draft.notes, *filter(None, [has_key and draft.key.doubt])]:
        yield from wrap(" ".join(f"REVIEW: {note}.".split()), _WIDTH - 6)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _map(dumper: _Dumper, data: Yaml) -> yaml.Node:
    """A short one takes one line, unless it holds others."""
    is_flat = not any(isinstance(each, dict) for each in data.values()) and "quality" not in data
    is_short = len(repr(data)) < _WIDTH and is_flat and not data.keys() & _LONG_KEYS
    return dumper.represent_mapping("tag:yaml.org,2002:map", data, flow_style=is_short)


def _list(dumper: _Dumper, data: list[object]) -> yaml.Node:
    is_flat = all(len(each) == 1 for each in data if isinstance(each, dict))
    return dumper.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_flat)


_Dumper.add_representer(dict, _map)
_Dumper.add_representer(list, _list)


def _dumped(document: Yaml) -> str:
    return yaml.dump(
        document,
        Dumper=_Dumper,
        sort_keys=False,
        width=_WIDTH,
        allow_unicode=True,
    )
