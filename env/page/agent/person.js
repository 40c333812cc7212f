// Tells the driver what a person does, for `domgym record`. Each control is read before the page hears of
// the input, since that is how a scenario will find it.

import { ask } from "./bridge.js";
import { FLAG, subjectOf } from "./controls.js";
import { attribute, boxOf, drawnParent, holds, matches, tidy } from "./dom.js";
import { measureDistances } from "./extract.js";
import { revealingElements } from "./hover.js";
import { oncePerKey } from "./lookups.js";
import { lastRead, readPage } from "./read.js";

/** A pointer that moves further than this while it is down drags. */
const DRAG_PIXELS = 12;
const NEAR_LEVELS = 8;
const MOST_NEAR_TEXTS = 8;
const NEAR_WORDS = 6;
const TEXT_FIELD =
  "textarea, input:not([type=checkbox], [type=radio], [type=range], [type=file], [type=button], " +
  "[type=submit], [type=reset], [type=image])";
const SECRET_AUTOCOMPLETE = /password|one-time-code|cc-number|cc-csc/;
const NAMED_KEY = /^(Enter|Escape|Backspace|Delete| |Arrow\w+|Home|End|Page\w+|Insert)$/;
/** With a modifier, these work the browser: its history, its address bar, its tabs and its clipboard. */
const BROWSER_KEY = /^(Arrow(Left|Right)|[[\]lrtwnc])$/i;
const MODIFIER_KEY = /^(Alt|AltGraph|Control|Meta|Shift|CapsLock|Tab|F\d+)$/;

/** Fields that hid their text at some time. A "show password" button makes them plain. */
const passwordFields = new WeakSet();
const idOf = oncePerKey((/** @type {Element} */ _) => Math.random().toString(36));
/** @type {HTMLElement | null} The field whose text is being followed. */
let typedInto = null;
/** @type {(Point & {element: Element, box: DOMRect}) | null} */
let pressedAt = null;

/** The driver adds its binding only while it records. */
export function followPerson() {
  if (!("domgymRecord" in window)) return null;
  for (const [type, listener] of PERSON_LISTENERS) addEventListener(type, listener, true);
  if (window === top) {
    const { navigation } = /** @type {any} */ (window);
    navigation?.addEventListener("navigate", onNavigate);
    navigation?.addEventListener("currententrychange", reportArrival);
    reportArrival();
  }
  return null;
}

/**
 * See `PersonInput` of src/driver/person.rs.
 * @param {string | object} act
 * @param {object} [about]
 */
function report(act, about) {
  /** @type {any} */ (window).domgymRecord(JSON.stringify({ act, ...about }));
}

/** @param {string} what @param {boolean} [undoesClick] */
function reportUnexpressed(what, undoesClick = false) {
  report({ unexpressed: { what, undoes_click: undoesClick } });
}

function reportArrival() {
  const entry = /** @type {any} */ (window).navigation?.currentEntry?.index ?? 0;
  report({ arrive: { entry } });
}

/** A script's `history.back()` is part of the click that ran it. @param {any} event */
function onNavigate({ navigationType, userInitiated, destination }) {
  if (navigationType !== "traverse" || !userInitiated) return;
  typedInto = null;
  report({ traverse: { entry: destination.index, address: destination.url } });
}

/** @param {Event} event */
function targetOf(event) {
  const [target] = event.composedPath();
  return event.isTrusted && target instanceof Element ? target : null;
}

/** @param {Element} element */
function takesText(element) {
  return matches(element, TEXT_FIELD) || (element instanceof HTMLElement && element.isContentEditable);
}

function readControls() {
  const { url, controls, overlays } = readPage(true, ask("endStep")).page;
  for (const { element } of lastRead.controls) {
    if (matches(element, "input[type=password]")) passwordFields.add(element);
  }
  return { url, controls, overlays };
}

