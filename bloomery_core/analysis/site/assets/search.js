// The searchable catalogue.
const catalogue = document.getElementById("catalogue");

const MOST_MATCHES = 40; // in a group
const GROUPS = [...Object.values(KINDS), "Columns", "Rules", "Rows"];
const aliases = new Map(project.aliases);

/** The ids that the commands print for an item: those of `lineage`, `plan` and `timeline`. */
function idsOf(item) {
  const { id, name, card, row, rule } = item;
  const others = aliases.get(id) ?? [];
  if (row?.isRows) return [id, `dedupe:${card.name}`, ...others];
  if (row) return [id, ...others, ...(card.kind === "entity" ? [`field:${name}`] : [])];
  if (rule) return [id, `quality:${name}`];
  const bare = { source: [`source.${name}`], entity: [`quarantine:${name}`] }[card.kind] ?? [];
  return [id, `${card.kind}:${name}`, ...bare, ...card.aliases, ...others];
}

const searchable = [...items.values()].map((item) => {
  const { description, definition, type, tags = [], facts = [] } = item.row ?? item.rule ?? item.card;
  const words = [fullName(item), description, definition, type, ...tags, ...facts.map(([, text]) => text)];
  if (!item.row && !item.rule) words.push(...testsOf(item.card).map((test) => test.name));
  const group = item.row?.isRows ? "Rows" : item.row ? "Columns" : item.rule ? "Rules" : KINDS[item.card.kind];
  return { item, group, ids: idsOf(item), text: group === "Rows" ? "" : words.join(" ").toLowerCase() };
});

function itemCalled(id) {
  return items.get(id) ?? searchable.find(({ ids }) => ids.includes(id))?.item;
}

/** All that has `query` for an id or holds each of its words, the closest names first. */
function matches(query) {
  const typed = query.trim().replace(/^(['"`])(.*)\1$/, "$2");
  const whole = typed.toLowerCase();
  const words = whole.split(/\s+/);
  const distance = ({ item, ids, text }) => {
    const [name, full] = [item.name.toLowerCase(), fullName(item).toLowerCase()];
    const holdsAll = words.every((word) => text.includes(word));
    return [
      item.id === typed,
      ids.some((id) => id.toLowerCase() === whole),
      holdsAll && (name === whole || full === whole),
      holdsAll && words.includes(name),
      holdsAll && words.some((word) => name.includes(word)),
      holdsAll,
      /[.:]/.test(whole) && ids.some((id) => id.toLowerCase().startsWith(whole)),
    ].indexOf(true);
  };
  return searchable
    .map((entry) => ({ ...entry, distance: distance(entry) }))
    .filter(({ distance }) => distance >= 0)
    .sort((a, b) => a.distance - b.distance || byGroup(a, b));
}

function byGroup(a, b) {
  return GROUPS.indexOf(a.group) - GROUPS.indexOf(b.group);
}

/** With no query, every card. */
function drawCatalogue(query) {
  const isSearch = Boolean(query.trim());
  const found = isSearch ? matches(query) : searchable.filter(({ item }) => !item.row && !item.rule).sort(byGroup);
  const groups = [...groupBy(found, ({ group }) => group)].map(([group, entries]) =>
    element(
      "details",
      isSearch || entries.length <= MOST_MATCHES ? { open: "" } : {},
      element("summary", {}, group, element("small", {}, String(entries.length))),
      firstOf(entries, isSearch ? MOST_MATCHES : Infinity, ({ item }) => itemLink(item)),
    ),
  );
  catalogue.replaceChildren(...(groups.length ? groups : [element("p", {}, "Nothing matches.")]));
}
