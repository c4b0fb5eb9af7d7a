"""A mart's columns, added one flatten step at a time."""

from collections.abc import Iterable

from bloomery_core import types
from bloomery_core.errors import (
    Failures,
    FanoutRisk,
    GuardrailError,
    HistoricalFanout,
    MissingReference,
    suggest,
)
from bloomery_core.ir.entities import Entity, Relationship
from bloomery_core.ir.marts import (
    BUCKETS,
    Aggregate,
    Ascent,
    Bucket,
    Flattened,
    Hop,
    MartColumn,
    Summary,
)
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Ref
from bloomery_core.location import Location
from bloomery_core.resolve.lookup import find, require_all_readable, require_built, require_readable
from bloomery_core.resolve.rules import check_condition
from bloomery_core.spec.marts import DateStep, SummarizeStep, ViaStep
from bloomery_core.typecheck.expressions import check_expression
from bloomery_core.typecheck.links import check_zone
from bloomery_core.typecheck.operations import aggregate_type


class Flattening:
    def __init__(self, ir: ProjectIR, base: Entity, at: Location) -> None:
        self.ir, self.base = ir, base
        self.columns: dict[str, MartColumn] = {}
        self.hops: list[Hop] = []
        self.summaries: list[Summary] = []
        self.prefixes = {base.name: [""]}
        """Those under which the mart has each entity."""
        self._add_fields(base, "", at)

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
            hint = suggest(name, self.columns)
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

    def _add_fields(self, entity: Entity, prefix: str, at: Location) -> None:
        columns = (
            MartColumn(
                name=prefix + field.name,
                type=field.type,
                origin=Flattened(prefix, entity.name, field.name),
                at=at,
            )
            for field in entity.fields
        )
        self.add(columns, "choose another prefix")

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
        self._add_fields(
            require_built(self.ir.entity_named[end], at), step.prefix, step.at("prefix")
        )
        self.hops.append(
            Hop(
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
        )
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
                origin=Bucket(column.name, step.role, grain, zone),
                at=step.at("role"),
            )
            for grain in BUCKETS
        )
        self.add(buckets, "choose another role")

    def _summarize(self, step: SummarizeStep) -> None:
        path: list[Ascent] = []
        for position, name in reversed(list(enumerate(step.path))):
            at = step.at("summarize", position)
            link = find("relationship", name, self.ir.relationship_named, at)
            path.insert(0, _ascent(link, path[0].child if path else self.base.name, at))
            require_built(self.ir.entity_named[path[0].child], at)
        child, failures = self.ir.entity_named[path[0].child], Failures()
        scope = {field.name: Ref(field.name, field.type) for field in child.fields}
        number = len(self.summaries)
        self.summaries.append(Summary(path=tuple(path), at=step.at("summarize")))
        for name, spec in step.columns.items():
            with failures.gathering():
                text = "1" if (spec.agg, spec.expr) == ("count", "*") else spec.expr
                require_all_readable(child, text, spec.at("expr"))
                value, where = check_expression(text, scope, spec.at("expr")), None
                if spec.where is not None:
                    require_all_readable(child, spec.where, spec.at("where"))
                    where = check_condition(spec.where, scope, spec.at("where"))
                column = MartColumn(
                    name=name,
                    type=aggregate_type(spec.agg, value.type, spec.at("agg")),
                    origin=Aggregate(number, spec.agg, value, where),
                    at=spec.at(),
                )
                self.add([column], "rename this one")
        failures.raise_any()


def _ascent(link: Relationship, parent: str, at: Location) -> Ascent:
    if link.to_entity == parent and link.cardinality != "one_to_many":
        return Ascent(relationship=link, child=link.from_entity, parent=parent, on=link.via, at=at)
    if link.from_entity == parent and link.cardinality != "many_to_one":
        on = link.via_reversed
        return Ascent(relationship=link, child=link.to_entity, parent=parent, on=on, at=at)
    if parent in (link.from_entity, link.to_entity):
        raise FanoutRisk(
            f"'{link.name}' leads from '{parent}' to a parent, "
            f"whose values would be counted once for each {parent}",
            at=at,
            hint="flatten a parent with `via`; a list of relationships starts at the child",
        )
    raise FanoutRisk(
        f"'{link.name}' joins '{link.from_entity}' and '{link.to_entity}', "
        f"so it does not lead up to '{parent}'",
        at=at,
        hint="list the relationships from the child up to the base",
    )
