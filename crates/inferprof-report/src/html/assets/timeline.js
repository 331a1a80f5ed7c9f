// The timeline: what is in view, what is selected, and the mouse and keys that change them.

const ROW_PIXELS = 19;
const IDLE_PIXELS = 38;
const FOLDED_ROWS = 5;
const KIND_NAMES = {
  warm_up: "warm-up step", frame: "Python function", call: "call into the driver", kernel: "GPU work", copy: "GPU copy",
  host_gap: "The GPU waits for the host", queued_gap: "The GPU is idle", unexplained_gap: "The GPU is idle",
};
const TIMELINE_HELP =
  "Click a span for its details, and double-click to zoom to it. Drag to move, and hold Ctrl and scroll to zoom. " +
  "With the keyboard: arrows select, Enter zooms to the selection, + and − zoom, A and D move, 0 shows all.";

class Timeline {
  constructor(data) {
    this.data = data;
    this.labels = data.labels.map((label) => ({ ...label, colour: colourOf(label, data.coloured) }));
    const rows = encodedRows.map((row, number) => new Row(row, number));
    this.tracks = data.tracks.map((track) => this.track(track, rows.splice(0, track.rows)));
    this.axis = el("canvas");
    this.extent = el("span", { id: "extent" });
    this.detail = el("div", { class: "detail", "aria-live": "polite" }, el("span", { class: "soft" }, TIMELINE_HELP));
    this.tip = el("div", { class: "tip", hidden: "" });
    const listed = this.tracks.map(({ group, node }, index) => [
      group && group !== this.tracks[index - 1]?.group && el("div", { class: "group" }, group),
      node,
    ]);
    const events = { onkeydown: (event) => this.press(event), onscroll: () => this.repaint() };
    const axis = el("div", { class: "track axis" }, this.extent, this.axis);
    this.node = el("div", { class: "tracks", tabindex: 0, role: "group", "aria-label": TIMELINE_HELP, ...events }, axis, listed);
    new ResizeObserver(() => this.repaint()).observe(this.node);
    addEventListener("themechange", () => this.repaint());
    this.show(...(data.steady?.[0] ?? [0, data.length]));
  }

  track({ group, name }, rows) {
    const isIdle = this.labels[rows[0].labels[0]].kind.endsWith("gap");
    const folded = Math.min(rows.length, name === "Python" ? 1 : FOLDED_ROWS);
    const track = { group, rows, isIdle, shown: folded, rowPixels: isIdle ? IDLE_PIXELS : ROW_PIXELS };
    const title = rows.length > folded ? button("", () => track.unfold(track.shown === folded), { class: "bare" }) : el("span");
    track.canvas = el("canvas", { "data-track": name });
    track.unfold = (isOpen) => {
      track.shown = isOpen ? rows.length : folded;
      title.textContent = title.title = rows.length > folded ? `${name} ${isOpen ? "▴" : `▾ ${rows.length}`}` : name;
      if (rows.length > folded) title.setAttribute("aria-expanded", isOpen);
      track.canvas.style.height = `${track.shown * track.rowPixels}px`;
      this.repaint();
    };
    track.unfold(false);
    this.listen(track);
    track.node = el("div", { class: "track" }, title, track.canvas);
    return track;
  }

