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

/**
 * The name to show above a review.
 * @param {string} name
 */
export function reviewerName(name) {
  return name;
}

/** @param {number | undefined} stars */
export function starsText(stars) {
  return stars === undefined ? "Not rated" : `Stars: ${stars}`;
}

/**
 * @param {HTMLElement} element
 * @param {string} text
 */
export function showText(element, text) {
  element.textContent = text;
}

/**
 * Deletes one of the visitor's reviews.
 * @param {object[]} reviews
 * @param {object} review
 * @param {() => void} save
 */
export function withdraw(reviews, review, save) {
  reviews.splice(reviews.indexOf(review), 1);
  save();
}

/**
 * The items of a page, counted from 0.
 * @template T
 * @param {T[]} items
 * @param {number} index
 * @param {number} size
 */
export function pageOf(items, index, size) {
  return items.slice(index * size, (index + 1) * size);
}

/**
 * Whether an answer is still wanted.
 * @param {number} request
 * @param {number} latest
 */
export function isLatest(request, latest) {
  return request === latest;
}

/**
 * Keeps a form from being sent again until its answer is there.
 * @template T
 * @param {HTMLButtonElement} button
 * @param {Promise<T>} answer
 */
export function whileSending(button, answer) {
  button.disabled = true;
  return answer.finally(() => button.removeAttribute("disabled"));
}

/** @param {object | null} answer */
export function isPosted(answer) {
  return answer !== null;
}

/**
 * Redraws what a new review changes.
 * @param {() => void} showList
 * @param {() => void} showCount
 */
export function showPosted(showList, showCount) {
  showList();
  showCount();
}
