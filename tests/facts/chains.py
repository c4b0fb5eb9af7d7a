"""Random chains of entities, joins, summaries and steps, each carrying one value `x`.

Beside its specs a chain keeps `x` in plain Python. Each cell lists the source values in it, so a
sum is wrong exactly where one of those would be counted twice, or where a cell is an average.
"""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

import yaml

from tests.steps.projects import manifest

PARENTS = {
    "region": (),
    "product": (),
    "customer": ("region",),
    "sale": ("customer",),
    "payment": ("sale",),
    "line": ("sale", "product"),
}


def _rows():
    """Each parent, and each pair of them, has two children: whatever can repeat does."""
    random, rows = Random(0), {}
    for entity, parents in PARENTS.items():
        links = [{}]
        for parent in parents:
            links = [each | {f"{parent}_id": row["id"]} for each in links for row in rows[parent]]
        rows[entity] = [
            {"id": n, "day": "2025-01-01", "v": random.randrange(1, 1000)} | each
            for n, each in enumerate(links * 2)
        ]
    return rows


ROWS = _rows()


def columns_of(grain):
    return {"id": "int", "day": "date"} | {f"{each}_id": "int" for each in PARENTS[grain]}


def listed(grain, alias):
    return ", ".join(f"{alias}.{name}" for name in columns_of(grain))


@dataclass
class Specs:
    entities: dict = field(default_factory=dict)
    relationships: list = field(default_factory=list)
    metrics: dict = field(default_factory=dict)
    marts: dict = field(default_factory=dict)
    rollups: dict = field(default_factory=dict)
    steps: list = field(default_factory=list)
    files: dict = field(default_factory=dict)

    @classmethod
    def of(cls, chains):
        specs = cls()
        for name in PARENTS:
            fields = columns_of(name) | {"v": "int"}
            specs.entities[name] = {"grain": name, "key": ["id"], "source": name, "fields": fields}
        for chain in chains:
            for key, held in vars(chain.specs).items():
                mine = getattr(specs, key)
                mine.extend(held) if isinstance(held, list) else mine.update(held)
        return specs

    def text(self):
        documents = [
            {"spec_version": 1, "entities": self.entities, "relationships": self.relationships},
            {"metrics_version": 1, "metrics": self.metrics},
            {"marts_version": 1, "marts": self.marts, "rollups": self.rollups},
            {"steps_version": 1, "steps": self.steps},
        ]
        dumper = type("Dumper", (yaml.SafeDumper,), {"ignore_aliases": lambda *_: True})
        return yaml.dump_all(documents, Dumper=dumper)


