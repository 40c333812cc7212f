// How much the run had reached at each moment.

import { report } from "./data.js";
import { el, fill, firstOf, section, svg } from "./dom.js";
import { counted, duration, largestFirst, number } from "./format.js";

/** @typedef {"functions" | "lines" | "states" | "routes" | "writes" | "findings"} Measure */
/** @type {[Measure, string][]} */
const MEASURES = [
  ["functions", "Functions run"],
  ["lines", "Server lines run"],
  ["states", "States reached"],
  ["routes", "Routes reached"],
  ["writes", "Routes written to"],
  ["findings", "Findings"],
];
/** A run that found something new in this last share of its steps was cut off too soon. */
const LATE = 0.2;

export function coverageView() {
  const charts = el("div.charts");
  const draw = () => {
    const unit = axis.value === "step" ? "step" : "seconds";
    const shown = MEASURES.filter(([measure]) => measure !== "lines" || report.coverage?.server.ran);
    const figures = shown.map(([measure, title]) => chart(measure, title, unit));
    return fill(charts, figures);
  };
  const options = [el("option", { value: "step" }, "By step"), el("option", { value: "seconds" }, "By time")];
  const axis = el("select", { "aria-label": "Horizontal axis", change: draw }, options);
  const writes = largestFirst(report.writes);
  return section(
    "coverage",
    "Coverage",
    trendNote(),
    report.timeline.length > 0 && [el("div.filters", axis), draw()],
    writes.length > 0 && [
      el("h3", "Writes that the app accepted"),
      firstOf(el("ul.panel.rows"), writes, 6, ([route, count]) =>
        el("li.spread", el("code", route), el("span.faint", counted(count, "time"))),
      ),
    ],
  );
}

function trendNote() {
  const last = report.timeline.at(-1);
  if (!last?.step) return "The run took no steps.";
  const { step } =
    report.timeline.find((it) => MEASURES.every(([measure]) => it[measure] >= last[measure])) ?? last;
  return step > last.step * (1 - LATE)
    ? "The run was still reaching new things near its end, so a longer one may find more."
    : `Nothing new was reached after step ${number(step)} of ${number(last.step)}.`;
}

/**
 * @param {Measure} measure
 * @param {string} title
 * @param {"step" | "seconds"} axis
 */
function chart(measure, title, axis) {
  const { timeline } = report;
  const last = timeline[timeline.length - 1];
  const top = Math.max(1, ...timeline.map((moment) => moment[measure]));
  /** @param {Moment} moment */
  const x = (moment) => (100 * moment[axis]) / (last[axis] || 1);
  /** @param {Moment} moment */
  const y = (moment) => 100 - (96 * moment[measure]) / top;
  const line = `M0 100${timeline.map((moment) => `H${x(moment).toFixed(2)}V${y(moment).toFixed(2)}`).join("")}H100`;
  const end = axis === "step" ? counted(last.step, "step") : duration(last.seconds);
  const [value, when, cursor] = [el("strong"), el("span.faint"), svg("path", { class: "cursor" })];
  /** @param {Moment} [moment] */
  const read = (moment) => {
    fill(value, number((moment ?? last)[measure]));
    fill(when, moment ? `step ${number(moment.step)}, ${duration(moment.seconds)}` : end);
    cursor.setAttribute("d", moment ? `M${x(moment)} 0V100` : "");
  };
  /** @param {PointerEvent} event */
  const point = (event) => {
    const { left, width } = plot.getBoundingClientRect();
    read(timeline.findLast((moment) => x(moment) <= (100 * (event.clientX - left)) / width) ?? timeline[0]);
  };
  const label = `${title}: ${number(last[measure])} after ${counted(last.step, "step")}`;
  const shape = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label };
  const plot = svg(
    "svg",
    { ...shape, pointermove: point, pointerleave: () => read() },
    svg("path", { class: "area", d: `${line}V100Z` }),
    svg("path", { class: "line", d: line }),
    cursor,
  );
  read();
  const caption = el("figcaption", el("div.faint", title), value);
  return el(`figure.panel.chart.${measure}`, caption, plot, el("div.spread.faint", el("span", "0"), when));
}
