// Describes one control: its state, its value and the constraints on it.

import { REACTS } from "../shared.js";
import { attribute, matches, textBetween, tidy } from "./dom.js";
import { aliasesOf, contextOf, nameOf, referencedText } from "./names.js";
import { FIELD_ROLES } from "./roles.js";
import { codeBoxesAround, dateFormatFrom, isSegment } from "./widgets.js";

/** The bits of `Flag` in src/page. */
export const FLAG = {
  inView: 1 << 0,
  covered: 1 << 1,
  disabled: 1 << 2,
  focused: 1 << 4,
  empty: 1 << 5,
  required: 1 << 6,
  invalid: 1 << 7,
  checked: 1 << 8,
  expanded: 1 << 9,
  submit: 1 << 10,
  navigation: 1 << 11,
  multiline: 1 << 12,
  clicks: 1 << 13,
  doubleClicks: 1 << 14,
  rightClicks: 1 << 15,
  hovers: 1 << 16,
  drags: 1 << 17,
  drops: 1 << 18,
  scrollsDown: 1 << 19,
  scrollsUp: 1 << 20,
  touches: 1 << 21,
};
/** `REACTS` has the order of the flags from `clicks` to `drops`. */
const REACTS_SHIFT = 13;
const VALUE_LENGTH = 500;
const MOST_OPTIONS = 2000;
const PATH_LENGTH = 8;
const MOST_STRESSED = 4;
const CHECKED =
  "[aria-checked=true],[aria-pressed=true],[aria-selected=true],[aria-current]:not([aria-current=false])";
const SUGGESTING = "[role=combobox],[role=combobox] input,[aria-autocomplete=list],[aria-autocomplete=both]";

/**
 * @typedef {object} Surroundings
 * @property {Walk} walk
 * @property {Lookups} lookups
 * @property {Element | null} focused
 * @property {Map<Element, number>} forms
 * @property {Map<Seen, string>} contexts
 */

/**
 * The element whose state a control shows: a label's hidden input, or else its own.
 * @param {Seen} seen
 */
export function subjectOf({ element, declared }) {
  return (declared && element instanceof HTMLLabelElement && element.control) || element;
}

/**
 * @param {Seen} seen
 * @param {number} handle
 * @param {DOMRect} box
 * @param {Surroundings} surroundings
 * @returns {Control}
 */
export function describe(seen, handle, box, { walk, lookups, focused, forms, contexts }) {
  const element = subjectOf(seen);
  const role = seen.role ?? "clickable";
  const name = nameOf(seen, element, walk.pieces, lookups);
  /** @type {Control} */
  const control = {
    handle,
    role,
    name,
    context: contextOf(seen, name, walk.pieces, contexts),
    rect: [box.x, box.y, box.width, box.height].map(Math.round),
    path: pathOf(seen),
    flags: ((seen.reacts & ~REACTS.touch) | (seen.declared ? REACTS.click : 0)) << REACTS_SHIFT,
  };
  /** @param {number} flag @param {unknown} holds */
  const flagIf = (flag, holds) => {
    if (holds) control.flags |= flag;
  };
  flagIf(FLAG.touches, seen.reacts & REACTS.touch);
  flagIf(FLAG.focused, element === focused);
  flagIf(FLAG.navigation, seen.navigation);
  flagIf(FLAG.disabled, matches(element, ":disabled, [aria-disabled=true]"));
  flagIf(FLAG.checked, matches(element, `:checked, ${CHECKED}`));
  flagIf(FLAG.expanded, matches(element, "[aria-expanded=true], details[open] > summary"));
  flagIf(FLAG.scrollsUp, seen.scrolls && element.scrollTop > 0);
  flagIf(
    FLAG.scrollsDown,
    seen.scrolls && element.scrollTop + element.clientHeight < element.scrollHeight - 1,
  );
  const address = seen.tag === "a" || seen.tag === "area" ? addressOf(element) : null;
  if (address) control.href = address.slice(0, 2000);

  const input = /** @type {HTMLInputElement} */ (element);
  const form =
    role === "link" ? null : input.form instanceof HTMLFormElement ? input.form : element.closest("form");
  if (form) {
    if (!forms.has(form)) forms.set(form, forms.size);
    control.form = forms.get(form);
    if (input.form && (input.type === "submit" || input.type === "image")) {
      control.flags |= FLAG.submit;
      const action = attribute(element, "formaction") || attribute(form, "action");
      control.href = URL.parse(action, document.baseURI)?.href;
    }
  }
  if (FIELD_ROLES.has(role)) describeField(control, seen, input, walk, lookups);
  return control;
}

/**
 * @param {Control} control
 * @param {Seen} seen
 * @param {HTMLInputElement} input Or something like one.
 * @param {Walk} walk
 * @param {Lookups} lookups
 */
