// Which elements react to the pointer. Only the page's own world can know.

import { allElements, REACTS } from "../shared.js";
import { apply, keys, wrap, wrapGetter } from "./natives.js";

/** @type {Record<string, number | undefined>} */
const REACTION_TO = Object.assign(Object.create(null), {
  click: REACTS.click,
  mousedown: REACTS.click,
  mouseup: REACTS.click,
  pointerdown: REACTS.click,
  pointerup: REACTS.click,
  dblclick: REACTS.doubleClick,
  doubleclick: REACTS.doubleClick,
  contextmenu: REACTS.rightClick,
  mouseenter: REACTS.hover,
  mouseover: REACTS.hover,
  pointerenter: REACTS.hover,
  pointerover: REACTS.hover,
  dragstart: REACTS.drag,
  drop: REACTS.drop,
});
const queryElement = Element.prototype.querySelectorAll;
const NativeMap = Map;

/** @type {WeakMap<object, {type: string, listener: unknown}[]>} */
const listenersOf = new WeakMap();

export function reactions() {
  const { elements } = allElements();
  /** @type {Map<Element, number>} */
  const delegated = new NativeMap();
  libraryReactions(document, delegated);
  /** @type {number[]} */
  const pairs = [];
  // Ancestors come first, so what they delegate is known by the time that its target comes up.
  for (let index = 0; index < elements.length; index++) {
    const element = elements[index];
    const bits = ownReactions(element, delegated) | (delegated.get(element) ?? 0);
    if (bits) pairs.push(index, bits);
  }
  return pairs;
}

/**
 * @param {any} element
 * @param {Map<Element, number>} delegated
 */
function ownReactions(element, delegated) {
  let bits = 0;
  const listeners = listenersOf.get(element);
  for (let index = 0; listeners && index < listeners.length; index++) {
    bits |= REACTION_TO[listeners[index].type] ?? 0;
  }
  const { own, passedOn } = libraryReactions(element, delegated);
  bits = (bits & ~passedOn) | own;
  if (element.onclick || element.onmousedown || element.onmouseup || element.onpointerdown)
    bits |= REACTS.click;
  if (element.ondblclick) bits |= REACTS.doubleClick;
  if (element.oncontextmenu) bits |= REACTS.rightClick;
  if (element.onmouseover || element.onmouseenter) bits |= REACTS.hover;
  if (element.ondrop) bits |= REACTS.drop;
  return bits;
}

/**
 * Libraries that delegate events keep the real handlers in properties of the node.
 * @param {any} node
 * @param {Map<Element, number>} delegated Gains the elements that `node` listens on behalf of.
 */
function libraryReactions(node, delegated) {
  let own = 0;
  let passedOn = 0;
  const names = keys(node);
  for (let index = 0; index < names.length; index++) {
    const name = names[index];
    if (name.startsWith("__reactProps") || name.startsWith("__reactEventHandlers")) {
      for (const prop in node[name]) {
        if (prop.startsWith("on") && node[name][prop]) own |= REACTION_TO[prop.slice(2).toLowerCase()] ?? 0;
      }
    } else if (name.startsWith("__reactContainer")) {
      passedOn = -1;
    } else if (name.startsWith("__") || name.startsWith("$$")) {
      // Svelte and Solid: `__click`, `$$click`.
      own |= REACTION_TO[name.slice(2)] ?? 0;
    } else if (name.startsWith("jQuery")) {
      const data = node[name];
      const events = (typeof data === "object" ? data : /** @type {any} */ (window).jQuery?.cache?.[data])
        ?.events;
      for (const type in events) {
        const bit = REACTION_TO[type] ?? 0;
        for (let at = 0; bit && at < events[type].length; at++) {
          const { selector } = events[type][at];
          if (selector) delegate(node, selector, bit, delegated);
          if (selector) passedOn |= bit;
          else own |= bit;
        }
      }
    }
  }
  return { own, passedOn };
}

/**
 * @param {Element | Document} node
 * @param {string} selector
 * @param {number} bit
 * @param {Map<Element, number>} delegated
 */
function delegate(node, selector, bit, delegated) {
  try {
    const scope = node === document ? document.documentElement : node;
    const matches = apply(queryElement, scope, [selector[0] === ">" ? `:scope${selector}` : selector]);
    for (let index = 0; index < matches.length; index++) {
      delegated.set(matches[index], (delegated.get(matches[index]) ?? 0) | bit);
    }
  } catch {
    // jQuery has selectors that CSS lacks.
  }
}

export function installListeners() {
  wrap(EventTarget.prototype, "addEventListener", (original, target, args) => {
    const result = apply(original, target, args);
    if (typeof args[0] === "string" && REACTION_TO[args[0]] && target?.nodeType === 1) {
      listenersOf.set(target, [...otherListeners(target, args), { type: args[0], listener: args[1] }]);
    }
    return result;
  });
  wrap(EventTarget.prototype, "removeEventListener", (original, target, args) => {
    if (listenersOf.has(target)) listenersOf.set(target, otherListeners(target, args));
    return apply(original, target, args);
  });

  // A closed shadow root is made open, for the agent, and only looks closed to the page.
  const closedHosts = new WeakSet();
  wrap(Element.prototype, "attachShadow", (original, host, args) => {
    if (args[0]?.mode !== "closed") return apply(original, host, args);
    const root = apply(original, host, [{ ...args[0], mode: "open" }]);
    closedHosts.add(host);
    return root;
  });
  wrapGetter(Element.prototype, "shadowRoot", (original, host) =>
    closedHosts.has(host) ? null : apply(original, host, []),
  );
  wrapGetter(ShadowRoot.prototype, "mode", (original, root) =>
    closedHosts.has(root.host) ? "closed" : apply(original, root, []),
  );
}

/**
 * @param {object} target
 * @param {unknown[]} args The type and the listener to leave out.
 */
function otherListeners(target, args) {
  return (listenersOf.get(target) ?? []).filter(
    (entry) => entry.type !== args[0] || entry.listener !== args[1],
  );
}
