// The lineage graph. dagre places the cards, and edges run from row to row.
const [CARD_WIDTH, HEAD_HEIGHT, ROW_HEIGHT] = [196, 34, 21]; // as in page.css
const [RANK_GAP, CARD_GAP, ISLAND_GAP] = [64, 14, 48];
const ROWS_AT_REST = 7;
const CROWDED = 40; // cards; with more, rows that are not on the path stay folded

const unfolded = new Set();

/** Draw the project, or only `path`. Returns the box of each card drawn. */
function drawGraph(selected, path, onlyPath) {
  const lit = cardsOf(path?.ids ?? []);
  const cards = project.cards.filter((card) => !path || !onlyPath || lit.has(card));
  const atRest = cards.length > CROWDED || (path && onlyPath) ? 0 : ROWS_AT_REST;
  const boxes = new Map(cards.map((card) => [card, boxOf(card, path, atRest)]));
  const drawn = (path && onlyPath ? [...path.edges] : edges)
    .map((edge) => ({ edge, from: items.get(edge.src).card, to: items.get(edge.dst).card }))
    .filter(({ edge, from, to }) => from !== to || (path?.edges.has(edge) && items.get(edge.dst).row));
  const routes = layOut(boxes, drawn.filter(({ from, to }) => from !== to));

  // Edges between folded rows coincide. A lit one is drawn last, and wins.
  const curves = new Map();
  for (const { edge, from, to } of drawn) {
    const [start, end] = [boxes.get(from), boxes.get(to)];
    const first = { x: start.x + start.width, y: heightOf(edge.src, start) };
    const last = { x: end.x, y: heightOf(edge.dst, end) };
    const shape = from === to ? loop(first, last.y) : curve([first, ...routes(from, to), last]);
    curves.set(shape, curves.get(shape) || path?.edges.has(edge));
  }
  const lines = [...curves]
    .sort(([, a], [, b]) => Number(a) - Number(b))
    .map(([d, isLit]) => element("path", { d, class: isLit ? "lit" : "" }));
  canvas.classList.toggle("has-path", Boolean(path));
  canvas.replaceChildren(
    element("svg", { "aria-hidden": true }, lines),
    ...[...boxes].map(([card, box]) => cardElement(card, box, selected, path, lit.has(card))),
  );
  return boxes;
}

function boxOf(card, path, atRest) {
  const fitsWhole = unfolded.has(card) || (atRest && card.rows.length <= atRest + 1);
  const rows = card.rows.filter((row, index) => fitsWhole || index < atRest || path?.ids.has(row.id));
  const folded = rows.length ? card.rows.length - rows.length : 0;
  const height = HEAD_HEIGHT + (rows.length + Math.sign(folded)) * ROW_HEIGHT;
  return { width: CARD_WIDTH, height, rows, folded };
}

/** Where an edge meets a card: at its row, at the line of folded rows, or at the heading. */
function heightOf(id, box) {
  if (!items.get(id).row || !box.rows.length) return box.y + HEAD_HEIGHT / 2;
  const index = box.rows.findIndex((row) => row.id === id);
  return box.y + HEAD_HEIGHT + ((index < 0 ? box.rows.length : index) + 0.5) * ROW_HEIGHT;
}

/** Set `x` and `y` on each box. Returns the bends of the edges between two cards. */
function layOut(boxes, drawn) {
  const whole = new dagre.graphlib.Graph();
  for (const [card, { width, height }] of boxes) whole.setNode(card.id, { width, height });
  for (const { from, to } of drawn) whole.setEdge(from.id, to.id, {});

  // Unconnected parts are laid out apart and packed, or a large project would be one tall strip.
  const islands = dagre.graphlib.alg.components(whole).map((ids) => {
    const island = new dagre.graphlib.Graph();
    island.setGraph({ rankdir: "LR", ranksep: RANK_GAP, nodesep: CARD_GAP, edgesep: CARD_GAP });
    for (const id of ids) island.setNode(id, whole.node(id));
    for (const edge of ids.flatMap((id) => whole.outEdges(id))) island.setEdge(edge, whole.edge(edge));
    dagre.layout(island);
    return island;
  });
  for (const { island, left, top } of packed(islands)) {
    for (const id of island.nodes()) {
      const { x, y, width, height } = island.node(id);
      const corner = { x: left + x - width / 2, y: top + y - height / 2 };
      Object.assign(boxes.get(items.get(id).card), corner);
    }
    for (const edge of island.edges()) {
      // dagre gives a point in each gap and in each column. Edges pass level through the columns.
      const inColumns = island.edge(edge).points.filter((_, index) => index % 2 === 0).slice(1, -1);
      island.edge(edge).bends = inColumns.flatMap(({ x, y }) =>
        [-1, 1].map((side) => ({ x: left + x + (side * CARD_WIDTH) / 2, y: top + y })),
      );
    }
  }
  return (from, to) => whole.edge(from.id, to.id).bends;
}

/** Place islands in columns, largest first, so that together they have the viewport's shape. */
function* packed(islands) {
  const sizeOf = (island) => [island.graph().width + ISLAND_GAP, island.graph().height + ISLAND_GAP];
  const area = islands.map(sizeOf).reduce((sum, [width, height]) => sum + width * height, 0);
  const limit = Math.sqrt((area * viewport.clientHeight) / viewport.clientWidth);
  let [left, top, right] = [0, 0, 0];
  for (const island of islands.sort((a, b) => b.nodeCount() - a.nodeCount())) {
    if (top > Math.max(limit, viewport.clientHeight)) [left, top] = [right + ISLAND_GAP, 0];
    yield { island, left, top };
    const [width, height] = sizeOf(island);
    [right, top] = [Math.max(right, left + width), top + height];
  }
}

function curve([start, ...points]) {
  let previous = start;
  const segments = points.map((point) => {
    const middle = (previous.x + point.x) / 2;
    const segment = `C${middle},${previous.y} ${middle},${point.y} ${point.x},${point.y}`;
    previous = point;
    return segment;
  });
  return `M${start.x},${start.y}${segments.join("")}`;
}

/** From one row of a card to another, which an expression computes from it. */
function loop({ x, y }, endY) {
  const reach = x + RANK_GAP / 3;
  return `M${x},${y}C${reach},${y} ${reach},${endY} ${x},${endY}`;
}

function cardElement(card, box, selected, path, isLit) {
  const line = (kind, { id, name }, note) =>
    linkTo(
      id,
      { class: classes(kind, { lit: path?.ids.has(id), selected: id === selected?.id }), title: name },
      element("span", {}, name),
      element("small", {}, note),
    );
  const more = box.folded && element("button", { class: "row" }, `${box.folded} more`);
  if (more) {
    more.addEventListener("click", () => {
      unfolded.add(card);
      redraw(card);
    });
  }
  return element(
    "div",
    { class: classes(`card ${card.kind}`, { lit: isLit }), style: `left: ${box.x}px; top: ${box.y}px` },
    line("head", card, card.kind),
    box.rows.map((row) => line("row", row, row.type)),
    more,
  );
}
