// What the panel beside the timeline says about the selection.

const KIND_NAMES = { warm_up: "warm-up step", frame: "Python function", call: "call into the driver", kernel: "GPU work", copy: "GPU copy" };
const MOST_LISTED = 6;
/** Of the Python functions that were open, this many of the innermost are listed. */
const FRAMES_LISTED = 2;

function factList(facts) {
  return el("dl", {}, facts.filter(Boolean).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

function startOf({ start, end }) {
  return ["Start", moment(start, Math.max((end - start) / 10, 1), start)];
}

function listed(names) {
  const more = names.length > MOST_LISTED ? ` and ${names.length - MOST_LISTED} more` : "";
  return names.slice(0, MOST_LISTED).map((name) => shorten(name, 60)).join(", ") + more;
}

function tooltip(slice) {
  const others = slice.otherNames.length > 0 ? `; also ${listed(slice.otherNames)}` : "";
  if (slice.count > 1) return `${shorten(slice.title, 120)}${others}. They cover ${percent(slice.cover)} of ${time(slice.length)}.`;
  return slice.track.kind === "idle" ? `Idle for ${time(slice.length)}: ${shorten(slice.title, 120)}` : `${shorten(slice.title, 120)}, ${time(slice.length)}`;
}

class Details {
  constructor(timeline) {
    Object.assign(this, { timeline, relations: timeline.relations });
    this.node = el("div", { class: "detail", role: "region", "aria-label": "Details", "aria-live": "polite", tabindex: 0 });
  }

  /** Shows a slice, or else a marked stretch of time, or else the help. */
  show(slice, stretch) {
    const content = slice ? this.ofSlice(slice) : stretch ? this.ofStretch(stretch) : TIMELINE_HELP.map(note);
    this.node.replaceChildren(el("div", {}, content));
    this.node.scrollTop = 0;
  }

  ofStretch(stretch) {
    return [el("strong", {}, stretch.title ?? "The marked time"), factList([["Duration", time(stretch.end - stretch.start)], startOf(stretch), ...(stretch.facts ?? [])])];
  }

  ofSlice(slice) {
    const isGap = slice.track.kind === "idle" && slice.count === 1;
    const { facts, lists, toSection } = isGap ? this.ofGap(slice) : this.ofSpan(slice);
    const zoom = button("Zoom to it", () => this.timeline.zoomTo(slice));
    return [
      el("div", { class: "title" }, !isGap && swatch(COLOURS[slice.label.colour]), el("strong", {}, isGap ? "The GPU is idle" : slice.title)),
      el("div", { class: "buttons" }, zoom, toSection && button("Show its section", toSection)),
      factList(facts),
      lists,
    ];
  }

  ofSpan(slice) {
    const { kind, name, category, path, signature } = slice.label;
    const isWork = slice.track.kind === "stream";
    const isSingle = slice.count === 1;
    const facts = [
      isSingle && ["Kind", KIND_NAMES[kind] ?? kind],
      kind !== "mark" && ["Duration", time(slice.length)],
      startOf(slice),
      !isSingle && ["Covered", percent(slice.cover)],
      slice.otherNames.length > 0 && ["Also holds", slice.otherNames.join(", ")],
      path && path !== name && [kind === "section" ? "Path" : "In the section", path],
      isSingle && category && [isWork ? "Class" : "Category", category],
      ...(this.timeline.slowStep(slice)?.facts ?? []),
      ...slice.facts,
    ];
    const fullName = isSingle && signature && [el("h3", {}, "Full name"), el("code", {}, signature)];
    return { facts, lists: [isWork ? this.launchOf(slice) : this.workOf(slice), fullName], toSection: this.sectionOf(slice) };
  }

  launchOf(work) {
    const calls = this.relations.partners(work);
    return [this.list("Launched by", calls), calls.length === 1 && this.list("Called from", this.stackAt(calls[0].track.owner, calls[0].middle))];
  }

  workOf(slice) {
    const isCall = slice.track.kind === "driver";
    const work = isCall ? this.relations.partners(slice) : this.relations.launchedWithin(slice);
    return [this.list("Launched", work), isCall && this.list("Called from", this.stackAt(slice.track.owner, slice.middle))];
  }

  ofGap(gap) {
    const parts = gap.track.parts.within(gap.start, gap.end).filter((part) => part.end > gap.start && part.start < gap.end);
    const next = this.relations.workAfter(gap);
    const [call] = next ? this.relations.partners(next) : [];
    const [longest] = parts.filter((part) => part.label.kind === "host_gap").sort((a, b) => b.length - a.length);
    const stack = call && longest ? this.stackAt(call.track.owner, longest.middle) : [];
    const section = stack.find((slice) => slice.track.kind === "sections");
    const { name, path } = gap.label;
    return {
      facts: [["Duration", time(gap.length)], startOf(gap), ["Cause", name], path && path !== name && ["In the section", path]],
      lists: [this.partsOf(gap, parts), this.list("In its longest part, the host was in", stack), this.list("Ended by", next ? [next] : [])],
      toSection: (section && this.sectionOf(section)) || this.sectionOf(gap),
    };
  }

  /** A merged part counts for the name that has most of its time, so with any the times are not exact. */
  partsOf(gap, parts) {
    const totals = new Map();
    for (const part of parts) {
      const length = (Math.min(part.end, gap.end) - Math.max(part.start, gap.start)) * part.cover;
      totals.set(part.label.name, { ...part.label, length: length + (totals.get(part.label.name)?.length ?? 0) });
    }
    const largest = [...totals.values()].sort((a, b) => b.length - a.length);
    const rest = largest.splice(MOST_LISTED);
    if (rest.length > 0) largest.push({ name: `${rest.length} others`, colour: COLOURS.indexOf("other"), length: rest.reduce((sum, { length }) => sum + length, 0) });
    const item = ({ name, colour, length }) => el("li", {}, swatch(COLOURS[colour]), shorten(name, 80), " ", el("span", { class: "soft" }, time(length)));
    const isExact = parts.every((part) => part.count === 1);
    return [el("h3", {}, isExact ? "What it went to" : "What it went to, roughly"), el("ul", { class: "parts" }, largest.map(item))];
  }

  /** What the host was in: the innermost section, module and Python functions, and the operators. */
  stackAt(owner, at) {
    const open = (kind) => this.relations.openAt(owner, kind, at);
    return [...open("sections").slice(-1), ...open("modules").slice(-1), ...open("python").slice(-FRAMES_LISTED), ...open("operators").slice(-2)];
  }

  list(heading, slices) {
    const item = (slice) => el("li", {},
      button(shorten(slice.title, 120), jump(() => this.timeline.bringToView(slice)), { class: "link" }), " ",
      el("span", { class: "soft" }, time(slice.length)),
      slice.track.kind !== "sections" && slice.facts.length > 0 && el("div", { class: "soft" }, shorten(slice.facts.map((fact) => fact.join(" ")).join(" · "), 240)));
    const more = slices.length > MOST_LISTED && el("li", { class: "soft" }, `and ${count(slices.length - MOST_LISTED)} more`);
    return slices.length > 0 && [el("h3", {}, heading), el("ul", { "aria-label": heading }, slices.slice(0, MOST_LISTED).map(item), more)];
  }

  /** In a trace without sections the operators stand in for them, under their step's marker or by themselves. */
  sectionOf(slice) {
    if (slice.label.kind !== "operator") return links.section(results.sections?.rows[slice.label.section]?.path);
    const depth = slice.track.rows.indexOf(slice.row);
    const around = this.relations.openAt(slice.track.owner, "operators", slice.middle).filter(({ row }) => slice.track.rows.indexOf(row) < depth);
    const path = [...around, slice].map(({ label }) => label.name.replace(/[\\/]/g, "\\$&")).join("/");
    const [marker] = this.relations.openAt(slice.track.owner, "sections", slice.middle).slice(-1);
    return (marker && links.section(`${marker.label.path}/${path}`)) || links.section(path);
  }
}

