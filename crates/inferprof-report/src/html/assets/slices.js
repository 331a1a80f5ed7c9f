// The timeline's rows and slices, and how slices relate: by launch, and by lying inside each other.

/** A merged slice has this mixture if there was no room to list what else it holds. */
const UNKNOWN_MIXTURE = -2;

class Row {
  constructor({ slices, merged, details }, track, labels) {
    Object.assign(this, { track, allLabels: labels, size: slices.length / 3 });
    [this.starts, this.ends] = [new Float64Array(this.size), new Float64Array(this.size)];
    this.labels = new Uint32Array(this.size);
    for (let index = 0, end = 0; index < this.size; index++) {
      this.starts[index] = end + slices[3 * index];
      end = this.ends[index] = this.starts[index] + slices[3 * index + 1];
      this.labels[index] = slices[3 * index + 2];
    }
    [this.counts, this.covers] = [new Uint32Array(this.size).fill(1), new Float32Array(this.size).fill(1)];
    this.mixtures = new Int32Array(this.size).fill(-1);
    for (let at = 0, index = 0; at < merged.length; at += 4) {
      index += merged[at];
      this.counts[index] = merged[at + 1];
      this.covers[index] = merged[at + 2] / 1000;
      this.mixtures[index] = merged[at + 3];
    }
    this.details = new Int32Array(this.size).fill(-1);
    for (let at = 0, index = 0; at < details.length; at += 2) this.details[(index += details[at])] = details[at + 1];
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

  nearest(moment) {
    const after = new Slice(this, Math.min(this.from(moment), this.size - 1));
    const before = new Slice(this, Math.max(after.index - 1, 0));
    return before.distance(moment) < after.distance(moment) ? before : after;
  }

  /** The slices that touch the time from `start` to `end`. */
  within(start, end) {
    const found = [];
    for (let index = this.from(start); index < this.size && this.starts[index] <= end; index++) found.push(new Slice(this, index));
    return found;
  }

  /** The number of a step, or of the first in a merged slice. */
  stepNumber(index) {
    let next = this.track.firstStep;
    this.numbers ??= Float64Array.from(this.counts, (steps) => (next += steps) - steps);
    return this.numbers[index];
  }
}

class Slice {
  constructor(row, index) {
    Object.assign(this, { row, index, track: row.track, start: row.starts[index], end: row.ends[index], count: row.counts[index] });
  }

  get label() {
    return this.row.allLabels[this.row.labels[this.index]];
  }

  get length() {
    return this.end - this.start;
  }

  get middle() {
    return (this.start + this.end) / 2;
  }

  get cover() {
    return this.row.covers[this.index];
  }

  get facts() {
    return results.timeline.details[this.row.details[this.index]] ?? [];
  }

  distance(moment) {
    return Math.max(this.start - moment, moment - this.end, 0);
  }

  is(other) {
    return this.row === other?.row && this.index === other.index;
  }

  /** A few words for a tooltip, a button or the slice itself. */
  get title() {
    const { name } = this.label;
    if (this.track.kind === "steps") {
      const first = this.row.stepNumber(this.index);
      return this.count > 1 ? `steps ${first} to ${first + this.count - 1}` : `${name} ${first}`;
    }
    if (this.count === 1) return name;
    const several = `${count(this.count)} ${{ idle: "gaps", stream: "activities" }[this.track.kind] ?? "spans"}`;
    return this.row.mixtures[this.index] === -1 ? `${several}: ${name}` : `${several}, most time in ${name}`;
  }

  /** The names in a merged slice besides the one with the most time. */
  get otherNames() {
    const mixture = this.row.mixtures[this.index];
    if (mixture === UNKNOWN_MIXTURE) return ["others that the page has no room to name"];
    const names = (bulk.mixtures[mixture] ?? []).map((label) => this.row.allLabels[label].name);
    return [...new Set(names)].filter((name) => name !== this.label.name);
  }
}

/** Knows which slices belong to which. */
class Relations {
  /** `rows` are numbered through all tracks. */
  constructor(tracks, rows) {
    Object.assign(this, { tracks, rows });
  }

  /** For each row, this maps the index of a slice to those at the other end of its launches. It is made on first use. */
  get launches() {
    if (this.known) return this.known;
    this.known = new Map(this.rows.map((row) => [row, new Map()]));
    const add = ([row, index], other) => {
      const ofRow = this.known.get(this.rows[row]);
      if (ofRow.has(index)) ofRow.get(index).push(other);
      else ofRow.set(index, [other]);
    };
    for (let at = 0, numbers = [0, 0, 0, 0]; at < bulk.launches.length; at += 4) {
      numbers = numbers.map((before, part) => before + bulk.launches[at + part]);
      const [work, call] = [numbers.slice(0, 2), numbers.slice(2)];
      add(work, call);
      add(call, work);
    }
    return this.known;
  }

  /** The call that launched some work, or the work that a call launched. */
  partners({ row, index }) {
    const found = this.launches.get(row).get(index) ?? [];
    return found.map(([other, position]) => new Slice(this.rows[other], position)).sort((a, b) => a.start - b.start);
  }

  rowsOf(owner, kind) {
    return this.tracks.filter((track) => track.owner === owner && track.kind === kind).flatMap((track) => track.rows);
  }

  /** The work that was launched while a slice of the host lasted. */
  launchedWithin({ track, start, end }) {
    const calls = this.rowsOf(track.owner, "driver").flatMap((row) => row.within(start, end));
    const work = calls.filter((call) => call.start >= start && call.end <= end).flatMap((call) => this.partners(call));
    return work.sort((a, b) => a.start - b.start).filter((slice, index) => !slice.is(work[index - 1]));
  }

  /** The slices of one kind that were open at a moment, from the outermost. */
  openAt(owner, kind, moment) {
    const nearest = this.rowsOf(owner, kind).map((row) => row.nearest(moment));
    return nearest.filter((slice) => slice.distance(moment) === 0 && slice.count === 1);
  }

  /** The work whose start ended a gap. */
  workAfter(gap) {
    const nearest = this.rowsOf(gap.track.owner, "stream").map((row) => row.nearest(gap.end));
    return nearest.find((slice) => slice.distance(gap.end) === 0);
  }
}

