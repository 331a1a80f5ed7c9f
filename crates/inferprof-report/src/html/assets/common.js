"use strict";

// Building elements and wording numbers. Text only ever enters the page as text nodes.

const [results, bulk] = JSON.parse(document.getElementById("results").textContent);

/**
 * How the parts lead to each other. Each takes a place and returns the function that jumps there, or nothing if the
 * page lacks the place. A part that is on the page replaces its entries.
 */
const links = { section: () => null, line: () => null, timeline: () => null };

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

/** Rounds as the command does, which takes a value that lies exactly halfway to the even digit. */
function fixed(value, digits) {
  const halfway = value.toFixed(digits + 30).match(/^(.*[02468])\.?50{29}$/);
  return halfway ? halfway[1] : value.toFixed(digits);
}

function time(ns) {
  if (ns === null || ns === undefined) return "";
  const [size, unit] = unitOf(ns);
  const value = ns / size;
  return `${fixed(value, size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}

const count = (number) => number?.toLocaleString("en") ?? "";
const percent = (share) => `${fixed(share * 100, (share > 0 && share < 0.0995) || (share > 0.99 && share < 1) ? 1 : 0)}%`;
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

function showPart(id) {
  const part = document.getElementById(id);
  part.scrollIntoView({ block: "start" });
  part.focus({ preventScroll: true });
}

