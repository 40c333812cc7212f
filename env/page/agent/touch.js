// What differs on a touch screen: there is no pointer to hover, and the screen may show only part of the viewport.

import { REACTS } from "../shared.js";
import { viewportBox } from "./dom.js";
import { elementAt } from "./hit.js";
import { within } from "./settle.js";

/** A page that cancels a touch gets no click. */
const TAP_MS = 120;

let isTapOver = true;
let onTapOver = () => {};

/** @param {Event} event */
function noteTap(event) {
  if (!event.isTrusted) return;
  isTapOver = event.type === "click";
  if (isTapOver) onTapOver();
}
for (const type of ["pointerdown", "click"]) addEventListener(type, noteTap, true);

let isHeld = false;

/** @param {Event} event */
function dropTap(event) {
  if (!event.isTrusted) return;
  if (event.type === "pointerdown") isHeld = false;
  if (!isHeld) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  isHeld = event.type !== "click";
}
for (const type of ["pointerdown", "mousedown", "mouseup", "click"]) addEventListener(type, dropTap, true);

/**
 * Does what a phone does once a finger has rested: it asks for a context menu, and makes no click. The browser
 * leaves that out for touches that it is sent.
 * @param {Point} point
 */
export function noteLongPress(point) {
  isHeld = true;
  const init = {
    clientX: point.x,
    clientY: point.y,
    pointerType: "touch",
    bubbles: true,
    cancelable: true,
    composed: true,
  };
  elementAt(point)?.dispatchEvent(new PointerEvent("contextmenu", init));
}

/** Resolves once the click of the last tap has been handled. */
export async function awaitTap() {
  if (!isTapOver)
    await within(TAP_MS, (done) => {
      onTapOver = () => setTimeout(done);
    });
  onTapOver = () => {};
  return null;
}

/**
 * What an element reacts to when fingers are all there is. A tap also hovers, and a long press opens a context menu.
 * @param {number} reacts
 */
export function forFingers(reacts) {
  const tap = reacts & REACTS.hover ? REACTS.click : 0;
  const press = reacts & REACTS.rightClick ? REACTS.touch : 0;
  return (reacts & ~(REACTS.hover | REACTS.rightClick)) | tap | press;
}

export function visibleArea() {
  const {
    offsetLeft = 0,
    offsetTop = 0,
    width = innerWidth,
    height = innerHeight,
    scale = 1,
  } = visualViewport ?? {};
  return { left: offsetLeft, top: offsetTop, width, height, scale: scale * devicePixelRatio };
}

/** @returns {Box} The part of the viewport that a finger or the pointer can reach without scrolling. */
export function reachableBox() {
  const whole = viewportBox();
  const { left, top, width, height } = visibleArea();
  const isPart = window === window.top && width < whole.right - 1;
  return isPart ? { left, top, right: left + width, bottom: top + height } : whole;
}
