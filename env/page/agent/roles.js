// Which elements are controls by their own declaration, and of what kind.

import { attribute } from "./dom.js";

export const FIELD_ROLES = new Set(["textbox", "select", "checkbox", "radio", "file", "slider"]);
/** @type {Map<string, string>} ARIA's interactive roles, as the roles of src/page. */
const ARIA_ROLES = new Map(
  Object.entries({
    button: "button",
    link: "link",
    checkbox: "checkbox",
    switch: "checkbox",
    menuitemcheckbox: "checkbox",
    radio: "radio",
    menuitemradio: "radio",
    tab: "tab",
    menuitem: "menu_item",
    option: "option",
    treeitem: "option",
    slider: "slider",
    spinbutton: "slider",
    // These take text only when they are real fields, which are known by their tag.
    combobox: "button",
    textbox: "button",
    searchbox: "button",
  }),
);
/** @type {Map<string, string>} */
const INPUT_ROLES = new Map(
  Object.entries({
    button: "button",
    submit: "button",
    reset: "button",
    image: "button",
    checkbox: "checkbox",
    radio: "radio",
    range: "slider",
    file: "file",
  }),
);

/**
 * @param {Element} element
 * @param {string} tag
 * @param {string} ariaRole
 * @returns {string | null}
 */
export function declaredRole(element, tag, ariaRole) {
  if (tag === "input" && element instanceof HTMLInputElement)
    return INPUT_ROLES.get(element.type) ?? "textbox";
  if (tag === "textarea") return "textbox";
  if (tag === "select") return "select";
  const byAria = ariaRole && ARIA_ROLES.get(ariaRole.split(" ")[0]);
  if (byAria) return byAria;
  if (tag === "button" || tag === "summary") return "button";
  if ((tag === "a" || tag === "area") && (element.hasAttribute("href") || element.hasAttribute("xlink:href")))
    return "link";
  return null;
}

/** @param {Element} element */
export function isEditingHost(element) {
  if (element === document.body && document.designMode === "on") return true;
  return element instanceof HTMLElement && element.contentEditable !== "inherit" && element.isContentEditable;
}

/**
 * The checkbox, radio button or file input for which a label stands in, since it is hidden itself.
 * @param {Element} element
 */
export function hiddenInputOf(element) {
  const input = element instanceof HTMLLabelElement ? element.control : null;
  if (!(input instanceof HTMLInputElement) || !/^(checkbox|radio|file)$/.test(input.type)) return null;
  const box = input.getBoundingClientRect();
  const offScreen = box.right + scrollX <= 0 || box.bottom + scrollY <= 0;
  const hidden = box.width <= 2 || box.height <= 2 || !input.checkVisibility({ visibilityProperty: true });
  return hidden || offScreen || getComputedStyle(input).pointerEvents === "none" ? input : null;
}

/**
 * Whether a word of the element's class or id matches.
 * @param {Element} element
 * @param {RegExp} pattern
 */
export function isNamedLike(element, pattern) {
  return pattern.test(`${attribute(element, "class")} ${attribute(element, "id")}`);
}
