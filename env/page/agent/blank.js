// Tells a page that has gone blank from one that has only pictures.

import { allElements } from "../shared.js";
import { areaOf, boxOf } from "./dom.js";

const PICTURE_TAGS = new Set([
  "img",
  "svg",
  "canvas",
  "video",
  "audio",
  "iframe",
  "frame",
  "embed",
  "object",
]);

/** Asked only of a page with no text and no controls. */
export function drawsNothing() {
  /** @param {Element} element */
  const draws = (element) =>
    element.checkVisibility() &&
    areaOf(boxOf(element)) > 4 &&
    (PICTURE_TAGS.has(element.localName) ||
      element.getAnimations().length > 0 ||
      getComputedStyle(element).backgroundImage.includes("url("));
  return document.contentType === "text/html" && !allElements().elements.some(draws);
}
