// Findings and suspicions: a card for each, with its steps, pictures and evidence.

import { data, evidenceById, report, severity, stateLink, stepLink } from "./data.js";
import { copyButton, disclosure, el, facts, section } from "./dom.js";
import { abbreviated, action, capital, counted, duration, inWords, number } from "./format.js";

/** Of a longer list of steps, only the end is shown at first. */
const LAST_STEPS = 12;
/** With more findings than this, the list comes first and each is opened on request. */
const MAX_OPEN = 2;
const PREVIEWED_STEPS = 4;
/** @type {Record<string, string>} */
const CAPTIONS = { "screenshot-before": "Before the last step", "screenshot-after": "After it" };
/** @type {Record<string, [string, string]>} */
const FIX_STATUSES = {
  fixed: ["good", "Fixed"],
  "still-there": ["bad", "Still there"],
  changed: ["bad", "Fails in another way"],
  "not-followed": ["warn", "Steps no longer work"],
};

export function findingsView() {
  const { findings, rechecked, steps, states } = report;
  const none = `There were none in ${counted(steps, "step")} through ${counted(states, "state")}. `;
  const further = el("a", { href: "#coverage" }, "See how far the run got.");
  const earlier = rechecked.map(({ kind, message, result }) => {
    const [color, word] = FIX_STATUSES[result];
    return el("li", el(`span.tag.${color}`, word), ` ${data.kinds[kind]}: `, el("bdi", message));
  });
  const cards = findings.map((finding) => card(finding, findings.length <= MAX_OPEN));
  const retested = earlier.length > 0 && [el("h3", "From the earlier run"), el("ul.panel.rows", earlier)];
  return section("findings", "Findings", "", cards.length ? cards : el("p.panel", none, further), retested);
}

export function suspicionsView() {
  const lead = "These may be bugs, or may be meant. None of them is confirmed.";
  const cards = report.suspicions.map((suspicion) => card(suspicion, false));
  return cards.length > 0 && section("suspicions", "Suspicions", lead, cards);
}

/**
 * @param {Finding} finding
 * @param {boolean} open
 */
function card(finding, open) {
  const length = finding.steps.length ? counted(finding.steps.length, "step") : "on load";
  const wasTried = finding.replay !== "not-tried";
  const status = finding.known ? "known" : finding.confirmed ? "confirmed" : wasTried && "unconfirmed";
  const { shown = 0, tries = 0 } = finding.rate ?? {};
  const rate = shown < tries && `${shown} of ${tries} tries`;
  const { exception } = finding;
  const summary = [
    el(`span.tag.${severity(finding)}`, data.kinds[finding.kind]),
    el(
      "bdi.message",
      finding.message,
      finding.kind === "server-error" && exception && ` · ${exception.type}`,
    ),
    el("span.faint.brief", [status, rate, length].filter(Boolean).join(" · ")),
    finding.steps.length > 0 && el("span.faint.glimpse", lastSteps(finding)),
  ];
  const attributes = { id: `finding-${finding.id}`, class: `card ${severity(finding)}`, open };
  return disclosure(attributes, summary, () => findingDetails(finding));
}

/** @param {Finding} finding */
function lastSteps({ steps }) {
  const last = steps.slice(-PREVIEWED_STEPS).map(({ description }) => abbreviated(description));
  return [...(steps.length > last.length ? ["…"] : []), ...last].join(" → ");
}

