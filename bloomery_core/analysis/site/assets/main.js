// The address's fragment is the selection, so links can be shared and Back works.
const search = document.getElementById("search");
const onlyPath = document.getElementById("only-path");

let selected, path;
let boxes = new Map();

function select() {
  const fragment = new URLSearchParams(`id=${location.hash.slice(1)}`);
  selected = items.get(fragment.get("id"));
  path = selected && pathOf(selected);
  unfolded.clear();
  drawDetails(selected, path);
  markInCatalogue();
  redraw();
}

/** Draw the graph and bring the path into view, or else keep the card `steady` where it is. */
function redraw(steady) {
  const before = boxes.get(steady);
  boxes = drawGraph(selected, path, onlyPath.checked);
  if (before) {
    const { x, y } = boxes.get(steady);
    moveTo(view.x + (before.x - x) * view.scale, view.y + (before.y - y) * view.scale, view.scale);
  } else if (path) {
    const lit = [...cardsOf(path.ids)].map((card) => boxes.get(card));
    fit(lit, SMALLEST_READABLE, boxes.get(selected.card));
  } else {
    fit([...boxes.values()], boxes.size > CROWDED ? SMALLEST_READABLE : 0);
  }
}

function markInCatalogue() {
  for (const link of catalogue.querySelectorAll("a")) {
    link.classList.toggle("selected", link.dataset.id === selected?.id);
  }
}

function step(by) {
  const stops = [search, ...catalogue.querySelectorAll("details[open] a")];
  stops[stops.indexOf(document.activeElement) + by]?.focus();
}

addEventListener("hashchange", select);
addEventListener("keydown", (event) => {
  const isInCatalogue = document.activeElement.closest("nav");
  if (event.key === "/" && document.activeElement !== search) search.select();
  else if (event.key === "Enter" && document.activeElement === search) catalogue.querySelector("a")?.click();
  else if (event.key === "Escape" && document.activeElement !== search) location.hash = "";
  else if (event.key === "ArrowDown" && isInCatalogue) step(1);
  else if (event.key === "ArrowUp" && isInCatalogue) step(-1);
  else return;
  event.preventDefault();
});
search.addEventListener("input", () => {
  drawCatalogue(search.value);
  markInCatalogue();
});
onlyPath.addEventListener("change", () => redraw());
document.getElementById("zoom-in").addEventListener("click", () => zoomBy(1.3));
document.getElementById("zoom-out").addEventListener("click", () => zoomBy(1 / 1.3));
document.getElementById("fit").addEventListener("click", () => fit([...boxes.values()]));

onlyPath.checked = project.cards.length > CROWDED;
drawCatalogue("");
select();
