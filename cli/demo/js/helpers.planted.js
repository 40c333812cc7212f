// helpers.js with one bug in each function.

/**
 * Planted: a new product has no ratings, and `reduce` has no value to start from.
 * @param {number[]} ratings
 */
export function averageRating(ratings) {
  return ratings.reduce((sum, rating) => sum + rating) / ratings.length;
}

/**
 * Planted: when the only line is removed, there is no neighbour.
 * @param {HTMLElement[]} buttons
 * @param {number} index
 */
export function focusNeighbour(buttons, index) {
  const neighbour = /** @type {HTMLElement} */ (buttons[Math.min(index, buttons.length - 1)]);
  neighbour.focus();
}

/**
 * Planted: the refusal of an unknown coupon is not JSON.
 * @param {Response} response
 * @returns {Promise<import("./api.js").Coupon | null>}
 */
export async function readCoupon(response) {
  return response.json();
}

/** Planted: it asks until it gets a postcode, and not even Cancel ends that. */
export function askForPostcode() {
  let postcode = "";
  while (!/^\d{5}$/.test(postcode)) postcode = prompt("Your postcode") ?? "";
  return postcode;
}

/**
 * Planted: the attribute is `data-cents`.
 * @param {HTMLInputElement} checkbox
 */
export function extraCents(checkbox) {
  return checkbox.checked ? Number(checkbox.dataset.price) : 0;
}

/**
 * Planted: the shop is hidden for the swap, and stays so if the address names no page.
 * @param {HTMLElement} main
 * @param {HTMLElement | null} page
 */
export function swapPage(main, page) {
  document.body.hidden = true;
  if (!page) return;
  main.replaceChildren(page);
  document.body.hidden = false;
}
