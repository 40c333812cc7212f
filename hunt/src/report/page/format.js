// Formats numbers, times, actions and links.

import { data, stateNumbers, statesById } from "./data.js";
import { el } from "./dom.js";

const NUMBERS = new Intl.NumberFormat("en");

/** @param {number} value */
export function number(value) {
  return NUMBERS.format(value);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole < 10 ? seconds.toFixed(1) : whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

/** @param {string} name Such as `no_effect`. */
export function inWords(name) {
  return name.replace(/[_-]/g, " ");
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} description An action or a control, whose quoted names are set off. */
export function action(description) {
  const parts = description.split(/("(?:[^"\\]|\\.)*")/);
  return parts.map((part, index) => (index % 2 ? el("bdi", { class: "quoted" }, part) : part));
}

/** @param {string} description An action, where room is short. A control's name says more than its role. */
export function abbreviated(description) {
  return description.replace(/(^click|^hover over| into| in) \w+ (?="(?:[^"\\]|\\.)*"$)/, "$1 ");
}

/** @param {Finding} finding */
export function severity(finding) {
  if (finding.known || finding.replay === "not-tried") return "plain";
  return finding.confirmed ? "bad" : "warn";
}

/** @param {Finding} finding */
export function findingLink(finding) {
  return el(
    "a",
    { href: `#finding-${finding.id}`, class: `tag ${severity(finding)}` },
    data.kinds[finding.kind],
  );
}

/** @param {number} id */
export function stateLink(id) {
  const title = statesById.get(id)?.url;
  return (
    title !== undefined &&
    el("a", { href: `#state-${stateNumbers.get(id)}`, class: "state-link", title }, stateName(id))
  );
}

/** @param {number} id */
export function stateName(id) {
  return [
    el("span", { class: "faint" }, `#${stateNumbers.get(id)} `),
    el("bdi", {}, statesById.get(id)?.url),
  ];
}
