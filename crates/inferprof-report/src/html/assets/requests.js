// The requests as a waterfall: a bar for each, from its arrival to its end, divided by what it spent its time on.

const REQUEST_PARTS = [["Queueing", "plain"], ["Prefill", "c0"], ["Decode", "c1"], ["Behind prefills", "c2"]];

function requestRow({ time: length, parts, cells, link }, headers) {
  const [id, ...figures] = cells;
  const facts = figures.map((figure, index) => [headers[index + 1], figure]).slice(1).filter(([, figure]) => figure);
  const follow = link && links.timeline(link, { title: `Request ${id}`, facts });
  const piece = (part, colour) => part > 0 && el("span", { style: `flex: ${part / length}; background: var(--${colour})` });
  const bar = el("div", { class: "bar" }, parts ? parts.map((part, index) => piece(part, REQUEST_PARTS[index][1])) : piece(length, "other"));
  const node = el("tr", {},
    el("td", { class: "request", title: id }, follow ? button(id, follow, { class: "link" }) : id),
    el("td", { class: "lane", onclick: () => follow?.() }, bar),
    figures.map((figure) => el("td", {}, figure)));
  return { node, bar };
}

function waterfall(bars, headers) {
  const rows = bars.map((request) => ({ ...request, ...requestRow(request, headers) }));
  const whole = table([[headers[0], true], ["", true], ...headers.slice(1).map((title) => [title])], [], { class: "wide waterfall" });
  whole.classList.add("tall");
  const choices = ["By arrival", "Slowest first"].map((name, index) => button(name, () => arrange(index === 0)));

  /** With the slowest first, all bars start at the left, so that they can be compared in a run of any length. */
  function arrange(isByArrival) {
    const startOfBar = (row) => (isByArrival ? row.arrived : 0);
    const extent = Math.max(1, ...rows.map((row) => startOfBar(row) + row.time));
    for (const row of rows) row.bar.style.cssText = `margin-left: ${(100 * startOfBar(row)) / extent}%; width: ${(100 * row.time) / extent}%`;
    whole.querySelector("tbody").replaceChildren(...(isByArrival ? rows : [...rows].sort((a, b) => b.time - a.time)).map(({ node }) => node));
    whole.querySelector("th:nth-child(2)").textContent = `${time(extent)} from ${isByArrival ? "the first" : "each one's"} arrival`;
    choices.forEach((choice, index) => choice.setAttribute("aria-pressed", isByArrival === (index === 0)));
  }

  arrange(true);
  return [el("div", { class: "buttons" }, choices, bars.some(({ parts }) => parts) && legend(REQUEST_PARTS)), whole];
}

function requestsPart({ summary, scope, headers, bars }) {
  // The part has the summary's heading already.
  return [blocks(summary.slice(1)), bars.length > 0 && [el("h3", {}, "Waterfall"), note(scope), waterfall(bars, headers)]];
}

