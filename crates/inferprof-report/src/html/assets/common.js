"use strict";

// Building elements and wording numbers. Text only ever enters the page as text nodes.

const [results, encodedRows] = JSON.parse(document.getElementById("results").textContent);

/** How the parts lead to each other. A part that the page lacks leaves its entry as it is here. */
const links = { section: () => null, line: null, longestCall: () => null };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (text, onclick, attributes = {}) => el("button", { type: "button", onclick, ...attributes }, text);
const note = (text) => text && el("p", { class: "soft" }, text);
const swatch = (colour) => el("span", { class: "swatch", style: `background: var(--${colour})` });

function legend(entries) {
  return el("div", { class: "legend" }, entries.map(([text, colour]) => el("span", {}, swatch(colour), text)));
}

function unitOf(ns) {
  return [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => Math.abs(ns) >= size * 0.9995) ?? [1, "ns"];
}

function time(ns) {
  if (ns === null || ns === undefined) return "";
  const [size, unit] = unitOf(ns);
  const value = ns / size;
  return `${value.toFixed(size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}

const count = (number) => number?.toLocaleString("en") ?? "";
const percent = (share) => `${(share * 100).toFixed(share < 0.0995 || (share > 0.99 && share < 1) ? 1 : 0)}%`;
const shorten = (text, limit) => (text.length > limit ? `${[...text].slice(0, limit - 1).join("")}…` : text);

function table(columns, rows, attributes = {}) {
  const head = columns.map(([title, isText]) => el("th", { scope: "col", class: isText ? "text" : null }, title));
  const whole = el("table", attributes, el("thead", {}, el("tr", {}, head)), el("tbody", {}, rows));
  return el("div", { class: "scroll" }, whole);
}

function reveal(node) {
  node.scrollIntoView({ block: "center" });
  node.focus({ preventScroll: true });
}

/** The headings, paragraphs, tables and code that the terminal would show. */
function blocks(all) {
  const change = (line, language) => (language === "diff" ? { "+": "added", "-": "removed" }[line[0]] : null);
  return all.map(({ heading, paragraphs, columns, rows, code, language }) => {
    if (heading) return el("h3", {}, heading);
    if (paragraphs) return paragraphs.map((text) => el("p", {}, text));
    if (code) return el("pre", {}, code.map((line) => el("span", { class: change(line, language) }, `${line}\n`)));
    const cell = (text, index) => el("td", { class: columns[index][1] ? "text" : null }, shorten(text, 160));
    return table(columns, rows.map((row) => el("tr", {}, row.map(cell))));
  });
}

