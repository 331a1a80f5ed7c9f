// The verdict, the largest costs, and what to do next.

function costCard({ name, figure, detail, section, line, link }) {
  const parts = [el("strong", {}, figure), el("code", {}, shorten(name, 150)), el("span", { class: "soft" }, detail)];
  const follow = (line && links.line(...line)) || (section && links.section(section)) || (link && links.timeline(link));
  return follow ? button(parts, follow, { class: "cost" }) : el("div", { class: "cost" }, parts);
}

function remark({ text, invitation, link, part }) {
  const follow = (link && links.timeline(link)) || jump(() => showPart(part));
  return el("p", { class: "remark" }, text, " ", button(invitation, follow, { class: "link" }));
}

function answerPart({ verdict, tone, summary, split, remarks, costs_heading, costs_scope, costs, next }) {
  const share = ([, colour, part]) => el("span", { style: `flex: ${part}; background: var(--${colour})` });
  const advice = ({ lead, text, command }) =>
    el("li", {}, lead && el("strong", {}, `${lead[0].toUpperCase()}${lead.slice(1)}. `), text, " ", command && el("code", { class: "command" }, command));
  return [
    el("h2", { class: tone }, verdict),
    el("p", { class: "summary" }, summary),
    remarks.map(remark),
    split.length > 0 && [
      el("div", { class: "split" }, split.map(share)),
      legend(split.map(([name, colour, part]) => [`${name} ${percent(part)}`, colour])),
    ],
    costs.length > 0 && [el("h3", {}, costs_heading, costs_scope && `, ${costs_scope}`), el("div", { class: "costs" }, costs.map(costCard))],
    next.length > 0 && [el("h3", {}, "What to do next"), el("ol", { class: "next" }, next.map(advice))],
  ];
}

