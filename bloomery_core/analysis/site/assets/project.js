// The embedded catalogue, indexed. A card is a table, metric, step or exposure; a row is a column.
const project = JSON.parse(document.getElementById("project").textContent);

const collator = new Intl.Collator("en", { numeric: true });
project.cards.sort((a, b) => collator.compare(a.name, b.name));

const KINDS = {
  metric: "Metrics",
  mart: "Marts",
  rollup: "Rollups",
  entity: "Entities",
  step: "Steps",
  source: "Sources",
  exposure: "Exposures",
};

/** Everything that can be selected, by id: `{id, name, card, row or rule}`. */
const items = new Map();
for (const card of project.cards) {
  // Which rows a table has is a node too. It is drawn like a column, above the others.
  const which = card.rows_id ? [{ id: card.rows_id, name: "rows", tags: [], isRows: true }] : [];
  card.lines = [...which, ...card.rows];
  items.set(card.id, { id: card.id, name: card.name, card });
  for (const row of card.lines) items.set(row.id, { id: row.id, name: row.name, card, row });
  for (const rule of card.rules) items.set(rule.id, { id: rule.id, name: rule.name, card, rule });
}

/** An edge that `decides` rows has its label there. The others carry values. */
const edges = project.edges.map(([src, dst, decides, isBypassed]) => ({ src, dst, decides, isBypassed }));
const edgesInto = groupBy(edges, (edge) => edge.dst);
const edgesOutOf = groupBy(edges, (edge) => edge.src);

function groupBy(values, keyOf) {
  const groups = new Map();
  for (const value of values) {
    const key = keyOf(value);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(value);
  }
  return groups;
}

/** What an item is built from and what it feeds; and under `values`, what values alone reach. */
function pathOf({ id, card, row, rule }) {
  const whole = [card.id, ...card.lines.map((each) => each.id)];
  const roots = new Set(row ? [id] : rule?.reads.length ? rule.reads : whole);
  const along = (isWanted) => {
    const followed = new Set();
    const walk = (leaving, end) => {
      const reached = new Set(roots);
      const lastStops = [];
      for (const node of reached) {
        for (const edge of (leaving.get(node) ?? []).filter(isWanted)) {
          // A traced model depends on its step, and not on all that the step is handed.
          if (edge.isBypassed && end === "dst" && !roots.has(node)) continue;
          followed.add(edge);
          if (edge.isBypassed && end === "src") lastStops.push(edge.src);
          else reached.add(edge[end]);
        }
      }
      return new Set([...reached, ...lastStops]);
    };
    const [upstream, downstream] = [walk(edgesInto, "src"), walk(edgesOutOf, "dst")];
    return { upstream, downstream, ids: new Set([...upstream, ...downstream]), edges: followed };
  };
  return { ...along(() => true), roots, values: along((edge) => !edge.decides) };
}

function cardsOf(ids) {
  return new Set([...ids].map((id) => items.get(id).card));
}

function testsOf(card) {
  return project.tests.filter((test) => test.cards.includes(card.id));
}

function fullName({ name, card, row, rule }) {
  return row?.isRows ? `${card.name} rows` : row || rule ? `${card.name}.${name}` : name;
}
