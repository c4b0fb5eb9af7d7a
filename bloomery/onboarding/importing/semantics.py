"""Semantic models become marts. dbt's metrics and exposures become ours."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.drafts import Draft, Yaml
from bloomery.onboarding.importing.manifest import needs, person
from bloomery.onboarding.importing.meaning import keep_meaning
from bloomery.onboarding.importing.originals import Originals
from bloomery.onboarding.importing.report import Remark
from bloomery.onboarding.importing.rules import Rules
from bloomery.onboarding.importing.written_sql import Edits, WrittenSql
from bloomery.onboarding.names import ascii_identifier
from bloomery_core.base.naming import unused
from bloomery_core.spec import Project
from bloomery_core.typecheck.functions import DATE_UNITS
from bloomery_dbt import PACKAGE_NAME

_AGGREGATES = {"average": "avg", "sum_boolean": "sum"}
_ADDITIVITY = {
    "count_distinct": "distinct_count",
    **dict.fromkeys(("avg", "median", "percentile"), "non_additive"),
}
_DIMENSION = re.compile(r"""\{\{\s*Dimension\(\s*['"](\w+?)__(\w+)['"]\s*\)\s*\}\}""")
_LONGEST_MART = 50


@dataclass
class Semantics:
    originals: Originals
    rules: Rules
    existing: Project
    asked: frozenset[str]
    """The ids of the models that were selected, and that no earlier import wrote."""
    marts: dict[str, Yaml] = field(default_factory=dict)
    origins: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The kind and the name in dbt of each mart and exposure, by its path in the specs."""
    metrics: dict[str, Yaml] = field(default_factory=dict)
    exposures: dict[str, Yaml] = field(default_factory=dict)
    left: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._tables = {node.id: draft for node, draft in self.rules.tables.items()}
        self._models, self._defined = self._theirs("semantic_models"), self._theirs("metrics")
        self._mart_of: dict[Draft, str] = {}
        self._served: dict[str, Yaml] = {}
        self._seen: set[str] = set()
        for name, model in self._models.items():
            if self._is_new(model):
                self._attempt("semantic model", name, self._add_mart)
        for name in self._defined:
            self._has_metric(name)
        for name, exposure in self._theirs("exposures").items():
            if self._is_new(exposure) and _lower(name) not in self.existing.exposures:
                self._attempt("exposure", name, self._add_exposure)

    def _theirs(self, section: str) -> dict[str, Any]:
        parts = self.originals.manifest.data[section].values()
        theirs = (each for each in parts if each["package_name"] != PACKAGE_NAME)
        return {each["name"]: each for each in sorted(theirs, key=lambda each: each["name"])}

    def _is_new(self, part: Mapping[str, Any]) -> bool:
        """Whether it rests on a model that this import was asked for."""
        data = self.originals.manifest.data
        below = {**data["metrics"], **data["semantic_models"]}
        return any(
            self._is_new(below[each]) if each in below else each in self.asked
            for each in needs(part)
        )

    def _attempt(self, kind: str, name: str, add: Callable[[str], None]) -> None:
        try:
            if reason := self.rules.setbacks.parts.get((kind, name)):
                raise Untranslatable(reason)
            add(name)
        except Untranslatable as reason:
            self.left.append(Remark(kind, name, str(reason)))

    def _base(self, model: Mapping[str, Any]) -> Draft:
        draft = self._tables.get(next(iter(needs(model)), ""))
        if draft is None or draft.is_input:
            raise Untranslatable("its model is not imported")
        return _require_key(draft)

    def _new_mart(self, kind: str, wanted: str, base: Draft) -> str:
        tables = (
            each.name.removeprefix("mart_")
            for each in self._tables.values()
            if each.name.startswith("mart_")
        )
        name = unused(_lower(wanted), {*self.marts, *self.existing.marts, *tables})
        self.marts[name], self.origins[f"marts.{name}"] = {"base": base.name}, (kind, wanted)
        self._mart_of.setdefault(base, name)
        return name

    def _add_mart(self, name: str) -> None:
        model = self._models[name]
        base, steps, columns = self._base(model), list[Yaml](), {}
        default = (model.get("defaults") or {}).get("agg_time_dimension")
        for each in model["dimensions"]:
            written = each["expr"] or each["name"]
            if each["type"] == "time" and (column := _dated_column(written, base)):
                role = {"date": column, "role": _role(each["name"], base)}
                steps.append(role | ({"default": True} if each["name"] == default else {}))
            elif not base.column(each["name"]):
                columns[each["name"]] = self._expression(written, base)
            elif base.column(written) != base.column(each["name"]):
                text = f"its dimension {each['name']} is left out, as a column has that name"
                self.notes.append(Remark("semantic model", name, text))
        if reason := self.rules.setbacks.parts.get(("joins", name)):
            self.notes.append(Remark("semantic model", name, f"its joins are left out: {reason}"))
        else:
            steps[:0] = self._joins(model, base)
        mart = self._served[name] = self.marts[self._new_mart("semantic model", name, base)]
        parts = {"description": model.get("description"), "flatten": steps, "columns": columns}
        mart |= {key: value for key, value in parts.items() if value}

    def _joins(self, model: Mapping[str, Any], base: Draft) -> Iterator[Yaml]:
        """Each parent's dimensions, as `customer__country`."""
        foreign = {
            e["name"]: e["expr"] or e["name"] for e in model["entities"] if e["type"] == "foreign"
        }
        for other in self._models.values():
            own = next((each for each in other["entities"] if each["type"] == "primary"), None)
            parent = self._tables.get(next(iter(needs(other)), ""))
            if not (own and parent and (column := base.column(foreign.pop(own["name"], "")))):
                continue
            plain = (d for d in other["dimensions"] if d["type"] != "time")
            fields = [*filter(None, (parent.column(d["expr"] or d["name"]) for d in plain))]
            if fields and parent.key.columns == (parent.column(own["expr"] or own["name"]),):
                try:
                    via = self.rules.relationship(base, column, parent)
                except Untranslatable as reason:
                    self.notes.append(
                        Remark("semantic model", model["name"], f"a join is left out: {reason}")
                    )
                    continue
                yield {"via": via, "prefix": f"{own['name']}__", "fields": [*dict.fromkeys(fields)]}

    def _expression(self, written: object, base: Draft) -> str:
        """With the meaning that it has to the engine."""
        if column := base.column(written):
            return column if column.islower() else f'"{column}"'
        start, end = "SELECT (", f"\n) AS value FROM {self.originals.handle[base.node]}"
        edits = Edits(WrittenSql(f"{start}{written}{end}", self.originals.dialect.name))
        keep_meaning(edits, self.originals, [base.node])
        return edits.applied().removeprefix(start).removesuffix(end).strip()

    def _has_metric(self, name: str) -> bool:
        metric = self._defined.get(name)
        if name not in self._seen and metric and self._is_new(metric):
            self._seen.add(name)
            self._attempt("metric", name, self._add_metric)
        return name in self.metrics

    def _add_metric(self, name: str) -> None:
        metric = self._defined[name]
        if name in self.existing.metrics:
            raise Untranslatable("the specs have a metric of that name already")
        kind, given = metric["type"], metric["type_params"]
        spec = {key: metric[key] for key in ("label", "description") if metric.get(key)}
        mart: Yaml = {}
        if kind in ("simple", "cumulative") and given.get("measure"):
            mart, measure = self._measure(metric, given["measure"])
            spec |= measure | ({"cumulative": _cumulative(given)} if kind == "cumulative" else {})
        elif metric.get("filter"):
            raise Untranslatable("it filters other metrics")
        elif kind == "ratio":
            ratio = {part: self._input(given[part]) for part in ("numerator", "denominator")}
            spec |= {"additivity": "ratio", "ratio": ratio}
        elif kind == "derived":
            inputs = {e.get("alias") or e["name"]: self._input(e) for e in given["metrics"]}
            if "/" in given["expr"] and not self.originals.holds("7 / 2 > 3"):
                text = "its `/` keeps the fraction, which the engine drops between whole numbers"
                self.notes.append(Remark("metric", name, text))
            derived = {"expr": given["expr"], "inputs": inputs}
            spec |= {"additivity": "non_additive", "derived": derived}
        else:
            raise Untranslatable(f"a {kind} metric has other rules here")
        spec.get("ratio", spec).update(self.rules.setbacks.metric_keys.get(name, {}))
        self.metrics[name] = spec
        mart.setdefault("measures", []).append(name)

    def _input(self, given: Mapping[str, Any]) -> object:
        if given.get("filter"):
            raise Untranslatable(f"it filters the metric {given['name']}")
        if not self._has_metric(given["name"]):
            raise Untranslatable(f"its input {given['name']} is not imported")
        offset = {
            "window": _window(given.get("offset_window")),
            "to_grain": given.get("offset_to_grain"),
        }
        offset = {key: value for key, value in offset.items() if value}
        return {"metric": given["name"], "offset": offset} if offset else given["name"]

    def _measure(self, metric: Mapping[str, Any], used: Mapping[str, Any]) -> tuple[Yaml, Yaml]:
        """The mart that serves it, and its keys."""
        listed = ((m, each) for m in self._models.values() for each in m["measures"])
        model, measure = next(pair for pair in listed if pair[1]["name"] == used["name"])
        if model["name"] not in self._served:
            raise Untranslatable(f"its semantic model {model['name']} is not imported")
        base, agg = self._base(model), _AGGREGATES.get(measure["agg"], measure["agg"])
        value = measure["name"] if measure["expr"] is None else measure["expr"]
        if measure["agg"] == "sum_boolean":
            value = f"CASE WHEN {value} THEN 1 ELSE 0 END"
        filters = (each["filter"]["where_filters"] for each in (metric, used) if each.get("filter"))
        if conditions := [_condition(each, model) for listed in filters for each in listed]:
            value = f"CASE WHEN {' AND '.join(conditions)} THEN {value} END"
        spec = {"grain": base.name, "additivity": _ADDITIVITY.get(agg, "additive"), "agg": agg}
        spec["expr"] = self._expression(value, base)
        if agg == "percentile":
            if measure["agg_params"].get("use_discrete_percentile"):
                raise Untranslatable("its percentile is discrete, and ours interpolates")
            spec["p"] = measure["agg_params"]["percentile"]
        if balance := measure.get("non_additive_dimension"):
            if conditions:
                raise Untranslatable("it filters a balance")
            spec |= {"additivity": "semi_additive", "semi_additive": _balance(balance, model, base)}
        time = measure.get("agg_time_dimension")
        if time and time != (model.get("defaults") or {}).get("agg_time_dimension"):
            raise Untranslatable(f"it has a time of its own, {time}, and a mart has one default")
        if used.get("fill_nulls_with") is not None or used.get("join_to_timespine"):
            text = "it fills empty periods; ask for that with `bloomery query --fill`"
            self.notes.append(Remark("metric", metric["name"], text))
        return self._served[model["name"]], spec

    def _add_exposure(self, name: str) -> None:
        exposure, data = self._theirs("exposures")[name], self.originals.manifest.data
        metrics, marts, lost = [], [], []
        for key in needs(exposure):
            draft = self._tables.get(key)
            if key in data["metrics"] and self._has_metric(data["metrics"][key]["name"]):
                metrics.append(data["metrics"][key]["name"])
            elif draft and not draft.is_input and (mart := self._view_of(draft)):
                marts.append(mart)
            else:
                lost.append(key.rpartition(".")[2])
        reason = f"it reads {', '.join(lost)}, and can name only imported metrics and keyed models"
        if not (metrics or marts):
            raise Untranslatable(reason)
        self.notes += [Remark("exposure", name, reason)] if lost else []
        depends_on = {key: each for key, each in (("metrics", metrics), ("marts", marts)) if each}
        spec = {
            "kind": exposure["type"],
            "owner": person(exposure["owner"]),
            "url": exposure["url"],
        }
        spec = {key: value for key, value in spec.items() if value}
        self.origins[f"exposures.{_lower(name)}"] = "exposure", name
        self.exposures[_lower(name)] = spec | {"depends_on": depends_on}

    def _view_of(self, draft: Draft) -> str | None:
        """An exposure reads marts, so a model that has none gets a view."""
        is_refused = ("view", draft.name) in self.rules.setbacks.parts
        if draft not in self._mart_of and draft.key.columns and not is_refused:
            self.marts[self._new_mart("view", draft.name, draft)]["materialization"] = "view"
        return self._mart_of.get(draft)


def _require_key(draft: Draft) -> Draft:
    if not draft.key.columns:
        raise Untranslatable(f"a mart needs a key, and {draft.name} has none")
    return draft


def _lower(name: str) -> str:
    is_fit = re.fullmatch(f"[a-z][a-z0-9_]{{0,{_LONGEST_MART - 1}}}", name)
    return name if is_fit else ascii_identifier(name, "mart", _LONGEST_MART)


def _role(name: str, base: Draft) -> str:
    """A role adds columns such as `placed_month`, which the model may have already."""
    return unused(name, lambda role: any(base.column(f"{role}_{unit}") for unit in DATE_UNITS))


def _dated_column(written: str, base: Draft) -> str | None:
    """The column of `day`, `CAST(day AS date)` or `DATE_TRUNC('day', day)`."""
    found = re.fullmatch(
        r"(?i)\s*(?:cast\(\s*(\w+)\s+as\s+date\s*\)|date_trunc\(\s*'day'\s*,\s*(\w+)\s*\)"
        r"|(\w+)(?:::date)?)\s*",
        written,
    )
    return base.column(next(filter(None, found.groups()))) if found else None


def _condition(written: Mapping[str, Any], model: Mapping[str, Any]) -> str:
    own = {each["name"] for each in model["entities"] if each["type"] != "foreign"}
    dimensions = {each["name"]: each["expr"] or each["name"] for each in model["dimensions"]}

    def spelled(found: re.Match[str]) -> str:
        if found[1] not in {*own, model.get("primary_entity")} or found[2] not in dimensions:
            return found[0]
        value = str(dimensions[found[2]]).strip()
        return value if value.isidentifier() else f"({value})"

    condition = _DIMENSION.sub(spelled, written["where_sql_template"]).strip()
    if "{{" in condition:
        raise Untranslatable("its filter reads more than the dimensions of its own semantic model")
    return f"({condition})"


def _balance(given: Mapping[str, Any], model: Mapping[str, Any], base: Draft) -> Yaml:
    named = {e["name"]: e["expr"] or e["name"] for e in (*model["entities"], *model["dimensions"])}
    per = [base.column(named.get(each)) for each in given.get("window_groupings") or ()]
    if not (_dated_column(named.get(given["name"], ""), base) and all(per)):
        raise Untranslatable("its balance is over something other than columns")
    rule = "last" if given["window_choice"] == "max" else "first"
    return {"over": f"{_role(given['name'], base)}_day", "rule": rule} | (
        {"per": per} if per else {}
    )


def _cumulative(given: Mapping[str, Any]) -> Yaml:
    own = given.get("cumulative_type_params") or {}
    window, grain = (own.get(key) or given.get(key) for key in ("window", "grain_to_date"))
    span = {"grain_to_date": grain} if grain else {"window": _window(window) or "all"}
    return span | {"period_agg": own.get("period_agg") or "first"}


def _window(given: Mapping[str, Any] | None) -> str | None:
    return f"{given['count']} {given['granularity']}" if given else None
