// The lineage graph. dagre places the cards, and edges run from row to row.
const [HEAD_HEIGHT, ROW_HEIGHT] = [34, 21]; // as in page.css
const [CARD_WIDTH, WIDEST_CARD] = [176, 420];
const [RANK_GAP, CARD_GAP, ISLAND_GAP] = [56, 14, 48];
const ROWS_AT_REST = 7;
const CROWDED = 40; // cards; with more, rows that are not on the path stay folded

const unfolded = new Set();
const ruler = document.createElement("canvas").getContext("2d");
const FONT = getComputedStyle(document.body).fontFamily;

/** Draw the project, or only `path`. Returns the box of each card, and the spot of each line. */
function drawGraph(selected, path, onlyPath) {
  const lit = cardsOf(path?.ids ?? []);
  const cards = project.cards.filter((card) => !path || !onlyPath || lit.has(card));
  const atRest = cards.length > CROWDED || (path && onlyPath) ? 0 : ROWS_AT_REST;
  const boxes = new Map(cards.map((card) => [card, boxOf(card, path, atRest)]));
  const links = (path && onlyPath ? [...path.edges] : edges).map((edge) => ({
    edge,
    from: items.get(edge.src).card,
    to: items.get(edge.dst).card,
    // 2 where values pass on the path, 1 for the rest of the path, and 0 off it.
    rank: Number(path?.edges.has(edge) ?? 0) + Number(path?.values.edges.has(edge) ?? 0),
  }));
  // A lookup would push its entity into a later column than the other entities.
  const placing = links.filter(({ edge, from, to }) => from !== to && edge.decides !== "referential");
  const routes = layOut(boxes, placing);

  const middle = ({ x, width }) => Math.round(x + width / 2);
  const ordered = [...boxes].sort(([, a], [, b]) => middle(a) - middle(b) || a.y - b.y);
  const drawn = ordered.map(([card, box]) => cardElement(card, box, selected, path, lit.has(card)));
  canvas.classList.toggle("has-path", Boolean(path));
  canvas.replaceChildren(edgesElement(visible(links), boxes, routes), ...drawn);
  return { boxes, spots: ordered.flatMap(([, box]) => box.spots) };
}

/** Off the path, an edge that decides rows is drawn only where nothing else joins two cards. */
function visible(links) {
  const pair = ({ from, to }) => `${from.id} ${to.id}`;
  const joined = new Set(links.filter(({ edge }) => !edge.decides).map(pair));
  return links.filter((link) => {
    const { edge, from, to, rank } = link;
    if (from === to) return rank && items.get(edge.dst).row && edge.decides !== "rows";
    return rank || !edge.decides || (!joined.has(pair(link)) && joined.add(pair(link)));
  });
}

function edgesElement(links, boxes, routes) {
  // Edges between folded rows coincide. The highest in rank is drawn last, and wins.
  const curves = new Map();
  for (const { edge, from, to, rank } of links.sort((a, b) => a.rank - b.rank)) {
    const [start, end] = [spotOf(edge.src, boxes.get(from)), spotOf(edge.dst, boxes.get(to))];
    start.links.push({ spot: end, rank });
    end.links.push({ spot: start, rank });
    const [first, last] = [start, end].map(({ x, y, width, height }) => ({ x: x + width, y: y + height / 2 }));
    const isForward = end.x > first.x;
    const d = isForward ? curve([first, ...routes(from, to), { x: end.x, y: last.y }]) : loop(first, last);
    curves.delete(d);
    curves.set(d, classes("", { decides: edge.decides, lit: rank, "by-rows": rank === 1 }));
  }
  const lines = [...curves].map(([d, style]) => element("path", { d, class: style }));
  return element("svg", { "aria-hidden": true }, lines);
}

function boxOf(card, path, atRest) {
  const fitsWhole = unfolded.has(card) || (atRest && card.rows.length <= atRest + 1);
  const atFirst = new Set(fitsWhole ? card.rows : card.rows.slice(0, atRest));
  // What decides a table's rows reaches all of its columns, and its line of rows stands for those.
  const isImplied = ({ id, isRows }) =>
    !isRows && path.downstream.has(card.rows_id) && !path.upstream.has(id) && !path.values.ids.has(id);
  const rows = card.lines.filter((row) => atFirst.has(row) || (path?.ids.has(row.id) && !isImplied(row)));
  const folded = rows.length ? card.rows.length - rows.filter((row) => !row.isRows).length : 0;
  const height = HEAD_HEIGHT + (rows.length + Math.sign(folded)) * ROW_HEIGHT;
  const needed = Math.max(
    widthOf(card.name, "600 13px") + widthOf(card.kind, "11px"),
    ...rows.map((row) => widthOf(row.name, "12px") + widthOf(row.type ?? "", "11px")),
  );
  const width = 2 * Math.ceil(Math.min(WIDEST_CARD, Math.max(CARD_WIDTH, needed + 34)) / 2);
  return { width, height, rows, folded };
}

function widthOf(text, size) {
  ruler.font = `${size} ${FONT}`;
  return ruler.measureText(text).width;
}

/** Where an edge meets a card: at its row, at the line of folded rows, or at the heading. */
function spotOf(id, { spots, folded }) {
  return spots.find((spot) => spot.id === id) ?? spots.at(folded && !items.get(id).row.isRows ? -1 : 0);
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
  return (from, to) => whole.edge(from.id, to.id)?.bends ?? [];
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

/** Out of the right side of a card, and back into that of the same or an earlier one. */
function loop(start, end) {
  const reach = Math.max(start.x, end.x) + RANK_GAP / 3 + Math.min(RANK_GAP / 3, Math.abs(start.y - end.y) / 8);
  return `M${start.x},${start.y}C${reach},${start.y} ${reach},${end.y} ${end.x},${end.y}`;
}

/** Also sets the `spots` of the box. */
function cardElement(card, box, selected, path, isLit) {
  const line = (kind, { id, name, isRows }, note) => {
    const [lit, isSelected] = [path?.ids.has(id), id === selected?.id];
    const byRows = lit && !path.values.ids.has(id);
    const style = classes(kind, { lit, "by-rows": byRows, which: isRows, selected: isSelected });
    const state = lit && (byRows ? "on the path by rows" : "on the path");
    const label = [name, note, kind === "row" && `of ${card.name}`, state].filter(Boolean).join(" ");
    const attributes = { class: style, title: name, "aria-label": label, "aria-current": isSelected };
    return linkTo(id, attributes, element("span", {}, name), " ", element("small", {}, note));
  };
  const lines = [line("head", card, card.kind), ...box.rows.map((row) => line("row", row, row.type))];
  if (box.folded) {
    const lit = path?.downstream.has(card.rows_id);
    lines.push(element("button", { class: classes("row", { lit, "by-rows": lit }) }, `${box.folded} more`));
    lines.at(-1).addEventListener("click", () => {
      unfolded.add(card);
      redraw(card);
    });
  }
  const { x, y, width } = box;
  box.spots = lines.map((each, n) => {
    const [top, height] = n ? [HEAD_HEIGHT + (n - 1) * ROW_HEIGHT, ROW_HEIGHT] : [0, HEAD_HEIGHT];
    return { element: each, id: each.dataset.id, card, x, y: y + top, width, height, links: [] };
  });
  const byRows = isLit && !box.spots.some(({ id }) => path.values.ids.has(id));
  const style = `left: ${x}px; top: ${y}px; width: ${width}px`;
  return element("div", { class: classes(`card ${card.kind}`, { lit: isLit, "by-rows": byRows }), style }, lines);
}
