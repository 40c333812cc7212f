// Tells dialogs and banners from the fixed parts of a page, such as its header.

import { appearedUnprompted } from "./changes.js";
import { FLAG } from "./controls.js";
import { areaOf, boxOf, holds, intersect, matches, textBetween, viewportBox } from "./dom.js";
import { elementAt } from "./hit.js";
import { isNamedLike } from "./roles.js";
import { isDialog, OVERLAY_NAME } from "./walk.js";

const CONSENT_WORDS = /cookie|consent|隐私/i;
const OVERLAY_TEXT_LENGTH = 300;

/** @type {Map<Element, boolean> | null} The overlays of the last reading, and whether each was invited. */
let lastOverlays = null;

export function forgetOverlays() {
  lastOverlays = null;
}

/**
 * Finds the overlays, notes which controls they hold, and marks as covered those that a modal one
 * would still cover after scrolling.
 * @param {Walk} walk
 * @param {{seen: Seen, control: {flags: number, overlay?: number}, blocker: Element | null}[]} found
 * @param {boolean} acted Whether the step gave the page any input.
 */
export function findOverlays(walk, found, acted) {
  const backdrop = findBackdrop(walk, found);
  const usable = found.filter(
    ({ control }) => (control.flags & (FLAG.inView | FLAG.covered)) === FLAG.inView,
  );
  const usableLayers = new Set(usable.map(({ seen }) => seen.layer));
  const filledLayers = new Set(found.map(({ seen }) => seen.layer));
  const overlays = [];
  /** @type {Map<Element, boolean>} */
  const invitations = new Map();
  /** @type {Map<Seen | null, number>} */
  const indexOf = new Map();
  for (const layer of walk.layers) {
    const { element } = layer;
    const text = textBetween(walk.pieces, layer.start, layer.end, OVERLAY_TEXT_LENGTH);
    if (!filledLayers.has(layer)) continue;
    const aboveBackdrop = backdrop !== null && usableLayers.has(layer);
    const named = isNamedLike(element, OVERLAY_NAME) || (CONSENT_WORDS.test(text) && layer.controls <= 8);
    if (!isDialog(layer) && !aboveBackdrop && !(named && usableLayers.has(layer))) continue;
    const invited =
      lastOverlays?.get(element) ?? (lastOverlays !== null && acted && !appearedUnprompted(element));
    invitations.set(element, invited);
    indexOf.set(layer, overlays.length);
    const modal = aboveBackdrop || matches(element, ":modal");
    const alert = matches(element, "[role=alertdialog], :has([role=alertdialog])");
    overlays.push({ text, invited, modal, alert });
  }
  lastOverlays = invitations;
  for (const { seen, control } of found) {
    control.overlay = indexOf.get(seen.layer);
    const beneath = backdrop !== null && !(seen.layer && usableLayers.has(seen.layer));
    if (beneath && !(control.flags & FLAG.inView) && !holds(backdrop, seen.element))
      control.flags |= FLAG.covered;
  }
  return overlays;
}

/**
 * The element that keeps clicks from the whole page, if there is one.
 * @param {Walk} walk
 * @param {{seen: Seen, control: {flags: number}, blocker: Element | null}[]} found
 */
function findBackdrop(walk, found) {
  const viewport = viewportBox();
  for (const { element, fixed } of walk.layers.toReversed()) {
    if (matches(element, ":modal")) return element;
    if (areaOf(intersect(boxOf(element), viewport)) < 0.85 * areaOf(viewport)) continue;
    // An app's frame may be fixed and fill the viewport too, but it hides nothing and dims nothing.
    if (found.some(({ blocker, seen }) => holds(element, blocker) && !holds(element, seen.element)))
      return element;
    const dims = /^rgba\(.*, 0\.\d+\)$/.test(getComputedStyle(element).backgroundColor);
    const onTop = holds(element, elementAt({ x: 2, y: viewport.bottom / 2 }));
    if (!fixed || !onTop) continue;
    if (dims || matches(element, "[role$=dialog]")) return element;
    // It stays on top of whatever is scrolled into view beneath it.
    const beneath = found.filter(({ seen }) => !seen.layer);
    const hidesAll = beneath.length > 0 && beneath.every(({ control }) => !(control.flags & FLAG.inView));
    if (hidesAll && holds(element, elementAt({ x: viewport.right / 2, y: viewport.bottom / 2 })))
      return element;
  }
  return null;
}
