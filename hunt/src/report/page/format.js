// Formats numbers, times and actions.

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
  const parts = capital(description).split(/("(?:[^"\\]|\\.)*")/);
  return parts.map((part, index) => (index % 2 ? el("bdi.quoted", part) : part));
}

/** @param {string} description An action, where room is short. A control's name says more than its role. */
export function abbreviated(description) {
  return description.replace(/(^click|^hover over| into| in) \w+ (?="(?:[^"\\]|\\.)*"$)/, "$1 ");
}
/** @param {Record<string, number>} counts Those of 0 are left out. */
export function largestFirst(counts) {
  const entries = Object.entries(counts).filter(([, count]) => count > 0);
  return entries.sort((a, b) => b[1] - a[1]);
}
