"""How the facts pass through a mapping, and what an entity's declarations say of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bloomery_core.facts.columns import Addend, Facts, Holder, Privacy, Symbol
from bloomery_core.facts.erasures import name_subjects
from bloomery_core.facts.expressions import RESPELLINGS, Scope, originals
from bloomery_core.facts.findings import Findings
from bloomery_core.facts.tables import Origin, Table, union
from bloomery_core.facts.versions import VERSION_END, VERSION_START
from bloomery_core.ir.catalog import CanonicalField
from bloomery_core.ir.entities import Entity, FieldMapping, Mapping
from bloomery_core.ir.hidden_paths import Steps, beyond, from_the_row
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Call, Read, Ref, SourcePath, Term, walk
from bloomery_core.spec.reserved import VALIDITY_COLUMNS

Keys = Sequence[Sequence[str]]


def entity_table(
    entity: Entity, sources: Sequence[Table], unique: Keys, ir: ProjectIR, findings: Findings
) -> Table:
    """`sources` has a table for each mapping; `unique` what relationships say is unique."""
    mappings = zip(entity.mappings, sources, strict=True)
    branches = [_Reading(entity, *each, ir, findings).table() for each in mappings]
    if len(branches) > 1:
        for branch in branches:
            _declare_keys(entity, branch, unique)
        table = union(branches, entity.name)
    else:
        table = branches[0] if branches else Table.of(entity.name)
    return declared(entity, table, unique, findings)


def declared(entity: Entity, table: Table, unique: Keys, findings: Findings) -> Table:
    """`table`, with what the entity says of it. Each build checks those claims."""
    for field in entity.fields:
        facts = table.column(field.name)
        if field.name in entity.key and any(map(table.repeats, facts.addends)):
            facts = facts._replace(addends=table.own)  # to count a key is to count rows
        if not entity.mappings:
            holder = Holder(entity.name, field.name)
            facts = findings.classified(facts, holder, field.classification, field.classified_at)
        table.columns[field.name.lower()] = facts
        if field.determines:
            table.depend([facts.symbol], *(table.column(n).symbol for n in field.determines))
    _declare_keys(entity, table, unique)
    name_subjects(entity, table)
    if entity.key:
        key = (*entity.key, *VALIDITY_COLUMNS[:1] * bool(entity.history))
        symbols = {name: facts.symbol for name, facts in table.columns.items()}
        table.origins += (Origin(entity.name, tuple(symbols[n.lower()] for n in key), symbols),)
    table.is_outside = table.is_outside and not entity.key
    return table.stored(table.columns, entity.name)


def _declare_keys(entity: Entity, table: Table, unique: Keys) -> None:
    keys = [key for key in (entity.key, *unique, *entity.ruled_unique) if key]
    if not entity.history:
        for key in keys:
            table.add_key(key)
        return
    for name, meaning in zip(VALIDITY_COLUMNS, (VERSION_START, VERSION_END), strict=True):
        facts = table.column(name)
        table.columns[name] = facts._replace(symbol=table.value(meaning, [table.row]))
        for key in keys:
            table.add_key([*key, name])
    table.add_key(entity.version_key if entity.history.changed_at else [*entity.key, "valid_from"])


def in_stated_currency(facts: Facts, canonical: CanonicalField | None, is_copy: bool) -> Facts:
    """The catalog's word holds for a value that may have been converted, not for a copy."""
    if canonical and canonical.currency and not (is_copy and facts.currency):
        return facts._replace(currency=frozenset((canonical.currency,)))
    return facts


def _reads_only_paths(term: Term) -> bool:
    return {type(part) for part in walk(term)} & {Read, Ref} == {Read}


