// The section tree: sorted among siblings, folded, and opened to show a section's charts.

const SECTION_COLUMNS = [
  ["count", "Count"], ["total", "Total"], ["self", "Self"], ["suspended", "Suspended"], ["ownCost", "Own cost"], ["perStep", "Per step"],
  ["mean", "Mean"], ["p50", "P50"], ["p90", "P90"], ["p99", "P99"], ["max", "Max"],
];
/** A larger tree starts with only its top levels unfolded. */
const UNFOLDED_SECTIONS = 60;

function bars(values, highest, width, height, kind = "bars") {
  const step = width / values.length;
  const bar = (value, index) => {
    const size = value > 0 ? Math.max((value / highest) * height, 1) : 0;
    return `M${(index * step).toFixed(1)} ${height}v${-size.toFixed(1)}h${(step * 0.88).toFixed(2)}V${height}z`;
  };
  return svg("path", { class: kind, d: values.map(bar).join("") });
}

function chart(caption, marks, [left, right]) {
  const ends = [svg("text", { y: 96 }, left), svg("text", { x: 420, y: 96, "text-anchor": "end" }, right)];
  const picture = svg("svg", { width: 420, height: 100, role: "img", "aria-label": caption }, marks, ends);
  return el("figure", {}, el("figcaption", { class: "soft" }, caption), picture);
}

function sectionCharts({ figures, shape }) {
  const { min, bins, logarithmic, course } = shape;
  const [means, peaks] = [0, 1].map((part) => course.map((point) => point[part]));
  const grouped = course.length < figures.count ? "; mean and peak of each group" : "";
  return el("div", { class: "charts" },
    chart(`Distribution${logarithmic ? ", on a logarithmic scale" : ""}`, bars(bins, Math.max(...bins), 420, 80), [time(min), time(figures.max)]),
    chart(`Time per call, up to ${time(figures.max)}${grouped}`,
      [bars(peaks, figures.max, 420, 80, "peaks"), bars(means, figures.max, 420, 80)], ["first", `call ${count(figures.count)}`]));
}

function sectionDetail(section, linesCommand) {
  const { longest } = section;
  const toLongest = longest && links.timeline({ ...longest.link, name: section.name });
  return [
    el("code", {}, section.path),
    section.figures?.count > 1 && section.shape && sectionCharts(section),
    el("div", { class: "buttons" },
      toLongest && button(longest.isMaximum ? "Show its longest call" : `Show its longest call in the timeline (${time(longest.time)})`, toLongest),
      section.lines
        ? button("Show its lines", links.line(...section.lines))
        : [el("span", { class: "soft" }, "To time its lines:"), el("code", { class: "command" }, linesCommand)]),
    toLongest && !longest.isMaximum && note(`The call of ${time(section.figures.max)} is in another run, or outside the timeline's window.`),
  ];
}

function sectionsPart({ rows, note: limits, extras, linesCommand }) {
  const columns = SECTION_COLUMNS.filter(([key]) => rows.some(({ figures }) => figures && figures[key] !== null));
  const most = (key) => Math.max(1, ...rows.map(({ figures }) => figures?.[key] ?? 0));
  const own = columns.some(([key]) => key === "ownCost") ? "ownCost" : "self";
  const scales = { total: most("total"), [own]: most(own) };
  const [root, body] = [{ children: [] }, el("tbody")];
  const [ancestors, detail] = [[root], el("td", { class: "text", colspan: columns.length + 2 })];
  const opened = el("tr", { class: "opened" }, detail);
  let [order, chosen] = [{ key: "total", sign: -1 }, null];

  function list() {
    const value = (section) => section.figures?.[order.key] ?? -1;
    const compare = (a, b) => order.sign * (order.key === "name" ? a.name.localeCompare(b.name) : value(a) - value(b));
    const [shown, pending, focused] = [[], [root], document.activeElement];
    for (let section; (section = pending.pop()); ) {
      if (section !== root) shown.push(section.node, ...(section === chosen ? [opened] : []));
      section.node?.classList.toggle("chosen", section === chosen);
      section.twist?.setAttribute("aria-expanded", !section.isFolded);
      section.twist?.replaceChildren(section.isFolded ? "▸" : "▾");
      if (!section.isFolded) pending.push(...[...section.children].sort(compare).reverse());
    }
    body.replaceChildren(...shown);
    focused?.focus({ preventScroll: true });
  }

  function choose(section) {
    chosen = section;
    for (let outer = section?.parent; outer; outer = outer.parent) outer.isFolded = false;
    if (section) detail.replaceChildren(el("div", {}, sectionDetail(section, linesCommand)));
    list();
  }

  rows.forEach((section, index) => {
    const { name, depth, figures, shape } = section;
    Object.assign(section, { parent: ancestors[depth], children: [], isFolded: rows.length > UNFOLDED_SECTIONS && depth > 0 });
    section.parent.children.push(section);
    ancestors[depth + 1] = section;
    const fold = () => {
      section.isFolded = !section.isFolded;
      list();
    };
    if (rows[index + 1]?.depth > depth) section.twist = button("", fold, { class: "bare twist", "aria-label": `Inside ${name}` });
    section.title = button(shorten(name, 140), () => choose(section === chosen ? null : section), { class: "bare" });
    const clock = figures && figures.clock !== "host" && el("span", { class: "soft" }, ` (${figures.clock})`);
    const branch = el("div", { class: "branch", style: `margin-left: ${Math.min(depth, 16) * 16}px` },
      section.twist ?? el("span", { class: "twist" }), section.title, clock);
    const cell = ([key]) => {
      const meter = figures && key in scales ? { class: "meter", style: `--share: ${(100 * figures[key]) / scales[key]}%` } : {};
      return el("td", meter, (key === "count" ? count : time)(figures?.[key]));
    };
    const spark = shape && figures.count > 3 &&
      svg("svg", { width: 100, height: 16, "aria-hidden": true }, bars(shape.bins, Math.max(...shape.bins), 100, 16));
    section.node = el("tr", {}, el("td", { class: "text name" }, branch), columns.map(cell), el("td", {}, spark));
  });

  const heads = [["name", "Section"], ...columns].map(([key, title], index) => {
    const sort = () => {
      order = { key, sign: order.key === key ? -order.sign : key === "name" ? 1 : -1 };
      heads.forEach((head) => head.removeAttribute("aria-sort"));
      heads[index].setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
      list();
    };
    const attributes = { scope: "col", class: index ? null : "text", "aria-sort": key === "total" ? "descending" : null };
    return el("th", attributes, button(title, sort, { class: "bare" }));
  });

  const byPath = new Map(rows.map((section) => [section.path, section]));
  links.section = (path) => byPath.has(path) && jump(() => {
    choose(byPath.get(path));
    reveal(chosen.title);
  });
  keepers.push(() => {
    const [section, top] = [chosen, frame.scrollTop];
    return () => {
      if (section !== chosen) choose(section);
      frame.scrollTop = top;
    };
  });
  list();
  const head = el("thead", {}, el("tr", {}, heads, el("th", { scope: "col", class: "text" }, "Distribution")));
  const frame = el("div", { class: "scroll tall" }, el("table", { class: "wide" }, head, body));
  return [frame, note(limits), blocks(extras)];
}