/** The index of the control that takes input on `target`, or -1. @param {Element} target */
function controlAround(target) {
  for (let at = /** @type {Element | null} */ (target); at; at = drawnParent(at)) {
    const own = [at, at instanceof HTMLLabelElement && at.control];
    const index = lastRead.controls.findIndex(
      (it) => own.includes(it.element) || own.includes(subjectOf(it)),
    );
    if (index >= 0) return lastRead.controls[index].role === "pane" ? -1 : index;
  }
  return -1;
}

/**
 * What the driver needs to name a control: the page, and how near its namesakes are to the texts around it.
 * @param {ReturnType<typeof readControls>} page
 * @param {number} index
 */
function about(page, index) {
  const [own, { element }] = [page.controls[index], lastRead.controls[index]];
  const alike = page.controls.filter((it) =>
    own.name ? it.name.toLowerCase() === own.name.toLowerCase() : it.role === own.role,
  );
  const handles = alike.map((it) => it.handle);
  const nears = (handles.length > 1 || !own.name ? textsAround(element, own.name) : []).map((text) => {
    const distances = measureDistances({ handles, text });
    return { text, distances: handles.map((handle, at) => [handle, distances[at]]) };
  });
  return { element: idOf(element), subject: { page, index, nears } };
}

/**
 * Short texts beside an element, the nearest first. Those with no letters, such as prices, come last.
 * @param {Element} element
 * @param {string} name
 */
function textsAround(element, name) {
  /** @type {Set<string>} */
  const texts = new Set();
  const controls = new Set(lastRead.controls.filter((it) => it.role === "button").map((it) => it.element));
  let around = drawnParent(element);
  for (let level = 0; around && level < NEAR_LEVELS; level++, around = drawnParent(around)) {
    const walker = document.createTreeWalker(around, NodeFilter.SHOW_TEXT);
    while (texts.size < MOST_NEAR_TEXTS && walker.nextNode()) {
      const parent = walker.currentNode.parentElement;
      if (!parent?.checkVisibility() || controls.has(parent) || holds(element, parent)) continue;
      const text = tidy(walker.currentNode.textContent ?? "", 200)
        .split(" ", NEAR_WORDS)
        .join(" ");
      if (text !== name && /[\p{L}\p{N}]/u.test(text)) texts.add(text);
    }
  }
  /** @param {string} text */
  const isFigure = (text) => Number(!/\p{L}/u.test(text));
  return [...texts].sort((a, b) => isFigure(a) - isFigure(b));
}

/** @param {PointerEvent} event */
function onPointerDown(event) {
  const target = targetOf(event);
  if (!target || event.button !== 0) return;
  typedInto = pressedAt = null;
  const page = readControls();
  const index = controlAround(target);
  const role = page.controls[index]?.role;
  if (role === "select") return;
  if (role === "file") return reportUnexpressed("choosing a file");
  if (role === "slider") return reportUnexpressed("moving a slider with the pointer");
  if (!role) {
    const isBackground = matches(target, "html, body") || target.scrollHeight > target.clientHeight + 4;
    if (!isBackground) reportUnexpressed(`a click on a <${target.localName}> that is no control`);
    return;
  }
  for (const [trigger, revealed] of revealingElements(target)) {
    const opener = lastRead.controls.findIndex(
      ({ element }) => holds(trigger, element) && !holds(revealed, element),
    );
    if (opener >= 0) report("hover", about(page, opener));
    else reportUnexpressed(`pointing at the <${trigger.localName}> that shows the next control`);
  }
  // In a field, a drag only selects text.
  const { element } = lastRead.controls[index];
  if (role !== "textbox") pressedAt = { x: event.clientX, y: event.clientY, element, box: boxOf(element) };
  report("click", about(page, index));
}

/** @param {MouseEvent} event */
function onRelease(event) {
  if (!event.isTrusted || !pressedAt) return;
  const distance = Math.hypot(event.clientX - pressedAt.x, event.clientY - pressedAt.y);
  // A hand slips on a wide button too. What is dragged has moved, or has been left.
  const { x, y } = boxOf(pressedAt.element);
  const hasLeft =
    !holds(pressedAt.element, targetOf(event)) || x !== pressedAt.box.x || y !== pressedAt.box.y;
  pressedAt = null;
  if (event.type === "dragstart" || (distance > DRAG_PIXELS && hasLeft)) reportUnexpressed("a drag", true);
}

