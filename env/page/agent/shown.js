// Says which texts are in view and where, so that the driver can paint over secrets in a screenshot.

import { allElements } from "../shared.js";
import { areaOf, boxOf, drawnParent, intersect, viewportBox } from "./dom.js";
import { frameIds, matrixNumbers } from "./frames.js";

/** @type {(Text[] | Element)[]} What each of the last texts was read from: a block's text nodes, or a field. */
let textSources = [];

/** A block's text is given whole, since markup may split a secret. */
export function textsInView() {
  const viewport = viewportBox();
  /** @type {Map<Element, Text[]>} */
  const blocks = new Map();
  /** @type {(HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement)[]} */
  const fields = [];
  const range = new Range();
  const { elements, roots } = allElements();
  for (const parent of [...elements, ...roots]) {
    const isField =
      parent instanceof HTMLInputElement ||
      parent instanceof HTMLTextAreaElement ||
      parent instanceof HTMLSelectElement;
    if (isField) {
      if (parent.type !== "password" && areaOf(intersect(boxOf(parent), viewport)) > 0) fields.push(parent);
      continue;
    }
    for (const node of Reflect.get(Node.prototype, "childNodes", parent)) {
      if (!(node instanceof Text)) continue;
      range.selectNodeContents(node);
      const block = areaOf(intersect(range.getBoundingClientRect(), viewport)) > 0 && blockOf(node);
      if (block) blocks.get(block)?.push(node) ?? blocks.set(block, [node]);
    }
  }
  const runs = [...blocks.values()].map((nodes) =>
    nodes.sort((a, b) => (a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1)),
  );
  textSources = [...runs, ...fields];
  return [
    ...runs.map((nodes) => nodes.map((node) => node.data).join("")),
    ...fields.map((field) =>
      field instanceof HTMLSelectElement ? field.innerText : field.value || field.placeholder,
    ),
  ];
}

/**
 * The boxes of parts of the last texts, as `[x, y, width, height]`. A field is covered whole.
 * @param {[number, number, number][]} spans The index of a text, and a start and an end in it.
 */
export function boxesOfSpans(spans) {
  const boxes = spans.flatMap(([index, start, end]) => {
    const source = textSources[index];
    if (source instanceof Element) return [boxOf(source)];
    let offset = 0;
    return source.flatMap((node) => {
      const [from, to] = [Math.max(0, start - offset), Math.min(node.length, end - offset)];
      offset += node.length;
      if (from >= to) return [];
      const range = new Range();
      range.setStart(node, from);
      range.setEnd(node, to);
      return [...range.getClientRects()];
    });
  });
  return boxes.map(({ x, y, width, height }) => [x, y, width, height]);
}

/** @param {string} id */
export function matrixOfFrame(id) {
  const frame = allElements().elements.find((element) => frameIds.get(element) === id);
  return frame ? matrixNumbers(/** @type {HTMLElement} */ (frame)) : null;
}

/** @param {Text} node */
function blockOf(node) {
  let block = drawnParent(node);
  while (block && /^(inline|contents)$/.test(getComputedStyle(block).display)) block = drawnParent(block);
  return block;
}
