// The graph is one stop for Tab. Within it the arrows move the focus, and the view follows.
const PAN_STEP = 80;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Each line of each card, down one column of cards after another. */
let spots = [];

function focusedSpot() {
  return spots.find((spot) => spot.element === document.activeElement);
}

function makeTabStop(stop) {
  for (const spot of spots) spot.element.tabIndex = spot === stop ? 0 : -1;
}

function focusSpot(spot) {
  if (!spot) return;
  spot.element.focus({ preventScroll: true });
  reveal(spot);
  spot.element.scrollIntoView({ block: "nearest" });
}

/** The nearest line to one side: of those that a lit edge leads to, or any edge, or else of all. */
function beside(from, side) {
  const isBeyond = (spot) => (side > 0 ? spot.x >= from.x + from.width : spot.x + spot.width <= from.x);
  const own = from.id === from.card.id ? spots.filter((spot) => spot.card === from.card) : [from];
  const links = own.flatMap((spot) => spot.links);
  const ranks = [2, 1, 0].map((rank) => links.filter((link) => link.rank === rank).map((link) => link.spot));
  const choices = [...ranks, spots].map((some) => some.filter(isBeyond)).find((some) => some.length);
  const distance = (spot) => Math.hypot(spot.x - from.x, spot.y - from.y);
  return choices?.reduce((best, spot) => (distance(spot) < distance(best) ? spot : best));
}

function spotAfter(key, from) {
  const at = spots.indexOf(from);
  const isHead = (spot) => spot.id === spot.card.id;
  if (key === "ArrowLeft" || key === "ArrowRight") return beside(from, ARROWS[key][0]);
  if (key === "ArrowUp" || key === "ArrowDown") return spots[at + ARROWS[key][1]];
  if (key === "PageUp") return spots.slice(0, at).findLast(isHead);
  if (key === "PageDown") return spots.slice(at + 1).find(isHead);
  return key === "Home" ? spots[0] : spots.at(-1);
}

canvas.addEventListener("keydown", (event) => {
  const { key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (ARROWS[key] && event.shiftKey) {
    moveTo(view.x - ARROWS[key][0] * PAN_STEP, view.y - ARROWS[key][1] * PAN_STEP, view.scale);
  } else if (ARROWS[key] || ["PageUp", "PageDown", "Home", "End"].includes(key)) {
    focusSpot(spotAfter(key, focusedSpot()) ?? focusedSpot());
  } else if (["+", "=", "-"].includes(key)) {
    zoomBy(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP);
    reveal(focusedSpot(), 0);
  } else {
    return;
  }
  event.preventDefault();
});

canvas.addEventListener("focusin", ({ target }) => {
  makeTabStop(focusedSpot());
  // What is being clicked must stay under the pointer.
  if (target.matches(":focus-visible")) reveal(focusedSpot());
});
