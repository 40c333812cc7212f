// Reads what a scenario or an agent asks about: a selector's text, tables, and what stands near a control.

import { allElements } from "../shared.js";
import { subjectOf } from "./controls.js";
import { attribute, drawnParent, matches, tidy } from "./dom.js";
import { oncePerKey } from "./lookups.js";
import { lastRead } from "./read.js";

const MOST_EXTRACTED = 1000;
const EXTRACT_LENGTH = 2000;
const ROW_SELECTOR = "tr, [role=row]";
const CELL_SELECTOR = "td, th, [role$=cell], [role$=header]";
const TABLE_SELECTOR = "table, [role=table], [role$=grid]";
/** An ideograph or a kana, a run of other letters, or a number. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[^\P{L}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+|\p{N}+/gu;

/** @param {string} selector */
function shownElements(selector) {
  const shown = allElements().elements.filter((it) => matches(it, selector) && it.checkVisibility());
  return shown.slice(0, MOST_EXTRACTED);
}

/** @param {Element} element */
function shownText(element) {
  if (element instanceof HTMLSelectElement)
    return [...element.selectedOptions].map((option) => option.label).join(", ");
  if (element instanceof HTMLInputElement && element.type === "password") return "[secret]";
  if (element instanceof HTMLInputElement && /^(checkbox|radio)$/.test(element.type))
    return String(element.checked);
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) return element.value;
  return element instanceof HTMLElement ? element.innerText : (element.textContent ?? "");
}

/**
 * Null if the selector is malformed.
 * @param {string} selector
 */
export function readTexts(selector) {
  try {
    return shownElements(selector).map((element) => tidy(shownText(element), EXTRACT_LENGTH));
  } catch {
    return null;
  }
}

/**
 * For each control, whether the selector `text` matches it, or an element that no smaller control holds. Null if the
 * selector is malformed.
 * @param {{handles: number[], text: string}} request
 */
export function matchSelector({ handles, text }) {
  const owners = new Map(
    lastRead.controls.flatMap((it) => [it.element, subjectOf(it)].map((part) => [part, it])),
  );
  /** @type {(element: Element | null) => Seen | null} */
  const ownerOf = (element) => element && (owners.get(element) ?? ownerOf(drawnParent(element)));
  try {
    const matched = allElements().elements.filter(
      (it) => matches(it, text) && (owners.has(it) || it.checkVisibility()),
    );
    const selected = new Set(matched.map(ownerOf));
    return handles.map((handle) => selected.has(lastRead.controls[handle]));
  } catch {
    return handles.map(() => null);
  }
}

/**
 * The texts that stand right after a label, in its own element or the next. Failing that, those of the
 * elements that have it as their id or name.
 * @param {string} label
 */
export function readLabelled(label) {
  const wanted = tidy(label, EXTRACT_LENGTH)
    .toLowerCase()
    .replace(/[:：]$/, "");
  /** @param {Element} element */
  const restOf = (element) => {
    const content = tidy(element.textContent ?? "", EXTRACT_LENGTH);
    if (!content.toLowerCase().startsWith(wanted)) return null;
    const text = element.checkVisibility() ? tidy(shownText(element), EXTRACT_LENGTH) : "";
    const goesOn = /^[a-z]{2}$/i.test(text.slice(wanted.length - 1, wanted.length + 1));
    return text && !goesOn ? text.slice(wanted.length).replace(/^[\s:：=]+/, "") : null;
  };
  const { elements } = allElements();
  const labels = elements.filter(
    (it) => restOf(it) !== null && [...it.children].every((child) => restOf(child) === null),
  );
  // "Total items 3" is not the total, where something is labelled just that.
  const whole = labels.filter((it) => !/^\p{L}/u.test(restOf(it) ?? "") || /[:：]/.test(shownText(it)));
  const values = (whole.length > 0 ? whole : labels).map((element) => {
    let around = /** @type {Element | null} */ (element);
    while (around && restOf(around) === "" && !around.nextSibling) around = drawnParent(around);
    let next = around && restOf(around) === "" ? around.nextSibling : null;
    while (next && !/[^\s:：]/.test(next instanceof Element ? shownText(next) : (next.textContent ?? "")))
      next = next.nextSibling;
    const beside = next instanceof Element ? shownText(next) : next?.textContent;
    return restOf(element) || tidy(beside ?? "", EXTRACT_LENGTH).replace(/^[:：\s]+/, "");
  });
  /** @param {Element} element */
  const isNamed = (element) =>
    ["aria-label", "id", "data-testid"].some(
      (name) => attribute(element, name).toLowerCase().replace(/[-_]/g, " ") === wanted,
    );
  const named = () =>
    elements
      .filter((it) => isNamed(it) && it.checkVisibility())
      .map((it) => tidy(shownText(it), EXTRACT_LENGTH));
  return (values.some(Boolean) ? values : named()).filter(Boolean).slice(0, MOST_EXTRACTED);
}

export function readTables() {
  return shownElements(TABLE_SELECTOR).map((table) => {
    const rows = [...table.querySelectorAll(ROW_SELECTOR)]
      .filter((row) => row.closest(TABLE_SELECTOR) === table && row.checkVisibility())
      .slice(0, MOST_EXTRACTED)
      .map((row) =>
        [...row.querySelectorAll(CELL_SELECTOR)].filter((it) => it.closest(ROW_SELECTOR) === row),
      );
    const hasHead = rows[0]?.every((cell) => matches(cell, "th, thead *, [role=columnheader]"));
    const texts = rows.map((cells) => cells.map((cell) => tidy(shownText(cell), EXTRACT_LENGTH)));
    const name = attribute(table, "aria-label") || (table.querySelector("caption")?.innerText ?? "");
    return { name: tidy(name, EXTRACT_LENGTH), head: hasHead ? texts.shift() : [], rows: texts };
  });
}

/**
 * Whether two children of one parent are rows of a list, and not parts of one row.
 * @param {Element} one
 * @param {Element} other
 */
function areRows(one, other) {
  /** @param {Element} element */
  const make = (element) =>
    [element, ...element.children].map((it) => `${it.localName}.${it.classList[0] ?? ""}`).join();
  const isRow = matches(one, `li, article, [role=listitem], ${ROW_SELECTOR}`);
  if (isRow) return one.localName === other.localName;
  return one.children.length > 1 && !matches(one, CELL_SELECTOR) && make(one) === make(other);
}

/**
 * For each control, the length of the least text around it that holds `text`, or null.
 * @param {{handles: number[], text: string}} request
 */
export function measureDistances({ handles, text }) {
  /** @param {string} words */
  const spaced = (words) => ` ${words.toLowerCase().match(WORD)?.join(" ") ?? words} `;
  const wanted = spaced(text);
  const textOf = oncePerKey((/** @type {Element} */ element) => spaced(shownText(element)));
  return handles.map((handle) => {
    let inner = lastRead.controls[handle]?.element;
    for (let around = inner && drawnParent(inner); around; inner = around, around = drawnParent(around)) {
      if (!textOf(around).includes(wanted)) continue;
      const own = inner;
      const holders = [...around.children].filter((it) => it !== own && textOf(it).includes(wanted));
      return holders.length > 0 && holders.every((it) => areRows(own, it)) ? null : textOf(around).length;
    }
    return null;
  });
}
