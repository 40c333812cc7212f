// Small facts about elements, text and boxes.

/** A form's fields hide its properties: `form.children` may be an input. Prototypes are safe. */
const { getAttribute, getBoundingClientRect, matches: matchesSelector } = Element.prototype;

/**
 * @param {Element} element
 * @param {string} name
 */
export function attribute(element, name) {
  return getAttribute.call(element, name) ?? "";
}

/**
 * @param {Element} element
 * @param {string} selector
 */
export function matches(element, selector) {
  return matchesSelector.call(element, selector);
}

/** @param {Element} element */
export function boxOf(element) {
  return getBoundingClientRect.call(element);
}

/**
 * The parent as drawn: through slots, and out of shadow trees.
 * @param {Node} node
 * @returns {Element | null}
 */
export function drawnParent(node) {
  const parent =
    /** @type {Element} */ (node).assignedSlot ?? Reflect.get(Node.prototype, "parentNode", node);
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

/**
 * @param {Element} ancestor
 * @param {Element | null} element
 */
export function holds(ancestor, element) {
  let current = element;
  while (current && current !== ancestor) current = drawnParent(current);
  return current !== null;
}

/** The focused element, inside shadow trees too. */
export function focusedElement() {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  return focused;
}

/**
 * Folds white space, drops the glyphs of icon fonts, and cuts to `length`.
 * @param {string} text
 * @param {number} length
 */
export function tidy(text, length) {
  return text
    .replace(/[\s\u200b\ue000-\uf8ff]+/g, " ")
    .trim()
    .slice(0, length);
}

/**
 * The text of some pieces of a walk.
 * @param {string[]} pieces
 * @param {number} start
 * @param {number} end
 * @param {number} length
 */
export function textBetween(pieces, start, end, length) {
  let text = "";
  for (let index = start; index < end && text.length < 2 * length; index++) text += pieces[index];
  return tidy(text, length);
}

/**
 * @param {Box} a
 * @param {Box} b
 * @returns {Box}
 */
export function intersect(a, b) {
  return {
    left: Math.max(a.left, b.left),
    top: Math.max(a.top, b.top),
    right: Math.min(a.right, b.right),
    bottom: Math.min(a.bottom, b.bottom),
  };
}

/** @param {Box} box */
export function areaOf(box) {
  return Math.max(0, box.right - box.left) * Math.max(0, box.bottom - box.top);
}

/** @returns {Box} */
export function viewportBox() {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
}

/**
 * An element's box, or that of its content when it has none of its own, as a link around a float.
 * @param {Element} element
 */
export function contentBox(element) {
  const box = boxOf(element);
  if (box.width > 0 && box.height > 0) return box;
  if (element instanceof HTMLAreaElement) return areaBox(element);
  const range = new Range();
  range.selectNodeContents(element);
  return range.getBoundingClientRect();
}

/**
 * The bounds of a region of an image map.
 * @param {HTMLAreaElement} area
 */
function areaBox(area) {
  const image = [...document.images].find(({ useMap }) => useMap === `#${area.closest("map")?.name}`);
  const whole = image ? boxOf(image) : new DOMRect();
  const numbers = area.coords.split(/[\s,]+/).map(Number);
  if (!whole.width || numbers.length < 3) return whole;
  const [x, y, radius] = numbers;
  const corners = numbers.length === 3 ? [x - radius, y - radius, x + radius, y + radius] : numbers;
  const [xs, ys] = [0, 1].map((axis) => corners.filter((_, index) => index % 2 === axis));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return new DOMRect(whole.x + left, whole.y + top, Math.max(...xs) - left, Math.max(...ys) - top);
}
