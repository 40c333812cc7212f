// Builds the tree of a page's content from the parts that the walk found.

import { areaOf, attribute, boxOf, intersect, textBetween, tidy } from "./dom.js";
import { GRID_SIDE, gridOf, hasBackground, looksOf, pictureOf } from "./looks.js";

const MOST_PARTS = 1500;
/** Looks cost more than all else, so only this many nodes have them while out of view. */
const MOST_UNSEEN_LOOKS = 100;
const NODE_TEXT_LENGTH = 500;
/** A drawing below this size is an icon, and its shapes are left out. */
const LEAST_DRAWING = 32;
/** By ARIA role or tag. */
const KINDS = new Map(
  Object.entries({
    table: "table grid treegrid",
    row: "tr row",
    cell: "td th cell gridcell columnheader rowheader",
    list: "ul ol dl list listbox menu tree",
    item: "li dd article listitem",
    dialog: "dialog alertdialog",
    form: "form search",
    navigation: "nav navigation menubar",
    drawing: "svg",
    heading: "h1 h2 h3 h4 h5 h6 heading caption legend figcaption",
    label: "label dt",
  }).flatMap(([kind, names]) => names.split(" ").map((name) => [name, kind])),
);
/** These hold their text themselves if they hold nothing else. */
const TEXT_KINDS = new Set(["cell", "item", "heading", "label", "message"]);

/**
 * @param {Walk} walk
 * @param {{seen: Seen, control: Control}[]} found The controls that were kept.
 * @param {boolean} withGrids Whether to read the colours of canvases.
 */
export function readContent(walk, found, withGrids) {
  for (const { seen, control } of found) seen.control = control;
  const parts = nearViewport(walk.parts?.list ?? [], walk.warnings).filter((part) => keeps(part, walk));
  for (const { seen } of parts) {
    for (let around = /** @type {Seen | null} */ (seen); around && around.branches++ === 0; )
      around = around.parent;
  }
  const tree = new ContentTree();
  for (const part of parts) {
    if (part.first) tree.addText(part, textBetween(walk.pieces, part.start, part.end, NODE_TEXT_LENGTH));
    else tree.addElement(part.seen, withGrids);
  }
  return { nodes: tree.nodes, looks: tree.looks };
}

/**
 * @param {Part[]} parts
 * @param {string[]} warnings
 */
function nearViewport(parts, warnings) {
  if (parts.length <= MOST_PARTS) return parts;
  warnings.push(`the page's content is cut to the ${MOST_PARTS} parts nearest the viewport`);
  let [low, high] = [0, parts.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    const { element, clip } = parts[middle].seen;
    if (boxOf(element).bottom < clip.shown.top) low = middle + 1;
    else high = middle;
  }
  const start = Math.max(0, Math.min(low - MOST_PARTS / 4, parts.length - MOST_PARTS));
  // Dialogs and toasts lie on top wherever they stand in the document, which is mostly at its end.
  let spare = MOST_PARTS / 5;
  const isOnTop = (/** @type {Seen} */ seen) => (seen.layer || seen.message) && spare-- > 0;
  return parts.filter(({ seen }, at) => (at >= start && at < start + MOST_PARTS) || isOnTop(seen));
}

/**
 * Whether a part becomes a node. A run of text moves up to the element that holds all of it.
 * @param {Part} part
 * @param {Walk} walk
 */
function keeps(part, walk) {
  if (!part.first && part.seen.control) return true;
  while (part.seen.end < part.end && part.seen.parent) part.seen = part.seen.parent;
  const { seen } = part;
  let owner = part.first && seen.control ? seen : seen.owner;
  while (owner && !owner.control) owner = owner.owner;
  if (owner?.declared) return false;
  if (part.first) {
    const text = textBetween(walk.pieces, part.start, part.end, NODE_TEXT_LENGTH);
    return text !== "" && text !== owner?.control?.name;
  }
  if (seen.declared) return false;
  const { element, tag } = seen;
  if (element instanceof SVGElement && element.ownerSVGElement) {
    return element instanceof SVGGeometryElement ? !isIconSized(element.ownerSVGElement) : tag === "image";
  }
  const shows =
    /^(img|video|canvas|svg)$/.test(tag) ||
    (seen.start === seen.end && !seen.controls && hasBackground(seen));
  const box = shows && boxOf(element);
  return box && box.width > 4 && box.height > 4 && areaOf(intersect(box, seen.clip.reachable)) > 0;
}

/** @param {Element} drawing */
function isIconSized(drawing) {
  const { width, height } = boxOf(drawing);
  return Math.max(width, height) < LEAST_DRAWING;
}

class ContentTree {
  /** @type {ContentNode[]} */
  nodes = [];
  /** @type {Looks[]} Each once, since most nodes look like others. */
  looks = [];
  /** @type {Map<string, number>} */
  #looksByKey = new Map();
  #unseenLooks = 0;
  #range = new Range();

  /**
   * @param {Part} part
   * @param {string} text
   */
  addText({ seen, first, last, index }, text) {
    const parent = this.#nodeAround(seen);
    let holder = seen;
    while (holder.parent && holder.parent.node === parent) holder = holder.parent;
    const isAlone = parent !== null && holder.branches === 1 && TEXT_KINDS.has(this.nodes[parent][0]);
    const node = isAlone ? this.nodes[parent] : this.#add("text", parent, seen, true);
    if (!isAlone) node[6] = mix(~node[6], index);
    node[2] = text;
    if (first && last) {
      this.#range.setStart(first, 0);
      this.#range.setEnd(last, last.length);
    }
    this.#show(node, seen, this.#range.getBoundingClientRect(), true);
  }

