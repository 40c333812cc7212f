// Finds a point at which a click would reach an element.

import { areaOf, boxOf, contentBox, drawnParent, holds, intersect, viewportBox } from "./dom.js";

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

/** The most of a pane's height that a bar takes. What is higher hides too much to scroll past. */
const BAR_HEIGHT = 0.4;
/** The most that a slider's thumb measures, in pixels. */
const THUMB_SIZE = 64;

/**
 * What a person sees of a control: itself, or the thumb inside which a slider's input is clipped away.
 * @param {Seen} seen
 */
export function faceOf(seen) {
  if (seen.role !== "slider" || seen.tag !== "input") return seen;
  /** @param {Seen} it */
  const isClipped = ({ element, style }) =>
    style.clip !== "auto" || style.clipPath !== "none" || areaOf(boxOf(element)) <= 4;
  const thumb = seen.parent && isClipped(seen.parent) ? seen.parent.parent : isClipped(seen) && seen.parent;
  if (!thumb) return seen;
  const { width, height } = boxOf(thumb.element);
  return Math.max(width, height) <= THUMB_SIZE ? thumb : seen;
}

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
  const boxes =
    lines.length > 1
      ? [...lines].slice(0, 3)
      : [lines[0]?.width && lines[0].height ? lines[0] : contentBox(element)];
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

/**
 * Whether what covers a control is a fixed or sticky bar, from under which it can be scrolled.
 * @param {Seen} seen
 * @param {Box} box
 * @param {Element | null} blocker
 */
export function scrollsClear(seen, box, blocker) {
  let bar = blocker;
  while (bar && !/fixed|sticky/.test(getComputedStyle(bar).position)) bar = drawnParent(bar);
  if (!bar || holds(bar, seen.element)) return false;
  const pane = paneOf(seen);
  const scroller = pane ? pane.scrolls && pane.element : document.scrollingElement;
  const { shown } = seen.clip;
  const { top, bottom } = intersect(boxOf(bar), shown);
  if (!scroller || bottom - top > BAR_HEIGHT * (shown.bottom - shown.top)) return false;
  const middle = (box.top + box.bottom) / 2;
  const roomBelow = scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop;
  const isLow = top - shown.top > shown.bottom - bottom;
  return isLow ? roomBelow > middle - top + 1 : scroller.scrollTop > bottom - middle + 1;
}

/**
 * Makes a test of whether something fixed would cover a control that is out of view, wherever the
 * document were scrolled.
 * @param {Seen[]} layers
 * @returns {(seen: Seen, box: Box) => boolean}
 */
export function permanentCover(layers) {
  const viewport = viewportBox();
  const covers = layers
    .filter(({ fixed }) => fixed)
    .map(({ element }) => ({ element, box: intersect(boxOf(element), viewport) }))
    .filter(({ box }) => areaOf(box) > 0 && areaOf(box) < areaOf(viewport) / 2);
  const { scrollTop = 0, scrollHeight = 0 } = (covers.length > 0 && document.scrollingElement) || {};
  const roomBelow = scrollHeight - viewport.bottom - scrollTop;
  return (seen, { left, top, right, bottom }) =>
    covers.some(({ element, box }) => {
      if (seen.layer || left < box.left || right > box.right) return false;
      const highest = Math.max(0, top - roomBelow);
      const lowest = Math.min(viewport.bottom, bottom + scrollTop);
      if (highest >= lowest || highest < box.top || lowest > box.bottom || paneOf(seen)) return false;
      return holds(element, elementAt({ x: (left + right) / 2, y: (highest + lowest) / 2 }));
    });
}

/**
 * The parts of a frame that lie under other layers, as x, y, width and height. Its own document cannot tell.
 * @param {Seen} frame
 * @param {Box} box
 * @param {Seen[]} layers
 */
export function coveredParts(frame, box, layers) {
  return layers.flatMap(({ element }) => {
    const part = intersect(intersect(boxOf(element), box), viewportBox());
    const [width, height] = [part.right - part.left, part.bottom - part.top];
    if (areaOf(part) === 0 || holds(element, frame.element) || scrollsClear(frame, part, element)) return [];
    // A layer may be a clear sheet that takes clicks only on what it holds.
    const takes = SPOTS.every(([across, down]) =>
      holds(element, elementAt({ x: part.left + width * across, y: part.top + height * down })),
    );
    return takes ? [[part.left, part.top, width, height]] : [];
  });
}

/**
 * The pane that scrolls a control, or the fixed element that holds it still. Null if it moves with the document.
 * @param {Seen} seen
 */
function paneOf(seen) {
  /** @type {Seen | null} */
  let pane = seen;
  while (pane && !pane.fixed && !(pane.scrolls && pane !== seen)) pane = pane.parent;
  return pane;
}
