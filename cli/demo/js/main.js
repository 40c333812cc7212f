import { cartPage } from "./cart.js";
import { catalogPage } from "./catalog.js";
import { checkoutPage } from "./checkout.js";
import { find, onSubmit } from "./dom.js";
import { swapPage } from "./helpers.js";
import { reviewsPage } from "./reviews.js";
import { cart, showCount } from "./store.js";

let hasSeenCart = false;

async function showPage() {
  const address = location.hash;
  const page = await pageAt(new URL(address.slice(1), location.origin));
  // A slow search must not replace a page that was opened after it.
  if (address === location.hash) swapPage(find(document, "main", HTMLElement), page);
}

/** @param {URL} route */
function pageAt(route) {
  // The way to the checkout leads through the cart, also for someone who types its address.
  if (route.pathname === "/checkout" && cart.lines.length > 0 && hasSeenCart) return checkoutPage();
  hasSeenCart = route.pathname === "/checkout" || route.pathname === "/cart";
  if (hasSeenCart) return cartPage();
  if (route.pathname === "/reviews") return reviewsPage();
  return route.pathname === "/" ? catalogPage(route.searchParams.get("q") ?? "") : null;
}

function askForConsent() {
  const banner = find(document, "#consent", HTMLElement);
  banner.hidden = localStorage.getItem("consent") !== null;
  for (const button of banner.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      localStorage.setItem("consent", button.value);
      banner.hidden = true;
    });
  }
}

onSubmit(find(document, "#search", HTMLFormElement), (field) => {
  location.hash = `/?${new URLSearchParams({ q: field("q") })}`;
});
addEventListener("hashchange", showPage);
askForConsent();
showCount();
showPage();
