// The reviews. The visitor's own are kept in the browser, so that no visit depends on an earlier one.

import { listReviews, postReview } from "./api.js";
import { build, find, onSubmit, part } from "./dom.js";
import * as helpers from "./helpers.js";

/** @typedef {import("./api.js").Review} Review */

const PAGE_SIZE = 4;
/** @type {Review[]} */
const own = JSON.parse(localStorage.getItem("reviews") ?? "[]");

function save() {
  localStorage.setItem("reviews", JSON.stringify(own));
}

export async function reviewsPage() {
  const page = build("reviews");
  const form = find(page, "form", HTMLFormElement);
  const filter = find(page, ".toolbar select", HTMLSelectElement);
  const status = find(page, "[role=status]", HTMLElement);
  const alert = find(page, "[role=alert]", HTMLElement);
  /** @type {Review[]} */
  let published = [];
  let pageIndex = 0;
  let latest = 0;

  function all() {
    return [...own.filter(({ product }) => !filter.value || product === filter.value), ...published];
  }

  /** @param {Review} review */
  function item(review) {
    const texts = { name: helpers.reviewerName(review.name), stars: helpers.starsText(review.stars) };
    const element = find(build("review", texts), "li", HTMLLIElement);
    helpers.showText(part(element, "text"), review.text);
    const remove = find(element, "button", HTMLButtonElement);
    if (!own.includes(review)) remove.remove();
    remove.addEventListener("click", () => {
      helpers.withdraw(own, review, save);
      status.textContent = "Your review is deleted.";
      showList();
      showCount();
    });
    return element;
  }

  function showList() {
    const pages = Math.max(Math.ceil(all().length / PAGE_SIZE), 1);
    pageIndex = Math.min(pageIndex, pages - 1);
    find(page, "ul", HTMLElement).replaceChildren(...helpers.pageOf(all(), pageIndex, PAGE_SIZE).map(item));
    part(page, "place").textContent = `Page ${pageIndex + 1} of ${pages}`;
    part(page, "previous").toggleAttribute("disabled", pageIndex === 0);
    part(page, "next").toggleAttribute("disabled", pageIndex === pages - 1);
  }

  function showCount() {
    part(page, "count").textContent = `${all().length} ${all().length === 1 ? "review" : "reviews"}`;
  }

  async function load() {
    const request = ++latest;
    const reviews = await listReviews(filter.value);
    if (!helpers.isLatest(request, latest)) return;
    alert.textContent = reviews ? "" : "The reviews cannot be loaded just now.";
    published = reviews ?? [];
    pageIndex = 0;
    showList();
    showCount();
  }

  /** @param {number} by */
  function turn(by) {
    pageIndex += by;
    showList();
  }

  onSubmit(form, async (field) => {
    status.textContent = alert.textContent = "";
    const about = { product: field("product"), stars: Number(field("stars")) };
    const sending = postReview({ ...about, name: field("name"), text: field("text") });
    const review = await helpers.whileSending(find(form, "button", HTMLButtonElement), sending);
    if (!helpers.isPosted(review)) {
      alert.textContent = "Your review could not be posted. Please try again.";
      return;
    }
    if (review) own.unshift(review);
    save();
    form.reset();
    status.textContent = "Thank you, your review is posted.";
    pageIndex = 0;
    helpers.showPosted(showList, showCount);
  });
  filter.addEventListener("change", load);
  part(page, "previous").addEventListener("click", () => turn(-1));
  part(page, "next").addEventListener("click", () => turn(1));
  await load();
  return page;
}
