// The timeline's rows, and how they are painted.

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

class Row {
  constructor({ slices, merged }, number) {
    this.number = number;
    this.size = slices.length / 3;
    [this.starts, this.ends] = [new Float64Array(this.size), new Float64Array(this.size)];
    this.labels = new Uint32Array(this.size);
    for (let index = 0, end = 0; index < this.size; index++) {
      this.starts[index] = end + slices[3 * index];
      end = this.ends[index] = this.starts[index] + slices[3 * index + 1];
      this.labels[index] = slices[3 * index + 2];
    }
    [this.counts, this.covers] = [new Uint32Array(this.size).fill(1), new Float32Array(this.size).fill(1)];
    for (let at = 0; at < merged.length; at += 3) {
      this.counts[merged[at]] = merged[at + 1];
      this.covers[merged[at]] = merged[at + 2] / 1000;
    }
  }

  /** The first slice that does not end before `moment`. */
  from(moment) {
    let [low, high] = [0, this.size];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] < moment) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  distance(index, moment) {
    return Math.max(this.starts[index] - moment, moment - this.ends[index], 0);
  }

  nearest(moment) {
    const after = Math.min(this.from(moment), this.size - 1);
    return after > 0 && this.distance(after - 1, moment) < this.distance(after, moment) ? after - 1 : after;
  }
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

function paintRow(pen, row, { from, to, width, labels, palette }, top, height, isStacked) {
  const scale = width / (to - from);
  const shares = new Float32Array(Math.ceil(width + 1) * COLOURS.length);
  for (let index = row.from(from); index < row.size && row.starts[index] <= to; index++) {
    const label = labels[row.labels[index]];
    const left = Math.max((row.starts[index] - from) * scale, 0);
    const right = Math.min((row.ends[index] - from) * scale, width);
    if (right - left < NARROW_PIXELS && label.kind !== "mark") {
      for (let column = Math.floor(left); column <= right; column++) {
        const covered = Math.max(Math.min(right, column + 1) - Math.max(left, column), 1e-6);
        shares[column * COLOURS.length + label.colour] += covered * row.covers[index];
      }
      continue;
    }
    pen.fillStyle = palette[label.colour];
    pen.globalAlpha = 0.25 + 0.75 * row.covers[index];
    pen.fillRect(left, top, Math.max(right - left - (right - left > 5 ? 1 : 0), NARROW_PIXELS), height);
    pen.globalAlpha = 1;
    const letters = Math.floor((right - left - 8) / 6.6);
    if (letters > 3) {
      pen.fillStyle = "#0b0e12";
      const text = row.counts[index] > 1 ? `${count(row.counts[index])} spans` : label.name;
      pen.fillText(shorten(text, letters), left + 4, top + height / 2 + 0.5, right - left - 8);
    }
  }
  for (let column = 0; column < width; column++) {
    const own = shares.subarray(column * COLOURS.length, (column + 1) * COLOURS.length);
    const total = own.reduce((sum, share) => sum + share);
    if (total > 0 && isStacked) {
      let bottom = top + height;
      own.forEach((share, colour) => {
        if (share === 0) return;
        pen.fillStyle = palette[colour];
        pen.fillRect(column, (bottom -= share * height), 1, share * height);
      });
    } else if (total > 0) {
      pen.fillStyle = palette[own.indexOf(Math.max(...own))];
      pen.globalAlpha = Math.min(0.25 + 0.75 * total, 1);
      pen.fillRect(column, top, 1, height);
      pen.globalAlpha = 1;
    }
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

