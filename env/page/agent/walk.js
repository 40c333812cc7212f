// One pass over the document as it is drawn: its text, its controls, and what lies on top.

import { allElements, REACTS } from "../shared.js";
import { watchChanges } from "./changes.js";
import { areaOf, attribute, boxOf, intersect, matches, viewportBox } from "./dom.js";
import { hoverTriggers } from "./hover.js";
import { Parts } from "./parts.js";
import { declaredRole, FIELD_ROLES, hiddenInputOf, isEditingHost } from "./roles.js";

const MOST_ELEMENTS = 200000;
const MOST_CONTROLS = 20000;
const MOST_DEPTH = 600;
const UNDRAWN_TAGS = new Set(["script", "style", "head", "template", "noscript", "defs", "title", "desc"]);
const FRAME_TAGS = new Set(["iframe", "frame", "object", "embed"]);
const CHILDLESS_TAGS = new Set([...FRAME_TAGS, "select", "textarea", "canvas", "video", "audio"]);
const NAVIGATION = /^(nav|navigation|menubar|banner|contentinfo|footer)$/;
const ERROR_CLASS = /(^|[\s_-])(error|errors|errorlist|errornote|alert-danger|invalid-feedback)($|[\s_-])/i;
const NOTICE_CLASS = /toast|snackbar|notification|flash|notice|success/i;
const LOADING_CLASS = /(^|[\s_-])(spinner|loader|loading|skeleton)($|\s)/i;
const DRAG_CLASS = /(^|[\s_-])(draggable|sortable-handle|drag-handle)($|[\s_-])/i;
const DRAG_DESCRIPTION = /draggable|sortable/i;
const DROP_CLASS = /droppable|drop-?zone|drop-?target/i;
/** Tried first, since most classes match none of the above. */
const HINT_CLASS =
  /error|danger|invalid|toast|snack|noti|flash|success|spinner|load|skel|drag|drop|sortable/i;
export const OVERLAY_NAME = /modal|dialog|popup|overlay|lightbox|consent|cookie|backdrop/i;
/** Few elements have any of these, and one search for them is quicker than asking each element. */
const MARKED = "[role], [inert], [aria-busy], [contenteditable], [draggable], body";
const NO_ICON = "text, a, foreignObject, [role]";
const PRESSES = REACTS.click | REACTS.doubleClick | REACTS.rightClick;
const EVERYWHERE = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };

/**
 * @param {string} ignore Selects what to leave out.
 * @param {number[]} pairs See `StepEnd`.
 * @param {boolean} withContent
 * @returns {Walk}
 */
