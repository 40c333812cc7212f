// Finds a page's pictures: the drawings that are large enough to draw on, and whether it shows any at all.

import { allElements } from "../shared.js";
import { pathOf } from "./controls.js";
import { areaOf, boxOf, holds, intersect, matches } from "./dom.js";
import { elementAt } from "./hit.js";

const LEAST_SURFACE = { width: 120, height: 80 };
const MOST_SURFACES = 8;
const PICTURE = "img, svg, canvas, video, audio, iframe, frame, embed, object";

/** @param {Walk} walk */
export function findSurfaces(walk) {
  /** @type {{element: Element, rect: number[], path: string}[]} */
  const found = [];
  for (const seen of walk.drawings) {
    const { element, parent, clip } = seen;
    const { left, top, right, bottom } = intersect(boxOf(element), clip.shown);
    const [width, height] = [right - left, bottom - top];
    if (width < LEAST_SURFACE.width || height < LEAST_SURFACE.height) continue;
    // Many draw on several canvases that lie on top of each other, or take the pointer on what holds them.
    const hit = elementAt({ x: left + width / 2, y: top + height / 2 });
    if (!holds(element, hit) && hit !== parent?.element) continue;
    if (found.some((outer) => holds(outer.element, element))) continue;
    found.push({ element, rect: [left, top, width, height].map(Math.round), path: pathOf(seen) });
    if (found.length === MOST_SURFACES) break;
  }
  return found.map(({ rect, path }) => ({ rect, path }));
}

/** Asked only of a page with no text and no controls. */
export function drawsNothing() {
  /** @param {Element} element */
  const draws = (element) =>
    element.checkVisibility() &&
    areaOf(boxOf(element)) > 4 &&
    (matches(element, PICTURE) ||
      element.getAnimations().length > 0 ||
      getComputedStyle(element).backgroundImage.includes("url("));
  return document.contentType === "text/html" && !allElements().elements.some(draws);
}
