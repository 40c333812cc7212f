// Finds the elements that a style sheet makes reveal something under the pointer.

import { changes } from "./changes.js";
import { boxOf, drawnParent, matches } from "./dom.js";

/** @type {WeakMap<CSSStyleSheet, {rules: number, reveals: Reveal[]}>} */
const revealsOfSheet = new WeakMap();
/** @type {Record<string, Reveal[]>} The same for files, which the driver hands from one document to the next. */
const revealsOfFile = {};
/** @type {Record<string, Reveal[]>} */
let newlyFound = {};
/** Sheets of other origins. Asking for their rules throws, which is slow. */
const unreadable = new WeakSet();
const HOVER = /(?<!\\):hover/g;
/** The compound selector before `:hover`, the rest of that compound, and the combinator after it. */
const HOVER_THEN_MORE =
  /((?:\\.|\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\)|[^\s>+~,()[\]\\])*)(?<!\\):hover[^\s>+~]*\s*([\s>+~])\s*\S/;
const HOLDS_CONTROL = "a[href], button, input, select, [role]";

/** @returns {Set<Element>} */
export function hoverTriggers() {
  const triggers = new Set();
  for (const root of [document, ...changes.shadowRoots]) {
    const reveals = [...root.styleSheets, ...root.adoptedStyleSheets].flatMap(revealsOf);
    for (const reveal of reveals) {
      for (const target of root.querySelectorAll(reveal.revealed)) {
        const trigger = isConcealed(target) && triggerOf(target, reveal);
        if (trigger) triggers.add(trigger);
      }
    }
  }
  return triggers;
}

/**
 * The elements that the pointer must be on for `element` to show, each with what it reveals, the outermost first.
 * @param {Element} element
 * @returns {Map<Element, Element>}
 */
export function revealingElements(element) {
  const found = new Map();
  const root = /** @type {Document} */ (element.getRootNode());
  const reveals = [...root.styleSheets, ...root.adoptedStyleSheets].flatMap(revealsOf);
  for (let target = /** @type {Element | null} */ (element); target; target = drawnParent(target)) {
    for (const reveal of reveals) {
      const trigger = matches(target, reveal.revealed) && triggerOf(target, reveal);
      if (trigger) found.set(trigger, target);
    }
  }
  return new Map([...found].reverse());
}

/**
 * @param {Element} target
 * @param {Reveal} reveal
 */
function triggerOf(target, { hovered, sibling }) {
  /** @param {Element} element */
  const next = (element) => (sibling ? element.previousElementSibling : drawnParent(element));
  let trigger = next(target);
  while (trigger && !matches(trigger, hovered)) trigger = next(trigger);
  return trigger;
}

/** @param {Record<string, Reveal[]>} known */
export function addKnownRules(known) {
  Object.assign(revealsOfFile, known);
}

export function takeNewRules() {
  const found = newlyFound;
  newlyFound = {};
  return found;
}

/** @param {Element} target */
function isConcealed(target) {
  if (!target.checkVisibility({ visibilityProperty: true })) return true;
  if (!matches(target, HOLDS_CONTROL) && !target.querySelector(HOLDS_CONTROL)) return false;
  const box = boxOf(target);
  return box.height <= 2 || box.right + scrollX <= 0 || getComputedStyle(target).pointerEvents === "none";
}

/** @param {CSSStyleSheet} sheet */
function revealsOf(sheet) {
  if (unreadable.has(sheet)) return [];
  let rules;
  try {
    rules = sheet.cssRules;
  } catch {
    unreadable.add(sheet);
    return [];
  }
  let known = revealsOfSheet.get(sheet);
  if (known?.rules !== rules.length) {
    // A media query depends on the size of the frame.
    const file = sheet.href?.startsWith("http") && window === top ? `${rules.length} ${sheet.href}` : "";
    known = { rules: rules.length, reveals: revealsOfFile[file] ?? [] };
    if (!revealsOfFile[file]) {
      collectReveals(rules, "", known.reveals);
      if (file) newlyFound[file] = known.reveals;
    }
    revealsOfSheet.set(sheet, known);
  }
  return known.reveals;
}

/**
 * @param {CSSRuleList} rules
 * @param {string} outer The selector of the rule in which they are nested.
 * @param {Reveal[]} reveals
 */
function collectReveals(rules, outer, reveals) {
  for (let index = 0, count = rules.length; index < count; index++) {
    const rule = rules[index];
    if (rule instanceof CSSStyleRule) {
      const around = outer.includes(",") ? `:is(${outer})` : outer;
      const selectors = outer ? rule.selectorText.replaceAll("&", () => around) : rule.selectorText;
      noteReveals(selectors, rule, reveals);
      if (rule.cssRules.length) collectReveals(rule.cssRules, selectors, reveals);
    } else if (rule instanceof CSSImportRule) {
      if (rule.styleSheet) reveals.push(...revealsOf(rule.styleSheet));
    } else if (rule instanceof CSSGroupingRule) {
      if (rule instanceof CSSMediaRule && !matchMedia(rule.conditionText).matches) continue;
      collectReveals(rule.cssRules, outer, reveals);
    } else if (outer && "style" in rule) {
      noteReveals(outer, /** @type {CSSStyleRule} */ (rule), reveals);
    }
  }
}

/**
 * @param {string} selectors
 * @param {CSSStyleRule} rule
 * @param {Reveal[]} reveals
 */
function noteReveals(selectors, rule, reveals) {
  if (!selectors.includes(":hover")) return;
  const { display, visibility, pointerEvents, maxHeight, height, left } = rule.style;
  const shows = (display && display !== "none") || visibility === "visible" || /auto|all/.test(pointerEvents);
  if (!(shows || maxHeight || height || left)) return;
  for (const selector of selectors.split(/,(?![^(]*\))/)) {
    const parts = HOVER_THEN_MORE.exec(selector.trim());
    if (!parts || selector.includes("::")) continue;
    const [hovered, revealed] = [parts[1] || "*", selector.replace(HOVER, ":is(*)")];
    if (CSS.supports(`selector(${hovered})`) && CSS.supports(`selector(${revealed})`)) {
      reveals.push({ hovered, revealed, sibling: "+~".includes(parts[2]) });
    }
  }
}
