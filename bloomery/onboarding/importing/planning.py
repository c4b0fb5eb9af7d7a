"""Drafts all the files, has the compiler judge them, and gives way wherever it refuses."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.drafts import Draft, Key, Setbacks
from bloomery.onboarding.importing.files import LONGEST_NAME, TODAY, Files, earlier_imports
from bloomery.onboarding.importing.manifest import Node, needs
from bloomery.onboarding.importing.originals import Originals, first_line
from bloomery.onboarding.importing.report import ImportedModel, ImportReport, ModelForm, Remark
from bloomery.onboarding.importing.rules import Rules
from bloomery.onboarding.importing.semantics import Semantics
from bloomery.onboarding.importing.snapshots import versions
from bloomery.onboarding.importing.translating import Translator
from bloomery.onboarding.names import ascii_identifier
from bloomery_core.base.errors import BloomeryError, InvariantViolated, SpecWarning
from bloomery_core.base.location import Location
from bloomery_core.base.naming import unused
from bloomery_core.ir.entities import Source
from bloomery_core.project.folder import ProjectFolder
from bloomery_core.resolve.shapes import shape_of
from bloomery_core.spec import load_project
from bloomery_core.spec.reserved import RESERVED_ENTITIES
from bloomery_core.warehouse import WarehouseError

_INPUT_PREFIXES = {"source": "src", "seed": "seed"}
_TOTALS = ("FanoutRisk", "FalseAdditivityClaim")
_METRIC_KEYS = {
    "FanoutRisk": ["per_row"],
    "FalseAdditivityClaim": ["per_row", "flow"],
    "UndeclaredRatioRows": ["includes_zero_denominator"],
}
"""What to try on a metric that draws each refusal. With it, the metric means what it did."""
_PART = re.compile(r"(metrics|marts|exposures)\.(\w+)(?:\.measures\[(\d+)\])?")
_CALENDAR = "dim_date"


@dataclass
class Planner:
    folder: ProjectFolder
    originals: Originals
    selected: Sequence[Node]
    progress: Callable[[str], None]
    setbacks: Setbacks = field(default_factory=Setbacks)

    def __post_init__(self) -> None:
        folder = self.folder
        self._project, self._ir = load_project(folder.sources), folder.build_ir()
        marks = earlier_imports(chain(folder.sources.values(), folder.step_sources.values()))
        self._earlier = {key: name for key, name in marks.items() if name in self._ir.entity_named}
        self._names, self._taken = dict(self._earlier), {*self._ir.entity_named, *RESERVED_ENTITIES}
        self._new = [each for each in self.selected if (each.id, False) not in self._earlier]
        for node in sorted(self._new, key=lambda each: not each.is_root):
            self._name(node, False)
        self._today = self._earlier.get((TODAY, True)) or unused("build_date", self._taken)
        self._taken.add(self._today)
        self._done: dict[Node, tuple[object, Draft | Untranslatable]] = {}
        self._inputs = dict(self._recalled(is_input=True))
        self._totals: list[tuple[Node | str, BloomeryError, int]] = []
        """Each with its line, counted from the end of its file, which directives do not move."""

    def plan(self) -> tuple[Files, ImportReport]:
        while True:
            self._draft()
            self.progress("checking the specs")
            if not (failures := self._failures()):
                return self._files, self._report()
            before = repr(self.setbacks)
            # A fault in a table may be the cause of those in the marts and metrics over it.
            in_tables = [
                each for each in failures if each.at and each.at.file in self._files.owners
            ]
            met: set[object] = set()
            for failure in in_tables or failures:
                self._meet(failure, met)
            if repr(self.setbacks) == before:
                raise failures[0]

    def _name(self, node: Node, is_input: bool) -> str:
        if (node.id, is_input) not in self._names:
            name = node.name.lower().replace(".", "_") + "_versions" * (node.kind == "snapshot")
            if is_input:
                name = f"{_INPUT_PREFIXES.get(node.kind, 'dbt')}_{node.name.replace('.', '_')}"
            if not re.fullmatch(f"[a-z][a-z0-9_]{{0,{LONGEST_NAME - 1}}}", name):
                name = ascii_identifier(name, "model", LONGEST_NAME - len("_99_query"))
            name = self._names[node.id, is_input] = unused(name, self._taken)
            self._taken.add(name)
        return self._names[node.id, is_input]

    def _recalled(self, *, is_input: bool) -> Iterator[tuple[Node, Draft]]:
        for node in self.originals.manifest.nodes.values():
            name = self._earlier.get((node.id, is_input))
            if name and (is_input or node.kind == "model"):
                shape = shape_of(Source(name=name, schema="silver"), self._project, self._ir)
                assert shape
                entity = self._ir.entity_named[name]
                key = Key(entity.key if {*entity.key} <= {*shape.required} else ())
                draft = Draft(node, name, ModelForm.MODEL, shape, key, is_input, is_earlier=True)
                yield node, replace(draft, can_be_entity=not entity.step)

    def _draft(self) -> None:
        originals, models = self.originals, dict(self._recalled(is_input=False))
        translator = Translator(
            originals, self._name, self.setbacks, self._today, models, self._inputs
        )
        self._left: list[Remark] = []
        self._notes: list[Remark] = []
        for number, node in enumerate(self._new, start=1):
            if node.kind == "model":
                self.progress(f"importing {node.name} ({number} of {len(self._new)})")
                if isinstance(found := self._translated(node, translator), Draft):
                    models[node] = found
                else:
                    self._left.append(Remark("model", node.name, str(found)))
        self._models = [each for each in models.values() if not each.is_earlier]
        read = (each for draft in self._models for each in draft.reads if each.is_input)
        self._read = {each.node: each for each in read}

        rules = self._rules = Rules(self._read | models, self.setbacks)
        for draft in self._models:
            rules.add(draft)
        asked = frozenset(each.id for each in self._new)
        semantics = Semantics(originals, rules, self._project, asked)
        self._left += [*rules.left, *semantics.left]
        self._notes += semantics.notes

        root, settings = self.folder.root, self.folder.settings
        files = self._files = Files(root, settings, originals.manifest, originals.dialect.name)
        for draft in (*self._models, *self._read.values()):
            if not draft.is_earlier:
                per_row = [] if draft.is_input else self.setbacks.per_row.get(draft.node, [])
                files.add(
                    draft, rules.of.get(draft, []), rules.relationships.get(draft, []), per_row
                )
        if any(each.reads_today for each in self._models) and (TODAY, True) not in self._earlier:
            files.add_today(self._today)
        for node in (each for each in self._new if each.kind == "snapshot"):
            self._add_snapshot(node, translator)
        self._paths = {}
        for section in ("metrics", "marts", "exposures"):
            if found := getattr(semantics, section):
                document = {f"{section}_version": 1, section: found}
                self._paths[section] = files.add_documents(section, [document])
        self._semantics = semantics
        if semantics.metrics and _CALENDAR in self._taken and not self._project.catalog:
            name = unused("dim_calendar", self._taken)
            calendar = {"name": name, "start_year": 1970, "end_year": 2069}
            catalog = {"catalog_version": 1, "vertical": "imported", "date_dimension": calendar}
            files.add_documents("catalog", [catalog])

    def _translated(self, node: Node, translator: Translator) -> Draft | Untranslatable:
        """Again only if a setback has changed the model or what it reads."""

        def state() -> object:
            refused = [form for form in ModelForm if (node, form) in self.setbacks.forms]
            read = (translator.models.get(p) or translator.inputs.get(p) for p in node.parents)
            return refused, [each.name if each and each.is_earlier else each for each in read]

        if node not in self._done or self._done[node][0] != state():
            try:
                found: Draft | Untranslatable = translator.translate(node)
            except Untranslatable as reason:
                found = reason
            self._done[node] = state(), found
        return self._done[node][1]

    def _add_snapshot(self, node: Node, translator: Translator) -> None:
        kept = "it stays in dbt with its history, and must go on running"
        try:
            if reason := self.setbacks.forms.get((node, ModelForm.MODEL)):
                raise Untranslatable(reason)
            entity, start = versions(
                translator.input(node), self._name(node, False), self.originals
            )
        except (Untranslatable, WarehouseError) as error:
            self._left.append(Remark("snapshot", node.name, f"{first_line(error)}; {kept}"))
            return
        self._files.add(entity, more={"scd": "type2", "history": {"changed_at": start}})
        text = f"{kept}; the type2 entity {entity.name} has all of its versions"
        self._notes.append(Remark("snapshot", node.name, text))

    def _failures(self) -> Sequence[BloomeryError]:
        folder, files = self.folder, self._files
        sources, steps = {**folder.sources, **files.specs}, {**folder.step_sources, **files.steps}
        try:
            ir = replace(folder, sources=sources, step_sources=steps).build_ir()
            self.originals.dialect.check_limits(ir)
        except InvariantViolated:
            raise
        except BloomeryError as error:
            return error.failures
        return []

    def _meet(self, failure: BloomeryError, met: set[object]) -> None:
        """`met` has what has given way in this round already."""
        at, marts = failure.at or Location(""), self._semantics.marts
        if draft := self._files.owners.get(at.file):
            self._meet_in_table(failure, at, draft, met)
        elif at.file in self._paths.values() and (found := _PART.match(at.path)):
            section, name, measure = found.groups()
            kind, theirs = self._semantics.origins.get(f"{section}.{name}", ("metric", name))
            if measure:
                kind, theirs = "metric", marts[name]["measures"][int(measure)]
            if (kind, theirs) not in met:
                met.add((kind, theirs))
                if kind == "semantic model" and any(
                    "via" in s for s in marts[name].get("flatten", ())
                ):
                    kind = "joins"
                if not (kind == "metric" and self._amend_metric(theirs, failure)):
                    self.setbacks.parts[kind, theirs] = first_line(failure)

    def _amend_metric(self, name: str, failure: BloomeryError) -> bool:
        tried = self.setbacks.metric_keys.setdefault(name, {})
        untried = [key for key in _METRIC_KEYS.get(failure.code, ()) if key not in tried]
        if untried and failure.code in _TOTALS and "per_row" not in tried:
            self._totals.append((name, failure, 0))
        tried.update(dict.fromkeys(untried[:1], True))
        return bool(untried)

    def _meet_in_table(
        self, failure: BloomeryError, at: Location, draft: Draft, met: set[object]
    ) -> None:
        node, setbacks, reason = draft.node, self.setbacks, first_line(failure)
        total = failure.code in _TOTALS and re.search(r"per_row = (\w+)`", failure.hint or "")
        listed = setbacks.per_row.setdefault(node, [])
        if total and (total[1] not in listed or (node, total[1]) in met):
            self._totals.append((node, failure, self._files.steps[at.file].count("\n") - at.line))
            listed += {total[1]} - {*listed}
            met.add((node, total[1]))
        elif test := self._test_at(at.path, draft):
            setbacks.parts["test", test] = reason
        elif node.kind == "snapshot" and not draft.is_input:
            setbacks.forms[node, ModelForm.MODEL] = reason
        elif draft.has_entity and at.path.startswith("entities"):
            setbacks.forms[node, ModelForm.ENTITY] = reason
            self._inputs.pop(node, None)
        elif draft.is_input:
            setbacks.parts["input", node.id] = reason
            self._inputs.pop(node, None)
        else:
            setbacks.forms[
                node, ModelForm.MODEL if draft.form == ModelForm.COPY else draft.form
            ] = reason
            listed.clear()

    def _test_at(self, path: str, draft: Draft) -> str | None:
        rules = self._rules.of.get(draft, [])
        if found := re.match(r"entities\.\w+(?:\.fields\.(\w+))?\.quality\[(\d+)\]", path):
            return [each for each in rules if each.column == found[1]][int(found[2])].test.name
        if found := re.match(r"relationships\[(\d+)\]", path):
            via = self._rules.relationships[draft][int(found[1])]["via"]
            tests = (each for each in draft.node.tests if each.kind == "relationships")
            return next((each.name for each in tests if draft.column(each.column) in via), None)
        return None

    def _report(self) -> ImportReport:
        owners, notes = self._files.owners, list[Remark]()
        for draft in dict.fromkeys(owners.values()):
            kind, name = (
                ("input", draft.name) if draft.is_input else (draft.node.kind, draft.node.name)
            )
            notes += (Remark(kind, name, text) for text in self._remarks(draft))
        notes += self._beside_the_models()
        models = (
            ImportedModel(
                draft.node.name,
                draft.name,
                draft.form,
                tuple(path for path, owner in owners.items() if owner is draft),
                _file_of(draft.node),
            )
            for draft in self._models
        )
        return ImportReport(
            models=tuple(models),
            earlier=tuple(
                n.name for n in self.selected if n not in self._new and n.kind == "model"
            ),
            left=tuple(self._left),
            notes=(*notes, *self._notes),
            findings=tuple(dict.fromkeys(self._findings())),
            files=(*self._files.specs, *self._files.steps),
        )

    def _beside_the_models(self) -> Iterator[Remark]:
        imported = {draft.node.id for draft in self._models}
        for source in dict.fromkeys(p for draft in self._models for p in draft.node.parents):
            limits = source.data.get("freshness") or {}
            if any((limits.get(each) or {}).get("count") for each in ("warn_after", "error_after")):
                text = "the specs read dbt's declaration, so `dbt source freshness` still holds"
                yield Remark("source", source.name, text)
        for test in self.originals.manifest.data["unit_tests"].values():
            if imported.intersection(needs(test)[:1]):
                text = "it tests the original's SQL, so delete it with the original"
                yield Remark("unit test", test["name"], text)

    def _remarks(self, draft: Draft) -> Iterator[str]:
        node = draft.node
        yield from draft.notes
        yield from filter(None, [draft.key.doubt])
        if draft.is_input or node.kind != "model":
            return
        if draft.name != node.name:
            yield f"it is named {draft.name}, so each ref() to it must change with the original"
        if node.config["materialized"] == "incremental" and not draft.is_incremental:
            yield "it is now built in full, so a row that leaves its sources leaves it too"
        if node.config.get("grants") and not draft.has_entity:
            yield "its grants are not imported, since only an entity has them"
        if node.column_descriptions and not draft.has_entity:
            yield "its columns' descriptions stay in dbt, since only an entity has them"
        if earlier := self._earlier.get((node.id, True)):
            yield f"{earlier} reads the original; have it read silver.{draft.name} before that goes"

    def _findings(self) -> Iterator[SpecWarning]:
        hint = "it is imported with the same number, and marked `per_row`; check that this is meant"
        for subject, failure, from_end in self._totals:
            assert failure.at
            if isinstance(subject, Node):
                text = self._files.steps.get(failure.at.file, "")
                if text and self.setbacks.per_row[subject]:
                    at = replace(failure.at, line=text.count("\n") - from_end)
                    yield SpecWarning(
                        failure.code, f"in {subject.name}, {failure.message}", at, hint
                    )
            elif ("metric", subject) not in self.setbacks.parts:
                message = f"in the metric {subject}, {failure.message}"
                lines = self._files.specs[self._paths["metrics"]].split("\n")
                line = next(
                    n for n, each in enumerate(lines, 1) if re.match(f"  '?{subject}'?:", each)
                )
                at = Location(self._paths["metrics"], line, 3, len(subject))
                yield SpecWarning(failure.code, message, at, hint)


def _file_of(node: Node) -> str:
    package = "" if node.is_root else f"{node.data['package_name']}: "
    return package + str(node.data["original_file_path"]).replace("\\", "/")