function describeField(control, seen, input, walk, lookups) {
  const { role } = control;
  const error = errorBeside(seen, walk, lookups);
  let empty;
  if (role === "checkbox" || role === "radio") {
    empty = !(control.flags & FLAG.checked) && !(role === "radio" && lookups.radioGroupIsSet(input));
  } else if (input instanceof HTMLSelectElement) {
    control.options = optionsOf(input);
    if (input.length > MOST_OPTIONS) walk.warnings.push(`a select is cut at ${MOST_OPTIONS} options`);
    const chosen = control.options.filter((option) => option.selected && !option.blank);
    control.value = chosen.map((option) => option.text).join(", ");
    empty = chosen.length === 0;
  } else {
    control.value = valueIn(input, seen, walk);
    control.field = constraintsOf(input, seen.tag, error);
    if (role === "textbox") describePart(control, control.field, input);
    if (role === "textbox" && seen.layer?.fields === 1) control.stressed = stressedIn(seen.layer.element);
    empty = !control.value;
    if (control.field.kind === "textarea" || control.field.kind === "richtext")
      control.flags |= FLAG.multiline;
    if (input.readOnly) control.field.kind = "readonly";
  }
  control.aliases = aliasesOf(input, !control.field);
  if (empty) control.flags |= FLAG.empty;
  if (input.required || input.ariaRequired === "true" || /^\*|\*\s*[:：]?$/.test(control.name)) {
    control.flags |= FLAG.required;
  }
  const refused = input.ariaInvalid === "true" || matches(input, ":user-invalid, .is-invalid, .error");
  if (error || refused || (!empty && input.validity?.valid === false)) control.flags |= FLAG.invalid;
}

/**
 * A segment of a date, or a box of a code. The first one takes the whole, and says so.
 * @param {Control} control
 * @param {NonNullable<Control["field"]>} field
 * @param {HTMLInputElement} input
 */
function describePart(control, field, input) {
  if (isSegment(input)) {
    const format = dateFormatFrom(input);
    const isNumeric = field.input_mode !== "text" && field.max !== undefined;
    field.kind = isNumeric && !format ? "number" : "text";
    field.placeholder = format ?? field.placeholder;
    // An empty one shows letters, such as "MM".
    if (isNumeric && !/\p{N}/u.test(control.value ?? "")) control.value = "";
  } else if (field.max_length === 1 || field.autocomplete === "one-time-code") {
    const boxes = codeBoxesAround(input);
    if (boxes[0] === input) {
      field.autocomplete = "one-time-code";
      field.min_length = field.max_length = boxes.length;
      field.pattern = undefined;
    } else if (boxes.length) field.max_length = 1;
  }
}

/** @param {Element} overlay */
function stressedIn(overlay) {
  const elements = [...overlay.querySelectorAll("b, strong, code, kbd, em")].slice(0, MOST_STRESSED);
  return elements.map((element) => tidy(element.textContent ?? "", VALUE_LENGTH));
}

/** @param {Element} link Of HTML or of SVG. */
function addressOf(link) {
  const { href } = /** @type {HTMLAnchorElement | SVGAElement} */ (link);
  return typeof href === "string" ? href : href?.baseVal && URL.parse(href.baseVal, document.baseURI)?.href;
}

/** @param {HTMLSelectElement} select */
function optionsOf(select) {
  return [...select.options].slice(0, MOST_OPTIONS).map((option) => ({
    text: tidy(option.label, 120),
    selected: option.selected,
    disabled: option.hidden !== false || matches(option, ":disabled"),
    blank: option.value === "",
  }));
}

/**
 * @param {HTMLInputElement} input
 * @param {Seen} seen
 * @param {Walk} walk
 */
function valueIn(input, seen, walk) {
  if (input.isContentEditable) return textBetween(walk.pieces, seen.start, seen.end, VALUE_LENGTH);
  if (typeof input.value !== "string") return attribute(input, "aria-valuenow");
  if (input.type === "file") return input.files?.[0]?.name ?? "";
  const value = input.value.slice(0, VALUE_LENGTH);
  return input.type === "password" ? "•".repeat(value.length) : value;
}

/**
 * @param {HTMLInputElement} input
 * @param {string} tag
 * @param {string} error
 */
function constraintsOf(input, tag, error) {
  /** @param {string} name */
  const given = (name) => attribute(input, name).slice(0, 1000) || undefined;
  const described = `${referencedText(input, "aria-errormessage")} ${referencedText(input, "aria-describedby")}`;
  const custom = input.validity?.customError ? input.validationMessage : "";
  return {
    kind: input instanceof HTMLInputElement || tag === "textarea" ? input.type : "richtext",
    key: `${attribute(input, "name")} ${attribute(input, "id")}`.trim(),
    autocomplete: given("autocomplete"),
    input_mode: given("inputmode"),
    placeholder: given("placeholder"),
    pattern: given("pattern"),
    min: given("min") ?? given("aria-valuemin"),
    max: given("max") ?? given("aria-valuemax"),
    step: given("step"),
    min_length: input.minLength >= 0 ? input.minLength : undefined,
    max_length: input.maxLength >= 0 ? input.maxLength : undefined,
    accept: given("accept"),
    suggests: matches(input, SUGGESTING) || undefined,
    message: tidy(`${error} ${custom} ${described} ${attribute(input, "title")}`, 400) || undefined,
  };
}

/**
 * The error text in the largest element that holds this field and no other.
 * @param {Seen} seen
 * @param {Walk} walk
 * @param {Lookups} lookups
 */
function errorBeside(seen, walk, lookups) {
  if (!walk.errors.length) return "";
  let group = seen;
  for (let level = 0; level < 4 && group.parent?.fields === 1; level++) group = group.parent;
  const error = lookups.errorAt(group.element);
  return error ? textBetween(walk.pieces, error.start, error.end, 200) : "";
}

/** @param {Seen} seen */
export function pathOf(seen) {
  let path = seen.tag;
  let around = seen.parent;
  for (let level = 1; around?.parent?.parent && level < PATH_LENGTH; level++, around = around.parent) {
    path = `${around.tag}>${path}`;
  }
  return path;
}
