// Source with the heat of each line, and each hotspot's class under it.

const OPEN_HOTSPOTS = 3;

function hotspotRow({ class: kind, text, options }, columns) {
  const what = el("p", {}, el("span", { class: "class" }, kind), text);
  return el("tr", { class: "hotspot" }, el("td", { colspan: columns }), el("td", { class: "text" }, what, options.map((option) => note(`→ ${option}`))));
}

function listing(timed, hotspots, functions) {
  const figures = new Map(timed.lines.map((line) => [line.line, line]));
  const texts = timed.source.length ? timed.source.map((text, index) => [timed.line + index, text]) : timed.lines.map(({ line }) => [line, ""]);
  const indent = texts[0]?.[1].search(/\S|$/);
  const awaits = timed.lines.some(({ suspended }) => suspended > 0);
  const columns = [["Line"], ["Hits"], ["Time"], ["Share"], awaits && ["Suspended"], ["Source", true]].filter(Boolean);
  const callee = (index) => [" ", button(`→ ${functions[index].name}`, links.line(index, functions[index].line), { class: "link" })];
  const rows = texts.map(([number, text]) => {
    const line = figures.get(number);
    const share = line ? line.time / Math.max(timed.total, 1) : 0;
    return [
      el("tr", { class: "heat", style: `--heat: ${share < 0.01 ? 0 : Math.sqrt(share) * 50}%`, tabindex: -1, "data-line": number },
        el("td", { class: "soft" }, number), el("td", {}, count(line?.hits)), el("td", {}, time(line?.time)), el("td", {}, line && percent(share)),
        awaits && el("td", {}, line?.suspended > 0 && time(line.suspended)),
        el("td", { class: "source" }, text.slice(0, indent).trim() ? text : text.slice(indent), line?.callees.map(callee))),
      hotspots.filter((hotspot) => hotspot.lastLine === number).map((hotspot) => hotspotRow(hotspot, columns.length - 1)),
    ];
  });
  return el("div", {}, table(columns, rows, { class: "wide" }), timed.notes.map(note));
}

function linesPart({ headline, functions, hotspots }) {
  const nodes = functions.map((timed, index) => {
    const summary = el("summary", {}, el("strong", {}, timed.name), el("span", { class: "soft" }, ` ${timed.facts}`));
    return el("details", { class: "function", hidden: timed.calls ? null : "", ontoggle: () => build(index) }, summary);
  });

  function build(index) {
    if (nodes[index].children.length > 1) return;
    nodes[index].append(listing(functions[index], hotspots.filter((hotspot) => hotspot.function === index), functions));
  }

  function open(index) {
    build(index);
    nodes[index].open = true;
    return nodes[index];
  }

  links.line = (index, line) => jump(() => reveal(open(index).querySelector(`[data-line="${line}"]`) ?? nodes[index].firstChild));
  keepers.push(() => {
    const wereOpen = nodes.map((node) => node.open);
    return () => nodes.forEach((node, index) => (node.open = wereOpen[index]));
  });
  hotspots.slice(0, OPEN_HOTSPOTS).forEach((hotspot) => open(hotspot.function));
  const byOwnTime = [...nodes.keys()].sort((a, b) => functions[b].own - functions[a].own);
  return [note(headline), byOwnTime.map((index) => nodes[index])];
}

