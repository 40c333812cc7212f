// Clicks and types from inside the page. That saves the trip through the browser's input queue, but
// the events are not trusted, and the pointer never really hovers.

import { aim, focus, nextKeys } from "./act.js";
import { drawnParent, focusedElement, matches } from "./dom.js";
import { elementAt } from "./hit.js";

const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex], [contenteditable]";

/** @param {{handle: number}} request */
export function clickInPage({ handle }) {
  const aimed = aim({ handle });
  const target = "obstacle" in aimed ? null : elementAt(aimed);
  if (!target || "obstacle" in aimed) return aimed;
  const common = { bubbles: true, cancelable: true, composed: true, view: window, detail: 1 };
  const up = {
    ...common,
    clientX: aimed.x,
    clientY: aimed.y,
    pointerId: 1,
    pointerType: "mouse",
    isPrimary: true,
  };
  const down = { ...up, buttons: 1 };
  const withMouse = target.dispatchEvent(new PointerEvent("pointerdown", down));
  if (!withMouse || target.dispatchEvent(new MouseEvent("mousedown", down))) moveFocusTo(target);
  target.dispatchEvent(new PointerEvent("pointerup", up));
  if (withMouse) target.dispatchEvent(new MouseEvent("mouseup", up));
  target.dispatchEvent(new PointerEvent("click", up));
  return {};
}

/** @param {{handle: number, text: string}} request */
export function typeInPage({ handle, text }) {
  const focused = focus({ handle, text });
  if ("obstacle" in focused || focused.filled) return focused;
  if (focused.isWidget) return typeKeyByKey();
  const key = { key: [...text].at(-1) ?? "Delete", bubbles: true, cancelable: true, composed: true };
  focusedElement()?.dispatchEvent(new KeyboardEvent("keydown", key));
  // Unlike setting `value`, this counts as the user's edit: it obeys `maxlength`, and leads to `change`.
  document.execCommand(text ? "insertText" : "delete", false, text);
  focusedElement()?.dispatchEvent(new KeyboardEvent("keyup", key));
  return {};
}

async function typeKeyByKey() {
  for (let keys = await nextKeys(); keys; keys = await nextKeys()) keys.forEach(pressInPage);
  return {};
}

/** @param {string} key A character, or Backspace. */
function pressInPage(key) {
  const common = { bubbles: true, cancelable: true, composed: true };
  /** @param {Event} event */
  const passes = (event) => focusedElement()?.dispatchEvent(event);
  const data = key.length === 1 ? key : null;
  const inputType = data ? "insertText" : "deleteContentBackward";
  const keyCode = data ? data.toUpperCase().charCodeAt(0) : 8;
  const charCode = key.charCodeAt(0);
  const writes =
    passes(new KeyboardEvent("keydown", { ...common, key, keyCode })) &&
    (!data || passes(new KeyboardEvent("keypress", { ...common, key, keyCode: charCode, charCode }))) &&
    passes(new InputEvent("beforeinput", { ...common, inputType, data }));
  if (writes) document.execCommand(data ? "insertText" : "delete", false, key);
  passes(new KeyboardEvent("keyup", { ...common, key, keyCode }));
}

/** @param {Element} target */
function moveFocusTo(target) {
  /** @type {any} */
  let taker = target;
  while (taker && !matches(taker, FOCUSABLE)) taker = drawnParent(taker);
  const holder = focusedElement();
  if (taker) taker.focus({ preventScroll: true });
  else if (holder instanceof HTMLElement) holder.blur();
}
