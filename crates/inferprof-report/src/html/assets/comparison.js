// Each section's and metric's change, with its interval drawn against the threshold.

const STATUSES = { regressed: ["▲", "bad"], inconclusive: ["?"], removed: ["−"], improved: ["▼", "good"], added: ["+"], unchanged: ["="] };

const signed = (change) => (change === null || change === undefined ? "" : `${change < 0 ? "−" : "+"}${Math.abs(change * 100).toFixed(1)}%`);

function changesTable(title, rows, unit, show, threshold) {
  const entries = Object.entries(rows);
  const anyMean = entries.some(([, row]) => row.mean);
  const anyTail = entries.some(([, row]) => row.p99);
  const rank = ([, row]) => Object.keys(STATUSES).indexOf(row.status);
  const size = ([, row]) => Math.abs((row[row.decided_by] ?? row).change ?? 0);
  const reach = entries.reduce((most, [, row]) => Math.max(most, Math.abs(row.change ?? 0) * 1.25), threshold * 2.5 || 0.1);
  const x = (change) => 110 + Math.max(-1, Math.min(change / reach, 1)) * 106;
  const guide = (change, dashes) => svg("line", { class: "guide", x1: x(change), x2: x(change), y1: -5, y2: 23, "stroke-dasharray": dashes });
  const listed = entries.sort((a, b) => rank(a) - rank(b) || size(b) - size(a)).map(([name, row]) => {
    const [sign, tone] = STATUSES[row.status];
    const follow = title === "Section" && links.section(name);
    const picture = row.interval && svg("svg", { class: "interval", width: 220, height: 18, "aria-hidden": true },
      guide(0), guide(-threshold, "2 3"), guide(threshold, "2 3"),
      svg("line", { x1: x(row.interval[0]), x2: x(row.interval[1]), y1: 9, y2: 9 }), svg("circle", { cx: x(row.change), cy: 9, r: 3.5 }));
    return el("tr", {},
      el("td", { class: "text name" }, follow ? button(name, follow, { class: "bare" }) : name),
      ["baseline", "new"].map((side) => el("td", {}, row[side + unit] === null ? "" : show(row[side + unit]))),
      el("td", { class: tone }, signed(row.change)), el("td", { class: tone ?? "soft" }, picture),
      el("td", {}, row.interval?.map(signed).join(" to ")),
      anyMean && el("td", {}, signed(row.mean?.change)), anyTail && el("td", {}, signed(row.p99?.change)),
      el("td", { class: `text ${tone ?? ""}`, title: row.explained_by && `Mostly because of ${row.explained_by}` }, `${sign}\u00a0${row.status}`));
  });
  const columns = [[title, true], ["Baseline"], ["New"], ["Change"], [""], ["Interval"], anyMean && ["Mean"], anyTail && ["P99"], ["Status", true]].filter(Boolean);
  return entries.length > 0 && table(columns, listed, { class: "wide" });
}

function comparisonPart({ sections, metrics, whole, threshold, reasons }) {
  return [
    reasons.slice(0, 8).map((reason) => el("p", {}, reason)),
    changesTable("Section", sections, "_ms", (ms) => time(ms * 1e6), threshold),
    Object.keys(metrics).length > 0 && el("h3", {}, "Metrics"),
    changesTable("Metric", metrics, "", (value) => String(Number(value.toPrecision(5))), threshold),
    Object.keys(whole).length > 0 && el("h3", {}, "The whole"),
    changesTable("Figure", whole, "_ms", (ms) => time(ms * 1e6), threshold),
    note(`A section's change is that of its median in each run. Its mean and its P99 are judged too. Each end of an interval is a one-sided 95% bound, and the dashed lines are the threshold of ${percent(threshold)}.`),
  ];
}

