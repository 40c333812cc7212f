// Finds a point at which a click would reach an element.

import { areaOf, contentBox, drawnParent, holds, intersect } from "./dom.js";

/** Where to try in a box, as fractions of its width and height: the middle first. */
const SPOTS = [
  [0.5, 0.5],
  [0.15, 0.5],
  [0.85, 0.5],
  [0.5, 0.12],
  [0.5, 0.88],
  [0.03, 0.1],
  [0.97, 0.9],
];

/** @param {Point} point */
export function elementAt({ x, y }) {
  let hit = document.elementFromPoint(x, y);
  while (hit?.shadowRoot) {
    const inner = hit.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner === hit) break;
    hit = inner;
  }
  return hit;
}

/**
 * @param {Element} element
 * @param {Box} shown The part of the viewport in which it can show.
 * @param {Set<Element>} [others] Controls inside it, which would take the click for themselves.
 * @returns {{point: Point | null, blocker: Element | null}}
 */
export function hitTest(element, shown, others) {
  const lines = element.getClientRects();
  const boxes = lines.length > 1 ? [...lines].slice(0, 3) : [contentBox(element)];
  /** @type {Element | null} */
  let blocker = null;
  /** @type {Point | null} */
  let shared = null;
  for (const [across, down] of SPOTS) {
    for (const whole of boxes) {
      const box = intersect(whole, shown);
      if (areaOf(box) === 0) continue;
      const point = {
        x: box.left + (box.right - box.left) * across,
        y: box.top + (box.bottom - box.top) * down,
      };
      const hit = elementAt(point);
      if (!reaches(hit, element)) blocker ??= hit;
      else if (others && isTaken(hit, element, others)) shared ??= point;
      else return { point, blocker: null };
    }
  }
  return { point: shared, blocker };
}

/**
 * @param {Element | null} hit
 * @param {Element} element
 */
function reaches(hit, element) {
  if (!hit) return false;
  if (holds(element, hit) || hit.closest("label")?.control === element) return true;
  // Text slotted straight into a shadow tree is hit as its host.
  return hit.shadowRoot !== null && holds(hit, element) && element.querySelector("slot") !== null;
}

/**
 * @param {Element | null} hit
 * @param {Element} element
 * @param {Set<Element>} others
 */
function isTaken(hit, element, others) {
  for (let inner = hit; inner && inner !== element; inner = drawnParent(inner)) {
    if (others.has(inner)) return true;
  }
  return false;
}
