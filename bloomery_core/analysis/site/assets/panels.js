// The searchable catalogue, and the details of what is selected.
const catalogue = document.getElementById("catalogue");
const details = document.getElementById("details");

const MOST_MATCHES = 40; // in a group
const MOST_LINKS = 12; // in a line of related things

const searchable = [...items.values()].map((item) => {
  const { description, definition, type, tags = [], facts = [] } = item.row ?? item.rule ?? item.card;
  const name = item.row || item.rule ? `${item.card.name}.${item.name}` : item.name;
  const words = [name, description, definition, type, ...tags, ...facts.map(([, text]) => text)];
  const group = item.row ? "Columns" : item.rule ? "Rules" : KINDS[item.card.kind];
  return { item, group, text: words.join(" ").toLowerCase() };
});

/** With no query, every card. Otherwise all that holds each word, the closest names first. */
function drawCatalogue(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const distance = ({ item }) => {
    const name = item.name.toLowerCase();
    return words.includes(name) ? 0 : words.some((word) => name.includes(word)) ? 1 : 2;
  };
  const found = searchable.filter(({ item, text }) =>
    words.length ? words.every((word) => text.includes(word)) : !item.row && !item.rule,
  );
  const order = [...Object.values(KINDS), "Columns", "Rules"];
  found.sort((a, b) => distance(a) - distance(b) || order.indexOf(a.group) - order.indexOf(b.group));

  const groups = [...groupBy(found, ({ group }) => group)].map(([group, matches]) => {
    const shown = words.length ? matches.slice(0, MOST_MATCHES) : matches;
    const isOpen = words.length || matches.length <= MOST_MATCHES;
    return element(
      "details",
      isOpen ? { open: "" } : {},
      element("summary", {}, group, element("small", {}, String(matches.length))),
      shown.map(({ item }) => itemLink(item)),
      shown.length < matches.length && element("p", {}, `and ${matches.length - shown.length} more`),
    );
  });
  catalogue.replaceChildren(...(groups.length ? groups : [element("p", {}, "Nothing matches.")]));
}

function itemLink({ id, name, card, row, rule }) {
  const owner = (row || rule) && element("small", {}, card.name);
  return linkTo(id, { class: `item ${card.kind}`, title: name }, element("span", {}, name), owner);
}

function drawDetails(selected, path) {
  details.replaceChildren(...(selected ? describe(selected, path) : [overview()]));
  details.scrollTop = 0;
}

function overview() {
  const cards = groupBy(project.cards, (card) => card.kind);
  const tile = (kind, label, count) =>
    count && element("div", { class: `tile ${kind}` }, element("b", {}, String(count)), label);
  const rules = project.cards.reduce((sum, card) => sum + card.rules.length, 0);
  const invitation = project.cards.length
    ? "Click a metric or a column to light up where it comes from and what it feeds."
    : "These specs declare nothing yet.";
  return element(
    "div",
    {},
    element("p", {}, invitation),
    element(
      "div",
      { class: "tiles" },
      Object.entries(KINDS).map(([kind, label]) => tile(kind, label, cards.get(kind)?.length)),
      tile("entity", "Rules", rules),
    ),
  );
}

function describe({ card, row, rule }, path) {
  const part = row ?? rule;
  const about = part ?? card;
  const facts = [
    ["type", row?.type],
    ["on failure", rule?.disposition],
    ["definition", part?.definition],
    ...(part ? [] : card.facts),
  ].filter(([, text]) => text);
  const rules = row ? card.rules.filter((each) => each.reads.includes(row.id)) : rule ? [] : card.rules;
  const summary = [
    element(
      "h2",
      { class: card.kind },
      part && [linkTo(card.id, {}, card.name), "."],
      about.name,
      element("small", {}, row ? "column" : rule ? "rule" : card.kind),
      tagsOf(about),
    ),
    about.description && element("p", { class: "prose" }, about.description),
    element(
      "dl",
      {},
      facts.map(([name, text]) => [element("dt", {}, name), element("dd", {}, fact(name, text))]),
      related("comes from", path.upstream, card),
      related("feeds", path.downstream, card),
    ),
  ];
  const tables = [
    !part &&
      table(["Column", "Type", "Definition", "Description"], card.rows, (each) => [
        [linkTo(each.id, {}, each.name), ...tagsOf(each)],
        each.type,
        code(each.definition),
        each.description,
      ]),
    table(["Rule", "On failure", "Fires when"], rules, (each) => [
      linkTo(each.id, {}, each.name),
      element("span", { class: `tag ${each.disposition}` }, each.disposition),
      code(each.definition),
    ]),
  ].filter(Boolean);
  return [summary, tables].filter((side) => side.length).map((side) => element("div", {}, side));
}

function fact(name, text) {
  if (name === "url" && /^https?:\/\//i.test(text)) {
    return element("a", { href: text, rel: "noreferrer", target: "_blank" }, text);
  }
  return name === "definition" ? code(text) : text;
}

function code(text) {
  return text && element("code", {}, text);
}

function tagsOf({ tags = [] }) {
  return tags.map((tag) => element("span", { class: "tag" }, tag));
}

function related(name, ids, own) {
  const cards = [...cardsOf(ids)].filter((card) => card !== own);
  const links = cards.slice(0, MOST_LINKS).map((card) => itemLink(items.get(card.id)));
  const rest = cards.length > MOST_LINKS && `and ${counted(cards.length - MOST_LINKS, "other")}`;
  return cards.length && [element("dt", {}, name), element("dd", { class: "links" }, links, rest)];
}

/** A table without the columns that would be empty. */
function table(headings, values, cellsOf) {
  const rows = values.map(cellsOf);
  const filled = (_, column) => rows.some((cells) => cells[column]);
  const line = (tag, cells) =>
    element("tr", {}, cells.filter(filled).map((cell) => element(tag, {}, cell)));
  return rows.length && element("table", {}, line("th", headings), rows.map((cells) => line("td", cells)));
}
