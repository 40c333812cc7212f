import { placeOrder, trackParcel } from "./api.js";
import { build, find, money, onSubmit, part } from "./dom.js";
import { extraCents } from "./helpers.js";
import { cart, totalCents, update } from "./store.js";

export function checkoutPage() {
  const page = build("checkout", { total: `Total ${money(totalCents())}` });
  const wrap = find(page, "[name=wrap]", HTMLInputElement);
  wrap.addEventListener("change", () => {
    part(page, "total").textContent = `Total ${money(totalCents() + extraCents(wrap))}`;
  });
  onSubmit(find(page, "form", HTMLFormElement), async (field) => {
    const items = cart.lines.flatMap(({ product, quantity }) => Array(quantity).fill(product.id));
    const buyer = { name: field("name"), email: field("email"), address: field("address") };
    const button = find(page, "button", HTMLButtonElement);
    button.disabled = true;
    const order = await placeOrder({ ...buyer, items, coupon: cart.coupon, wrap: wrap.checked });
    button.disabled = false;
    if (order) {
      update({ lines: [], percentOff: 0, coupon: undefined });
      page.replaceWith(thanksPage(order.number));
    } else {
      find(page, "[role=alert]", HTMLElement).textContent = "Please check your details and try again.";
    }
  });
  return page;
}

/** @param {number} number */
function thanksPage(number) {
  const page = build("thanks", { placed: `Order ${number} is placed.` });
  find(page, "button", HTMLButtonElement).addEventListener("click", async () => {
    const parcel = await trackParcel(number);
    find(page, "[role=status]", HTMLElement).textContent =
      parcel?.status ?? "Tracking is not working just now.";
  });
  return page;
}
