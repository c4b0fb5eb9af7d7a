// The small pieces that the panels are made of.
const SVG_TAGS = ["svg", "path", "rect", "title"];

/** An element. Strings become text nodes, so nothing from the specs is ever read as markup. */
function element(tag, attributes, ...children) {
  const made = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

function classes(always, sometimes) {
  return [always, ...Object.keys(sometimes).filter((name) => sometimes[name])].join(" ");
}

/** Text whose lines may break between the words of a name. */
function wrappable(text) {
  return text.split(/(?<=[_.(,])(?=\p{L})/u).flatMap((word, n) => (n ? [element("wbr", {}), word] : word));
}

function linkTo(id, attributes, ...children) {
  const href = `#${encodeURIComponent(id)}`;
  return element("a", { href, "data-id": id, draggable: false, ...attributes }, ...children);
}

function itemLink({ id, name, card, row, rule }) {
  const owner = (row || rule) && element("small", {}, wrappable(card.name));
  return linkTo(id, { class: `item ${card.kind}` }, element("span", {}, wrappable(name)), owner);
}

/** Elements for the first `most` of `values`, and a button that puts the rest in its place. */
function firstOf(values, most, draw) {
  if (values.length <= most + 1) return values.map(draw);
  const button = element("button", { class: "more" }, `and ${counted(values.length - most, "other")}`);
  button.addEventListener("click", () => {
    const rest = values.slice(most).map(draw);
    button.replaceWith(...rest);
    rest[0].focus();
  });
  return [...values.slice(0, most).map(draw), button];
}

/** A table without the columns that would be empty. */
function table(headings, values, cellsOf) {
  const rows = values.map(cellsOf);
  const filled = (_, column) => rows.some((cells) => cells[column]);
  const line = (tag, cells) =>
    element("tr", {}, cells.filter(filled).map((cell) => element(tag, {}, cell)));
  const whole = element("table", {}, line("th", headings), rows.map((cells) => line("td", cells)));
  return rows.length && element("div", { class: "scrolls", tabindex: 0 }, whole);
}

function code(text) {
  return text && element("code", {}, wrappable(text));
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
