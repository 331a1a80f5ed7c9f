// How the timeline's rows are painted.

const COLOURS = ["c0", "c1", "c2", "c3", "c4", "gpu", "copy", "plain", "other", "faint", "unexplained"];
const KIND_COLOURS = {
  kernel: "gpu", copy: "copy", host_gap: "other", queued_gap: "faint", unexplained_gap: "unexplained", warm_up: "faint", mark: "other",
};
const FONT = '11px system-ui, "Segoe UI", "DejaVu Sans", sans-serif';
/** A narrower slice is drawn as its share of a column of pixels, so that a GPU that is half idle never looks solid. */
const NARROW_PIXELS = 2;

function colourOf({ name, kind }, coloured) {
  const rank = ["section", "module", "operator", "frame", "host_gap"].includes(kind) ? coloured.indexOf(name) : -1;
  return rank >= 0 ? rank : COLOURS.indexOf(KIND_COLOURS[kind] ?? "plain");
}

/** Clears a canvas at the screen's resolution, and returns a pen that counts in CSS pixels. */
function penOf(canvas, height) {
  canvas.style.height = `${height}px`;
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: FONT, textBaseline: "middle" });
  return pen;
}

/** Paints the slices that are wide enough, and returns each colour's share of each column of pixels in the others. */
function paintWide(pen, row, { from, to, width, palette }, top, height) {
  const scale = width / (to - from);
  const shares = new Float32Array(Math.ceil(width + 1) * COLOURS.length);
  for (let index = row.from(from); index < row.size && row.starts[index] <= to; index++) {
    const label = row.allLabels[row.labels[index]];
    const left = Math.max((row.starts[index] - from) * scale, 0);
    const right = Math.min((row.ends[index] - from) * scale, width);
    if (right - left < NARROW_PIXELS && label.kind !== "mark") {
      for (let column = Math.floor(left); column <= right; column++) {
        const covered = Math.max(Math.min(right, column + 1) - Math.max(left, column), 1e-6);
        shares[column * COLOURS.length + label.colour] += covered * row.covers[index];
      }
      continue;
    }
    const size = Math.max(right - left - (right - left > 5 ? 1 : 0), NARROW_PIXELS);
    paintShare(pen, row, palette[label.colour], row.covers[index], [left, top, size, height]);
    const letters = Math.floor((right - left - 8) / 6.6);
    if (letters > 1) {
      const slice = new Slice(row, index);
      const isTight = row.track.kind === "steps" && slice.title.length > letters;
      const text = isTight ? String(row.stepNumber(index)) : slice.title;
      // Where a merged slice is mostly empty, the text stands on the page and not on the slice's colour.
      pen.fillStyle = row.covers[index] > 0.6 ? "#0b0e12" : palette.text;
      if (isTight ? text.length <= letters : letters > 3) pen.fillText(shorten(text, letters), left + 4, top + height / 2 + 0.5, right - left - 8);
    }
  }
  return shares;
}

/** On a GPU's track a share is a height, since a paler colour would look like another kind of work. */
function paintShare(pen, row, colour, share, [left, top, width, height]) {
  pen.fillStyle = colour;
  if (row.track.kind === "stream" || row.track.kind === "idle") {
    const size = Math.max(Math.min(share, 1) * height, 3);
    return pen.fillRect(left, top + height - size, width, size);
  }
  pen.globalAlpha = Math.min(0.25 + 0.75 * share, 1);
  pen.fillRect(left, top, width, height);
  pen.globalAlpha = 1;
}

function paintRow(pen, row, view, top, height) {
  const shares = paintWide(pen, row, view, top, height);
  for (let column = 0; column < view.width; column++) {
    const own = shares.subarray(column * COLOURS.length, (column + 1) * COLOURS.length);
    const total = own.reduce((sum, share) => sum + share);
    if (total > 0 && row.track.kind === "idle") {
      let bottom = top + height;
      own.forEach((share, colour) => {
        if (share === 0) return;
        pen.fillStyle = view.palette[colour];
        pen.fillRect(column, (bottom -= share * height), 1, share * height);
      });
    } else if (total > 0) {
      paintShare(pen, row, view.palette[own.indexOf(Math.max(...own))], total, [column, top, 1, height]);
    }
  }
}

/** The left end and the width of a time in pixels. What lies outside the view is cut off just past its edge. */
function pixelsOf({ start, end }, { from, to, width }) {
  const x = (at) => Math.max(-4, Math.min(((at - from) / (to - from)) * width, width + 4));
  return [x(start), Math.max(x(end) - x(start), NARROW_PIXELS)];
}

/** Puts a bar under each of `slices`, which are in order. */
function underline(pen, slices, view, colour, bottom) {
  pen.fillStyle = colour;
  let paintedTo = -Infinity;
  for (const slice of slices) {
    if (slice.end < view.from || slice.start > view.to) continue;
    const [left, width] = pixelsOf(slice, view);
    if (left + width < paintedTo + 0.5) continue;
    pen.fillRect(left, bottom - 4, width, 4);
    paintedTo = left + width;
  }
}

/** A moment, with the digits that tell it from one that is `step` later. */
function moment(ns, step, whole) {
  const [size, unit] = unitOf(whole);
  return `${(ns / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)))} ${unit}`;
}

function paintAxis(canvas, { from, to, width }, colour) {
  const pen = penOf(canvas, 20);
  const least = Math.max(((to - from) * 110) / width, 1);
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((size) => size >= least);
  pen.fillStyle = colour;
  for (let tick = Math.ceil(from / step) * step; tick <= to; tick += step) {
    const left = ((tick - from) / (to - from)) * width;
    pen.fillRect(left, 6, 1, 14);
    pen.fillText(moment(tick, step, to), left + 4, 11);
  }
}

