// The cart, which outlasts a reload.

import { find } from "./dom.js";

/** @typedef {import("./api.js").Product} Product */
/** @typedef {{lines: {product: Product, quantity: number}[], percentOff: number, coupon?: string}} Cart */

/** @type {Cart} */
export const cart = JSON.parse(localStorage.getItem("cart") ?? '{"lines": [], "percentOff": 0}');

/** @param {Product} product */
export function add(product) {
  const line = cart.lines.find((line) => line.product.id === product.id);
  if (line) line.quantity += 1;
  else cart.lines.push({ product, quantity: 1 });
  save();
}

/** @param {Partial<Cart>} change */
export function update(change) {
  Object.assign(cart, change);
  save();
}

export function totalCents() {
  const full = cart.lines.reduce((sum, line) => sum + line.product.cents * line.quantity, 0);
  return Math.round((full * (100 - cart.percentOff)) / 100);
}

export function showCount() {
  const count = cart.lines.reduce((sum, line) => sum + line.quantity, 0);
  find(document, "#cart-link", HTMLElement).textContent = `Cart (${count})`;
}

function save() {
  localStorage.setItem("cart", JSON.stringify(cart));
  showCount();
}
