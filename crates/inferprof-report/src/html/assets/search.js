// Finds slices, by a name that was typed or by the labels that a link names, and steps through them in order of time.

class Search {
  constructor(timeline) {
    this.timeline = timeline;
    const onkeydown = (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      else if (event.key === "Escape") timeline.node.focus({ preventScroll: true });
      else return;
      event.preventDefault();
    };
    const name = "Find a kernel, operator or section";
    this.input = el("input", { type: "search", placeholder: name, "aria-label": name, oninput: () => this.findText(this.input.value), onkeydown });
    this.status = el("span", { class: "soft", role: "status" });
    this.buttons = [button("Previous", () => this.step(-1)), button("Next", () => this.step(1))];
    this.restore({ text: "", matches: [] });
  }

  /** The state is never changed, only replaced, so the history can hold on to it. */
  restore(state) {
    this.state = state;
    this.input.value = state.text;
    this.byRow = Map.groupBy(state.matches, (slice) => slice.row);
    this.buttons.forEach((each) => (each.disabled = state.matches.length === 0));
    this.count();
  }

  findText(text) {
    const wanted = text.trim().toLowerCase();
    const has = ({ name, signature = "", path = "" }) =>
      name.toLowerCase().includes(wanted) || signature.toLowerCase().includes(wanted) || (wanted.includes("/") && path.toLowerCase().includes(wanted));
    const tracks = wanted ? this.timeline.tracks.filter((track) => track.kind !== "idle") : [];
    this.find(text, this.timeline.labels.map(has), tracks);
  }

  /** Finds what a link names, and shows the longest of it, from the steady steps if they have any. */
  follow({ title, labels, tracks }) {
    const wanted = new Set(labels);
    this.find(title, this.timeline.labels.map((_, index) => wanted.has(index)), tracks.map((number) => this.timeline.tracks[number]));
    const [from, to] = this.timeline.data.steady?.[0] ?? this.timeline.data.extent;
    const steady = this.state.matches.filter(({ start, end }) => start >= from && end <= to);
    const choice = steady.length > 0 ? steady : this.state.matches;
    const size = (slice) => (slice.length * slice.cover) / slice.count;
    if (choice.length > 0) this.timeline.bringToView(choice.reduce((best, slice) => (size(slice) > size(best) ? slice : best)));
  }

  /** A merged slice matches if it holds a wanted label, and a gap if any part of it has one. */
  find(text, isWanted, tracks) {
    const mixtures = bulk.mixtures.map((labels) => labels.some((label) => isWanted[label]));
    const matches = [];
    for (const track of tracks) {
      for (const row of track.parts ? [track.parts] : track.rows) {
        for (let index = 0; index < row.size; index++) {
          if (!isWanted[row.labels[index]] && !mixtures[row.mixtures[index]]) continue;
          const slice = track.parts ? track.rows[0].nearest((row.starts[index] + row.ends[index]) / 2) : new Slice(row, index);
          if (!slice.is(matches.at(-1))) matches.push(slice);
        }
      }
    }
    this.restore({ text, matches: matches.sort((a, b) => a.start - b.start) });
    this.timeline.repaint();
  }

  position() {
    return this.state.matches.findIndex((slice) => slice.is(this.timeline.selected));
  }

  /** Without a match in hand, the search goes on from the selection, or from the edge of the view. */
  step(direction) {
    const { matches } = this.state;
    if (matches.length === 0) return;
    const { selected, from, to } = this.timeline;
    const here = selected?.start ?? (direction > 0 ? from : to);
    let next = this.position();
    if (next >= 0) next += direction;
    else if (direction > 0) next = Math.max(matches.findIndex(({ start }) => start >= here), 0);
    else next = matches.findLastIndex(({ start }) => start < here);
    this.timeline.bringToView(matches.at(next % matches.length));
  }

  count() {
    const [{ text, matches }, position] = [this.state, this.position()];
    const merged = matches.some((slice) => slice.count > 1) ? ", some of them merged" : "";
    const found = position >= 0 ? `${count(position + 1)} of ${count(matches.length)}` : `${count(matches.length)} found`;
    this.status.textContent = !text.trim() ? "" : matches.length === 0 ? "Nothing has that name" : found + merged;
  }
}

