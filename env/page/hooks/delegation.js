// Which elements a listener on an ancestor is meant for.

import { apply } from "./natives.js";

/**
 * The ways in which a listener tests its event's target, each with the selector that says the same.
 * @type {[RegExp, (found: string) => string][]}
 */
const TARGET_TESTS = [
  [/arget\??\.(?:closest|matches)\(\s*(["'`])(.+?)\1\s*\)/g, (selector) => selector],
  [/arget\??\.(?:classList\.contains\(|className\s*[!=]==?)\s*(["'`])([\w-]+)\1/g, (name) => `.${name}`],
  [/arget\??\.id\s*[!=]==?\s*(["'`])([\w-]+)\1/g, (id) => `#${id}`],
  [/arget\??\.(?:tagName|nodeName)\s*===?\s*(["'`])(LI|TR|TD|TH|IMG|LABEL)\1/g, (tag) => tag],
  [/arget\??\.(?:has|get)Attribute\(\s*(["'`])(data-[\w-]+)\1/g, (name) => `[${name}]`],
  [/arget\??\.(dataset)\.(\w+)/g, (key) => `[data-${key.replace(/[A-Z]/g, "-$&").toLowerCase()}]`],
];
const queryElement = Element.prototype.querySelectorAll;
const sourceOf = Function.prototype.toString;

/** @type {WeakMap<object, string[]>} */
const selectorsOfListener = new WeakMap();

/**
 * Notes the elements under `node` that `listener` looks for, as its source shows.
 * @param {Element | Document} node
 * @param {unknown} listener
 * @param {number} bit
 * @param {Map<Element, number>} delegated
 */
export function delegateBySource(node, listener, bit, delegated) {
  if (typeof listener !== "function" || !node.firstElementChild) return;
  const selectors = selectorsOfListener.get(listener) ?? selectorsIn(apply(sourceOf, listener, []));
  selectorsOfListener.set(listener, selectors);
  for (let index = 0; index < selectors.length; index++) delegate(node, selectors[index], bit, delegated);
}

/**
 * @param {Element | Document} node
 * @param {string} selector
 * @param {number} bit
 * @param {Map<Element, number>} delegated
 */
export function delegate(node, selector, bit, delegated) {
  try {
    const scope = node === document ? document.documentElement : node;
    const matches = apply(queryElement, scope, [selector[0] === ">" ? `:scope${selector}` : selector]);
    for (let index = 0; index < matches.length; index++) {
      delegated.set(matches[index], (delegated.get(matches[index]) ?? 0) | bit);
    }
  } catch {
    // jQuery has selectors that CSS lacks, and a template's may have gaps.
  }
}

/** @param {string} source */
function selectorsIn(source) {
  const selectors = [];
  for (let index = 0; index < TARGET_TESTS.length; index++) {
    const pattern = TARGET_TESTS[index][0];
    for (let found = pattern.exec(source); found; found = pattern.exec(source)) {
      selectors[selectors.length] = TARGET_TESTS[index][1](found[2]);
    }
  }
  return selectors;
}
