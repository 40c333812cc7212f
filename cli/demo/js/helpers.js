// The healthy shop's helpers. The shop with bugs serves helpers.planted.js under this name.

/** @param {number[]} ratings */
export function averageRating(ratings) {
  return ratings.reduce((sum, rating) => sum + rating, 0) / Math.max(ratings.length, 1);
}

/**
 * Moves the focus to the button nearest to the one that was removed from `index`.
 * @param {HTMLElement[]} buttons
 * @param {number} index
 */
export function focusNeighbour(buttons, index) {
  buttons[Math.min(index, buttons.length - 1)]?.focus();
}

/**
 * @param {Response} response
 * @returns {Promise<import("./api.js").Coupon | null>}
 */
export async function readCoupon(response) {
  return response.ok ? response.json() : null;
}

/** The buyer's postcode, or null if they give none. */
export function askForPostcode() {
  return prompt("Your postcode")?.match(/^\d{5}$/)?.[0] ?? null;
}

/**
 * The price of an extra, in cents.
 * @param {HTMLInputElement} checkbox
 */
export function extraCents(checkbox) {
  return checkbox.checked ? Number(checkbox.dataset.cents) : 0;
}

/**
 * Shows a page, or the home page if the address names none.
 * @param {HTMLElement} main
 * @param {HTMLElement | null} page
 */
export function swapPage(main, page) {
  if (page) main.replaceChildren(page);
  else location.replace("#/");
}