/** @param {MouseEvent} event */
function onOtherClick(event) {
  const target = targetOf(event);
  if (!target || takesText(target)) return;
  const flag = event.type === "dblclick" ? FLAG.doubleClicks : FLAG.rightClicks;
  // Otherwise it was two clicks, or brought up the browser's own menu.
  const { controls } = readControls();
  if ((controls[controlAround(target)]?.flags ?? 0) & flag) {
    reportUnexpressed(event.type === "dblclick" ? "a double click" : "a right click");
  }
}

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  const [target, { key }] = [targetOf(event), event];
  if (!target || event.isComposing || MODIFIER_KEY.test(key)) return;
  const isModified = event.ctrlKey || event.metaKey || event.altKey;
  if (takesText(target)) {
    // Any other key edits, and shows in the text. Up and down move through a field's suggestions.
    const suggests =
      /^Arrow(Up|Down)$/.test(key) && matches(target, "input:is([type=text], [type=search], :not([type]))");
    if (key !== "Enter" && key !== "Escape" && !suggests) return;
  } else if (target instanceof HTMLSelectElement || (isModified && BROWSER_KEY.test(key))) return;
  if (isModified) return reportUnexpressed("a keyboard shortcut");
  // Which keys is left unsaid: they may be a password that missed its field.
  if (!NAMED_KEY.test(key)) return reportUnexpressed("typing outside a field");
  typedInto = null;
  const page = readControls();
  const index = controlAround(target);
  report({ press: { key: key === " " ? "Space" : key } }, index < 0 ? {} : about(page, index));
}

/** @param {InputEvent} event */
function onEdit(event) {
  const target = targetOf(event);
  if (!(target instanceof HTMLElement)) return;
  if (target instanceof HTMLSelectElement) return reportChoice(target);
  // Enter in a field of one line announces a line break too, and makes none.
  if (!takesText(target) || (target instanceof HTMLInputElement && event.inputType === "insertLineBreak"))
    return;
  if (typedInto !== target) {
    const page = readControls();
    const index = controlAround(target);
    if (index < 0) return reportUnexpressed(`typing into a <${target.localName}> that is no control`);
    typedInto = target;
    const isSecret =
      passwordFields.has(target) || SECRET_AUTOCOMPLETE.test(attribute(target, "autocomplete"));
    const breaksLine = /^insert(LineBreak|Paragraph)$/.test(event.inputType);
    const act = { text: textIn(target), is_secret: isSecret, breaks_line: breaksLine };
    report({ type: act }, { ...about(page, index), element: idOf(target) });
  } else if (event.type === "input") reportText();
  // An editor may take the event for itself, so that no `input` follows.
  if (target.isContentEditable) setTimeout(reportText);
}

function reportText() {
  if (typedInto) report({ retype: { text: textIn(typedInto) } }, { element: idOf(typedInto) });
}

/** @param {HTMLElement} field */
function textIn(field) {
  return field.isContentEditable ? field.innerText.trim() : /** @type {HTMLInputElement} */ (field).value;
}

/** @param {HTMLSelectElement} select */
function reportChoice(select) {
  typedInto = null;
  const page = readControls();
  const index = controlAround(select);
  const chosen = page.controls[index]?.options?.filter((option) => option.selected) ?? [];
  if (chosen.length === 1) report({ select: { option: chosen[0].text } }, about(page, index));
  else reportUnexpressed("choosing several options of a list");
}

/** @type {[string, (event: any) => void][]} */
const PERSON_LISTENERS = [
  ["pointerdown", onPointerDown],
  ["pointerup", onRelease],
  ["dragstart", onRelease],
  ["dblclick", onOtherClick],
  ["contextmenu", onOtherClick],
  ["keydown", onKeyDown],
  ["beforeinput", onEdit],
  ["input", onEdit],
];