  /**
   * @param {Seen} seen
   * @param {boolean} withGrids
   */
  addElement(seen, withGrids) {
    const { element, tag, control } = seen;
    const kind = control ? "control" : figureKind(seen);
    const node = this.#add(kind, this.#nodeAround(seen.parent), seen, false);
    seen.node = this.nodes.length - 1;
    const hasText = seen.end > seen.start || Boolean(control?.value);
    const box = control ? new DOMRect(...control.rect) : boxOf(element);
    node[3] = control?.handle ?? null;
    if (!control)
      node[2] = tidy(attribute(element, "alt") || attribute(element, "aria-label"), NODE_TEXT_LENGTH);
    if (this.#show(node, seen, box, hasText && tag !== "svg") && !hasText) node[11] = pictureOf(seen);
    if (withGrids && node[5] && element instanceof HTMLCanvasElement) this.#addPatches(element, seen, box);
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Seen} seen
   * @param {DOMRect} box
   */
  #addPatches(canvas, seen, box) {
    const [width, height] = [box.width / GRID_SIDE, box.height / GRID_SIDE];
    gridOf(canvas).forEach((color, index) => {
      if (!color) return;
      const [x, y] = [box.x + (index % GRID_SIDE) * width, box.y + Math.floor(index / GRID_SIDE) * height];
      const looks = this.#indexOf(["", color, 0, false, false, "", false, null]);
      const rect = [x, y, width, height].map(Math.round);
      this.nodes.push([
        "patch",
        seen.node ?? null,
        "",
        null,
        rect,
        true,
        mix(seen.spot, index),
        mix(seen.place, 1),
        index,
        null,
        looks,
        "",
      ]);
    });
  }

  /**
   * The index of the nearest node at or around an element. It makes those that are still missing.
   * @param {Seen | null} seen
   * @returns {number | null}
   */
  #nodeAround(seen) {
    if (!seen?.parent) return null;
    if (seen.node === undefined) {
      const parent = this.#nodeAround(seen.parent);
      const kind =
        seen.message && !seen.fields ? "message" : (kindOf(seen) ?? (seen.branches > 1 && "group"));
      if (kind) this.#add(kind, parent, seen, false);
      else identify(seen);
      seen.node = kind ? this.nodes.length - 1 : parent;
    }
    return seen.node;
  }

  /**
   * @param {string} kind
   * @param {number | null} parent
   * @param {Seen} seen
   * @param {boolean} isInside Whether the node lies inside the element, and is not the element itself.
   */
  #add(kind, parent, seen, isInside) {
    const cell = isInside ? null : identify(seen);
    /** @type {ContentNode} */
    const node = [kind, parent, "", null, null, false, seen.spot, seen.place, seen.index, cell, null, ""];
    this.nodes.push(node);
    return node;
  }

  /**
   * Gives a node its box, and its looks if it gets any.
   * @param {ContentNode} node
   * @param {Seen} seen
   * @param {DOMRect} box
   * @param {boolean} hasText
   */
  #show(node, seen, box, hasText) {
    const { left, top, right, bottom } = seen.clip.shown;
    node[4] = [Math.round(box.x), Math.round(box.y), Math.round(box.width), Math.round(box.height)];
    node[5] = box.right > left && box.left < right && box.bottom > top && box.top < bottom;
    if (!node[5] && this.#unseenLooks++ >= MOST_UNSEEN_LOOKS) return false;
    node[10] = this.#indexOf(looksOf(seen, hasText));
    return true;
  }

  /** @param {Looks} looks */
  #indexOf(looks) {
    const key = looks.join();
    const index = this.#looksByKey.get(key) ?? this.looks.push(looks) - 1;
    this.#looksByKey.set(key, index);
    return index;
  }
}

/** @param {Seen} seen */
function kindOf({ element, tag, marked }) {
  const role = marked ? attribute(element, "role") : "";
  return role === "presentation" || role === "none" ? undefined : (KINDS.get(role) ?? KINDS.get(tag));
}

/** @param {Seen} seen */
function figureKind({ element, tag }) {
  if (tag === "svg") return isIconSized(element) ? "picture" : "drawing";
  return tag === "canvas" ? tag : /^(img|image|video)$/.test(tag) ? "picture" : "shape";
}

/**
 * Works out an element's spot and place, once its parent has them, and where it stands if it is a cell.
 * @param {Seen} seen
 */
function identify(seen) {
  const parent = seen.parent ?? seen;
  const cell = kindOf(seen) === "cell" ? cellOf(seen, parent) : null;
  seen.spot = mix(parent.spot, seen.index);
  seen.place = mix(parent.place, cell?.column ?? 0);
  for (let index = 0; index < seen.tag.length; index++)
    seen.place = mix(seen.place, seen.tag.charCodeAt(index));
  return cell;
}

/**
 * @param {Seen} seen
 * @param {Seen} row
 */
function cellOf({ element, tag }, row) {
  let table = row;
  while (table.parent && kindOf(table) !== "table") table = table.parent;
  row.row ??= table.rows++;
  let column = 0;
  for (let before = element.previousElementSibling; before; before = before.previousElementSibling) {
    column += before instanceof HTMLTableCellElement ? before.colSpan : 1;
  }
  return { row: row.row, column, header: tag === "th" || attribute(element, "role").endsWith("header") };
}

/**
 * @param {number} hash
 * @param {number} number
 */
function mix(hash, number) {
  const mixed = Math.imul(hash ^ (number + 1), 0x9e3779b1);
  return (mixed ^ (mixed >>> 15)) >>> 0;
}