class _Reading:
    """One mapping's share of an entity."""

    def __init__(
        self, entity: Entity, mapping: Mapping, source: Table, ir: ProjectIR, findings: Findings
    ) -> None:
        self.entity, self.mapping, self.source, self.ir = entity, mapping, source, ir
        self.rows = replace(source.copy(), columns={}, unlisted=Privacy())
        if mapping.each:
            self.rows.row = Symbol(entity.name)
            self.rows.depend([self.rows.row], source.row)
        self.findings = findings
        self.marks = list(self._marks())
        is_known = self.marks or source.columns or source.unlisted.level
        self.is_plain = not (is_known or mapping.each or mapping.exclude)
        """Whether nothing is known of the source's values. Most fields then need no pass."""
        self.own, self.plain = self.rows.own, list[Symbol]()
        self.filling: FieldMapping | None = None
        self._values: dict[SourcePath, Facts] = {}

    @property
    def scope(self) -> Scope:
        """Not stored, since it refers to this reading: the cycle would keep all facts alive."""
        return Scope(self.rows, self._read, self.findings)

    def table(self) -> Table:
        rows, mapping = self.rows, self.mapping
        names = (each.currency_column for each in mapping.fields if each.currency_column)
        currencies = {name: Symbol(name) for name in names}
        for self.filling in mapping.fields:
            name = self.filling.field
            rows.columns[name.lower()] = self._field(self.filling, currencies)
            if name in currencies:
                currencies[name] = self._resolved(name, currencies[name])
        self.filling = None
        rows.depend([rows.row], *self.plain)
        for field in self.entity.fields:
            if field.name not in mapping.field_named:
                facts = Facts(rows.value(field.name, ()))
                rows.columns[field.name.lower()] = self._classified(field.name, facts)
        for rule in mapping.rules if self._has_amounts() else ():
            if rule.violation:
                self.scope.facts(rule.violation)
        for condition in mapping.exclude:
            match condition:
                case Call("ne", args) | Call("not", (Call("in", args),)):
                    self.scope.require(replace(condition, op="in", args=args))
        rows.columns = {f.name.lower(): rows.column(f.name) for f in self.entity.fields}
        return rows

    def _resolved(self, name: str, awaited: Symbol) -> Symbol:
        """An amount may be computed before the field that holds its currency."""
        columns, holder = self.rows.columns, self.rows.column(name).symbol
        holder.name = name
        self.rows.depend([holder], awaited)
        for each, facts in columns.items():
            if awaited in facts.currency:
                columns[each] = facts._replace(currency=facts.currency - {awaited} | {holder})
        return holder

    def _has_amounts(self) -> bool:
        return any(each.currency for each in self.rows.columns.values())

    def _field(self, filled: FieldMapping, currencies: dict[str, Symbol]) -> Facts:
        if self.is_plain and not filled.operands and _reads_only_paths(filled.value):
            facts = Facts(Symbol(filled.field), self.own)
            self.plain.append(facts.symbol)
        else:
            facts = self.scope.facts(filled.value)
        if filled.direct:
            both = (facts.privacy, self.scope.facts(filled.direct).privacy)
            facts = facts._replace(privacy=Privacy.highest(both))
        if stated := filled.currency or currencies.get(filled.currency_column or ""):
            facts = facts._replace(currency=frozenset((stated,)))
        elif canonical := self.ir.canonical_of(self.entity.name, filled.field):
            is_copy = bool(originals(filled.value, RESPELLINGS))
            facts = in_stated_currency(facts, canonical, is_copy)
        return self._classified(filled.field, facts)

    def _classified(self, name: str, facts: Facts) -> Facts:
        field, holder = self.entity.field_named[name], Holder(self.entity.name, name)
        return self.findings.classified(facts, holder, field.classification, field.classified_at)

    def _read(self, leaf: Ref | Read) -> Facts:
        if isinstance(leaf, Ref):
            facts = self.rows.column(leaf.name)
            return facts if facts.addends else facts._replace(addends=self._of_each_row(facts))
        if leaf.path not in self._values:
            self._values[leaf.path] = self._source_value(leaf.path)
        facts = self._values[leaf.path]
        if self.filling and (operand := dict(self.filling.operands).get(leaf.path)):
            facts = in_stated_currency(facts, self.ir.canonical_named[operand], is_copy=True)
        if self.marks and not leaf.path.is_index:
            marked = self._marked(from_the_row(leaf.path, self.mapping))
            facts = facts._replace(privacy=Privacy.highest([facts.privacy, *marked]))
        return facts

    def _of_each_row(self, facts: Facts) -> tuple[Addend, ...]:
        return () if facts.symbol in self.rows.constants else self.rows.own

    def _source_value(self, path: SourcePath) -> Facts:
        rows, source = self.rows, self.source
        if path.is_index:
            return Facts(rows.value(str(path), [rows.row]), rows.own)
        column = str(from_the_row(path, self.mapping)[0])
        if source.is_outside and not source.columns:
            whole = Facts(source.row, source.own, privacy=source.unlisted)
        else:
            whole = source.column(column)
            if path.column and not path.steps:
                return whole
        if path.column is None:
            whole = whole._replace(symbol=rows.row, addends=rows.own)
        return Facts(
            rows.value(str(path), [whole.symbol]), whole.addends, privacy=whole.privacy.computed()
        )

    def _marks(self) -> Iterator[tuple[str, Steps, Privacy]]:
        """A field that copies a source value gives it its class, for each field that reads it."""
        for filled in self.mapping.fields:
            if stated := self.entity.field_named[filled.field].classification:
                privacy = Privacy().stored(Holder(self.entity.name, filled.field), stated)
                for read in originals(filled.value, RESPELLINGS):
                    if isinstance(read, Read) and not read.path.is_index:
                        yield filled.field, from_the_row(read.path, self.mapping), privacy

    def _marked(self, ours: Steps) -> Iterator[Privacy]:
        for name, theirs, privacy in self.marks:
            inside = beyond(ours, theirs)
            if inside is not None and not (self.filling and self.filling.field == name):
                yield privacy.computed() if inside else privacy
