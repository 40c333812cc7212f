// The lines of source that the run did not reach, by file.

import { report } from "./data.js";
import { disclosure, el, firstOf, section } from "./dom.js";
import { capital, counted, number } from "./format.js";

const SIDES = /** @type {const} */ ([
  ["server", "On the server", "A file that was never loaded has its lines estimated."],
  ["browser", "In the browser", "A line counts as run if the function around it was called."],
]);
const FILES_SHOWN = 10;

export function codeView() {
  const { coverage, changed } = report;
  if (!coverage && !changed) return null;
  const sides = SIDES.map(([side, title, note]) => {
    const files = coverage?.files.filter((file) => file.side === side) ?? [];
    return coverage && files.length > 0 && fileList(title, coverage[side], note, files);
  });
  const others = changed?.unmeasured ?? [];
  const note = others.length ? `Not measured: ${others.slice(0, FILES_SHOWN).join(", ")}` : "";
  const more = others.length > FILES_SHOWN ? ` and ${others.length - FILES_SHOWN} more.` : note && ".";
  return section(
    "code",
    "Lines never run",
    "The files with the most come first. coverage/lcov.info has the same for other tools.",
    coverage?.unmeasured &&
      el("p.notice.warn", `The server was not measured. ${capital(coverage.unmeasured)}.`),
    changed && fileList(`Changed since ${changed.since}`, changed, note + more, changed.files),
    sides,
  );
}

/**
 * @param {string} title
 * @param {LineCount} count
 * @param {string} note
 * @param {FileLines[]} files
 */
function fileList(title, { ran, total }, note, files) {
  const rows = files.map((file) => ({ file, ran: lineCount(file.ran), missed: lineCount(file.missed) }));
  rows.sort((a, b) => b.missed - a.missed);
  const untouched = rows.filter((row) => row.ran === 0).length;
  const figures = `Ran ${number(ran)} of ${counted(total, "line")}`;
  const rest = untouched ? `, and none in ${number(untouched)} of ${counted(rows.length, "file")}` : "";
  return el(
    "div.panel.files",
    el("h3", title, " ", total > 0 && el("span.count", `${Math.floor((100 * ran) / total)}%`)),
    el("p.lead", `${figures}${rest}. ${note}`),
    firstOf(el("ul.rows"), rows, FILES_SHOWN, fileRow),
  );
}

/** @param {{file: FileLines, ran: number, missed: number}} row */
function fileRow({ file, ran, missed }) {
  const parts = [
    ran > 0 && el("i.good", { style: `flex: ${ran}` }),
    missed > 0 && el("i.warn", { style: `flex: ${missed}` }),
  ];
  const summary = [
    el("code", file.path),
    el("span.faint", missed ? `${number(missed)} of ${number(ran + missed)} not run` : "all ran"),
    el("span.bar.share", { "aria-hidden": "true" }, parts),
  ];
  /** @param {string} label @param {string} lines */
  const list = (label, lines) => lines && el("p", el("span.faint", label), lines.replaceAll(",", ", "));
  return el(
    "li",
    disclosure({}, summary, () => [list("Not run: ", file.missed), list("Ran: ", file.ran)]),
  );
}

/** @param {string} lines Such as `1-4,9`. */
function lineCount(lines) {
  const ranges = lines ? lines.split(",").map((range) => range.split("-").map(Number)) : [];
  return ranges.reduce((sum, [first, last = first]) => sum + last - first + 1, 0);
}
