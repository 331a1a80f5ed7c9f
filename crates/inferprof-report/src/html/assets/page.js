// Puts together the parts that the results have.

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("themechange"));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches ? "dark" : "light");
prefersDark.onchange();

const parts = [
  ["comparison", "Comparison", comparisonPart],
  ["optimization", "Optimisation", blocks],
  ["timeline", "Timeline", timelinePart],
  ["steps", "Steps", stepsPart],
  ["requests", "Requests", requestsPart],
  ["kernels", "Kernels", blocks],
  ["gains", "Predicted gains", blocks],
  ["workflow", "Workflow", blocks],
  ["sections", "Sections", sectionsPart],
  ["lines", "Lines", linesPart],
  ["gpu", "GPU evidence", blocks],
].filter(([key]) => results[key]);

// The other parts lead to these, so these are built first.
const isDestination = ([key]) => ["timeline", "sections", "lines"].includes(key);
const inOrderOfBuilding = [...parts.filter(isDestination), ...parts.filter((part) => !isDestination(part))];
const contents = new Map(inOrderOfBuilding.map(([key, , build]) => [key, build(results[key])]));

function navigationLink([key, title]) {
  const onclick = (event) => {
    event.preventDefault();
    jump(() => showPart(key))();
  };
  return el("a", { href: `#${key}`, onclick }, title);
}

document.body.append(
  el("nav", {},
    el("strong", {}, "inferprof"),
    [["answer", "Answer"], ...parts].map(navigationLink),
    button("Light or dark", () => setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark"))),
  el("main", {},
    el("header", {}, el("h1", {}, results.title), note(results.facts.join(" · "))),
    el("section", { id: "answer", tabindex: -1 },
      answerPart(results.answer),
      results.warnings.length > 0 && [el("h3", {}, "Warnings"), results.warnings.map(note)]),
    parts.map(([key, title]) => el("section", { id: key, tabindex: -1 }, el("h2", {}, title), contents.get(key)))),
);
