// Maps points from a frame's viewport into this document's.

import { boxOf, drawnParent } from "./dom.js";

/** @type {WeakMap<Element, string>} The driver's name for the frame that an element holds. */
export const frameIds = new WeakMap();

/**
 * The affine map from the frame's viewport to this one, with every transform on the way.
 * @param {HTMLElement} frame
 */
export function frameMatrix(frame) {
  let linear = new DOMMatrix();
  for (let element = /** @type {Element | null} */ (frame); element; element = drawnParent(element)) {
    const { transform, rotate, scale, zoom } = getComputedStyle(element);
    const [scaleX = 1, scaleY = scaleX] = scale === "none" ? [] : scale.split(" ").map(Number);
    const own = new DOMMatrix()
      .scale(Number(zoom) || 1)
      .rotate(Number.parseFloat(rotate) || 0)
      .scale(scaleX, scaleY)
      .multiply(new DOMMatrix(transform));
    linear = new DOMMatrix([own.a, own.b, own.c, own.d, 0, 0]).multiply(linear);
  }
  // An affine map takes the middle of a box to the middle of its bounds, wherever its origin is.
  const box = boxOf(frame);
  const style = getComputedStyle(frame);
  return new DOMMatrix()
    .translate(box.x + box.width / 2, box.y + box.height / 2)
    .multiply(linear)
    .translate(
      frame.clientLeft + Number.parseFloat(style.paddingLeft) - frame.offsetWidth / 2,
      frame.clientTop + Number.parseFloat(style.paddingTop) - frame.offsetHeight / 2,
    );
}

/** The same map as the six numbers of a CSS `matrix()`. @param {HTMLElement} frame */
export function matrixNumbers(frame) {
  const { a, b, c, d, e, f } = frameMatrix(frame);
  return [a, b, c, d, e, f];
}
