// Source with the heat of each line, and each hotspot's class under it.

const OPEN_HOTSPOTS = 3;

function hotspotRow({ class: kind, share, evidence, options }) {
  const option = ({ description, saving_ns, risk }) =>
    el("p", { class: "soft" }, `→ ${description} (${saving_ns > 0 ? `saves about ${time(saving_ns)}, ` : ""}${risk} risk)`);
  const what = el("p", {}, el("span", { class: "class" }, kind), `${percent(share)} of all the timed time. ${evidence}`);
  return el("tr", { class: "hotspot" }, el("td", { colspan: 4 }), el("td", { class: "text" }, what, options.map(option)));
}

function listing(timed, hotspots, functions) {
  const figures = new Map(timed.lines.map((line) => [line.line, line]));
  const texts = timed.source.length ? timed.source.map((text, index) => [timed.line + index, text]) : timed.lines.map(({ line }) => [line, ""]);
  const indent = texts[0]?.[1].search(/\S|$/);
  const callee = (name) => {
    const index = functions.findIndex((other) => other.name === name);
    return [" ", button(`→ ${name}`, () => links.line(index, functions[index].line), { class: "bare soft" })];
  };
  const rows = texts.map(([number, text]) => {
    const line = figures.get(number);
    const share = line ? line.ns / Math.max(timed.total_ns, 1) : 0;
    return [
      el("tr", { class: "heat", style: `--heat: ${share < 0.01 ? 0 : Math.sqrt(share) * 50}%`, tabindex: -1, "data-line": number },
        el("td", { class: "soft" }, number), el("td", {}, count(line?.hits)), el("td", {}, time(line?.ns)), el("td", {}, line && percent(share)),
        el("td", { class: "source" }, text.slice(0, indent).trim() ? text : text.slice(indent), line?.calls.map(callee))),
      hotspots.filter((hotspot) => hotspot.end_line === number).map(hotspotRow),
    ];
  });
  return table([["Line"], ["Hits"], ["Time"], ["Share"], ["Source", true]], rows, { class: "wide" });
}

function linesPart({ functions, hotspots, total_ns, overhead_share }) {
  const nodes = functions.map((timed, index) => {
    const facts = ` ${time(timed.total_ns)}, ${time(timed.own_ns)} of its own, ${count(timed.calls)}× · ${timed.place}:${timed.line}`;
    const summary = el("summary", {}, el("strong", {}, timed.name), el("span", { class: "soft" }, facts));
    return el("details", { class: "function", hidden: timed.calls ? null : "", ontoggle: () => build(index) }, summary);
  });

  function build(index) {
    if (nodes[index].children.length > 1) return;
    nodes[index].append(listing(functions[index], hotspots.filter((hotspot) => hotspot.function_index === index), functions));
  }

  function open(index) {
    build(index);
    nodes[index].open = true;
    return nodes[index];
  }

  links.line = (index, line) => reveal(open(index).querySelector(`[data-line="${line}"]`) ?? nodes[index].firstChild);
  hotspots.slice(0, OPEN_HOTSPOTS).forEach((hotspot) => open(hotspot.function_index));
  const overhead = overhead_share === null ? "" : ` ${overhead_share < 0.001 ? "Under 0.1%" : `About ${percent(overhead_share)}`} of that is the profiler's own cost.`;
  const byOwnTime = [...nodes.keys()].sort((a, b) => functions[b].own_ns - functions[a].own_ns);
  return [note(`${time(total_ns)} in these functions, counting no callee twice.${overhead}`), byOwnTime.map((index) => nodes[index])];
}