/** @param {Finding} finding */
function findingDetails(finding) {
  const { id, rate, shortcut, first_seen: first } = finding;
  const { status, issue, test } = data.extras[id];
  const pieces = finding.evidence.flatMap((id) => evidenceById.get(id) ?? []);
  const texts = pieces.filter((piece) => piece.content !== null);
  const shots = pieces.filter((piece) => piece.picture !== null).map((piece) => screenshot(piece, finding));
  const needsStack = finding.stack.length > 0 && !texts.some((piece) => piece.source === "stack");
  const when = first.step
    ? ["at ", stepLink(first.step), `, after ${duration(first.seconds)}`]
    : "as the start page loaded";
  const way = [
    el("h3", "Steps to reproduce"),
    stepList(finding, finding.steps, finding.shrinking.kept_writes),
    el("p.faint", `${capital(status)}. ${shrinkingNote(finding)}`),
    shortcut &&
      disclosure({ class: "piece" }, "Fewer steps, with the data that the run left on the server", () =>
        stepList(finding, shortcut, []),
      ),
  ];
  const where = facts([
    ["Page", el("code", finding.url)],
    ["Place", finding.place && el("code", finding.place)],
    ["Server", finding.exception?.file && el("code", `${finding.exception.file}:${finding.exception.line}`)],
    ["State", finding.state !== null && stateLink(finding.state)],
    ["Seen", [`${counted(finding.count, "time")}, first `, when]],
    ["Rate", rate && `Showed in ${number(rate.shown)} of ${number(rate.tries)} tries`],
    ["Id", el("code", id)],
  ]);
  const details = el("div.halves", el("div", way), where);
  const pictures = shots.length > 0 && el("div.shots", shots);
  // Without a heading, the first picture would be taken for the expected page.
  const heading = shots.length > 1 && el("h3", "The page before and after the last step");
  return [
    finding.comparison ? [sides(finding.comparison), heading, pictures, details] : [details, pictures],
    (texts.length > 0 || needsStack) && el("h3", "Evidence"),
    needsStack && listing("Stack", "", finding.stack.join("\n"), true),
    texts.map((piece, index) =>
      listing(capital(piece.source), `${piece.id} · ${piece.time}`, piece.content ?? "", index < 2),
    ),
    test?.source && [el("h3", "Regression test"), listing("Playwright", test.file, test.source, false)],
    el(
      "div.buttons",
      copyButton("Copy as an issue", issue),
      test && copyButton("Copy the replay command", `domgym replay . ${id}`),
      test && el("span.faint", "to run in this report's folder"),
    ),
  ];
}

/** @param {NonNullable<Finding["comparison"]>} comparison */
function sides({ expected, actual }) {
  return el(
    "dl.sides",
    el("div.good", el("dt", "Expected"), el("dd", action(expected))),
    el("div.bad", el("dt", "Actual"), el("dd", action(actual))),
  );
}

/**
 * @param {Finding} finding
 * @param {Finding["steps"]} steps
 * @param {number[]} writes
 */
function stepList(finding, steps, writes) {
  const items = steps.map(({ description }, index) => {
    const kept = writes.includes(index) && el("span.faint", " (kept, since it wrote to the server)");
    return el("li", { value: index + 1 }, action(description), kept);
  });
  const earlier = items.slice(0, -LAST_STEPS);
  const label = `Show ${counted(earlier.length, "earlier step")}`;
  const show = el("button", { click: () => gap.replaceWith(...earlier) }, label);
  const gap = el("li.unnumbered", show);
  const start = el("li.unnumbered", "Open ", el("code", finding.start_url));
  return el("ol.way", start, earlier.length > 0 && gap, items.slice(-LAST_STEPS));
}

/** @param {Finding} finding */
function shrinkingNote({ confirmed, steps, shrinking: { explored_steps: explored, minimal, server } }) {
  if (!confirmed || !steps.length) return "";
  const notes = [
    explored > steps.length && `Shrunk from ${counted(explored, "step")}.`,
    !minimal && "There may be a shorter way.",
    server === "reset" ? "The app was reset before each replay." : "The app's data was not reset.",
  ];
  return notes.filter(Boolean).join(" ");
}

/**
 * @param {string} title
 * @param {string} note
 * @param {string} text
 * @param {boolean} open
 */
function listing(title, note, text, open) {
  const summary = [title, " ", el("span.faint", note)];
  return disclosure({ class: "piece", open }, summary, () => el("pre", { tabindex: 0 }, text));
}

/**
 * @param {Evidence} piece
 * @param {Finding} finding
 */
function screenshot(piece, finding) {
  const caption = finding.steps.length
    ? (CAPTIONS[piece.source] ?? capital(inWords(piece.source)))
    : "The start page";
  const file = data.screenshots.files[data.screenshots.positions[piece.id]];
  const image = () => el("img", { src: `data:image/png;base64,${file}`, alt: caption });
  const enlarge = () => {
    const dialog = el("dialog", { click: () => dialog.close(), close: () => dialog.remove() }, image());
    document.body.appendChild(dialog).showModal();
  };
  const shown = file
    ? el("button.shot", { title: "Enlarge", click: enlarge }, image())
    : el("p.panel.faint", "This picture is not in the page. See ", el("code", piece.picture));
  return el("figure", shown, el("figcaption", caption, " ", el("span.faint", piece.id)));
}
