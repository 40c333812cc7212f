// Which elements react to the pointer, and whether keys are listened for. Only the page's own world can know.

import { allElements, REACTS } from "../shared.js";
import { delegate, delegateBySource } from "./delegation.js";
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
if (SETTINGS.touch) {
  REACTION_TO.touchstart = REACTION_TO.touchend = REACTION_TO.pointerdown = REACTS.click | REACTS.touch;
  REACTION_TO.touchmove = REACTION_TO.pointermove = REACTS.touch;
}

/** What a double click most often opens or edits. */
const ROWS = ":is(li, tbody > tr):not(nav *, :has(> a:only-child))";
const NativeMap = Map;

/** @type {WeakMap<object, {type: string, listener: unknown}[]>} */
const listenersOf = new WeakMap();
let listensForKeys = false;
const hearsKeys = new WeakSet();
const hearsPasting = new WeakSet();

export function reactions() {
  const { elements } = allElements();
  /** @type {Map<Element, number>} */
  const delegated = new NativeMap();
  const ofDocument = ownReactions(document, delegated) | listenedFor(window, document, delegated);
  const forRows = ofDocument & REACTS.doubleClick;
  /** @type {number[]} */
  const pairs = [];
  let found = 0;
  // Ancestors come first, so what they delegate is known by the time that its target comes up.
  for (let index = 0; index < elements.length; index++) {
    const element = elements[index];
    const bits = ownReactions(element, delegated) | (delegated.get(element) ?? 0);
    if (bits) pairs.push(index, bits);
    found |= bits;
  }
  if (forRows & ~found) {
    // The document listens, and nothing tells for whom.
    delegated.clear();
    delegate(document, ROWS, forRows, delegated);
    for (let index = 0; index < elements.length; index++) {
      if (delegated.has(elements[index])) pairs.push(index, forRows);
    }
  }
  return pairs;
}

/**
 * @param {object} target
 * @param {Element | Document} node What holds the elements for which `target` may listen.
 * @param {Map<Element, number>} delegated
 */
function listenedFor(target, node, delegated) {
  let bits = 0;
  const listeners = listenersOf.get(target);
  for (let index = 0; listeners && index < listeners.length; index++) {
    const bit = REACTION_TO[listeners[index].type] ?? 0;
    delegateBySource(node, listeners[index].listener, bit, delegated);
    bits |= bit;
  }
  return bits;
}

/**
 * @param {any} element
 * @param {Map<Element, number>} delegated
 */
function ownReactions(element, delegated) {
  const { own, passedOn } = libraryReactions(element, delegated);
  let bits = (listenedFor(element, element, delegated) & ~passedOn) | own;
  const onClick = element.onclick || element.onmousedown || element.onmouseup || element.onpointerdown;
  if (onClick) {
    bits |= REACTS.click;
    delegateBySource(element, onClick, REACTS.click, delegated);
  }
  if (SETTINGS.touch && (element.ontouchstart || element.ontouchend || element.onpointerdown))
    bits |= REACTS.click | REACTS.touch;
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

/** If the page has none, text can be put in with no key pressed. */
export function hasKeyListeners() {
  /** @param {any} target */
  const handles = (target) => Boolean(target.onkeydown || target.onkeypress || target.onkeyup);
  /** @type {any} */
  let node = document.activeElement;
  // The focus of a shadow tree shows only as its host, so any field but a plain one may hear them.
  if (listensForKeys || !(node?.localName === "input" || node?.localName === "textarea")) return true;
  while (node && !handles(node)) node = node.parentNode;
  return Boolean(node) || handles(window);
}

export function isFocusGuarded() {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  return focused !== null && hearsKeys.has(focused) && hearsPasting.has(focused);
}

export function installListeners() {
  wrap(EventTarget.prototype, "addEventListener", (original, self, args) => {
    listensForKeys ||= args[0] === "keydown" || args[0] === "keypress" || args[0] === "keyup";
    const result = apply(original, self, args);
    const target = self ?? window;
    if (args[0] === "keydown" || args[0] === "keypress") hearsKeys.add(target);
    if (args[0] === "paste") hearsPasting.add(target);
    if (typeof args[0] === "string" && REACTION_TO[args[0]]) {
      listenersOf.set(target, [...otherListeners(target, args), { type: args[0], listener: args[1] }]);
    }
    return result;
  });
  wrap(EventTarget.prototype, "removeEventListener", (original, self, args) => {
    const target = self ?? window;
    if (listenersOf.has(target)) listenersOf.set(target, otherListeners(target, args));
    return apply(original, self, args);
  });

  // A closed shadow root is made open, for the agent, and only looks closed to the page.
  const closedHosts = new WeakSet();
  wrap(Element.prototype, "attachShadow", (original, host, args) => {
    if (args[0]?.mode !== "closed") return apply(original, host, args);
    try {
      const root = apply(original, host, [{ ...args[0], mode: "open" }]);
      closedHosts.add(host);
      return root;
    } catch {
      // The markup may have given it a closed root already.
      return apply(original, host, args);
    }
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
