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
