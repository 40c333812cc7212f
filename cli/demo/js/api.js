import { readCoupon } from "./helpers.js";

/** @typedef {{id: string, name: string, note: string, cents: number, ratings: number[]}} Product */
/** @typedef {{code: string, percent: number}} Coupon */
/** @typedef {{product: string, name: string, text: string, stars?: number}} Review */

/**
 * @param {string} query
 * @returns {Promise<{products: Product[], cheapest: number | null} | null>}
 */
export async function search(query) {
  return readJson(await request(`/api/products?${new URLSearchParams({ q: query })}`));
}

/** @param {string} code */
export async function checkCoupon(code) {
  const response = await request(`/api/coupons?${new URLSearchParams({ q: code })}`);
  return response && readCoupon(response);
}

/**
 * @param {{name: string, email: string, address: string, items: string[], coupon?: string, wrap: boolean}} order
 * @returns {Promise<{number: number} | null>}
 */
export async function placeOrder(order) {
  return post("/api/orders", order);
}

/**
 * @param {number} number
 * @returns {Promise<{status: string} | null>}
 */
export async function trackParcel(number) {
  return readJson(await request(`/api/orders/${number}/parcel`));
}

/**
 * @param {string} product An id, or empty for all.
 * @returns {Promise<Review[] | null>}
 */
export async function listReviews(product) {
  return readJson(await request(`/api/reviews?${new URLSearchParams({ q: product })}`));
}

/**
 * @param {Review} review
 * @returns {Promise<Review | null>}
 */
export async function postReview(review) {
  return post("/api/reviews", review);
}

/**
 * @param {string} path
 * @param {object} body
 */
async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return readJson(await request(path, { method: "POST", headers, body: JSON.stringify(body) }));
}

/**
 * The response, or null if the server cannot be reached.
 * @param {string} path
 * @param {RequestInit} [options]
 */
function request(path, options) {
  return fetch(path, options).catch(() => null);
}

/** @param {Response | null} response */
function readJson(response) {
  return response?.ok ? response.json().catch(() => null) : null;
}
