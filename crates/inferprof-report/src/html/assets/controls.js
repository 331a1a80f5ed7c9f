// What the mouse and the keys do in the timeline.

const TIMELINE_HELP = [
  "Click a span or a gap for its details, and double-click to zoom to it. Drag to move, and hold Ctrl and scroll to zoom.",
  "With the keyboard: arrows select, Enter zooms to the selection, + and − zoom, A and D move, and 0 shows all. " +
    "/ finds a name, and N and P go to the next and the previous match.",
];

function listenToMouse(timeline, track) {
  const { canvas } = track;
  const perPixel = () => (timeline.to - timeline.from) / canvas.clientWidth;
  const momentAt = (event) => timeline.from + event.offsetX * perPixel();
  const under = (event) => {
    const slice = track.rows[Math.floor(event.offsetY / track.rowPixels)]?.nearest(momentAt(event));
    return slice?.distance(momentAt(event)) <= 3 * perPixel() ? slice : null;
  };
  let grip = null;
  fill(canvas, {
    onpointerdown: (event) => {
      grip = { x: event.clientX, from: timeline.from, to: timeline.to, hasMoved: false };
      canvas.setPointerCapture(event.pointerId);
    },
    onpointermove: (event) => {
      if (!grip || !event.buttons) return hint(timeline.tip, under(event), event);
      grip.hasMoved ||= Math.abs(event.clientX - grip.x) > 3;
      const shift = (grip.x - event.clientX) * perPixel();
      if (grip.hasMoved) timeline.show(grip.from + shift, grip.to + shift);
    },
    onpointerleave: () => hint(timeline.tip, null),
    onclick: (event) => !grip?.hasMoved && under(event) && timeline.select(under(event), momentAt(event)),
    ondblclick: (event) => under(event) && timeline.zoomTo(under(event)),
    onwheel: (event) => {
      if (event.ctrlKey || event.metaKey) timeline.zoom(2 ** Math.max(-1, Math.min(1, event.deltaY / 150)), momentAt(event));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) timeline.move(event.deltaX / canvas.clientWidth);
      else return;
      event.preventDefault();
    },
  }, []);
}

function hint(tip, slice, event) {
  tip.hidden = !slice;
  if (!slice) return;
  tip.textContent = tooltip(slice);
  tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24)}px`;
  const below = event.clientY + 16;
  tip.style.top = `${below + tip.offsetHeight > innerHeight ? event.clientY - tip.offsetHeight - 8 : below}px`;
}

function pressKey(timeline, event) {
  if (event.ctrlKey || event.metaKey || event.altKey || (event.target !== timeline.node && event.key === "Enter")) return;
  const action = {
    "+": () => timeline.zoom(0.5), "=": () => timeline.zoom(0.5), w: () => timeline.zoom(0.5),
    "-": () => timeline.zoom(2), s: () => timeline.zoom(2),
    a: () => timeline.move(-0.2), d: () => timeline.move(0.2), 0: () => timeline.show(...timeline.data.extent),
    arrowleft: () => walkAlong(timeline, -1), arrowright: () => walkAlong(timeline, 1),
    arrowup: () => walkDown(timeline, -1), arrowdown: () => walkDown(timeline, 1),
    enter: () => timeline.selected && timeline.zoomTo(timeline.selected),
    "/": () => timeline.search.input.select(), n: () => timeline.search.step(1), p: () => timeline.search.step(-1),
  }[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
}

function walkAlong(timeline, direction) {
  if (!timeline.selected) return walkDown(timeline, 1);
  const { row, index } = timeline.selected;
  const slice = new Slice(row, Math.max(0, Math.min(index + direction, row.size - 1)));
  if (!timeline.isInView(slice)) timeline.move((slice.start - timeline.from) / (timeline.to - timeline.from) - 0.4);
  timeline.select(slice);
}

/** Neither the moment nor the view changes. A row that has nothing in view is passed over. */
function walkDown(timeline, direction) {
  const rows = timeline.tracks.flatMap((track) => track.rows.slice(0, track.shown));
  const position = rows.indexOf(timeline.selected?.row);
  const ahead = direction > 0 || position < 0 ? rows.slice(position + 1) : rows.slice(0, position).reverse();
  const at = timeline.centre();
  const slice = ahead.map((row) => row.nearest(at)).find((nearest) => timeline.isInView(nearest));
  if (!slice) return;
  timeline.select(slice, at);
  timeline.scrollTo(slice);
}

