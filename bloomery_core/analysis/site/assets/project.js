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
  items.set(card.id, { id: card.id, name: card.name, card });
  for (const row of card.rows) items.set(row.id, { id: row.id, name: row.name, card, row });
  for (const rule of card.rules) items.set(rule.id, { id: rule.id, name: rule.name, card, rule });
}

const edges = project.edges.map(([src, dst]) => ({ src, dst }));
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

/** What an item is built from and what it feeds: the ids and the edges of both walks. */
function pathOf({ id, card, row, rule }) {
  const whole = [id, ...card.rows.map((each) => each.id)];
  const roots = row ? [id] : rule?.reads.length ? rule.reads : whole;
  const followed = new Set();
  const walk = (leaving, end) => {
    const reached = new Set(roots);
    for (const node of reached) {
      for (const edge of leaving.get(node) ?? []) {
        followed.add(edge);
        reached.add(edge[end]);
      }
    }
    return reached;
  };
  const upstream = walk(edgesInto, "src");
  const downstream = walk(edgesOutOf, "dst");
  return { upstream, downstream, ids: new Set([...upstream, ...downstream]), edges: followed };
}

function cardsOf(ids) {
  return new Set([...ids].map((id) => items.get(id).card));
}

/** An element. Strings become text nodes, so nothing from the specs is ever read as markup. */
function element(tag, attributes, ...children) {
  const made = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) made.append(child);
  return made;
}

function classes(always, sometimes) {
  return [always, ...Object.keys(sometimes).filter((name) => sometimes[name])].join(" ");
}

function linkTo(id, attributes, ...children) {
  const href = `#${encodeURIComponent(id)}`;
  return element("a", { href, "data-id": id, draggable: false, ...attributes }, ...children);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
