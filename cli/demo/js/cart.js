import { checkCoupon } from "./api.js";
import { build, find, money, onSubmit, part, productItem } from "./dom.js";
import { askForPostcode, focusNeighbour } from "./helpers.js";
import { cart, totalCents, update } from "./store.js";

let latestCoupon = 0;

export function cartPage() {
  const page = build("cart");
  const status = find(page, "[role=status]", HTMLElement);
  const list = find(page, "ul", HTMLElement);

  /**
   * @param {import("./store.js").Cart["lines"][number]} line
   * @param {number} index
   */
  function row({ product, quantity }, index) {
    const texts = { name: `${quantity} × ${product.name}`, price: money(product.cents * quantity) };
    return productItem("line", product, texts, () => {
      update({ lines: cart.lines.filter((line) => line.product.id !== product.id) });
      showLines();
      focusNeighbour([...list.querySelectorAll("button")], index);
    });
  }

  function showLines() {
    list.replaceChildren(...cart.lines.map(row));
    part(page, "empty").hidden = cart.lines.length > 0;
    part(page, "filled").hidden = cart.lines.length === 0;
    part(page, "total").textContent = `Total ${money(totalCents())}`;
  }

  onSubmit(find(page, "form", HTMLFormElement), async (field) => {
    const request = ++latestCoupon;
    const coupon = await checkCoupon(field("code"));
    if (request !== latestCoupon) return;
    status.textContent = coupon
      ? `${coupon.code} takes ${coupon.percent}% off.`
      : "We don't know that coupon.";
    update({ percentOff: coupon?.percent ?? 0, coupon: coupon?.code });
    showLines();
  });
  part(page, "delivery").addEventListener("click", () => {
    const postcode = askForPostcode();
    status.textContent = postcode ? `Two days to ${postcode}.` : "A postcode has five digits.";
  });
  showLines();
  return page;
}
