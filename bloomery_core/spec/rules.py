"""Quality rules, and the checks that span entities."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from bloomery_core.base.errors import SpecParseError, suggest
from bloomery_core.spec.loader import describe
from bloomery_core.spec.model import Refusal, SpecModel
from bloomery_core.spec.scalars import (
    NOT_EMPTY,
    CheckName,
    Constant,
    NameOrNames,
    RuleName,
    StepUse,
    matching,
)

CodePoints = Annotated[
    str,
    matching(
        r"U\+[0-9A-Fa-f]{4,6}(-U\+[0-9A-Fa-f]{4,6})?",
        "a code point or a range of them",
        "write it like U+00E9 or U+0020-U+007E",
    ),
]


class RepairSpec(SpecModel):
    noun = "a repair"

    via: StepUse
    """The SQL macro that mends the value, as `ref@version`."""
    parameters: dict[str, Constant] = Field(default_factory=dict)
    """Values for the macro's parameters."""
    fallback: Literal["flag", "quarantine", "fail"]
    """What happens to a row whose mended value still breaks the rule."""


class RuleSpec(SpecModel):
    noun = "this rule"

    rule: str
    """The kind of rule."""
    on_fail: Literal["flag", "quarantine", "fail", "repair"]
    """Keep and mark the row, move it to the reject table, stop the build, or mend the value."""
    repair: RepairSpec | None = None
    """How `on_fail: repair` mends the value."""

    def conflicts(self) -> Iterator[SpecParseError]:
        if self.on_fail == "repair" and not self.repair:
            hint = "add `repair: {via: macro@1, fallback: quarantine}`"
            yield SpecParseError("nothing says how to repair", at=self.at("on_fail"), hint=hint)
        elif self.repair and self.on_fail != "repair":
            message = f"`repair` has no effect with `on_fail: {self.on_fail}`"
            yield SpecParseError(message, at=self.at("repair"), hint="write `on_fail: repair`")

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        repairs = {"properties": {"on_fail": {"const": "repair"}}}
        [has_repair] = each_required("repair")
        return keys | {"if": repairs, "then": has_repair, "else": {"not": has_repair}}


class PlainRule(RuleSpec):
    rule: Literal["coercible", "not_null", "in_enum", "unique"]


class BoundsRule(RuleSpec):
    rule: Literal["range", "length"]
    min: Constant | None = None
    """The least value or length that passes."""
    max: Constant | None = None
    """The greatest value or length that passes."""

    def conflicts(self) -> Iterator[SpecParseError]:
        yield from super().conflicts()
        yield from needs_any(self, f"a {self.rule} rule", "min", "max")

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        return super().json_schema_with(keys) | {"anyOf": each_required("min", "max")}


class PatternRule(RuleSpec):
    rule: Literal["pattern"]
    regex: str
    """A regular expression that the whole value must match."""


class InSetRule(RuleSpec):
    rule: Literal["in_set"]
    values: Annotated[tuple[Constant, ...], NOT_EMPTY]
    """The values that pass."""


class NormalizeRule(RuleSpec):
    rule: Literal["normalize"]
    form: Literal["nfc"]
    """The Unicode normal form that the value must be in."""


class CharsetRule(RuleSpec):
    rule: Literal["charset"]
    allow: Annotated[tuple[CodePoints, ...], NOT_EMPTY] | None = None
    """The only code points that may appear."""
    forbid: Annotated[tuple[CodePoints, ...], NOT_EMPTY] | None = None
    """Code points that may not appear."""

    def conflicts(self) -> Iterator[SpecParseError]:
        yield from super().conflicts()
        yield from needs_one(self, "a charset rule", "allow", "forbid")

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        return super().json_schema_with(keys) | {"oneOf": each_required("allow", "forbid")}


class ExpressionRule(RuleSpec):
    rule: Literal["expression"]
    name: RuleName
    """The name under which a failure is recorded."""
    expr: str
    """A condition over the row's fields. The rule fires when it is false."""


