// Watches the DOM during a step: what changed, who changed it, and which messages came and went.

import { drawnParent, holds, matches, tidy } from "./dom.js";

export const NOTICE_SELECTOR =
  "[role=status],[role=alert],[aria-live=polite],[aria-live=assertive]," +
  "[class*=toast i],[class*=snackbar i],[class*=notification i],[class*=flash i]";
export const NOTICE_LENGTH = 200;
const MOST_REMEMBERED = 200;

export const changes = {
  /** Whether the turn of the event loop belongs to a timer that an earlier step set going. */
  inBackground: false,
  /** Whether anything changed since the last frame was drawn. */
  undrawn: false,
  /** Whether an event is waiting for the next frame. */
  needsFrame: true,
  /** @type {Set<Element>} Elements changed in answer to the action. */
  byAction: new Set(),
  /** @type {Set<Element>} Elements changed by timers of earlier steps. */
  byItself: new Set(),
  /** @type {Set<Element>} Elements changed since messages were last looked for. */
  unread: new Set(),
  /** @type {Set<string>} */
  messages: new Set(),
  /** @type {ShadowRoot[]} */
  shadowRoots: [],
};

const watched = new WeakSet();
const observer = new MutationObserver((records) => {
  changes.undrawn = true;
  const changed = changes.inBackground ? changes.byItself : changes.byAction;
  /** @param {Node} node */
  const note = (node) => {
    const element = node instanceof Element ? node : drawnParent(node);
    if (!element) return;
    if (changed.size < MOST_REMEMBERED) changed.add(element);
    if (changes.unread.size < MOST_REMEMBERED) changes.unread.add(element);
  };
  for (const record of records) {
    // A dialog's `close` event is sent with the next frame.
    if (record.attributeName === "open") changes.needsFrame = true;
    if (record.addedNodes.length) record.addedNodes.forEach(note);
    else note(record.target);
  }
});

/** @param {ShadowRoot[]} [roots] */
export function watchChanges(roots) {
  changes.shadowRoots = roots ?? changes.shadowRoots;
  for (const root of [document, ...changes.shadowRoots]) {
    if (watched.has(root)) continue;
    watched.add(root);
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  }
}

/** Notes the messages that show now, before the clock moves on and takes them away. */
export function noteMessages() {
  for (const element of changes.unread) {
    if (!(element instanceof HTMLElement) || !element.isConnected) continue;
    const length = element.textContent?.length ?? 0;
    if (!length || length > 4 * NOTICE_LENGTH || !element.checkVisibility({ visibilityProperty: true }))
      continue;
    const floats = getComputedStyle(element).position === "fixed";
    if (floats || matches(element, `${NOTICE_SELECTOR}, :is(${NOTICE_SELECTOR}) *`)) {
      changes.messages.add(tidy(element.textContent ?? "", NOTICE_LENGTH));
    }
  }
  changes.unread.clear();
}

/** @param {Element} element */
export function appearedUnprompted(element) {
  /** @param {Set<Element>} changed */
  const touches = (changed) => [...changed].some((other) => other !== document.body && holds(other, element));
  return touches(changes.byItself) && !touches(changes.byAction);
}

export function forgetChanges() {
  for (const set of [changes.byAction, changes.byItself, changes.unread, changes.messages]) set.clear();
}
