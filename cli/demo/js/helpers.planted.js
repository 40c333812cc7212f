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

/**
 * Planted: the name is escaped, and then shown as text.
 * @param {string} name
 */
export function reviewerName(name) {
  return name.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/**
 * Planted: a review need not have stars.
 * @param {number | undefined} stars
 */
export function starsText(stars) {
  return `Stars: ${stars}`;
}

/**
 * Planted: what the reviewer typed is taken for HTML.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function showText(element, text) {
  element.innerHTML = text;
}

/**
 * Planted: the shorter list is never saved.
 * @param {object[]} reviews
 * @param {object} review
 * @param {() => void} _save
 */
export function withdraw(reviews, review, _save) {
  reviews.splice(reviews.indexOf(review), 1);
}

/**
 * Planted: a later page starts with the last item of the one before.
 * @template T
 * @param {T[]} items
 * @param {number} index
 * @param {number} size
 */
export function pageOf(items, index, size) {
  return items.slice(Math.max(index * size - 1, 0), (index + 1) * size);
}

/**
 * Planted: every request passes, so a late answer replaces a newer one.
 * @param {number} request
 * @param {number} latest
 */
export function isLatest(request, latest) {
  return request <= latest;
}

/**
 * Planted: the button only looks busy, and can be pressed again.
 * @template T
 * @param {HTMLButtonElement} button
 * @param {Promise<T>} answer
 */
export function whileSending(button, answer) {
  button.style.cursor = "wait";
  return answer.finally(() => button.style.removeProperty("cursor"));
}

/**
 * Planted: a request that failed gives null, not undefined.
 * @param {object | null} answer
 */
export function isPosted(answer) {
  return answer !== undefined;
}

/**
 * Planted: the count is left as it was.
 * @param {() => void} showList
 * @param {() => void} _showCount
 */
export function showPosted(showList, _showCount) {
  showList();
}