  listen(track) {
    const { canvas } = track;
    const momentAt = (event) => this.from + (event.offsetX / canvas.clientWidth) * (this.to - this.from);
    const perPixel = () => (this.to - this.from) / canvas.clientWidth;
    const under = (event) => {
      const row = track.rows[Math.floor(event.offsetY / track.rowPixels)];
      const index = row?.nearest(momentAt(event));
      return row && row.distance(index, momentAt(event)) <= 3 * perPixel() ? { track, row, index } : null;
    };
    let grip = null;
    fill(canvas, {
      onpointerdown: (event) => {
        grip = { x: event.clientX, from: this.from, to: this.to, hasMoved: false };
        canvas.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) => {
        if (!grip || !event.buttons) return this.hint(under(event), event);
        grip.hasMoved ||= Math.abs(event.clientX - grip.x) > 3;
        const shift = (grip.x - event.clientX) * perPixel();
        if (grip.hasMoved) this.show(grip.from + shift, grip.to + shift);
      },
      onpointerleave: () => this.hint(null),
      onclick: (event) => !grip?.hasMoved && under(event) && this.select(under(event)),
      ondblclick: (event) => under(event) && this.zoomTo(under(event)),
      onwheel: (event) => {
        if (event.ctrlKey || event.metaKey) this.zoom(2 ** Math.max(-1, Math.min(1, event.deltaY / 150)), momentAt(event));
        else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.move(event.deltaX / canvas.clientWidth);
        else return;
        event.preventDefault();
      },
    }, []);
  }

