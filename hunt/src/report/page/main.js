// Puts the views together, and follows the links between them.

import { codeView } from "./code.js";
import { coverageView } from "./coverage.js";
import { data, report, severity } from "./data.js";
import { disclosure, el, facts, section } from "./dom.js";
import { findingsView, suspicionsView } from "./findings.js";
import { capital, counted, duration, number } from "./format.js";
import { mapView, selectState } from "./map.js";
import { showStep, stepsView } from "./steps.js";
import { unreachedView } from "./unreached.js";

/** @type {Record<string, string>} */
const END_REASONS = {
  steps: "Its steps were used up",
  time: "Its time was up",
  interrupted: "It was interrupted",
  error: "With an error",
};

function banner() {
  const worst = ["bad", "warn"].find((level) => report.findings.some((it) => severity(it) === level));
  const color = worst ?? (data.inconclusive ? "warn" : "good");
  const started = new Date(report.started).toLocaleString("en-GB", {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const { seen, used } = report.controls;
  const figures = [
    counted(report.steps, "step"),
    duration(report.duration.exploring),
    counted(report.states, "state"),
    counted(report.routes, "route"),
    seen > 0 && `${number(used)} of ${counted(seen, "kind")} of control used`,
    `${counted(report.functions, "function")} run`,
    !!report.coverage?.server.ran && `${counted(report.coverage.server.ran, "server line")} run`,
  ].filter(Boolean);
  const [reason, hint] = data.inconclusive ?? [];
  return el(
    "header",
    el("p.faint", el("b", "domgym"), " explored ", el("code", report.url), ` on ${started}`),
    el("h1", { class: color }, data.verdict),
    el("p.figures", figures.join(" · ")),
    reason && el("p.notice.bad", { role: "alert" }, el("b", reason), " ", el("bdi", report.error ?? hint)),
    report.warnings.map((warning) => el("p.notice.warn", capital(warning))),
  );
}

function runView() {
  const { diversity, duration: took } = report;
  const ignored = Object.entries(report.ignored).map(([pattern, count]) =>
    el("div", el("code", pattern), ` matched ${counted(count, "time")}`),
  );
  const explored = `${counted(report.steps, "step")} in ${counted(report.episodes, "episode")}`;
  const [actions, states] = [diversity.action_entropy, diversity.state_entropy].map((it) => it.toFixed(1));
  const about = facts([
    ["Policy", `${report.policy}, seed ${data.seed}, ${counted(report.workers, "worker")}`],
    ["Exploring", `${explored}, ${duration(took.exploring)}`],
    ["Confirming", took.confirming > 0 && duration(took.confirming)],
    ["Ended", END_REASONS[report.ended]],
    ["Entropy", `${actions} bits of actions, ${states} of states`],
    ["Variety", `${counted(diversity.action_trigrams, "distinct run")} of three actions`],
    ["Ignored", ignored.length > 0 && ignored],
    ["Version", `domgym ${report.version}`],
  ]);
  const settings = disclosure({ class: "piece" }, "Settings", () =>
    el("pre", { tabindex: 0 }, JSON.stringify(report.settings, null, 2)),
  );
  return section("run", "The run", "", el("div.panel", about, settings));
}

/** @param {string} hash Such as `#finding-ID`, `#state-3` or `#step-12`. */
function follow(hash) {
  const [, kind, key] = hash.match(/^#(state|step)-(\d+)$/) ?? [];
  if (kind) {
    const target =
      kind === "state" ? selectState(report.graph.states[Number(key) - 1]?.id) : showStep(Number(key));
    target?.scrollIntoView({ block: "center", inline: "center" });
    return;
  }
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement && !target.open) target.querySelector("summary")?.click();
  target?.scrollIntoView();
}

/** @type {[string, HTMLElement | false | null, number?][]} */
const views = [
  ["Findings", findingsView(), report.findings.length],
  ["Suspicions", suspicionsView(), report.suspicions.length],
  ["Coverage", coverageView()],
  ["Lines", codeView()],
  ["Map", mapView()],
  ["Not reached", unreachedView(), report.unreached.length],
  ["Steps", stepsView()],
  ["Run", runView()],
];
const tabs = views.map(
  ([name, view, count]) =>
    view && el("a", { href: `#${view.id}` }, name, !!count && [" ", el("span.count", number(count))]),
);
document.title = `${data.verdict} · domgym`;
const sections = views.map(([, view]) => view);
document.body.append(banner(), el("nav", el("div.tabs", tabs)), el("main", sections));

addEventListener("hashchange", () => follow(location.hash));
// A link to where the address already points changes no hash.
addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("a")?.hash === location.hash) follow(location.hash);
});
addEventListener("beforeprint", () => {
  for (const card of document.querySelectorAll("#findings .card:not([open]) > summary")) {
    if (card instanceof HTMLElement) card.click();
  }
});
follow(location.hash);
