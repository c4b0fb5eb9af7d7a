"""A mart's columns, added one flatten step at a time."""

from collections.abc import Iterable
from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.base.errors import (
    FanoutRisk,
    GuardrailError,
    HistoricalFanout,
    MissingReference,
    suggest,
)
from bloomery_core.base.location import Location
from bloomery_core.ir.entities import Entity, Field, Relationship
from bloomery_core.ir.marts import (
    Bucket,
    Computed,
    Flattened,
    Hop,
    Mart,
    MartColumn,
    Summary,
)
from bloomery_core.ir.project import ProjectIR
from bloomery_core.resolve.lookup import (
    field_of,
    find,
    find_field,
    require_built,
    require_readable,
)
from bloomery_core.resolve.summaries import resolve_summary
from bloomery_core.spec.marts import DateStep, MartSpec, SummarizeStep, ViaStep
from bloomery_core.typecheck.links import check_zone


class Flattening:
    def __init__(self, ir: ProjectIR, base: Entity, below: Mart | None, spec: MartSpec) -> None:
        self.ir, self.base, self.below = ir, base, below
        self.columns: dict[str, MartColumn] = {}
        self.left_out: dict[str, MartColumn] = {}
        """What `fields` does not keep. Expressions may read it all the same."""
        self.hops: list[Hop] = list(below.hops if below else ())
        self.summaries: list[Summary] = list(below.summaries if below else ())
        self.prefixes = {base.name: [""]}
        """Those under which the mart has each entity."""
        for hop in self.hops:
            self.prefixes.setdefault(hop.entity, []).append(hop.prefix)
        if below:
            self._inherit(below, spec)
        else:
            self.add(self._fields(base, spec, "", spec.at("base")), "rename one")
        if lacking := [name for name in base.key if name not in self.columns]:
            raise GuardrailError(
                f"a mart has one row for each key of its base, so it needs '{lacking[0]}'",
                at=spec.at("fields"),
                hint=f"add {', '.join(lacking)} to `fields`",
            )

    def apply(self, step: ViaStep | DateStep | SummarizeStep) -> None:
        if isinstance(step, ViaStep):
            self._join(step)
        elif isinstance(step, DateStep):
            self._add_role(step)
        else:
            self._summarize(step)

    def column(self, name: str, at: Location) -> MartColumn:
        if name not in self.columns:
            require_readable(self.base, name, at)
            hint = "add it to `fields`" if name in self.left_out else suggest(name, self.columns)
            raise MissingReference(f"the mart has no column '{name}'", at=at, hint=hint)
        return self.columns[name]

    def add(self, columns: Iterable[MartColumn], fix: str) -> None:
        for column in columns:
            if (first := self.columns.setdefault(column.name, column)) is not column:
                raise GuardrailError(
                    f"the mart would have two columns named '{column.name}'",
                    at=column.at,
                    hint=f"the first comes from line {first.at.line}; {fix}",
                )

    def _fields(
        self, entity: Entity, spec: MartSpec | ViaStep, prefix: str, at: Location
    ) -> list[MartColumn]:
        """Those that `spec` keeps. The others are noted as left out."""
        columns = {
            field.name: MartColumn(
                name=prefix + field.name,
                type=field.type,
                origin=Flattened(prefix, entity.name, field.name),
                at=at,
            )
            for field in entity.fields
        }
        kept = [columns.pop(field.name) for field in _kept(entity, spec)]
        self.left_out = {each.name: each for each in columns.values()} | self.left_out
        return kept

    def _inherit(self, below: Mart, spec: MartSpec) -> None:
        names = spec.fields or tuple(below.column_named)
        for position, name in enumerate(names):
            find_field(below.name, name, below.column_named, spec.at("fields", position))
        broken = {
            each.origin.role
            for each in below.columns
            if isinstance(each.origin, Bucket) and not {each.name, each.origin.column} <= {*names}
        }
        for column in below.columns:
            column = replace(column, inherited=column.name, at=spec.at("base"))
            if isinstance(column.origin, Bucket) and column.origin.role in broken:
                column = replace(column, origin=Computed(column.ref))  # a date, and no role
            self.left_out[column.name] = column
        self.add([self.left_out.pop(name) for name in names], "rename one")

    def _require_inherited(self, prefix: str, fields: Iterable[str], at: Location) -> None:
        """A stacked mart can join only from what the mart below it has kept."""
        below = self.below
        if not below or prefix not in ("", *(hop.prefix for hop in below.hops)):
            return
        for field in fields:
            if not below.column_of(prefix, field):
                raise MissingReference(
                    f"this joins on '{prefix}{field}', which the mart '{below.name}' leaves out",
                    at=at,
                    hint=f"add {field} to its `fields`",
                )

    def _is_joined_key(self, column: MartColumn, hop: Hop) -> bool:
        """Whether the mart has this column already, as the field that `hop` joins on."""
        present = self.columns.get(column.name)
        match present and present.origin, column.origin:
            case Flattened(hop.origin, _, ours), Flattened(_, _, theirs):
                return (ours, theirs) in hop.on and (ours, theirs) not in hop.relationship.by_day
        return False

    def _join(self, step: ViaStep) -> None:
        at = step.at("via")
        link = find("relationship", step.via, self.ir.relationship_named, at)
        is_reversed = link.from_entity not in self.prefixes
        start, end = (link.from_entity, link.to_entity)[:: -1 if is_reversed else 1]
        if start not in self.prefixes:
            raise FanoutRisk(
                f"'{link.name}' starts from '{link.from_entity}', which the mart does not have yet",
                at=at,
                hint=f"flatten a relationship that leads to '{link.from_entity}' first",
            )
        if any(hop.prefix == step.prefix for hop in self.hops):
            message = f"the prefix '{step.prefix}' is used twice"
            raise GuardrailError(message, at=step.at("prefix"), hint="give each step its own")
        if step.as_of is not None:
            self._require_anchor(step.as_of, step.at("as_of"))
        hop = Hop(
            relationship=link,
            prefix=step.prefix,
            origin=self._origin(link, start),
            entity=end,
            on=link.via_reversed if is_reversed else link.via,
            as_of=step.as_of,
            reads_current=step.reading is not None,
            is_reversed=is_reversed,
            at=at,
        )
        self._require_inherited(hop.origin, (ours for ours, _ in hop.on), at)
        entity = require_built(self.ir.entity_named[end], at)
        columns = self._fields(entity, step, step.prefix, step.at("prefix"))
        added = [each for each in columns if not self._is_joined_key(each, hop)]
        self.add(added, "choose another prefix, or list the others under `fields`")
        self.hops.append(hop)
        self.prefixes.setdefault(end, []).append(step.prefix)

    def _origin(self, link: Relationship, start: str) -> str:
        """The first use of a relationship starts from its entity's first appearance, and so on."""
        uses = sum(hop.relationship is link for hop in self.hops)
        return self.prefixes[start][: uses + 1][-1]

    def _require_anchor(self, name: str, at: Location) -> None:
        times = [
            each.name for each in self.columns.values() if isinstance(each.type, types.TEMPORAL)
        ]
        if name not in times:
            found = f"is {self.columns[name].type}" if name in self.columns else "is no column"
            raise HistoricalFanout(
                f"`as_of` needs a date or timestamp of the mart, and '{name}' {found}",
                at=at,
                hint=suggest(name, times),
            )

    def _add_role(self, step: DateStep) -> None:
        column = self.column(step.date, step.at("date"))
        if not isinstance(column.type, types.TEMPORAL):
            raise GuardrailError(
                f"a date role needs a date or timestamp, and '{column.name}' is {column.type}",
                at=step.at("date"),
                hint="declare the field as a date, or name another",
            )
        if step.zone is not None:
            check_zone(step.zone, step.at("zone"))
            if column.type == types.DATE:
                message = f"'{column.name}' is a date, which is the same day in every zone"
                raise GuardrailError(message, at=step.at("zone"), hint="remove `zone`")
        zone = None if step.zone == "UTC" else step.zone
        buckets = (
            MartColumn(
                name=f"{step.role}_{grain}",
                type=types.DATE,
                origin=Bucket(column.name, step.role, grain, zone, self.ir.calendar),
                at=step.at("role"),
            )
            for grain in self.ir.calendar.grains
        )
        self.add(buckets, "choose another role")

    def _summarize(self, step: SummarizeStep) -> None:
        summary, columns = resolve_summary(step, self.base, len(self.summaries), self.ir)
        self._require_inherited("", (ours for _, ours in summary.path[-1].on), summary.at)
        self.summaries.append(summary)
        self.add(columns, "rename this one")


def _kept(entity: Entity, spec: MartSpec | ViaStep) -> list[Field]:
    """In the order of `fields`, where it is given."""
    if spec.fields is None:
        return list(entity.fields)
    return [field_of(entity, name, spec.at("fields", n)) for n, name in enumerate(spec.fields)]
