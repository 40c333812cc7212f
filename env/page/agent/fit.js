// Whether the page fits a small screen: how wide it is, and which controls nobody could get at.

import { REACTS } from "../shared.js";
import { FLAG } from "./controls.js";
import { areaOf, attribute, boxOf, contentBox, holds, intersect, textBetween, tidy } from "./dom.js";
import { scrollsClear } from "./hit.js";

const MOST_UNREACHABLE = 5;
/** What lies further out was put there to hide it. */
const FARTHEST_PX = 2000;
const LABEL_LENGTH = 60;

/**
 * @param {Walk} walk
 * @param {{seen: Seen, control: Control, blocker: Element | null}[]} found
 * @param {boolean} hasOverlay
 */
export function readFit(walk, found, hasOverlay) {
  const root = document.documentElement;
  if (window !== top || !root || !document.contentType.includes("html")) return undefined;
  const offered = new Set(found.map(({ seen }) => seen));
  const cutOff = walk.controls.filter((seen) => !offered.has(seen) && isCutOff(seen));
  const covered = hasOverlay ? [] : found.filter((it) => isUnderBar(it, walk));
  const unreachable = [
    ...cutOff.map((seen) => ({ role: seen.role, name: textOf(seen, walk), is_covered: false })),
    ...covered.map(({ control: { role, name } }) => ({ role, name, is_covered: true })),
  ];
  const width = Math.max(root.scrollWidth, root.clientWidth);
  return {
    width,
    layout_width: root.clientWidth,
    screen_width: screen.width,
    unreachable: unreachable.slice(0, MOST_UNREACHABLE),
  };
}

/** @type {(seen: Seen, walk: Walk) => string} */
function textOf({ element, start, end }, walk) {
  const given = ["aria-label", "placeholder", "name"].map((name) => attribute(element, name)).find(Boolean);
  return textBetween(walk.pieces, start, end, LABEL_LENGTH) || tidy(given ?? "", LABEL_LENGTH);
}

/**
 * Whether it has spilled out of something that shows, to where no scrolling leads. A drawer or a slide that is put
 * away takes what holds its controls along, and a swipe may bring out a row's buttons.
 * @param {Seen} seen
 */
function isCutOff(seen) {
  const { element, parent, clip, style } = seen;
  if (!seen.declared || seen.role === "link" || seen.transparent || seen.inert || !parent) return false;
  if (style.transform !== "none" || seen.absolute || element.closest("[aria-hidden=true]")) return false;
  for (let around = parent; around.parent; around = around.parent)
    if (around.reacts & REACTS.touch) return false;
  const box = contentBox(element);
  const past = Math.max(box.left - clip.reachable.right, box.top - clip.reachable.bottom);
  const holder = intersect(boxOf(parent.element), clip.reachable);
  const shows = holder.right - holder.left > 8 && holder.bottom - holder.top > 8;
  return box.width > 2 && box.height > 2 && past >= 0 && past < FARTHEST_PX && shows;
}

/**
 * Whether a fixed bar covers it, and no scrolling helps.
 * @param {{seen: Seen, control: Control, blocker: Element | null}} found
 * @param {Walk} walk
 */
function isUnderBar({ seen, control, blocker }, walk) {
  if (!(control.flags & FLAG.covered) || !seen.declared || seen.inert || seen.transparent) return false;
  // One that is out of view is marked only if it would be covered wherever it were scrolled to.
  if (!(control.flags & FLAG.inView)) return true;
  const bar = walk.layers.find(({ fixed, element }) => fixed && holds(element, blocker));
  if (!bar || holds(bar.element, seen.element)) return false;
  const { width, height } = boxOf(bar.element);
  const isBar = width > innerWidth * 0.8 && height < innerHeight * 0.4;
  return isBar && areaOf(boxOf(seen.element)) > 0 && !scrollsClear(seen, contentBox(seen.element), blocker);
}
