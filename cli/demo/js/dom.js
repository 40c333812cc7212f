/**
 * The first match of `selector`, which must be a `kind`.
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} kind
 * @returns {T}
 */
export function find(root, selector, kind) {
  const element = root.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * @param {ParentNode} root
 * @param {string} name
 */
export function part(root, name) {
  return find(root, `[data-part="${name}"]`, HTMLElement);
}

/**
 * A copy of the template `id`, with `texts` in its named parts.
 * @param {string} id
 * @param {Record<string, string>} texts
 */
export function build(id, texts = {}) {
  const copy = document.createElement("div");
  copy.append(find(document, `template#${id}`, HTMLTemplateElement).content.cloneNode(true));
  for (const [name, text] of Object.entries(texts)) part(copy, name).textContent = text;
  return copy;
}

/**
 * A list item that shows `product` with its picture, and has one button.
 * @param {string} template
 * @param {import("./api.js").Product} product
 * @param {Record<string, string>} texts
 * @param {() => void} onClick
 */
export function productItem(template, product, texts, onClick) {
  const item = find(build(template, texts), "li", HTMLLIElement);
  find(item, "use", SVGUseElement).setAttribute("href", `/pictures.svg#${product.id}`);
  find(item, "button", HTMLButtonElement).addEventListener("click", onClick);
  return item;
}

/**
 * @param {HTMLFormElement} form
 * @param {(field: (name: string) => string) => unknown} handle
 */
export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const fields = new FormData(form);
    handle((name) => String(fields.get(name)));
  });
}

/** @param {number} cents */
export function money(cents) {
  return `$${(cents / 100).toFixed(2)}`;
}
