// Every step, with who decided it and why. One page of them is drawn at a time.

import { data, findingLink, findingsById, report, stateLink } from "./data.js";
import { el, fill, firstOf, section } from "./dom.js";
import { action, capital, counted, inWords, largestFirst, number } from "./format.js";

const PAGE_ROWS = 25;
/** How a rule's confidence came about, which is shown on request. */
const CONFIDENCE_DETAIL = / \(base [^()]*\)/;
const COLUMNS = ["Step", "Action", "Outcome", "Decided by", "Why", "Ended in"];

const { texts, rows } = data.log;
const search = el("input", {
  type: "search",
  placeholder: "Search actions and reasons",
  "aria-label": "Search the steps",
  input: applyFilters,
});
const byDecider = choice("Decided by", "Any decider", report.decisions);
const byOutcome = choice("Outcome", "Any outcome", report.outcomes);
const withFindings = el("input", { type: "checkbox", change: applyFilters });
const tableBody = el("tbody");
const range = el("span.faint", { role: "status" });
const pageButtons = [
  el("button", { click: () => showPage(0) }, "First"),
  el("button", { click: () => showPage(pageNumber - 1) }, "Previous"),
  el("button", { click: () => showPage(pageNumber + 1) }, "Next"),
  el("button", { click: () => showPage(Number.POSITIVE_INFINITY) }, "Last"),
];
let matching = rows;
let pageNumber = 0;

export function stepsView() {
  showPage(0);
  // Reasons that differ only in their figures are one reason.
  const plainReasons = texts.map((text) =>
    text.replace(CONFIDENCE_DETAIL, "").replace(/ from \d+ actions?|;.*/g, ""),
  );
  const reasons = [...Map.groupBy(rows, (row) => plainReasons[row[6]]).values()]
    .sort((a, b) => b.length - a.length)
    .slice(0, 50);
  /** @param {Row[]} group */
  const reason = (group) => {
    const [, , , , decider, , text] = group[0];
    const why = el("span", el(`i.swatch.${decider}`, { title: decider }), plainReasons[text]);
    return el("li.spread", why, el("span.faint", number(group.length)));
  };
  const headings = COLUMNS.map((name) => el("th", name));
  const cut = `This page holds ${number(rows.length)} of ${counted(report.steps, "step")}. The run's folder has them all, in steps.jsonl.`;
  return section(
    "steps",
    "Steps and decisions",
    rows.length < report.steps ? cut : "",
    rows.length > 0 && [
      el(
        "div.halves",
        el("div.panel", shares("Who decided", report.decisions), shares("What came of it", report.outcomes)),
        el("div.panel", el("h3", "Commonest reasons"), firstOf(el("ul.rows"), reasons, 5, reason)),
      ),
      el("div.filters", search, byDecider, byOutcome, el("label", withFindings, " With findings")),
      el("div.panel.log", el("table", el("thead", el("tr", headings)), tableBody)),
      el("div.buttons", pageButtons, range),
    ],
  );
}

/**
 * Turns to a step, and returns its row.
 * @param {number} step
 */
export function showStep(step) {
  search.value = byDecider.value = byOutcome.value = "";
  withFindings.checked = false;
  matching = rows;
  const index = rows.findIndex((row) => row[0] === step);
  showPage(Math.floor(index / PAGE_ROWS));
  const row = tableBody.children[index % PAGE_ROWS];
  row?.classList.add("sought");
  return row;
}

function applyFilters() {
  const query = search.value.trim().toLowerCase();
  const hits = texts.map((text) => text.toLowerCase().includes(query));
  matching = rows.filter(
    ([, , taken, outcome, decider, , reason, , findings]) =>
      (hits[taken] || hits[reason]) &&
      (!byDecider.value || decider === byDecider.value) &&
      (!byOutcome.value || outcome === byOutcome.value) &&
      (!withFindings.checked || findings.length > 0),
  );
  showPage(0);
}

/** @param {number} wanted */
function showPage(wanted) {
  const last = Math.max(0, Math.ceil(matching.length / PAGE_ROWS) - 1);
  pageNumber = Math.max(0, Math.min(wanted, last));
  const from = pageNumber * PAGE_ROWS;
  const shown = matching.slice(from, from + PAGE_ROWS);
  fill(tableBody, shown.map(stepRow));
  const span = `${number(from + 1)} to ${number(from + shown.length)} of ${number(matching.length)}`;
  fill(range, shown.length ? span : "No step matches");
  for (const [index, button] of pageButtons.entries())
    button.disabled = pageNumber === (index < 2 ? 0 : last);
}

/** @param {Row} row */
function stepRow([step, episode, taken, outcome, decider, percent, reason, state, ids]) {
  const links = ids.flatMap((id) => findingsById.get(id) ?? []).map((finding) => [" ", findingLink(finding)]);
  const cells = [
    [number(step), el("small.faint", ` ep. ${episode}`)],
    [action(texts[taken]), links],
    inWords(outcome),
    [el(`i.swatch.${decider}`), decider, el("span.faint", { title: "Confidence" }, ` ${percent}%`)],
    el("span", { title: texts[reason] }, texts[reason].replace(CONFIDENCE_DETAIL, "")),
    stateLink(state),
  ].map((cell) => el("td", cell));
  return el("tr", cells);
}

/**
 * @param {string} label
 * @param {string} any
 * @param {Record<string, number>} counts
 */
function choice(label, any, counts) {
  const options = largestFirst(counts).map(([value]) => el("option", { value }, capital(inWords(value))));
  options.unshift(el("option", { value: "" }, any));
  return el("select", { "aria-label": label, change: applyFilters }, options);
}

/**
 * @param {string} title
 * @param {Record<string, number>} counts
 */
function shares(title, counts) {
  const parts = largestFirst(counts);
  const bar = parts.map(([name, count]) => el("i", { class: name, style: `flex-grow:${count}` }));
  const legend = parts.map(([name, count]) =>
    el("span", el(`i.swatch.${name}`), `${inWords(name)} ${number(count)}`),
  );
  return [el("h3", title), el("div.bar", bar), el("p.legend", legend)];
}
