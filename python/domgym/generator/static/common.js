// What the scripts of both styles share.

/** @type {Plan} */
export const plan = JSON.parse(find("#plan").textContent ?? "");

/** @param {string} selector @param {ParentNode} within */
export function find(selector, within = document) {
  return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/**
 * An element. A property whose name has a hyphen, and `role`, is set as an attribute.
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name @param {Record<string, unknown>} properties @param {Child[]} children
 */
export function tag(name, properties = {}, ...children) {
  const element = document.createElement(name);
  element.append(...children.filter((child) => child !== false && child !== undefined));
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (key.includes("-") || key === "role") element.setAttribute(key, String(value));
    else Object.assign(element, { [key]: value });
  }
  return element;
}

/** Shows an error where the user is looking. @param {string} text @param {Element} [source] */
export function complain(text, source) {
  const place = source?.closest("dialog[open]") ?? find("#messages");
  place.querySelector("[role=alert]")?.remove();
  place.prepend(tag("p", { role: "alert" }, text));
}

/** @param {Resource} resource @param {string} date */
export function formatDate({ dates, fault }, date) {
  if (!dates) return date;
  const timeZone = fault === "garbled/date" ? undefined : "UTC";
  return new Date(date).toLocaleDateString("en-US", { dateStyle: dates, timeZone });
}

/** Shows a dialog, which is removed when it closes. @param {string} name @param {Child[]} children */
export function showDialog(name, ...children) {
  const dialog = tag(
    "dialog",
    { "aria-label": name, onclose: () => dialog.remove() },
    tag("h2", {}, name),
    ...children,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Asks before deleting, if the app does. @param {Resource} resource @param {() => void} proceed */
export function confirmDelete(resource, proceed) {
  const question = `${plan.words.delete} this ${resource.singular}?`;
  if (resource.confirm !== "dialog") {
    if (!resource.confirm || confirm(question)) proceed();
    return;
  }
  const onclick = () => {
    dialog.close();
    proceed();
  };
  const dialog = showDialog(
    question,
    tag("button", { onclick }, `Yes, ${plan.words.delete.toLowerCase()}`),
    tag("button", { onclick: () => dialog.close() }, "Cancel"),
  );
}

/**
 * Disables a control, or a form's submit button and row box, until `work` is done.
 * @param {Resource} resource @param {string} action @param {HTMLElement} source @param {() => Promise<void>} work
 */
export async function guarded(resource, action, source, work) {
  const control =
    source.querySelector("button:not([type=button])") ?? source.querySelector("input") ?? source;
  if (control.hasAttribute("disabled")) return;
  control.toggleAttribute("disabled", resource.fault !== `double-submit/${action}`);
  find("#messages").replaceChildren();
  await work();
  control.removeAttribute("disabled");
}

/**
 * Deals with a write that got no answer, or a server error.
 * @param {Resource} resource @param {string} action @param {HTMLElement} source
 */
export function failed(resource, action, source) {
  const isSave = action === "create" || action === "update";
  if (resource.fault !== `silent-failure/${isSave ? "save" : action}`) {
    const box = source.querySelector("input") ?? source;
    if (action === "toggle" && box instanceof HTMLInputElement) box.checked = !box.checked;
    complain(plan.words.failed, source);
  } else if (action === "delete") {
    source.closest(".row")?.remove();
  } else if (isSave) {
    if (action === "create" && source instanceof HTMLFormElement) source.reset();
    source.closest("dialog")?.close();
    const done = plan.words[action === "create" ? "created" : "updated"];
    find("#messages").append(tag("p", { role: "status" }, `The ${resource.singular} ${done}`));
  }
}

/** Shows a form's Markdown below its button. @param {HTMLElement} button @param {(text: string) => Promise<string>} render */
export async function preview(button, render) {
  const form = button.closest("form");
  if (!form || button.hasAttribute("disabled")) return;
  button.toggleAttribute("disabled", true);
  try {
    find(".preview", form).innerHTML = await render(form.querySelector("textarea")?.value ?? "");
  } catch {
    complain(plan.words.failed, button);
  }
  button.removeAttribute("disabled");
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.id !== "scratch") return;
  event.preventDefault();
  find("#thoughts").append(tag("li", {}, String(new FormData(form).get("thought"))));
  form.reset();
});
