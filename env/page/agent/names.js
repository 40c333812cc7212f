// What a control is called, and the text around it.

import { attribute, matches, textBetween, tidy } from "./dom.js";

const NAME_LENGTH = 120;
const CONTEXT_LENGTH = 80;
const NAMED_BY_LABEL = new Set(["textbox", "select", "slider", "file", "pane"]);
/** Parts of class names that say that there is an icon, and not which. */
const ICON_NOISE =
  /^(fa[a-z]?|bi|mdi|glyphicon|icons?|btn|button|ui|js|svg|img|sm|lg|xs|md|fw|solid|png|gif)$/;

/**
 * The accessible name, or failing that what a person would call the control.
 * @param {Seen} seen
 * @param {Element} element The element that `seen` stands for.
 * @param {string[]} pieces
 * @param {Lookups} lookups
 */
export function nameOf(seen, element, pieces, lookups) {
  const byContent = () =>
    NAMED_BY_LABEL.has(seen.role ?? "") && seen.tag !== "label"
      ? ""
      : textBetween(pieces, seen.start, seen.end, NAME_LENGTH) || tidy(spokenText(seen.element), NAME_LENGTH);
  return (
    referencedText(element, "aria-labelledby") ||
    tidy(attribute(element, "aria-label"), NAME_LENGTH) ||
    tidy(nativeName(element, lookups), NAME_LENGTH) ||
    byContent() ||
    tidy(attribute(element, "title") || attribute(element, "placeholder"), NAME_LENGTH) ||
    adjacentText(seen, pieces) ||
    tidy(iconName(element), NAME_LENGTH)
  );
}

/**
 * The text of the smallest element around the control that says more than its name.
 * @param {Seen} seen
 * @param {string} name
 * @param {string[]} pieces
 * @param {Map<Seen, string>} cache
 */
export function contextOf(seen, name, pieces, cache) {
  for (let around = seen.parent, level = 0; around && level < 5; around = around.parent, level++) {
    if (around.controls > 12) break;
    // In a row of buttons, the other buttons do not say which row it is.
    if (around.tag === "td" && around.parent) around = around.parent;
    const text = cache.get(around) ?? textBetween(pieces, around.start, around.end, CONTEXT_LENGTH);
    cache.set(around, text);
    if (text && !name.startsWith(text)) return text;
  }
  return "";
}

/**
 * What else a person may call a field: the headers of its cell, and its `name` and `id`.
 * @param {Element} field
 * @param {boolean} withKeys False for a text field, whose constraints hold those two.
 */
export function aliasesOf(field, withKeys) {
  const keys = withKeys ? [attribute(field, "name"), attribute(field, "id")] : [];
  const cell = field.closest("td, dd");
  const before = cell?.previousElementSibling;
  const headers = [before, cell instanceof HTMLTableCellElement ? columnHeaderOf(cell) : null]
    .filter((header) => header && !header.querySelector("input:not([type=hidden]), select, textarea"))
    .map((header) => header?.textContent ?? "");
  const aliases = [...headers, ...keys].map((alias) => tidy(alias, NAME_LENGTH)).filter(Boolean);
  return aliases.length ? aliases : undefined;
}

/** @param {HTMLTableCellElement} cell */
function columnHeaderOf(cell) {
  const head = cell.closest("table")?.querySelector("tr");
  // With cells that span columns, an index says nothing.
  const linesUp = head?.childElementCount === cell.parentElement?.childElementCount;
  return head && linesUp && matches(head, "thead > tr, :not(:has(td))") ? head.cells[cell.cellIndex] : null;
}

/**
 * The text of the elements whose ids an attribute lists.
 * @param {Element} element
 * @param {string} name
 */
export function referencedText(element, name) {
  const ids = attribute(element, name);
  if (!ids) return "";
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const texts = ids.split(/\s+/).map((id) => {
    const target = root.getElementById(id);
    return target ? attribute(target, "aria-label") || spokenText(target) : "";
  });
  return tidy(texts.join(" "), NAME_LENGTH);
}

/**
 * @param {Element} element
 * @param {Lookups} lookups
 */
function nativeName(element, lookups) {
  if (element instanceof HTMLInputElement && /^(submit|reset|button|image)$/.test(element.type)) {
    const byDefault = element.type === "submit" ? "Submit" : element.type === "reset" ? "Reset" : "";
    return element.alt || element.value || byDefault;
  }
  if (element instanceof HTMLImageElement || element instanceof HTMLAreaElement) return element.alt;
  const labels = "labels" in element ? lookups.labelsOf(element) : [];
  return labels.map((label) => spokenText(label)).join(" ");
}

/**
 * What a screen reader would say for an element's content, leaving out the fields in it.
 * @param {Element} element
 * @param {number} [depth]
 * @returns {string}
 */
function spokenText(element, depth = 0) {
  let text = "";
  for (let child = element.firstChild; child && text.length < 4 * NAME_LENGTH; child = child.nextSibling) {
    if (child instanceof Text) text += child.data;
    if (!(child instanceof Element) || depth > 8) continue;
    if (/^(select|textarea|input|script|style)$/.test(child.localName)) continue;
    const label = attribute(child, "aria-label") || attribute(child, "alt");
    const inner = label ? ` ${label} ` : spokenText(child, depth + 1);
    if (child.localName !== "title" && inner && getComputedStyle(child).display === "none") continue;
    text += inner.trim() ? inner : attribute(child, "title");
  }
  return text;
}

/**
 * An unlabelled field goes by the text before it, and a box to tick by the text after it.
 * @param {Seen} seen
 * @param {string[]} pieces
 */
function adjacentText(seen, pieces) {
  const after = seen.role === "checkbox" || seen.role === "radio";
  if (!after && (!NAMED_BY_LABEL.has(seen.role ?? "") || seen.role === "pane")) return "";
  let around = seen.parent;
  for (let level = 0; level < 2 && around?.parent && around.parent.fields <= 1; level++)
    around = around.parent;
  const direction = after ? 1 : -1;
  const [first, end] = [around?.start ?? 0, around?.end ?? 0];
  for (let index = after ? seen.end : seen.start - 1; index >= first && index < end; index += direction) {
    const text = tidy(pieces[index], NAME_LENGTH);
    if (/[\p{L}\p{N}]/u.test(text)) return text;
  }
  return "";
}

/**
 * A bare icon goes by its glyph, its picture's file or its class, such as `icon-trash`.
 * @param {Element} element
 */
function iconName(element) {
  if (element instanceof HTMLInputElement && element.name) return element.name;
  const icon = element.querySelector("img, use, i, svg, span") ?? element;
  const source = attribute(icon, "src") || attribute(icon.querySelector("use") ?? icon, "href");
  const file = source.startsWith("data:") ? "" : (source.split("?")[0].split(/[/#]/).pop() ?? "");
  for (const hint of [file, attribute(icon, "class"), attribute(element, "class")]) {
    const words = hint
      .split(/\s+/)
      // Generated class names differ from build to build.
      .filter((name) => !/\d|[a-z][A-Z].*[A-Z]|^(css|sc|ng|svelte)-|:/.test(name))
      .flatMap((name) => name.toLowerCase().split(/[^a-z]+/))
      .filter((word) => word.length > 1 && !ICON_NOISE.test(word));
    if (words.length) return [...new Set(words)].slice(0, 3).join(" ");
  }
  return "";
}
