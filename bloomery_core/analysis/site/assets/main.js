// The address's fragment is the selection, so links can be shared and Back works.
const search = document.getElementById("search");
const onlyPath = document.getElementById("only-path");
const withRows = document.getElementById("with-rows");
const projectTitle = document.title;

let selected, path;
let boxes = new Map();

function addressed() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1);
  }
}

function select() {
  const id = addressed();
  const wasInDetails = details.contains(document.activeElement);
  selected = itemCalled(id);
  path = selected && pathOf(selected);
  unfolded.clear();
  drawDetails(...(selected ? describe(selected, path) : id ? [missing(id)] : overview()));
  if (wasInDetails) details.focus({ preventScroll: true });

  const name = selected ? fullName(selected) : id && "Not found";
  document.title = name ? `${name} · ${projectTitle}` : projectTitle;
  document.getElementById("announcement").textContent = name || "Nothing is selected";
  markInCatalogue();
  redraw();
}

function litPath() {
  return path && (withRows.checked ? path : { ...path.values, values: path.values });
}

/** Draw the graph and bring the path into view, or else keep the card `steady` where it is. */
function redraw(steady) {
  const [before, focused] = [boxes.get(steady), focusedSpot()];
  const place = spots.filter((spot) => spot.card === focused?.card).indexOf(focused);
  ({ boxes, spots } = drawGraph(selected, litPath(), onlyPath.checked));
  if (before) {
    const { x, y } = boxes.get(steady);
    moveTo(view.x + (before.x - x) * view.scale, view.y + (before.y - y) * view.scale, view.scale);
  } else {
    fitReadably();
  }
  const ids = [focused?.id, selected?.id, focused?.card.id, selected?.card.id];
  const candidates = [
    steady && spots.filter((spot) => spot.card === steady)[place],
    ...ids.map((id) => id && spots.find((spot) => spot.id === id)),
  ];
  const stop = candidates.find(Boolean) ?? spots[0];
  makeTabStop(stop);
  if (focused) stop.element.focus({ preventScroll: true });
}

function fitReadably() {
  const lit = path ? [...cardsOf(litPath().ids)].map((card) => boxes.get(card)) : [...boxes.values()];
  const anchor = selected ? (spots.find(({ id }) => id === selected.id) ?? boxes.get(selected.card)) : spots[0];
  fit(lit, path ? SMALLEST_WHOLE : SMALLEST_OVERVIEW, anchor);
}

function markInCatalogue() {
  for (const link of catalogue.querySelectorAll("a")) {
    link.classList.toggle("selected", link.dataset.id === selected?.id);
  }
}

function showMatches() {
  drawCatalogue(search.value);
  markInCatalogue();
}

function step(by) {
  const stops = [search, ...catalogue.querySelectorAll("summary, details[open] :is(a, button)")];
  const from = stops.indexOf(document.activeElement);
  stops[from + by + (from === 0 && by > 0 && search.value ? 1 : 0)]?.focus();
}

function clear() {
  if (search.value) {
    if (catalogue.contains(document.activeElement)) search.focus();
    search.value = "";
    showMatches();
  }
  if (location.hash) location.hash = "";
}

/** The fragment is taken, so a skip link moves the focus itself. */
function onSkip(target, skip) {
  document.querySelector(`.skip[href="#${target}"]`).addEventListener("click", (event) => {
    event.preventDefault();
    skip();
  });
}

addEventListener("hashchange", select);
addEventListener("keydown", (event) => {
  const isInCatalogue = document.activeElement.closest("nav");
  if (event.key === "/" && document.activeElement !== search) search.select();
  else if (event.key === "Enter" && document.activeElement === search) catalogue.querySelector("a")?.click();
  else if (event.key === "Escape") clear();
  else if (event.key === "ArrowDown" && isInCatalogue) step(1);
  else if (event.key === "ArrowUp" && isInCatalogue) step(-1);
  else return;
  event.preventDefault();
});
onSkip("viewport", () => focusSpot(spots.find((spot) => spot.element.tabIndex === 0)));
onSkip("details", () => details.focus());
search.addEventListener("input", showMatches);
for (const option of [onlyPath, withRows]) option.addEventListener("change", () => redraw());
document.getElementById("zoom-in").addEventListener("click", () => zoomBy(ZOOM_STEP));
document.getElementById("zoom-out").addEventListener("click", () => zoomBy(1 / ZOOM_STEP));
document.getElementById("fit").addEventListener("click", () => fit([...boxes.values()]));
new ResizeObserver(() => {
  fitReadably();
  if (document.activeElement.matches("#canvas :focus-visible")) reveal(focusedSpot());
}).observe(viewport);

onlyPath.checked = project.cards.length > CROWDED;
drawCatalogue("");
select();
