// Finds the elements that a style sheet makes reveal something under the pointer.

import { changes } from "./changes.js";
import { drawnParent, matches } from "./dom.js";

/** @typedef {{hovered: string, revealed: string, sibling: boolean}} Reveal */

/** @type {WeakMap<CSSStyleSheet, {rules: number, reveals: Reveal[]}>} */
const revealsOfSheet = new WeakMap();
/** Sheets of other origins. Asking for their rules throws, which is slow. */
const unreadable = new WeakSet();
/** The compound with `:hover`, a combinator, and the rest. */
const HOVER_THEN_MORE = /^(.*?:hover[^\s>+~]*)\s*([\s>+~])\s*\S/;

/** @returns {Set<Element>} */
export function hoverTriggers() {
  const triggers = new Set();
  for (const root of [document, ...changes.shadowRoots]) {
    const reveals = [...root.styleSheets, ...root.adoptedStyleSheets].flatMap(revealsOf);
    for (const { hovered, revealed, sibling } of reveals) {
      for (const target of root.querySelectorAll(revealed)) {
        if (target.checkVisibility({ visibilityProperty: true })) continue;
        /** @param {Element} element */
        const next = (element) => (sibling ? element.previousElementSibling : drawnParent(element));
        let trigger = next(target);
        while (trigger && !matches(trigger, hovered)) trigger = next(trigger);
        if (trigger) triggers.add(trigger);
      }
    }
  }
  return triggers;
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
    known = { rules: rules.length, reveals: [] };
    collectReveals(rules, known.reveals);
    revealsOfSheet.set(sheet, known);
  }
  return known.reveals;
}

/**
 * @param {CSSRuleList} rules
 * @param {Reveal[]} reveals
 */
function collectReveals(rules, reveals) {
  for (let index = 0, count = rules.length; index < count; index++) {
    const rule = rules[index];
    if (rule instanceof CSSStyleRule) {
      const { selectorText } = rule;
      if (!selectorText.includes(":hover")) continue;
      const { display, visibility } = rule.style;
      if (!(display && display !== "none") && visibility !== "visible") continue;
      for (const selector of selectorText.split(/,(?![^(]*\))/)) {
        const parts = HOVER_THEN_MORE.exec(selector.trim());
        if (!parts || selector.includes("::")) continue;
        const [hovered, revealed] = [parts[1], selector].map((text) =>
          text.replace(/(?<!\\):hover/g, ":is(*)"),
        );
        if (CSS.supports(`selector(${hovered})`) && CSS.supports(`selector(${revealed})`)) {
          reveals.push({ hovered, revealed, sibling: "+~".includes(parts[2]) });
        }
      }
    } else if (rule instanceof CSSImportRule) {
      if (rule.styleSheet) reveals.push(...revealsOf(rule.styleSheet));
    } else if (rule instanceof CSSGroupingRule) {
      if (rule instanceof CSSMediaRule && !matchMedia(rule.conditionText).matches) continue;
      collectReveals(rule.cssRules, reveals);
    }
  }
}
