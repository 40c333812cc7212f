// Builds the page. Every string becomes a text node, so nothing from the app is ever read as markup.

/** What would show as nothing, or reorder the text around it. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u2028-\u202e\u2066-\u2069\ufffe\uffff]/gu;
const COPIED_MS = 1500;

/** @typedef {Record<string, string | number | boolean | ((event: any) => void)>} Attributes */

/**
 * An element, as in `el("p.notice.warn", { role: "alert" }, "text")`. The classes and the attributes are optional.
 * An attribute that is a function listens for the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag | `${Tag}.${string}`} selector
 * @param {[Attributes, ...Child[]] | Child[]} content
 */
export function el(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const attributes = /** @type {Attributes} */ (content[0]?.constructor === Object ? content.shift() : {});
  const element = withAttributes(document.createElement(/** @type {Tag} */ (tag)), attributes);
  if (classes.length) element.classList.add(...classes);
  return fill(element, /** @type {Child[]} */ (content));
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(withAttributes(element, attributes), children);
}

/**
 * Replaces all that is in `parent`.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child instanceof Node) parent.append(child);
    else if (child) parent.append(child.replace(/\r\n/g, "\n").replace(UNSAFE, "\ufffd"));
  };
  parent.replaceChildren();
  add(children);
  return parent;
}

/**
 * @template {Element} Target
 * @param {Target} element
 * @param {Attributes} attributes
 */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/**
 * @param {string} id
 * @param {string} title
 * @param {string} lead
 * @param {Child[]} children
 */
export function section(id, title, lead, ...children) {
  const heading = [el("h2", title), lead && el("p.lead", lead)];
  return el("section", { id, "aria-label": title }, heading, children);
}

/**
 * A `details` element whose content is made when it is first opened.
 * @param {Attributes} attributes
 * @param {Child} summary
 * @param {() => Child} content
 */
export function disclosure(attributes, summary, content) {
  const body = el("div.body");
  const make = () => void (body.hasChildNodes() || fill(body, content()));
  if (attributes.open) make();
  return el("details", { ...attributes, toggle: make }, el("summary", { click: make }, summary), body);
}

/**
 * A list that shows its first items, and the rest on request.
 * @template Item
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {number} most
 * @param {(item: Item) => HTMLElement} show
 */
export function firstOf(list, items, most, show) {
  const more = () => {
    list.append(...items.slice(most).map(show));
    button.remove();
  };
  const button = el("button.more", { click: more }, `Show ${items.length - most} more`);
  return [fill(list, items.slice(0, most).map(show)), items.length > most && button];
}

/** @param {[string, Child][]} pairs Those without a value are left out. */
export function facts(pairs) {
  const items = pairs.map(([name, value]) => value && [el("dt", name), el("dd", value)]);
  return el("dl.facts", items);
}

/**
 * @param {string} label
 * @param {string} text
 */
export function copyButton(label, text) {
  const copy = async () => {
    // A page served over plain HTTP, as a CI artefact may be, has no `navigator.clipboard`.
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    button.textContent = copied || copyBySelection(text) ? "Copied" : "Could not copy";
    setTimeout(() => fill(button, label), COPIED_MS);
  };
  const button = el("button", { click: copy }, label);
  return button;
}

/** @param {string} text */
function copyBySelection(text) {
  const field = document.body.appendChild(el("textarea.unseen"));
  field.value = text;
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  return copied;
}
