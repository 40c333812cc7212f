// Tells the fields that are put out of a person's sight to catch robots.

import { areaOf, attribute, boxOf, intersect } from "./dom.js";

/** No layout puts a field this far from its place, in pixels. */
const FAR_AWAY = 3000;
const WRAPPER_LEVELS = 4;
/** The share of a transparent field that the page's own drawing of it fills, at the least. */
const DRAWN_SHARE = 0.4;

/**
 * Only for what has a box that scrolling can reach. The rest is never offered anyway.
 * @param {Seen} seen
 * @param {DOMRect} box
 * @param {boolean} inView
 */
export function isHoneypot(seen, box, inView) {
  if (!/^(input|textarea|select)$/.test(seen.tag) || seen.role === "button") return false;
  if (inView && !seen.transparent) return false;
  const wrappers = wrappersOf(seen);
  const isOutOfReach =
    attribute(seen.element, "tabindex") === "-1" &&
    wrappers.some(({ element }) => attribute(element, "aria-hidden") === "true");
  // Pages often draw a box, a file input or a select themselves, under a transparent real one.
  if (isOutOfReach && !(seen.transparent && hasDrawing(seen, box))) return true;
  if (seen.transparent)
    return seen.role === "textbox" && isFadedAlone(seen, wrappers) && !hasDrawing(seen, box);
  return wrappers.some(isOutOfSight);
}

/**
 * The field, and the elements around it that hold nothing but fields.
 * @param {Seen} seen
 */
function wrappersOf(seen) {
  const wrappers = [seen];
  for (let around = seen.parent; around && wrappers.length <= WRAPPER_LEVELS; around = around.parent) {
    if (around.controls !== around.fields || /^(form|body|html)$/.test(around.tag)) break;
    wrappers.push(around);
  }
  return wrappers;
}

/**
 * A whole form that is transparent is waiting to fade in.
 * @param {Seen} seen
 * @param {Seen[]} wrappers
 */
function isFadedAlone(seen, wrappers) {
  return !wrappers.at(-1)?.parent?.transparent && seen.element !== document.activeElement;
}

/**
 * Whether the page draws the field under it, as with the boxes of a one-time code.
 * @param {Seen} seen
 * @param {DOMRect} box
 */
function hasDrawing({ element, parent }, box) {
  if (!parent || parent.transparent) return false;
  if (attribute(element, "autocomplete") === "one-time-code") return true;
  const siblings = [...Reflect.get(Element.prototype, "children", parent.element)];
  const drawn = siblings.filter(
    (it) => it !== element && !it.matches("label, input, textarea, select, button"),
  );
  const fillsParent = areaOf(box) > 0.8 * areaOf(boxOf(parent.element)) && parent.fields === 1;
  const area = drawn.reduce((sum, it) => sum + areaOf(intersect(boxOf(it), box)), 0);
  return (
    fillsParent &&
    (area > DRAWN_SHARE * areaOf(box) || /date|time|month|week|color/.test(attribute(element, "type")))
  );
}

/** @param {Seen} seen */
function isOutOfSight(seen) {
  const style = getComputedStyle(seen.element);
  if (style.position !== "absolute" && style.position !== "fixed") return false;
  if (/^inset\((50|100)%\)$/.test(style.clipPath) || /^rect\(([01]px(, )?){4}\)$/.test(style.clip))
    return true;
  // A long list puts its rows far down in a pane that scrolls.
  for (let around = seen.parent; around; around = around.parent) if (around.scrolls) return false;
  const { top } = boxOf(seen.parent?.element ?? seen.element);
  const isFarBelow = boxOf(seen.element).top - top > FAR_AWAY + (seen.parent?.element.clientHeight ?? 0);
  return Number.parseFloat(style.left) > FAR_AWAY + innerWidth || isFarBelow;
}