  hint(slice, event) {
    this.tip.hidden = !slice;
    if (!slice) return;
    const { row, index } = slice;
    this.tip.textContent = `${shorten(this.labels[row.labels[index]].name, 120)}, ${time(row.ends[index] - row.starts[index])}`;
    this.tip.style.left = `${Math.min(event.clientX + 12, innerWidth - this.tip.offsetWidth - 24)}px`;
    this.tip.style.top = `${event.clientY + 16}px`;
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || (event.target !== this.node && event.key === "Enter")) return;
    const action = {
      "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), w: () => this.zoom(0.5),
      "-": () => this.zoom(2), s: () => this.zoom(2),
      a: () => this.move(-0.2), d: () => this.move(0.2), 0: () => this.show(0, this.data.length),
      arrowleft: () => this.walk(-1, 0), arrowright: () => this.walk(1, 0),
      arrowup: () => this.walk(0, -1), arrowdown: () => this.walk(0, 1),
      enter: () => this.selected && this.zoomTo(this.selected),
    }[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  walk(along, down) {
    const rows = this.tracks.flatMap((track) => track.rows.slice(0, track.shown).map((row) => ({ track, row })));
    const now = this.selected;
    const next = now ? (rows[rows.findIndex(({ row }) => row === now.row) + down] ?? now) : rows[0];
    const index = now && along ? Math.max(0, Math.min(now.index + along, now.row.size - 1)) : next.row.nearest(this.centre());
    this.select({ ...next, index });
    const [start, end] = [next.row.starts[index], next.row.ends[index]];
    if (end < this.from || start > this.to) this.move((start - this.from) / (this.to - this.from) - 0.4);
    next.track.node.scrollIntoView({ block: "nearest" });
  }

  /** The middle of what is in view of the selection, or else of the view. */
  centre() {
    const { row, index } = this.selected ?? {};
    const [start, end] = [Math.max(row?.starts[index], this.from), Math.min(row?.ends[index], this.to)];
    return start <= end ? (start + end) / 2 : (this.from + this.to) / 2;
  }

  show(from, to) {
    const whole = Math.max(this.data.length, 100);
    const length = Math.min(Math.max(to - from, 100), whole);
    this.from = Math.max(0, Math.min(from, whole - length));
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

  zoomTo({ row, index }) {
    const margin = Math.max((row.ends[index] - row.starts[index]) * 0.2, 50);
    this.show(row.starts[index] - margin, row.ends[index] + margin);
  }

  select(slice) {
    this.selected = slice;
    const { row, index } = slice;
    const { name, kind, category, path, colour } = this.labels[row.labels[index]];
    const [length, isMerged] = [row.ends[index] - row.starts[index], row.counts[index] > 1];
    const facts = [
      ["Kind", KIND_NAMES[kind] ?? kind],
      isMerged && ["Aggregated", `${count(row.counts[index])} spans, which cover ${percent(row.covers[index])} of it; this name has most of their time`],
      kind !== "mark" && ["Duration", time(length)],
      ["Start", moment(row.starts[index], Math.max(length / 10, 1), row.starts[index])],
      path && path !== name && [kind === "section" ? "Path" : "In the section", path],
      category && ["Category", category],
      ...(this.data.details[`${row.number}:${index}`] ?? []),
    ];
    const toSection = ["section", "operator", "host_gap"].includes(kind) && ((path && links.section(path)) || links.section(name));
    this.detail.replaceChildren(
      el("div", {}, swatch(COLOURS[colour]), el("strong", {}, name)),
      el("dl", {}, facts.filter(Boolean).map(([key, value]) => [el("dt", {}, key), el("dd", {}, value)])),
      el("div", { class: "buttons" }, button("Zoom to it", () => this.zoomTo(slice)), toSection && button("Show its section", toSection)),
    );
    this.repaint();
  }

  /** A function that shows the longest slice of this section, if there is any. */
  longestCall(path, name) {
    const isOwn = this.labels.map((label) => (label.kind === "section" ? label.path === path : label.kind === "operator" && label.name === name));
    let [best, longest] = [null, -1];
    for (const track of this.tracks) {
      for (const row of track.rows) {
        row.labels.forEach((label, index) => {
          const length = (row.ends[index] - row.starts[index]) / row.counts[index];
          if (isOwn[label] && length > longest) [best, longest] = [{ track, row, index }, length];
        });
      }
    }
    return best && (() => {
      if (best.track.rows.indexOf(best.row) >= best.track.shown) best.track.unfold(true);
      this.select(best);
      this.zoomTo(best);
      best.track.node.scrollIntoView({ block: "nearest" });
      reveal(this.node);
    });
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
    const view = { from: this.from, to: this.to, width: this.axis.clientWidth, labels: this.labels, palette: COLOURS.map(colour) };
    if (view.width === 0) return;
    paintAxis(this.axis, view, colour("soft"));
    const { scrollTop, clientHeight } = this.node;
    const isVisible = ({ node }) => node.offsetTop < scrollTop + 2 * clientHeight && node.offsetTop + node.offsetHeight > scrollTop;
    for (const { canvas, rows, shown, rowPixels, isIdle } of this.tracks.filter(isVisible)) {
      const pen = penOf(canvas, shown * rowPixels);
      rows.slice(0, shown).forEach((row, depth) => {
        paintRow(pen, row, view, depth * rowPixels, rowPixels - 1, isIdle);
        if (row !== this.selected?.row) return;
        const x = (at) => Math.max(-4, Math.min(((at - view.from) / (view.to - view.from)) * view.width, view.width + 4));
        const [left, right] = [x(row.starts[this.selected.index]), x(row.ends[this.selected.index])];
        Object.assign(pen, { strokeStyle: colour("text"), lineWidth: 2 });
        pen.strokeRect(left, depth * rowPixels + 1, Math.max(right - left, 2), rowPixels - 3);
      });
    }
  }
}

function timelinePart(data) {
  const timeline = new Timeline(data);
  links.longestCall = (path, name) => timeline.longestCall(path, name);
  const has = (name) => timeline.labels.some(({ kind, colour }) => kind !== "mark" && kind !== "warm_up" && COLOURS[colour] === name);
  const kinds = [
    ["other host work", "other"], ["launched, about to start", "faint"], ["unexplained", "unexplained"], ["GPU work", "gpu"], ["GPU copies", "copy"],
  ];
  const key = [...data.coloured.map((name, rank) => [shorten(name, 48), COLOURS[rank]]), ...kinds].filter(([, colour]) => has(colour));
  return [
    el("div", { class: "buttons" },
      button("Zoom in", () => timeline.zoom(0.5)),
      button("Zoom out", () => timeline.zoom(2)),
      button("Everything", () => timeline.show(0, data.length)),
      data.steady && [
        button("Steady steps", () => timeline.show(...data.steady[0])),
        button("A typical step", () => timeline.show(...data.steady[1])),
      ]),
    legend(key), timeline.node, timeline.detail, timeline.tip, note(data.notes.join(" ")),
  ];
}

