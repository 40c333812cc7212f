// Finds a recorded control: by role or label, and among those of one name by what was around it.

import { setTimeout as sleep } from "node:timers/promises";

const TIMEOUT_MS = 10_000;
/** A weak match is taken only after this long, since the right control may be on its way. */
const WEAK_MATCH_MS = 1500;
const GOOD_SCORE = 0.8;
const FIELDS = "input, textarea, select, [contenteditable]";
const PRESSABLE = "a, button, input, label, summary, [role]";

/** @typedef {Parameters<import("@playwright/test").Page["getByRole"]>[0]} Role */
/**
 * What distinguishes a control from others of its name.
 * @typedef {object} Place
 * @property {string} [near] The text of its row or group.
 * @property {string} [path] Its tag, after those of its nearest ancestors.
 * @property {[number, number]} [at] Its top left corner in the page.
 * @property {boolean} [exact] If false, some of the words of its name are enough.
 */
/** @typedef {{by: Role | "label" | "text", name: string} & Place} Wanted */

/**
 * @param {import("./app.js").App} app
 * @param {Wanted} wanted
 * @param {number} [timeout]
 */
export async function locate(app, wanted, timeout = TIMEOUT_MS) {
  for (const began = Date.now(); Date.now() - began < timeout; await sleep(100)) {
    const frames = app.page.frames();
    // A frame may go, or load another document, while it is read.
    const found = await Promise.all(frames.map((frame) => candidates(frame, wanted).catch(() => [])));
    const [best] = found.flat().sort((a, b) => b.score - a.score);
    if (best && (best.score >= GOOD_SCORE || Date.now() - began > WEAK_MATCH_MS)) return best.locator;
  }
  const name = JSON.stringify(wanted.name);
  throw new Error(`the steps cannot be followed: ${app.page.url()} shows no ${wanted.by} ${name}`);
}

/**
 * @param {import("@playwright/test").Frame} frame
 * @param {Wanted} wanted
 */
async function candidates(frame, wanted) {
  const { by, name, path } = wanted;
  const exact = true;
  const named =
    by === "label"
      ? frame.getByLabel(name, { exact })
      : by === "text"
        ? frame.getByText(name, { exact })
        : frame.getByRole(by, { name, exact });
  // A control with no accessible name was named after its icon or the text beside it.
  const tag = path
    ?.split(">")
    .at(-1)
    ?.replace(/[^\w-]/g, "\\$&");
  const alike = frame.locator(tag ?? (by === "label" ? FIELDS : PRESSABLE));

  const box = frame.parentFrame() && (await (await frame.frameElement()).boundingBox());
  const origin = { x: box?.x ?? 0, y: (box?.y ?? 0) + (await frame.page().evaluate(() => scrollY)) };
  const found = [];
  for (const group of name ? [named, alike] : [alike]) {
    const visible = group.filter({ visible: true });
    const scores = await visible.evaluateAll(scoreAll, { ...wanted, origin, isNamed: group === named });
    found.push(...scores.flatMap((score, index) => (score ? [{ score, locator: visible.nth(index) }] : [])));
  }
  return found;
}

/**
 * How well each element fits, from 0 for one of another name to 1. This runs in the page.
 * @param {Element[]} elements
 * @param {Wanted & {origin: {x: number, y: number}, isNamed: boolean}} wanted
 */
