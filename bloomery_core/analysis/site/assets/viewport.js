// Panning and zooming of the graph.
const viewport = document.getElementById("viewport");
const canvas = document.getElementById("canvas");

const MARGIN = 28;
const [SMALLEST_OVERVIEW, SMALLEST_WHOLE, SMALLEST_READABLE] = [0.45, 0.6, 0.8];
const ZOOM_STEP = 1.3;
const view = { x: 0, y: 0, scale: 1 };

function moveTo(x, y, scale) {
  Object.assign(view, { x, y, scale });
  canvas.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
}

function zoomBy(factor, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  const scale = Math.min(2, Math.max(0.03, view.scale * factor));
  const ratio = scale / view.scale;
  moveTo(x - (x - view.x) * ratio, y - (y - view.y) * ratio, scale);
}

/** Show all of `boxes`. If that would be smaller than `smallest`, show those around `anchor` readably. */
function fit(boxes, smallest = 0, anchor = boxes[0]) {
  if (!boxes.length) return;
  const axes = [
    ["x", "width", viewport.clientWidth],
    ["y", "height", viewport.clientHeight],
  ].map(([start, size, room]) => ({
    from: Math.min(...boxes.map((box) => box[start])),
    to: Math.max(...boxes.map((box) => box[start] + box[size])),
    middle: anchor[start] + anchor[size] / 2,
    room,
  }));
  const fitting = axes.map(({ from, to, room }) => (room - 2 * MARGIN) / (to - from));
  const whole = Math.min(1, ...fitting);
  const scale = whole < smallest ? SMALLEST_READABLE : whole;
  const [x, y] = axes.map(({ from, to, middle, room }, axis) => {
    if (fitting[axis] >= scale) return (room - (from + to) * scale) / 2;
    const centred = room / 2 - middle * scale;
    return Math.min(MARGIN - from * scale, Math.max(room - MARGIN - to * scale, centred));
  });
  moveTo(x, y, scale);
}

/** Move no further than it takes to show `box`, and zoom in if the scale is below `smallest`. */
function reveal(box, smallest = SMALLEST_WHOLE) {
  if (view.scale < smallest) zoomBy(SMALLEST_READABLE / view.scale);
  const inside = (offset, start, size, room) =>
    Math.max(MARGIN - start * view.scale, Math.min(offset, room - MARGIN - (start + size) * view.scale));
  const x = inside(view.x, box.x, box.width, viewport.clientWidth);
  moveTo(x, inside(view.y, box.y, box.height, viewport.clientHeight), view.scale);
}

viewport.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const { left, top } = viewport.getBoundingClientRect();
    // Browsers report a pinch as a turn of the wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) {
      zoomBy(Math.exp(-event.deltaY / 200), event.clientX - left, event.clientY - top);
    } else {
      moveTo(view.x - event.deltaX, view.y - event.deltaY, view.scale);
    }
  },
  { passive: false },
);

viewport.addEventListener("pointerdown", (press) => {
  const start = { ...view };
  const dragging = new AbortController();
  const drag = (event) => {
    const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY];
    // Capturing the pointer swallows the click, so a steady hand must not count as a drag.
    if (Math.hypot(dx, dy) > 4) viewport.setPointerCapture(press.pointerId);
    if (viewport.hasPointerCapture(press.pointerId)) moveTo(start.x + dx, start.y + dy, view.scale);
  };
  addEventListener("pointermove", drag, { signal: dragging.signal });
  for (const end of ["pointerup", "pointercancel"]) {
    addEventListener(end, () => dragging.abort(), { signal: dragging.signal });
  }
});