export function walkDocument(ignore, pairs, withContent) {
  const { elements, roots } = allElements();
  watchChanges(roots);
  /** @type {Map<Element, number>} */
  const reactions = new Map();
  for (let index = 0; index < pairs.length; index += 2) {
    const element = elements[pairs[index]];
    reactions.set(element, (reactions.get(element) ?? 0) | pairs[index + 1]);
  }
  const triggers = hoverTriggers();
  const ignored = new Set(ignore ? document.querySelectorAll(ignore) : []);
  const marked = new Set([document, ...roots].flatMap((root) => [...root.querySelectorAll(MARKED)]));
  const viewport = viewportBox();
  const fixedClip = { shown: viewport, reachable: viewport };
  /** @type {Walk} */
  const walk = {
    pieces: [],
    parts: withContent ? new Parts() : null,
    controls: [],
    layers: [],
    frames: [],
    drawings: [],
    errors: [],
    notices: [],
    loading: false,
    warnings: [],
  };
  let visited = 0;
  let spaced = true;

  /** @param {string} text @returns Whether it is more than white space. */
  const addText = (text) => {
    const blank = !/\S/.test(text);
    if (!(blank && spaced)) walk.pieces.push(blank ? " " : text);
    spaced = blank;
    return !blank;
  };

  /**
   * @param {Element} element
   * @param {Seen} parent
   * @param {number} depth
   * @param {number} ordinal Its index among the nodes of its parent.
   */
  const visit = (element, parent, depth, ordinal) => {
    const tag = element instanceof HTMLFormElement ? "form" : element.localName;
    if (UNDRAWN_TAGS.has(tag) || ignored.has(element)) return;
    if (++visited > MOST_ELEMENTS || depth > MOST_DEPTH || walk.controls.length >= MOST_CONTROLS) {
      walk.warnings[0] ??=
        `the page is past a limit (${MOST_ELEMENTS} elements, ${MOST_CONTROLS} controls or ` +
        `${MOST_DEPTH} levels), so part of it is not observed`;
      return;
    }
    const style = getComputedStyle(element);
    const { display } = style;
    if (display === "none" && tag !== "area") return;
    const visible = style.visibility === "visible";
    const isMarked = marked.has(element);
    const ariaRole = isMarked ? attribute(element, "role") : "";
    const seen = inherit(element, tag, parent, style, ariaRole, isMarked);
    const inline = display === "inline" && tag !== "br";
    if (!inline) addText(" ");
    seen.start = walk.pieces.length;
    seen.index = ordinal;
    place(seen, parent, style, inline || display === "contents", fixedClip);
    if (visible && startsLayer(seen, ariaRole)) {
      seen.layer = seen;
      walk.layers.push(seen);
    }

    seen.reacts |= (reactions.get(element) ?? 0) | (triggers.has(element) ? REACTS.hover : 0);
    const messages = noteClass(seen, ariaRole, visible && !seen.transparent, walk);
    const index = walk.controls.length;
    if (visible) classify(seen, parent, ariaRole);
    if (seen.role) walk.controls.push(seen);
    if (visible && FRAME_TAGS.has(tag)) walk.frames.push({ seen, at: walk.controls.length });
    if (visible && (tag === "canvas" || tag === "svg") && !seen.owner?.declared) walk.drawings.push(seen);
    const shown = visible && !seen.transparent && areaOf(seen.clip.reachable) > 0;
    seen.message = messages !== null;
    walk.parts?.enter(seen, inline, shown);

    if (!CHILDLESS_TAGS.has(tag) && !isIcon(seen)) {
      let count = 0;
      for (const child of drawnChildren(element, tag)) {
        if (child instanceof Element) visit(child, seen, depth + 1, count);
        else if (shown && child instanceof Text && addText(child.data)) {
          walk.parts?.addText(child, seen, count, walk.pieces.length);
        }
        count++;
      }
    }
    walk.parts?.leave(seen, inline);
    seen.end = walk.pieces.length;
    if (!inline) addText(" ");
    if (seen.role && !seen.declared) dropIfOnlyDelegating(seen, index, triggers.has(element), walk, viewport);
    messages?.push(seen);
    parent.controls += seen.controls + (seen.role ? 1 : 0);
    parent.fields += seen.fields + (FIELD_ROLES.has(seen.role ?? "") ? 1 : 0);
  };

  const root = document.documentElement;
  if (root) visit(root, outermost(root, viewport), 0, 0);
  walk.controls = walk.controls.filter((seen) => seen.role);
  return walk;
}

/**
 * A drawing with no words in a button or link. Its shapes are parts of that control.
 * @param {Seen} seen
 */
function isIcon({ element, tag, owner }) {
  return tag === "svg" && /^(button|link)$/.test(owner?.role ?? "") && !element.querySelector(NO_ICON);
}

/**
 * @param {Element} element
 * @param {string} tag
 * @returns {Iterable<Node>}
 */
function drawnChildren(element, tag) {
  if (tag === "slot" && element instanceof HTMLSlotElement) {
    const assigned = element.assignedNodes();
    if (assigned.length) return assigned;
  }
  if (tag === "details" && !element.hasAttribute("open")) return element.querySelectorAll(":scope > summary");
  const children = [];
  const holder = tag === "form" ? element : (element.shadowRoot ?? element);
  /** @type {Node | null} */
  let child = Reflect.get(Node.prototype, "firstChild", holder);
  for (; child; child = child.nextSibling) children.push(child);
  return children;
}

/**
 * What the root element inherits from.
 * @param {Element} root
 * @param {Box} viewport
 * @returns {Seen}
 */
function outermost(root, viewport) {
  const rightToLeft = getComputedStyle(document.body ?? root).direction === "rtl";
  const reachable = { ...EVERYWHERE, left: rightToLeft ? -Infinity : -scrollX, top: -scrollY };
  const clip = { shown: viewport, reachable };
  const inherited = { tag: "", owner: null, layer: null, cursor: "auto", clip, absoluteClip: clip };
  const counts = { start: 0, end: 0, controls: 0, fields: 0, branches: 0, spot: 0, place: 0, rows: 0 };
  return /** @type {Seen} */ ({ ...inherited, element: root, parent: null, ...counts });
}

