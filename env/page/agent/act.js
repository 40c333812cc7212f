// Prepares the driver's trusted input, and does the few things for which the browser has none.

import { ask } from "./bridge.js";
import { changes } from "./changes.js";
import { subjectOf } from "./controls.js";
import { attribute, focusedElement, holds, tidy } from "./dom.js";
import { frameMatrix } from "./frames.js";
import { elementAt, faceOf, hitTest } from "./hit.js";
import { lastRead } from "./read.js";
import { passTime } from "./settle.js";
import { reachableBox } from "./touch.js";
import { isSlider, keysFor, numberIn } from "./widgets.js";

/** Inputs that take their value from a picker, and not from keys in any order that can be relied on. */
const PICKED_TYPES = /^(date|time|datetime-local|month|week|color)$/;
const SCROLL_FRACTION = 0.8;
const GONE = { obstacle: "it has left the page" };
/** Two frames. */
const BETWEEN_KEYS_MS = 32;

/** @type {ReturnType<typeof keysFor>} What is left to press in the widget that was last given a text. */
let widgetKeys = null;

/**
 * Brings a control into view, and finds the point at which it takes a click.
 * @param {{handle: number, scroll?: boolean}} request
 * @returns {Aim}
 */
export function aim({ handle, scroll = true }) {
  const element = lastRead.controls[handle] && faceOf(lastRead.controls[handle]).element;
  if (!element?.isConnected) return GONE;
  const others = lastRead.controls[handle].controls
    ? new Set(lastRead.controls.map((seen) => seen.element))
    : undefined;
  // A frame cannot tell whether the page around it is scrolled to where it shows.
  if (scroll && window !== top)
    element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  let found = hitTest(element, reachableBox(), others);
  for (const block of /** @type {const} */ (["center", "end", "start"])) {
    if (found.point || !scroll) break;
    element.scrollIntoView({ block, inline: "center", behavior: "instant" });
    changes.needsFrame = true;
    found = hitTest(element, reachableBox(), others);
  }
  return found.point ?? blockedBy(found.blocker);
}

/**
 * Takes a point of a frame into this document.
 * @param {{id: string, point: Point}} request
 * @returns {Aim}
 */
export function aimThrough({ id, point }) {
  const frame = lastRead.frames.get(id);
  if (!frame?.isConnected) return GONE;
  /** @returns {Point} */
  const mapped = () => {
    const { x, y } = frameMatrix(frame).transformPoint(point);
    return { x, y };
  };
  if (elementAt(mapped()) !== frame) frame.scrollIntoView({ block: "center", behavior: "instant" });
  const hit = elementAt(mapped());
  return hit === frame ? mapped() : blockedBy(hit);
}

/**
 * Gives a control the keyboard. With `text`, selects what it holds, for typing to replace.
 * @param {{handle: number, text?: string}} request
 * @returns {{obstacle: string} | {filled: boolean, ignoresKeys?: boolean, isWidget?: boolean}} `filled` if
 *   the text is in, `ignoresKeys` if nothing listens for keys, and `isWidget` if `nextKeys` says what to press.
 */
export function focus({ handle, text }) {
  const aimed = aim({ handle });
  // An editor's hidden text area takes no click, but has the keyboard already.
  const hasKeys = lastRead.controls[handle]?.element === focusedElement();
  if ("obstacle" in aimed && !(hasKeys && lastRead.controls[handle].tag === "textarea")) return aimed;
  const element = /** @type {HTMLInputElement} */ (subjectOf(lastRead.controls[handle]));
  element.focus({ preventScroll: true });
  const focused = focusedElement();
  // A field may hand the focus on, as a search box does to its dialog. Only losing it is a failure.
  if (!holds(element, focused) && (!focused || focused === document.body)) {
    return { obstacle: "it does not take the keyboard" };
  }
  if (text === undefined) return { filled: false };
  if (PICKED_TYPES.test(element.type)) {
    element.value = text;
    announce(element);
    return { filled: true };
  }
  if (isSlider(element) && Number.isNaN(numberIn(text))) return { obstacle: "it takes only a number" };
  widgetKeys = keysFor(element, text, () => ask("isFocusGuarded") === true);
  if (widgetKeys) return { filled: false, isWidget: true };
  if (focused instanceof HTMLInputElement || focused instanceof HTMLTextAreaElement) focused.select();
  else getSelection()?.selectAllChildren(element);
  return { filled: false, ignoresKeys: ask("hasKeyListeners") === false };
}

/** Lets the widget react to the last keys, and gives the next, or null once the text is in. */
export async function nextKeys() {
  await passTime(BETWEEN_KEYS_MS);
  return widgetKeys?.next().value ?? null;
}

/**
 * Chooses an option. A select's list is drawn outside the page, where input cannot be sent.
 * @param {{handle: number, index: number}} request
 */
export function choose({ handle, index }) {
  const aimed = aim({ handle });
  if ("obstacle" in aimed) return aimed;
  const select = /** @type {HTMLSelectElement} */ (lastRead.controls[handle].element);
  const option = select.options[index];
  if (!option) return GONE;
  select.focus({ preventScroll: true });
  if (option.selected && !select.multiple) return {};
  option.selected = !option.selected;
  announce(select);
  return {};
}

/** @param {{handle: number | null, down: boolean}} request */
export function scroll({ handle, down }) {
  const pane = handle === null ? null : lastRead.controls[handle]?.element;
  if (handle !== null && !pane?.isConnected) return GONE;
  const distance = (pane?.clientHeight ?? innerHeight) * SCROLL_FRACTION;
  (pane ?? window).scrollBy({ top: down ? distance : -distance, behavior: "instant" });
  changes.needsFrame = true;
  return {};
}

/** @param {Element} element */
function announce(element) {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

/** @param {Element | null} blocker */
function blockedBy(blocker) {
  if (!blocker) return { obstacle: "it cannot be brought into view" };
  const classes = tidy(attribute(blocker, "class"), 40);
  return { obstacle: `<${blocker.localName}${classes && ` class="${classes}"`}> is in the way` };
}
