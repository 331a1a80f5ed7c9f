// Step time against load, with the slow steps coloured by their cause.

const CHART = { width: 560, height: 230, left: 62, right: 14, top: 10, bottom: 36 };
/** Past this ratio of the longest step to the median, a linear scale would press the ordinary steps into a line. */
const LOGARITHMIC_RATIO = 12;
const CAUSE_COLOURS = ["c4", "copy", "c3", "gpu", "c2", "c0", "other", "unexplained", "text", "slow"];

/** Returns a function from a value to its share of the axis, and the round values to mark. */
function scaleOf(low, high, isLogarithmic) {
  if (isLogarithmic) {
    const [first, last] = [Math.log10(Math.max(low / 2, 1)), Math.log10(high)];
    const ticks = Array.from({ length: Math.floor(last) - Math.ceil(first) + 1 }, (_, index) => 10 ** (Math.ceil(first) + index));
    return [(value) => (Math.log10(Math.max(value, 1)) - first) / (last - first), ticks];
  }
  const range = Math.max(high - low, 1);
  const size = 10 ** Math.floor(Math.log10(range / 4));
  const step = Math.max([1, 2, 5, 10].map((digit) => digit * size).find((each) => each >= range / 5), 1);
  const ticks = [];
  for (let tick = Math.ceil(low / step) * step; tick <= high; tick += step) ticks.push(tick);
  return [(value) => (value - low) / range, ticks];
}

function stepTitle({ number, time: length, load, cause }, loadName) {
  return [`Step ${number}`, time(length), load !== undefined && `${loadName} ${count(load)}`, cause && `slow: ${cause}`].filter(Boolean).join(", ");
}

/** A step that the timeline has no track for is shown as a stretch of time. */
function stepLink({ start, time: length, track, number, facts }) {
  if (start === undefined) return null;
  const times = [start, start + length];
  return links.timeline(track === undefined ? { stretch: times } : { slice: times, tracks: [track] }, { title: `Step ${number}`, facts });
}

/** Places the points, and returns the axes. */
function layOut(points, load) {
  const { width, height, left, right, top, bottom } = CHART;
  const across = points.map((point) => point.load ?? point.number);
  const times = points.map((point) => point.time).sort((a, b) => a - b);
  const isLogarithmic = times.at(-1) > LOGARITHMIC_RATIO * times[times.length >> 1];
  const [xShare, xTicks] = scaleOf(load ? 0 : Math.min(...across), Math.max(...across), false);
  const [yShare, yTicks] = scaleOf(isLogarithmic ? times[0] : 0, times.at(-1), isLogarithmic);
  const x = (value) => left + xShare(value) * (width - left - right);
  const y = (value) => height - bottom - yShare(value) * (height - top - bottom);
  points.forEach((point, index) => Object.assign(point, { x: x(across[index]), y: y(point.time) }));
  return [
    yTicks.map((tick) => [
      svg("line", { class: "grid", x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, time(tick)),
    ]),
    xTicks.map((tick) => svg("text", { x: x(tick), y: height - bottom + 16, "text-anchor": "middle" }, count(tick))),
    svg("text", { x: (left + width) / 2, y: height - 3, "text-anchor": "middle" }, load ?? "step number"),
  ];
}

function stepChart({ title, load, points }, colourOfCause) {
  const axes = layOut(points, load);
  const inOrder = [...points].sort((a, b) => a.x - b.x || b.y - a.y);
  const slowestFirst = [...points].sort((a, b) => b.time - a.time);
  const ring = svg("circle", { class: "ring", r: 0 });
  const caption = el("p", { class: "soft", role: "status" }, "Click a step to see it in the timeline, or use the arrows and Enter.");
  let chosen = null;
  const choose = (point) => {
    chosen = point;
    fill(ring, { cx: point.x, cy: point.y, r: 7 }, []);
    caption.textContent = stepTitle(point, load);
  };
  const nearest = ({ offsetX, offsetY }) => {
    const distance = (point) => Math.hypot(point.x - offsetX, point.y - offsetY) - (point.cause ? 3 : 0);
    return points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
  };
  const onkeydown = (event) => {
    const [order, direction] = { ArrowLeft: [inOrder, -1], ArrowRight: [inOrder, 1], ArrowUp: [slowestFirst, -1], ArrowDown: [slowestFirst, 1] }[event.key] ?? [];
    if (order && !event.altKey) choose(order[chosen ? order.indexOf(chosen) + direction : 0] ?? chosen);
    else if (event.key === "Enter" && chosen) stepLink(chosen)?.();
    else return;
    event.preventDefault();
  };
  const dots = points.filter(({ cause }) => !cause).map(({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`);
  const slow = points.filter(({ cause }) => cause).map(({ x, y, cause }) => svg("circle", { class: "slow", cx: x, cy: y, r: 4.5, style: `fill: var(--${colourOfCause(cause)})` }));
  const picture = svg("svg", { width: CHART.width, height: CHART.height, "aria-hidden": true }, axes, svg("path", { class: "dots", d: dots.join("") }), slow, ring);
  const events = { onkeydown, onpointermove: (event) => choose(nearest(event)), onclick: (event) => stepLink(nearest(event))?.() };
  const frame = el("div", { class: "scatter", tabindex: 0, role: "group", "aria-label": `Step time against ${load ?? "step number"}, ${title}`, ...events }, picture);
  return el("figure", {}, el("figcaption", {}, title), frame, caption);
}

function stepsPart({ scope, charts, explanation, phases }) {
  const causes = [...new Set(charts.flatMap(({ points }) => points.map(({ cause }) => cause)))].filter(Boolean).sort();
  const colourOfCause = (cause) => CAUSE_COLOURS[causes.indexOf(cause)];
  const [answer, ...evidence] = blocks(explanation);
  return [
    answer,
    note(scope),
    charts.length > 0 && legend([["not slow", "c1"], ...causes.map((cause) => [cause, colourOfCause(cause)])]),
    el("div", { class: "charts scroll" }, charts.map((chart) => stepChart(chart, colourOfCause))),
    evidence,
    blocks(phases),
  ];
}

