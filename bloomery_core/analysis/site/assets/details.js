// The details of what is selected.
const details = document.getElementById("details");

const PANES = ["summary", "tables", "wide"];
const MOST_LINKS = 12; // in a line of related things
const LAST_TO_FIRST = ["exposure", "metric", "rollup", "mart", "step", "entity", "source"];
const modelsOf = groupBy(
  project.models.map(([owner, name, sql]) => ({ owner, name, sql })),
  ({ owner }) => owner,
);

function drawDetails(...parts) {
  const panes = parts.map((part, n) => part.some(Boolean) && element("div", { class: PANES[n] }, part));
  details.replaceChildren(...panes.filter(Boolean));
  details.scrollTop = 0;
}

function overview() {
  const cards = groupBy(project.cards, (card) => card.kind);
  const tile = (kind, label, count) =>
    count && element("div", { class: `tile ${kind}` }, element("b", {}, String(count)), label);
  const rules = [...items.values()].filter((item) => item.rule).length;
  const invitation = project.cards.length
    ? "Choose a metric or a column to light up where it comes from and what it feeds."
    : "These specs declare nothing yet.";
  const tiles = element(
    "div",
    { class: "tiles" },
    Object.entries(KINDS).map(([kind, label]) => tile(kind, label, cards.get(kind)?.length)),
    tile("entity", "Rules", rules),
    tile("entity", "Tests", project.tests.length),
  );
  const others = sqlOf(modelsOf.get(null), "SQL of the other tables", "h2");
  const untied = project.tests.filter((test) => !test.cards.length);
  return [[element("p", {}, invitation), tiles], [historyTable(project.cards)], [testsTable(untied), others]];
}

/** For a link to a node that the project does not have. */
function missing(id) {
  const near = matches(id.split(/[.:]/).at(-1) || id).slice(0, 5);
  return [
    element("h2", {}, "Not found"),
    element("p", {}, "Nothing here is called ", code(id), ". It may have been renamed or removed."),
    element("dl", {}, listed("did you mean", near.map(({ item }) => item))),
  ];
}

function describe({ id, card, row, rule }, path) {
  const part = row ?? rule;
  const about = part ?? card;
  const uses = new Set((edgesOutOf.get(id) ?? []).map((edge) => edge.decides));
  const facts = [
    ["type", row?.type],
    ["on failure", rule?.disposition],
    ["definition", part?.definition],
    ["decides rows by", [...uses].filter((label) => label && label !== "rows").join(", ")],
    ...(part ? [] : card.facts),
  ].filter(([, text]) => text);
  const rules = row ? card.rules.filter((each) => each.reads.includes(id)) : rule ? [] : card.rules;
  const { values } = path;
  const summary = [
    element(
      "h2",
      { class: card.kind },
      part && [linkTo(card.id, {}, wrappable(card.name)), row?.isRows ? " " : [".", element("wbr", {})]],
      wrappable(about.name),
      " ",
      element("small", {}, row?.isRows ? "which rows it has" : row ? "column" : rule ? "rule" : card.kind),
      tagsOf(about),
    ),
    about.description && element("p", { class: "prose" }, about.description),
    element(
      "dl",
      {},
      facts.map(([name, text]) => [element("dt", {}, name), element("dd", {}, fact(name, text))]),
      rule && listed("reads", [...new Set(rule.reads)].map((each) => items.get(each))),
      related("comes from", values.upstream, path.roots),
      related("rows depend on", path.upstream, values.upstream),
      related("feeds", values.downstream, path.roots),
      related("decides rows of", path.downstream, values.downstream),
    ),
  ];
  const tables = [
    !part && historyTable([card]),
    rule && failuresChart(card, rule),
    !part &&
      table(["Column", "Type", "Definition", "Description"], card.rows, (each) => [
        [linkTo(each.id, {}, wrappable(each.name)), ...tagsOf(each)],
        each.type,
        code(each.definition),
        each.description,
      ]),
    table(["Rule", "On failure", "Fires when", "Rows failed"], rules, (each) => [
      linkTo(each.id, {}, wrappable(each.name)),
      element("span", { class: `tag ${each.disposition}` }, each.disposition),
      code(each.definition),
      failuresChart(card, each),
    ]),
  ];
  const wide = part ? [] : [testsTable(testsOf(card)), sqlOf(modelsBuilding(card), "Generated SQL", "h3")];
  return [summary, tables, wide];
}

function testsTable(tests) {
  return table(["Test", "Given", "Expects", "Written in"], tests, (test) => [
    [wrappable(test.name), test.description && element("div", { class: "note" }, test.description)],
    test.given.length && wrappable(test.given.join(", ")),
    test.expects.map((said) => element("div", {}, wrappable(said))),
    code(test.place),
  ]);
}

function modelsBuilding(card) {
  const written = card.kind === "step" ? cardsOf((edgesOutOf.get(card.id) ?? []).map((edge) => edge.dst)) : [card];
  return [...written].flatMap((each) => modelsOf.get(each.id) ?? []);
}

function sqlOf(models, heading, level) {
  const folded = ({ name, sql }) =>
    element("details", {}, element("summary", {}, wrappable(name)), element("pre", { tabindex: 0 }, sql));
  return models?.length && [element(level, { class: "caption" }, heading), models.map(folded)];
}

function fact(name, text) {
  if (name === "url" && /^https?:\/\//i.test(text)) {
    return element("a", { href: text, rel: "noreferrer", target: "_blank" }, text);
  }
  return name === "definition" ? code(text) : wrappable(text);
}

function tagsOf({ tags = [] }) {
  return tags.map((tag) => [" ", element("span", { class: "tag" }, tag)]);
}

/** The columns, metrics, steps and exposures among `ids`, with what people read first. */
function related(name, ids, without) {
  const isTable = ({ card, row }) => (row ? row.isRows : card.rows.length);
  const found = [...ids].filter((id) => !without.has(id)).map((id) => items.get(id));
  const rank = ({ card }) => LAST_TO_FIRST.indexOf(card.kind);
  const inOrder = (a, b) => rank(a) - rank(b) || collator.compare(a.card.name, b.card.name);
  return listed(name, found.filter((item) => !isTable(item)).sort(inOrder));
}

function listed(name, found) {
  const link = (item) =>
    linkTo(item.id, { class: `item ${item.card.kind}`, title: item.card.kind }, element("span", {}, wrappable(fullName(item))));
  const links = firstOf(found, MOST_LINKS, link);
  return found.length && [element("dt", {}, name), element("dd", { class: "links" }, links)];
}