class Chain:
    def __init__(self, seed):
        self.random, self.name, self.specs = Random(seed), f"c{seed}", Specs()
        self.owner = self.grain = self.table = self.random.choice(list(PARENTS))
        self.cells = {row["id"]: Counter([row["id"]]) for row in ROWS[self.owner]}
        self.is_average, self.is_wrong, self.moves = False, False, []
        self.handed_down = []
        self._entity(self.grain, f"silver.{self.owner}", "v")
        for _ in range(self.random.randint(1, 5)):
            if not self.is_wrong:
                self.random.choice([self._stay, *[self._down, self._up, self._back] * 2])()
        if not self.is_wrong:
            self._measure(self.name)
            self._sum([list(self.cells.values())])

    @property
    def total(self):
        return sum(row["v"] for row in ROWS[self.owner])

    def _sum(self, groups):
        totals = [sum(cells, Counter()) for cells in groups]
        self.is_wrong = self.is_average or any(max(each.values()) > 1 for each in totals)
        return totals

    def _stay(self):
        move = self._draw("copy", "expr", "mart", "cte", "union", "self_join", "lookup", "children")
        table, kept = f"silver.{self.table}", listed(self.grain, "t")
        if move in ("copy", "expr"):
            self._entity(self.grain, table, "x", is_computed=move == "expr")
        elif move == "mart":
            self._entity(self.grain, self._mart(self.table), "x")
        elif move == "cte":
            self._step(self.grain, f"WITH a AS (SELECT * FROM {table}) SELECT {kept}, x FROM a t")
        elif move == "union":
            halves = (f"SELECT {kept}, x FROM {table} t WHERE id % 2 = {n}" for n in (0, 1))
            self._step(self.grain, " UNION ALL ".join(halves))
        elif move == "self_join":
            self._step(self.grain, f"SELECT {kept}, u.x FROM {table} u JOIN {table} t USING (id)")
        elif move == "lookup":
            joins = (f"LEFT JOIN silver.{p} ON {p}.id = t.{p}_id" for p in PARENTS[self.grain])
            self._step(self.grain, f"SELECT {kept}, t.x FROM {table} t {' '.join(joins)}")
        elif child := self._child():
            on = f"JOIN silver.{child} c ON c.{self.grain}_id = t.id"
            self._step(self.grain, f"SELECT {kept}, SUM(x) AS x FROM {table} t {on} GROUP BY ALL")
            self._sum([[cell, cell] for cell in self.cells.values()])

    def _down(self):
        """Each child gets its parent's value."""
        if not (child := self._child()):
            return
        move, parent = self._draw("flatten", "join", "comma", "subquery"), self.grain
        start, table = f"SELECT {listed(child, 'c')}", f"silver.{self.table}"
        on = f"p.id = c.{parent}_id"
        if move == "flatten":
            via = {"via": self._relationship(child, self.table, parent), "prefix": "p_"}
            self._entity(child, self._mart(child, via), "p_x")
        elif move == "join":
            self._step(child, f"{start}, p.x FROM silver.{child} c LEFT JOIN {table} p ON {on}")
        elif move == "comma":
            self._step(child, f"{start}, p.x FROM {table} p, silver.{child} c WHERE {on}")
        else:
            value = f"(SELECT x FROM {table} p WHERE {on})"
            self._step(child, f"{start}, {value} AS x FROM silver.{child} c")
        self.cells = {row["id"]: self.cells[row[f"{parent}_id"]] for row in ROWS[child]}
        is_further = self.handed_down[-1:] == [parent]
        self.handed_down = [*(self.handed_down if is_further else [parent]), child]

    def _up(self):
        """Each parent gets the sum or the average of its children's values."""
        if not PARENTS[self.grain]:
            return
        parent = self.random.choice(PARENTS[self.grain])
        self.handed_down = []
        groups, link = self._groups(parent), f"{parent}_id"
        is_distinct = max(sum(self.cells.values(), Counter()).values()) == 1
        agg = "avg" if is_distinct and self.random.random() < 0.15 else "sum"
        move = self._draw("summarize", "group", "aggregate_first", "window", "correlated", "rollup")
        start, table = f"SELECT {listed(parent, 'p')}", f"silver.{self.table}"
        joined = f"FROM silver.{parent} p JOIN {table} c ON c.{link} = p.id"
        if move == "summarize":
            step = {
                "summarize": self._relationship(self.table, parent, parent),
                "columns": {"x": {"agg": agg, "expr": "x"}},
            }
            self._entity(parent, self._mart(parent, step), "x")
        elif move == "group":
            self._step(parent, f"{start}, {agg}(c.x) AS x {joined} GROUP BY {listed(parent, 'p')}")
        elif move == "aggregate_first":
            totals = f"(SELECT {link}, {agg}(x) AS x FROM {table} GROUP BY 1)"
            self._step(parent, f"{start}, c.x {joined.replace(table + ' c', totals + ' c')}")
        elif move == "window":
            first = "QUALIFY ROW_NUMBER() OVER (PARTITION BY p.id ORDER BY c.id) = 1"
            self._step(parent, f"{start}, {agg}(x) OVER (PARTITION BY p.id) AS x {joined} {first}")
        elif move == "correlated":
            value = f"(SELECT {agg}(x) FROM {table} c WHERE c.{link} = p.id)"
            self._step(parent, f"{start}, {value} AS x FROM silver.{parent} p")
        else:
            agg, name = "sum", self._fresh()
            mart = self._measure(name)
            self.specs.rollups[name] = {"of": mart, "keep": [link], "measures": [name]}
            source = f"FROM silver.{parent} p JOIN gold.mart_{name} r ON r.{link} = p.id"
            self._step(parent, f"{start}, r.{name} AS x {source}")
        if agg == "avg":
            self.is_average, self.cells = True, {each: Counter([each]) for each in groups}
        else:
            self.cells = dict(zip(groups, self._sum(groups.values()), strict=True))

    def _back(self):
        """A parent, near or distant, that has handed its value down takes it back, once."""
        if self.handed_down[-1:] != [self.grain] or len(self.handed_down) < 2:
            return
        del self.handed_down[-1]
        parent = self.handed_down[-1]
        groups, link = self._groups(parent), f"{parent}_id"
        move = self._draw("distinct", "max", "dedupe")
        if move == "dedupe":
            dedupe = {"keep": "latest_by", "field": "day", "tie_break": ["id"]}
            self._entity(self.grain, f"silver.{self.table}", "x", key=[link], dedupe=dedupe)
        joined = f"FROM silver.{parent} p JOIN silver.{self.table} c ON c.{link} = p.id"
        self.cells, alias = {each: cells[0] for each, cells in groups.items()}, "p"
        if move != "dedupe" and len(self.handed_down) > 1 and self.random.random() < 0.5:
            self.grain = self.handed_down.pop()
            parent, alias = self.handed_down[-1], "g"
            joined += f" JOIN silver.{parent} g ON g.id = p.{parent}_id"
            self.cells = {each: cells[0] for each, cells in self._groups(parent).items()}
        kept = listed(parent, alias)
        bodies = {
            "distinct": f"SELECT DISTINCT {kept}, x {joined}",
            "max": f"SELECT {kept}, MAX(x) AS x {joined} GROUP BY ALL",
            "dedupe": f"SELECT {kept}, x {joined}",
        }
        self._step(parent, bodies[move])

    def _groups(self, parent):
        groups = {}
        for row in ROWS[self.grain]:
            groups.setdefault(row[f"{parent}_id"], []).append(self.cells[row["id"]])
        return groups

    def _draw(self, *moves):
        self.moves.append(self.random.choice(moves))
        return self.moves[-1]

    def _child(self):
        children = [name for name, parents in PARENTS.items() if self.grain in parents]
        return self.random.choice(children) if children else None

    def _fresh(self):
        return f"{self.name}_{sum(map(len, vars(self.specs).values()))}"

    def _entity(self, grain, source, column, *, is_computed=False, **keys):
        fields = columns_of(grain) | {"x": {"type": "decimal(20,4)", "from": f"$.{column}"}}
        if is_computed:
            expr = "CAST(CASE WHEN id >= 0 THEN COALESCE(w, 0) * 2 - w END AS decimal(20,4))"
            fields |= {"w": fields["x"], "x": {"type": "decimal(20,4)", "expr": expr}}
        self.grain, self.table = grain, self._fresh()
        entity = {"grain": grain, "key": ["id"], "source": source, "fields": fields}
        self.specs.entities[self.table] = entity | keys

    def _step(self, grain, body):
        self.grain, self.table = grain, self._fresh()
        produces = columns_of(grain) | {"x": "decimal(20,4)"}
        self.specs.files[f"{self.table}.yaml"] = manifest(self.table, "sql_model", produces)
        self.specs.files[f"{self.table}.sql"] = body
        self.specs.steps.append({"use": f"{self.table}@1", "outputs": {"out": self.table}})

    def _relationship(self, child, parent, grain):
        name = self._fresh()
        link = {"name": name, "from": child, "to": parent, "via": {f"{grain}_id": "id"}}
        self.specs.relationships.append(link | {"cardinality": "many_to_one"})
        return name

    def _mart(self, base, *steps, **keys):
        name = self._fresh()
        self.specs.marts[name] = {"grain": base, "base": base, "flatten": list(steps)} | keys
        return f"gold.mart_{name}"

    def _measure(self, name):
        measure = {"grain": self.table, "additivity": "additive", "agg": "sum", "expr": "x"}
        self.specs.metrics[name] = measure
        mart = self._mart(self.table, {"date": "day", "role": "at"}, measures=[name])
        return mart.removeprefix("gold.mart_")
