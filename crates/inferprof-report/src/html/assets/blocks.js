// The headings, paragraphs, tables and code that the terminal would show. A table's row may lead to the timeline.

/** The shares in the columns with these titles are also drawn as bars. */
const SHARE_COLUMNS = ["Share", "Of busy"];

function blockTable({ columns, rows, links: places = [] }) {
  const row = (cells, number) => {
    const follow = places[number] && links.timeline(places[number]);
    return el("tr", {}, cells.map((whole, index) => {
      const [[title, isText], text] = [columns[index], shorten(whole, 160)];
      if (index === 0 && follow) {
        const name = text.trimStart();
        return el("td", { class: "text" }, text.slice(0, text.length - name.length), button(name, follow, { class: "link" }));
      }
      const isShare = SHARE_COLUMNS.includes(title) && text.endsWith("%");
      return el("td", isShare ? { class: "meter wide", style: `--share: ${text}` } : { class: isText ? "text" : null }, text);
    }));
  };
  return table(columns, rows.map(row));
}

function blocks(all) {
  const change = (line, language) => (language === "diff" ? { "+": "added", "-": "removed" }[line[0]] : null);
  return all.map((block) => {
    const { heading, paragraphs, code, language } = block;
    if (heading) return el("h3", {}, heading);
    if (paragraphs) return paragraphs.map((text) => el("p", {}, text));
    if (code) return el("pre", {}, code.map((line) => el("span", { class: change(line, language) }, `${line}\n`)));
    return blockTable(block);
  });
}

