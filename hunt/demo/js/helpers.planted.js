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
