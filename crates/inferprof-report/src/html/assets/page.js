// Puts together the parts that the results have.

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("themechange"));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches ? "dark" : "light");
prefersDark.onchange();

// Others lead to the sections, so those are built first.
const sectionNodes = results.sections && sectionsPart(results.sections);
const parts = [
  ["comparison", "Comparison", comparisonPart],
  ["optimization", "Optimisation", blocks],
  ["timeline", "Timeline", timelinePart],
  ["workflow", "Workflow", blocks],
  ["sections", "Sections", () => sectionNodes],
  ["lines", "Lines", linesPart],
  ["gpu", "GPU evidence", blocks],
].filter(([key]) => results[key]);

document.body.append(
  el("nav", {},
    el("strong", {}, "inferprof"),
    [["answer", "Answer"], ...parts].map(([key, title]) => el("a", { href: `#${key}` }, title)),
    button("Light or dark", () => setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark"))),
  el("main", {},
    el("header", {}, el("h1", {}, results.title), note(results.facts.join(" · "))),
    el("section", { id: "answer", tabindex: -1 },
      answerPart(results.answer),
      results.warnings.length > 0 && [el("h3", {}, "Warnings"), results.warnings.map(note)]),
    parts.map(([key, title, build]) => el("section", { id: key, tabindex: -1 }, el("h2", {}, title), build(results[key])))),
);
