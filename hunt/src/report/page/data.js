// The run's data, and the look-ups and links that several views share.

import { el } from "./dom.js";
import { number } from "./format.js";

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const { report } = data;

export const statesById = new Map(report.graph.states.map((state) => [state.id, state]));
/** An id is a hash. People get a state's place in the order first seen. */
export const stateNumbers = new Map(report.graph.states.map((state, index) => [state.id, index + 1]));
export const evidenceById = new Map(report.evidence.map((piece) => [piece.id, piece]));
export const findingsById = new Map([...report.findings, ...report.suspicions].map((it) => [it.id, it]));

const suspicions = new Set(report.suspicions);

/** @param {Finding} finding */
export function severity(finding) {
  if (finding.known || suspicions.has(finding)) return "plain";
  return finding.confirmed ? "bad" : "warn";
}

/** @param {Finding} finding */
export function findingLink(finding) {
  return el(`a.tag.${severity(finding)}`, { href: `#finding-${finding.id}` }, data.kinds[finding.kind]);
}

/** @param {number} step */
export function stepLink(step) {
  return el("a", { href: `#step-${step}` }, `step ${number(step)}`);
}

/** @param {number} id */
export function stateLink(id) {
  const title = statesById.get(id)?.url;
  if (title === undefined) return null;
  return el("a.state-link", { href: `#state-${stateNumbers.get(id)}`, title }, stateName(id));
}

/** @param {number} id */
export function stateName(id) {
  return [el("span.faint", `#${stateNumbers.get(id)} `), el("bdi", statesById.get(id)?.url)];
}
