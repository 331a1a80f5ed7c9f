// The timeline: its tracks, what is in view, and what is selected.

const ROW_PIXELS = 19;
const IDLE_PIXELS = 38;
const AXIS_PIXELS = 26;
const FOLDED_ROWS = 5;
/** A slice that is jumped to is zoomed in on if it has less of the view than the first share, until it has the second. */
const [LEAST_SHARE_OF_VIEW, SHARE_OF_VIEW] = [0.01, 0.2];

class Timeline {
  constructor(data) {
    this.data = data;
    this.labels = data.labels.map((label) => ({ ...label, colour: colourOf(label, data.coloured) }));
    const rows = [];
    this.tracks = data.tracks.map((heading) => this.track(heading, rows));
    this.relations = new Relations(this.tracks, rows);
    this.details = new Details(this);
    this.search = new Search(this);
    this.axis = el("canvas");
    this.extent = el("span", { id: "extent" });
    this.tip = el("div", { class: "tip", hidden: "" });
    const listed = this.tracks.map(({ group, node }, index) => [
      group && group !== this.tracks[index - 1]?.group && el("div", { class: "group" }, group),
      node,
    ]);
    const events = { onkeydown: (event) => pressKey(this, event), onscroll: () => this.repaint() };
    const axis = el("div", { class: "track axis" }, this.extent, this.axis);
    this.node = el("div", { class: "tracks", tabindex: 0, role: "group", "aria-label": TIMELINE_HELP.join(" "), ...events }, axis, listed);
    new ResizeObserver(() => this.repaint()).observe(this.node);
    addEventListener("themechange", () => this.repaint());
    keepers.push(() => this.keep());
    this.show(...(data.steady?.[0] ?? data.extent));
    this.select(null);
  }

  /** Makes a track, and adds its rows to `all`. */
  track(heading, all) {
    const { name, kind } = heading;
    const track = { ...heading, rowPixels: kind === "idle" ? IDLE_PIXELS : ROW_PIXELS };
    const rows = bulk.rows.slice(all.length, all.length + heading.rows).map((row) => new Row(row, track, this.labels));
    all.push(...rows);
    // What is selected is a whole gap, and what is painted are its parts.
    if (kind === "idle") track.parts = rows.pop();
    const folded = Math.min(rows.length, kind === "python" ? 1 : FOLDED_ROWS);
    const title = rows.length > folded ? button("", () => track.unfold(track.shown === folded), { class: "bare" }) : el("span");
    track.rows = rows;
    track.canvas = el("canvas", { "data-track": name });
    track.unfold = (isOpen) => {
      track.shown = isOpen ? rows.length : folded;
      title.textContent = title.title = rows.length > folded ? `${name} ${isOpen ? "▴" : `▾ ${rows.length}`}` : name;
      if (rows.length > folded) title.setAttribute("aria-expanded", isOpen);
      track.canvas.style.height = `${track.shown * track.rowPixels}px`;
      this.repaint();
    };
    track.unfold(false);
    listenToMouse(this, track);
    track.node = el("div", { class: "track" }, title, track.canvas);
    return track;
  }

  keep() {
    const { from, to, selected, cursor, stretch } = this;
    const [search, top] = [this.search.state, this.node.scrollTop];
    return () => {
      this.search.restore(search);
      this.show(from, to);
      this.stretch = stretch;
      this.select(selected, cursor);
      this.node.scrollTop = top;
    };
  }

  /** The moment that was selected, if it is in view, or else the middle of the view. */
  centre() {
    return this.cursor >= this.from && this.cursor <= this.to ? this.cursor : (this.from + this.to) / 2;
  }

  isInView({ start, end }) {
    return end >= this.from && start <= this.to;
  }

  show(from, to) {
    const [first, last] = this.data.extent;
    const whole = Math.max(last - first, 100);
    const length = Math.min(Math.max(to - from, 100), whole);
    this.from = Math.max(first, Math.min(from, first + whole - length));
    this.to = this.from + length;
    this.extent.textContent = `${time(length)} in view`;
    this.repaint();
  }

  zoom(factor, around = this.centre()) {
    this.show(around - (around - this.from) * factor, around + (this.to - around) * factor);
  }

  move(share) {
    const shift = share * (this.to - this.from);
    this.show(this.from + shift, this.to + shift);
  }

  zoomTo({ start, end }) {
    const margin = Math.max((end - start) * 0.2, 50);
    this.show(start - margin, end + margin);
  }

  /** `cursor` is the moment that the keys Up and Down keep. */
  select(slice, cursor = slice ? (Math.max(slice.start, this.from) + Math.min(slice.end, this.to)) / 2 : undefined) {
    Object.assign(this, { selected: slice, cursor });
    // The panel's button that had the focus is about to go.
    if (this.details.node.contains(document.activeElement)) this.node.focus({ preventScroll: true });
    this.details.show(slice, this.stretch);
    this.search.count();
    this.repaint();
  }

  /** Selects a slice, and changes the view no more than it takes to see it. */
  bringToView(slice) {
    const width = this.to - this.from;
    const isTiny = slice.length > 0 && slice.length < LEAST_SHARE_OF_VIEW * width;
    const around = (length) => this.show(slice.middle - length / 2, slice.middle + length / 2);
    if (slice.length > width) this.zoomTo(slice);
    else if (isTiny) around(slice.length / SHARE_OF_VIEW);
    else if (slice.start < this.from || slice.end > this.to) around(width);
    this.select(slice);
    this.scrollTo(slice);
  }

  /** Scrolls the tracks, and not the page, until a row can be seen. */
  scrollTo({ track, row }) {
    const depth = track.rows.indexOf(row);
    if (depth >= track.shown) track.unfold(true);
    const top = track.node.offsetTop + depth * track.rowPixels;
    const { scrollTop, clientHeight } = this.node;
    if (top < scrollTop + AXIS_PIXELS || top + track.rowPixels > scrollTop + clientHeight) this.node.scrollTop = top - clientHeight / 2;
  }