/**
 * @param {Element} element
 * @param {string} tag
 * @param {Seen} parent
 * @param {CSSStyleDeclaration} style
 * @param {string} ariaRole
 * @param {boolean} marked
 * @returns {Seen}
 */
function inherit(element, tag, parent, style, ariaRole, marked) {
  return {
    element,
    tag,
    marked,
    parent,
    start: 0,
    end: 0,
    controls: 0,
    fields: 0,
    role: null,
    declared: false,
    owner: parent.role && parent.role !== "pane" ? parent : parent.owner,
    reacts: 0,
    cursor: style.cursor,
    transparent: parent.transparent || style.opacity === "0",
    inert:
      (parent.inert && tag !== "dialog") || (marked && /** @type {HTMLElement} */ (element).inert === true),
    navigation: parent.navigation || NAVIGATION.test(ariaRole || tag),
    fixed: false,
    absolute: false,
    layer: parent.layer,
    clip: parent.clip,
    absoluteClip: parent.absoluteClip,
    scrolls: false,
    style,
    index: 0,
    message: false,
    control: null,
    branches: 0,
    node: undefined,
    spot: 0,
    place: 0,
    row: undefined,
    rows: 0,
  };
}

/**
 * Works out where the element's content can show.
 * @param {Seen} seen
 * @param {Seen} parent
 * @param {CSSStyleDeclaration} style
 * @param {boolean} boxless
 * @param {Clip} fixedClip
 */
function place(seen, parent, style, boxless, fixedClip) {
  const { element, tag } = seen;
  const { position } = style;
  seen.fixed = position === "fixed";
  seen.absolute = position === "absolute";
  if (seen.fixed) seen.clip = fixedClip;
  else if (seen.absolute) seen.clip = parent.absoluteClip;
  // The root's overflow is the viewport's, and so is the body's unless the root has its own.
  const ofViewport =
    tag === "html" || (tag === "body" && getComputedStyle(parent.element).overflow === "visible");
  const overflow = boxless || ofViewport ? "visible" : style.overflow;
  if (overflow !== "visible" && !CHILDLESS_TAGS.has(tag) && tag !== "input") {
    const box = boxOf(element);
    const scrollable = /auto|scroll/.test(overflow);
    seen.scrolls = /auto|scroll/.test(style.overflowY) && element.scrollHeight > element.clientHeight + 4;
    const reachable = intersect(seen.clip.reachable, box);
    seen.clip = {
      shown: intersect(seen.clip.shown, box),
      reachable: scrollable && areaOf(reachable) > 0 ? EVERYWHERE : reachable,
    };
  }
  if (position !== "static") seen.absoluteClip = seen.clip;
}

/**
 * @param {Seen} seen
 * @param {string} ariaRole
 */
function startsLayer(seen, ariaRole) {
  if (seen.tag === "dialog" || ariaRole.endsWith("dialog")) return true;
  if (!seen.fixed && !seen.absolute) return false;
  // A sticky toolbar inside a dialog is part of that dialog.
  if (seen.layer && isDialog(seen.layer)) return false;
  return seen.fixed || OVERLAY_NAME.test(attribute(seen.element, "class") + attribute(seen.element, "id"));
}

/** @param {Seen} seen */
export function isDialog(seen) {
  return matches(seen.element, "dialog, [role$=dialog], [aria-modal=true], :popover-open");
}

/**
 * Reads what an element's class and role give away.
 * @param {Seen} seen
 * @param {string} ariaRole
 * @param {boolean} shown
 * @param {Walk} walk
 * @returns {Seen[] | null} The list of messages to which it belongs, if it is one.
 */