function scoreAll(elements, { name, near, path, at, exact = true, origin, isNamed }) {
  /** @param {string | null | undefined} text */
  const squeezed = (text) => (text ?? "").replace(/[\s\u200b\ue000-\uf8ff]/g, "").toLowerCase();
  /** @param {string} text */
  const folded = (text) => text.replace(/\d+/g, "#");
  /** @param {string} text @returns {string[]} */
  const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  /** @param {Element} element */
  const shown = (element) => (element instanceof HTMLElement ? element.innerText : element.textContent) ?? "";
  /** @param {Element} element @returns {Element[]} The element and its ancestors, as they are drawn. */
  const withAncestors = (element) => {
    const parent = element.assignedSlot ?? element.parentNode;
    const above = parent instanceof ShadowRoot ? parent.host : parent;
    return above instanceof Element ? [element, ...withAncestors(above)] : [element];
  };
  /** @param {Element} element */
  const textBeside = (element) => {
    const walker = document.createTreeWalker(element.getRootNode(), NodeFilter.SHOW_TEXT, (node) =>
      words(node.textContent ?? "").length && !element.contains(node) ? 1 : 3,
    );
    walker.currentNode = element;
    return (element.matches("[type=checkbox], [type=radio]") ? walker.nextNode() : walker.previousNode())
      ?.textContent;
  };

  const sought = squeezed(name);
  /** @param {Element} element */
  const nameFit = (element) => {
    if (isNamed) return 1;
    // A label stands for a control only if it belongs to one.
    if (!path && element instanceof HTMLLabelElement && !element.control) return 0;
    const input = /** @type {HTMLInputElement} */ (element);
    const isField = element.matches("input, textarea, select, [contenteditable]");
    /** @param {Element | null} from @param {string[]} names */
    const attributes = (from, names) => names.map((key) => from?.getAttribute(key));
    const texts = [
      ...(isField ? [...(input.labels ?? [])].map(shown) : [shown(element), element.textContent]),
      ...attributes(element, ["aria-label", "title", "placeholder", "alt", "value", "name", "id"]),
      ...attributes(element.querySelector("[aria-label], [alt], [title]"), ["aria-label", "alt", "title"]),
    ].map(squeezed);
    if (!sought) return 0.9;
    // Long names were cut, and a secret in one was masked.
    const start = name.length >= 120 ? sought : sought.includes("[secret]") && sought.split("[secret]")[0];
    if (texts.some((text) => text === sought || (start !== false && text.startsWith(start)))) return 0.95;
    const beside = isField ? (textBeside(element) ?? "") : "";
    if (squeezed(beside) === sought) return 0.9;
    if (texts.some((text) => folded(text) === folded(sought))) return 0.8;
    const icons = [element, ...[...element.querySelectorAll("*")].slice(0, 5)];
    const hints = icons.flatMap((icon) => attributes(icon, ["class", "src", "href", "alt", "aria-label"]));
    // Part of a name is enough only on request: "Delete" is not "Delete all".
    const labels = exact ? [] : [...(input.labels ?? []), element].map(shown);
    const own = isField || !exact ? [] : words(shown(element));
    const known = words([...hints, ...labels, ...own, exact ? "" : beside].join(" "));
    const parts = words(name);
    const isMadeOfHints = parts.length && parts.every((word) => known.includes(word));
    return isMadeOfHints && own.every((word) => parts.includes(word)) ? 0.7 : 0;
  };
  /** @param {Element[]} line */
  const nearFit = (line) => {
    const around = line.slice(1, 6).filter((element) => element.localName !== "td");
    const text = around.map(shown).find((text) => !sought.startsWith(squeezed(text)));
    /** @param {string} text Pairs of characters, which any script has. */
    const pairs = (text) => [...text].map((character, index, all) => character + all[index + 1]);
    const ours = pairs(squeezed(near));
    const theirs = pairs(squeezed(text?.replace(/\s+/g, " ").trim().slice(0, 80)));
    const common = Math.min(ours.filter((pair) => theirs.includes(pair)).length, theirs.length);
    return ((2 * common) / (ours.length + theirs.length)) ** 4;
  };
  /** @param {Element[]} line */
  const pathFit = (line) => {
    if (!path) return exact || line[0].matches("form button, input, select, textarea") ? 1 : 0.5;
    const tags = path.split(">").reverse();
    return tags.filter((tag, level) => line[level]?.localName === tag).length / tags.length;
  };

  return elements.map((element) => {
    const named = nameFit(element);
    if (!named) return 0;
    const line = withAncestors(element);
    const { x, y } = element.getBoundingClientRect();
    const distance = at ? Math.hypot(origin.x + x - at[0], origin.y + y - at[1]) : 0;
    return 0.5 * named + 0.22 * (near ? nearFit(line) : 1) + 0.18 * pathFit(line) + 4 / (40 + distance);
  });
}