  /** Goes where a link leads. `about` has the title and the facts of a stretch of time. */
  follow(link, about) {
    showPart("timeline");
    this.node.focus({ preventScroll: true });
    this.stretch = link.stretch && { start: link.stretch[0], end: link.stretch[1], ...about };
    this.search.findText("");
    if (link.labels) {
      this.search.follow(link);
    } else if (link.slice) {
      const slice = this.sliceAt(link);
      this.zoomTo(slice);
      this.bringToView(slice);
    } else if (link.stretch) {
      this.zoomTo(this.stretch);
      this.select(null);
    } else {
      this.node.scrollTop = this.tracks[link.track].node.offsetTop - 2 * AXIS_PIXELS;
    }
  }

  /** The slice whose ends are closest to a link's. It is a merged one if the span has no slice of its own. */
  sliceAt({ slice: [start, end], tracks, name }) {
    const candidates = tracks.flatMap((number) => this.tracks[number].rows).map((row) => row.nearest((start + end) / 2));
    const error = (slice) => Math.abs(slice.start - start) + Math.abs(slice.end - end) + (slice.label.name === name ? 0 : 0.5);
    return candidates.reduce((best, slice) => (error(slice) < error(best) ? slice : best));
  }

  /** The slow steps of a track, as the charts of the steps have them. */
  slowSteps(track) {
    const isOwn = (point) => point.cause && this.tracks[point.track] === track;
    const points = () => (results.steps?.charts ?? []).flatMap((chart) => chart.points.filter(isOwn));
    return (track.slowSteps ??= points().map((point) => ({ ...point, end: point.start + point.time })).sort((a, b) => a.start - b.start));
  }

  slowStep({ track, row, index, count }) {
    return track.kind === "steps" && count === 1 ? this.slowSteps(track).find(({ number }) => number === row.stepNumber(index)) : null;
  }

  repaint() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.paint();
    });
  }

  paint() {
    const style = getComputedStyle(this.node);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const palette = Object.assign(COLOURS.map(colour), { text: colour("text"), match: colour("match"), slow: colour("slow"), accent: colour("accent") });
    const view = { from: this.from, to: this.to, width: this.axis.clientWidth, palette };
    if (view.width === 0) return;
    paintAxis(this.axis, view, colour("soft"));
    const { scrollTop, clientHeight } = this.node;
    const isVisible = ({ node }) => node.offsetTop < scrollTop + 2 * clientHeight && node.offsetTop + node.offsetHeight > scrollTop;
    for (const track of this.tracks.filter(isVisible)) this.paintTrack(track, view);
  }

  paintTrack(track, view) {
    const { rowPixels, shown } = track;
    const pen = penOf(track.canvas, shown * rowPixels);
    const band = (stretch, opacity) => {
      const [left, width] = pixelsOf(stretch, view);
      Object.assign(pen, { fillStyle: view.palette.accent, globalAlpha: opacity });
      pen.fillRect(left, 0, stretch.end > stretch.start ? width : 1, shown * rowPixels);
      pen.globalAlpha = 1;
    };
    track.rows.slice(0, shown).forEach((row, depth) => {
      const top = depth * rowPixels;
      paintRow(pen, track.parts ?? row, view, top, rowPixels - 1);
      if (track.kind === "steps") underline(pen, this.slowSteps(track), view, view.palette.slow, top + rowPixels - 1);
      underline(pen, this.search.byRow.get(row) ?? [], view, view.palette.match, top + rowPixels - 1);
      if (row !== this.selected?.row) return;
      const [left, width] = pixelsOf(this.selected, view);
      Object.assign(pen, { strokeStyle: view.palette.text, lineWidth: 2 });
      pen.strokeRect(left, top + 1, width, rowPixels - 3);
    });
    if (this.stretch) band(this.stretch, 0.2);
    if (this.selected) band({ start: this.cursor, end: this.cursor }, 0.6);
  }
}

function timelineLegend({ labels, data }) {
  const isPainted = ({ kind }) => !["mark", "warm_up", "other_gap"].includes(kind);
  const has = (name) => labels.some((label) => isPainted(label) && COLOURS[label.colour] === name);
  const kinds = [
    ["other host work", "other"], ["launched, about to start", "faint"], ["unexplained", "unexplained"], ["GPU work", "gpu"], ["GPU copies", "copy"],
  ];
  const key = [...data.coloured.map((name, rank) => [shorten(name, 48), COLOURS[rank]]), ...kinds].filter(([, colour]) => has(colour));
  const hasSlowSteps = results.steps?.charts.some(({ points }) => points.some(({ cause, track }) => cause && track !== undefined));
  return legend(hasSlowSteps ? [...key, ["slow step", "slow"]] : key);
}

function timelinePart(data) {
  const timeline = new Timeline(data);
  links.timeline = (link, about) => jump(() => timeline.follow(link, about));
  const { search } = timeline;
  return [
    el("div", { class: "buttons" },
      button("Zoom in", () => timeline.zoom(0.5)),
      button("Zoom out", () => timeline.zoom(2)),
      button("Everything", () => timeline.show(...data.extent)),
      data.steady && [
        button("Steady steps", () => timeline.show(...data.steady[0])),
        button("A typical step", () => timeline.show(...data.steady[1])),
      ],
      el("span", { class: "search", role: "search" }, search.input, search.buttons, search.status)),
    timelineLegend(timeline),
    el("div", { class: "panes" }, timeline.node, timeline.details.node),
    timeline.tip,
    note(data.notes.join(" ")),
  ];
}

