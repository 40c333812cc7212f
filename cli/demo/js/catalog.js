import { search } from "./api.js";
import { build, find, money, part, productItem } from "./dom.js";
import { averageRating } from "./helpers.js";
import { add } from "./store.js";

/** @typedef {import("./api.js").Product} Product */

/** @type {Record<string, (a: Product, b: Product) => number>} */
const ORDERS = {
  featured: () => 0,
  price: (a, b) => a.cents - b.cents,
  rating: (a, b) => averageRating(b.ratings) - averageRating(a.ratings),
};

/** @param {string} query */
export async function catalogPage(query) {
  const result = await search(query);
  const page = build("catalog", { found: describe(result) });
  const order = find(page, "select", HTMLSelectElement);

  /** @param {Product} product */
  function card(product) {
    const texts = { name: product.name, note: product.note, price: money(product.cents) };
    return productItem("product", product, texts, () => {
      add(product);
      part(page, "found").textContent = `${product.name} is in your cart.`;
    });
  }

  function showProducts() {
    const sorted = [...(result?.products ?? [])].sort(ORDERS[order.value]);
    find(page, "ul", HTMLElement).replaceChildren(...sorted.map(card));
  }

  order.addEventListener("change", showProducts);
  showProducts();
  return page;
}

/** @param {Awaited<ReturnType<typeof search>>} result */
function describe(result) {
  if (!result) return "The search is not working just now.";
  if (result.cheapest === null) return "Nothing matches your search.";
  return `${result.products.length} in stock, from ${money(result.cheapest)}`;
}