function noteClass(seen, ariaRole, shown, walk) {
  const { element, tag } = seen;
  const classes = attribute(element, "class");
  const hasHint = HINT_CLASS.test(classes);
  if (hasHint && DRAG_CLASS.test(classes)) seen.reacts |= REACTS.drag;
  if (hasHint && DROP_CLASS.test(classes)) seen.reacts |= REACTS.drop;
  if (!shown) return null;
  const spins =
    (hasHint && LOADING_CLASS.test(classes)) ||
    ((tag === "progress" || ariaRole === "progressbar") && !matches(element, "[value], [aria-valuenow]")) ||
    (seen.marked && element.ariaBusy === "true");
  if (spins && areaOf(intersect(boxOf(element), seen.clip.shown)) > 4) walk.loading = true;
  if (hasHint && ERROR_CLASS.test(classes)) return walk.errors;
  if (hasHint && NOTICE_CLASS.test(classes)) return walk.notices;
  return ariaRole === "alert" ? walk.errors : ariaRole === "status" ? walk.notices : null;
}

/**
 * Decides whether an element is a control, or may be one.
 * @param {Seen} seen
 * @param {Seen} parent
 * @param {string} ariaRole
 */
function classify(seen, parent, ariaRole) {
  const { element, tag, owner } = seen;
  const standsFor = tag === "label" ? hiddenInputOf(element) : null;
  seen.role = standsFor ? declaredRole(standsFor, "input", "") : declaredRole(element, tag, ariaRole);
  if (seen.marked && tag !== "input" && !standsFor && isEditingHost(element)) seen.role = "textbox";
  seen.declared = seen.role !== null;
  if (tag === "html" || (tag === "body" && !seen.scrolls)) return;

  const ownCursor = seen.cursor === parent.cursor ? "" : seen.cursor;
  const handled = seen.reacts & REACTS.click;
  if (
    ownCursor === "move" ||
    ownCursor === "grab" ||
    (seen.marked && attribute(element, "draggable") === "true") ||
    (seen.marked && DRAG_DESCRIPTION.test(attribute(element, "aria-roledescription")))
  ) {
    seen.reacts |= REACTS.drag;
  }
  if (seen.declared) return;
  // A label passes its clicks on to its field, and the parts of a button or link are that control.
  const labels = tag === "label" && /** @type {HTMLLabelElement} */ (element).control;
  if (owner?.declared && !(handled && (owner.role === "option" || owner.role === "tab"))) return;
  if (!labels && (ownCursor === "pointer" || (ariaRole === "gridcell" && element.hasAttribute("tabindex")))) {
    seen.reacts |= REACTS.click;
  }
  if (seen.scrolls) seen.role = "pane";
  else if (seen.reacts || listensForRows(parent, tag)) seen.role = "clickable";
  if (seen.role === "clickable" && !seen.reacts) seen.reacts = rowsOwner(parent).reacts;
}

/** @param {Seen} parent */
function rowsOwner(parent) {
  return parent.tag === "tbody" && !parent.reacts && parent.parent ? parent.parent : parent;
}

/**
 * A list or table with a listener takes it on behalf of its rows.
 * @param {Seen} parent
 * @param {string} tag
 */
function listensForRows(parent, tag) {
  return (tag === "li" || tag === "tr") && (rowsOwner(parent).reacts & PRESSES) !== 0;
}

/**
 * Once its content is known, drops an element that only listens on behalf of what it holds.
 * @param {Seen} seen
 * @param {number} index Its place among the walk's controls.
 * @param {boolean} reveals
 * @param {Walk} walk
 * @param {Box} viewport
 */
function dropIfOnlyDelegating(seen, index, reveals, walk, viewport) {
  if (seen.controls === 0) return;
  const large = seen.controls > 8 || areaOf(boxOf(seen.element)) > areaOf(viewport) / 3;
  let covered = 0;
  if (!large) {
    for (const inner of walk.controls.slice(index + 1)) {
      if (inner.role && inner.owner === seen) covered += textLength(walk, inner);
    }
  }
  if (large || textLength(walk, seen) <= covered) {
    const lasting =
      REACTS.drop |
      REACTS.touch |
      (reveals ? REACTS.hover : 0) |
      (large ? 0 : REACTS.drag | REACTS.rightClick);
    seen.reacts &= lasting | (large ? 0 : REACTS.doubleClick);
  }
  if (!seen.reacts && seen.role !== "pane") seen.role = null;
}

/**
 * @param {Walk} walk
 * @param {Seen} seen
 */
function textLength(walk, seen) {
  let length = 0;
  for (let index = seen.start; index < seen.end; index++) length += walk.pieces[index].trim().length;
  return length;
}