class ReferentialRule(SpecModel):
    noun = "a referential rule"

    rule: Literal["referential"]
    """The kind of rule."""
    via: str
    """The relationship whose parent row must exist."""
    on_missing: Literal["flag", "quarantine", "unknown_member"]
    """Keep and mark an orphan, move it to the reject table, or point it at `__unknown__`."""


class NoOverlapRule(SpecModel):
    noun = "a no_overlap rule"

    rule: Literal["no_overlap"]
    """The kind of rule."""
    per: NameOrNames
    """The fields that say whose range it is. Only ranges that agree in them are compared."""
    from_: str
    """The field with the first value inside the range."""
    until: str
    """The field with the first value past the range. NULL leaves the range open."""
    on_fail: Literal["flag", "quarantine", "fail"]
    """Keep and mark each row that overlaps another, reject them all, or stop the build."""


def needs_any(model: SpecModel, noun: str, *keys: str) -> Iterator[SpecParseError]:
    if not model.given(*keys):
        choices = " or ".join(f"`{key}`" for key in keys)
        yield SpecParseError(f"{noun} needs {choices}", at=model.at(), hint="add one")


def needs_one(model: SpecModel, noun: str, first: str, second: str) -> Iterator[SpecParseError]:
    yield from needs_any(model, noun, first, second)
    if len(model.given(first, second)) > 1:
        message = f"{noun} takes `{first}` or `{second}`, not both"
        yield SpecParseError(message, at=model.key_at(second), hint="remove one")


def each_required(*keys: str) -> list[dict[str, Any]]:
    """For each key, the JSON Schema of a map that gives it a value."""
    filled = {"not": {"type": "null"}}
    return [{"type": "object", "required": [key], "properties": {key: filled}} for key in keys]


def _kinds(*rules: type[SpecModel]) -> list[str]:
    return [kind for rule in rules for kind in get_args(rule.model_fields["rule"].annotation)]


def _among(kinds: list[str], others: list[str], place_of_others: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        kind = value.get("rule") if isinstance(value, dict) else getattr(value, "rule", None)
        if kind is None:
            example = value if isinstance(value, str) and value in kinds else kinds[0]
            raise Refusal("a rule is a map with `rule`", f"write {{rule: {example}, ...}}")
        if kind in others:
            raise Refusal(f"'{kind}' is not a rule for this place", place_of_others, kind)
        if kind not in kinds:
            raise Refusal(f"{describe(kind)} is not a rule", suggest(str(kind), kinds), kind)
        return value

    return BeforeValidator(check)


_FieldRules = PlainRule | BoundsRule | PatternRule | InSetRule | NormalizeRule | CharsetRule
_FIELD_KINDS = _kinds(*get_args(_FieldRules))
_ROW_KINDS = _kinds(ExpressionRule, ReferentialRule, NoOverlapRule)

FieldRule = Annotated[
    _FieldRules,
    Field(discriminator="rule"),
    _among(_FIELD_KINDS, _ROW_KINDS, "move it to the entity's `quality`"),
]
RowRule = Annotated[
    ExpressionRule | ReferentialRule | NoOverlapRule,
    Field(discriminator="rule"),
    _among(_ROW_KINDS, _FIELD_KINDS, "move it to the `quality` of a field's mapping"),
]


class ReconcileSpec(SpecModel):
    noun = "a reconcile check"

    name: CheckName
    """Its results are in `silver.<name>__reconcile`."""
    left: str
    """`sum(entity.field) by field, ...`, or `entity.field` for one value per key."""
    right: str
    """What `left` must equal, in either of the same two forms."""
    tolerance: Annotated[Decimal, Field(ge=0)]
    """The largest difference that passes."""
    on_fail: Literal["flag", "fail"]
    """Report a difference, or hold back the marts that read these entities."""


class CoverageSpec(SpecModel):
    noun = "a coverage check"

    name: CheckName
    """The name under which a failure is reported."""
    relationship: str
    """The relationship between the parents and their children."""
    min: Annotated[int, Field(ge=1, le=2**31)] = 1
    """How many children each parent must have."""
    on_fail: Literal["flag", "fail"]
    """Report a shortfall, or hold back the marts that read these entities."""
