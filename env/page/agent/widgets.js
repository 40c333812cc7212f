// The keys that a person presses in a widget that takes no text all at once: a slider, a date in
// segments, a code in boxes, a masked field. Exported tests run this file too, so it imports nothing.

/** @typedef {Generator<string[], void>} Keys Each batch is pressed, and then the page gets a frame. */

const MOST_SLIDER_KEYS = 300;
const MOST_SLIDER_ROUNDS = 12;
/** For more arrow presses than this, the page keys go first. */
const FEW_ARROWS = 12;
const SLIDER_ARROWS = [
  ["ArrowRight", "ArrowLeft"],
  ["ArrowUp", "ArrowDown"],
];
/** Short, and all on the keyboard. */
const TYPEABLE = /^[ -~]{0,40}$/;
/** A mask with places left to fill, such as `(202) ___-____` or `dd/mm/yyyy`. */
const OPEN_MASK = /^[^\p{L}]*_\W?_[^\p{L}]*$|^(?=.*yy)[\ddmy]+([-/.][\ddmy]+){1,2}$/iu;
const GROUP_LEVELS = 4;
const LONGEST_BOX = 4;
const FEWEST_CODE_BOXES = 4;
const MOST_BOXES = 12;

/**
 * How to put `text` into a field that has the focus, or null if it can be inserted at once.
 * @param {HTMLElement} field
 * @param {string} text
 * @param {() => boolean} isGuarded Whether the field itself listens both for keys and for pasting, as a mask
 *   must. Many masks show nothing while they are empty or full.
 * @returns {Keys | null}
 */
export function keysFor(field, text, isGuarded) {
  if (isSlider(field)) return sliderKeys(field, numberIn(text));
  if (!TYPEABLE.test(text)) return null;
  if (isSegment(field)) return segmentKeys(field, text);
  if (!(field instanceof HTMLInputElement) || !text) return null;
  const boxes = boxesFrom(field, text);
  if (boxes) return partKeys(boxes);
  const isMasked =
    OPEN_MASK.test(field.value) || (/_/.test(field.placeholder) && OPEN_MASK.test(field.placeholder));
  return isMasked || (/\d/.test(text) && isGuarded()) ? partKeys([[field, text]]) : null;
}

/** @param {HTMLElement} field */
export function isSlider(field) {
  if (field instanceof HTMLInputElement) return field.type === "range";
  return /^(slider|spinbutton)\b/.test(field.role ?? "") && !field.isContentEditable;
}

/** @param {string} text */
export function numberIn(text) {
  return Number(text.replace(/,(?=\d{3})/g, "").match(/-?\d*\.?\d+/)?.[0]);
}

/**
 * Whether it is one part of a date or time that the page draws itself.
 * @param {HTMLElement} field
 */
export function isSegment(field) {
  return field.role === "spinbutton" && field.isContentEditable;
}

/**
 * The format of the date that begins with this segment, such as `MM/DD/YYYY`.
 * @param {HTMLElement} segment
 */
export function dateFormatFrom(segment) {
  /** @type {string[]} */
  const units = segmentsFrom(segment).slice(0, 3).map(unitOf);
  return ["YYYY", "MM", "DD"].every((unit) => units.includes(unit)) ? units.join("/") : undefined;
}

/**
 * The one-character boxes of the code that `field` is part of, or none.
 * @param {HTMLElement} field
 */
export function codeBoxesAround(field) {
  /** @param {HTMLElement} box The box that takes a pasted code allows all its length. */
  const fits = (box) =>
    box instanceof HTMLInputElement && (box.maxLength === 1 || box.autocomplete === "one-time-code");
  const boxes = fits(field) ? inputsAround(field) : [];
  return boxes.length >= FEWEST_CODE_BOXES && boxes.every(fits) ? boxes : [];
}

/**
 * What matches in the smallest element around `field` that holds a second match.
 * @param {HTMLElement} field
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function partsAround(field, selector) {
  let around = field.parentElement;
  for (let level = 0; around && level < GROUP_LEVELS; level++, around = around.parentElement) {
    const parts = /** @type {NodeListOf<HTMLElement>} */ (around.querySelectorAll(selector));
    if (parts.length > 1) return parts.length > MOST_BOXES ? [field] : [...parts];
  }
  return [field];
}

/** @param {HTMLElement} field */
function inputsAround(field) {
  return /** @type {HTMLInputElement[]} */ (
    partsAround(field, "input:not([type=hidden], [aria-hidden=true])")
  );
}

/** @param {HTMLElement} segment */
function segmentsFrom(segment) {
  const segments = partsAround(segment, "[role=spinbutton]");
  return segments.slice(segments.indexOf(segment));
}

/** @param {HTMLElement} segment Its name is in any language, but its highest value tells. */
function unitOf(segment) {
  const highest = Number(segment.ariaValueMax);
  return highest > 999 ? "YYYY" : highest === 12 ? "MM" : highest >= 28 && highest <= 31 ? "DD" : "";
}

/**
 * @param {HTMLElement} first
 * @param {string} text
 * @returns {Keys}
 */
function* segmentKeys(first, text) {
  for (let left = LONGEST_BOX; !text && left > 0 && /\d/.test(first.textContent ?? ""); left--) {
    yield ["Backspace"];
  }
  const segments = segmentsFrom(first);
  /** @type {string[]} */
  const groups = text.match(/\d+|[a-z]+/gi) ?? [];
  if (/^\d{4}-\d\d?-\d\d?\b/.test(text) && dateFormatFrom(first)) {
    const [YYYY, MM, DD] = groups;
    const byUnit = /** @type {Record<string, string>} */ ({ YYYY, MM, DD });
    groups.splice(0, 3, ...segments.slice(0, 3).map((segment) => byUnit[unitOf(segment)]));
  }
  // A segment of words, such as AM or PM, moves on after the first letter.
  const typed = groups.slice(0, segments.length).map((group) => group.replace(/^([ap])m$/i, "$1"));
  yield* partKeys(typed.map((group, index) => [segments[index], group]));
}

/**
 * Shares out a text that is too long for `first` among the short boxes from there on, if it fits them.
 * @param {HTMLInputElement} first
 * @param {string} text
 * @returns {[HTMLElement, string][] | null}
 */
function boxesFrom(first, text) {
  const ofCode = codeBoxesAround(first);
  /** @param {HTMLInputElement} box */
  const roomIn = (box) => (ofCode.length ? 1 : box.maxLength <= LONGEST_BOX ? box.maxLength : -1);
  if (roomIn(first) < 1 || text.length <= roomIn(first)) return null;
  const all = ofCode.length ? ofCode : inputsAround(first);
  const boxes = all.slice(all.indexOf(first));
  if (boxes.some((box) => roomIn(box) < 1)) return null;
  /** @type {string[]} */
  const groups = text.match(/[a-z\d]+/gi) ?? [];
  if (
    groups.length === boxes.length &&
    groups.every((group, index) => group.length <= roomIn(boxes[index]))
  ) {
    return boxes.map((box, index) => [box, groups[index]]);
  }
  const characters = [...groups.join("")];
  /** @type {[HTMLElement, string][]} */
  const shares = boxes.map((box) => [box, characters.splice(0, roomIn(box)).join("")]);
  const fits = ofCode.length ? shares[0][1] : !characters.length && shares.every(([, share]) => share);
  return fits ? shares.filter(([, share]) => share) : null;
}

/**
 * Replaces what each part holds, key by key. Not every widget moves the focus on by itself.
 * @param {[HTMLElement, string][]} parts
 * @returns {Keys}
 */
function* partKeys(parts) {
  for (const [part, text] of parts) {
    if (!part.isConnected && text) {
      // The widget has drawn its parts anew, so the keys follow its own focus.
      for (const key of text) yield [key];
      continue;
    }
    part.focus({ preventScroll: true });
    // Widgets place their caret a moment after they get the focus.
    yield [];
    if (part instanceof HTMLInputElement) part.select();
    else getSelection()?.selectAllChildren(part);
    for (const key of text) yield [key];
  }
}

/**
 * Brings a slider as near to `wanted` as its steps and the limit on keys allow. ARIA has no attribute
 * for the size of a step, so each key is tried once to measure it.
 * @param {HTMLElement} slider
 * @param {number} wanted
 * @returns {Keys}
 */
function* sliderKeys(slider, wanted) {
  const native = slider instanceof HTMLInputElement ? slider : null;
  const position = () => Number(native ? native.value : slider.ariaValueNow);
  const low = Number(native ? native.min || 0 : slider.ariaValueMin || -Infinity);
  const high = Number(native ? native.max || 100 : slider.ariaValueMax || Infinity);
  const target = Math.min(Math.max(wanted, low), high);
  let keysLeft = MOST_SLIDER_KEYS;

  /**
   * @param {string[]} pair The keys that should raise and lower it.
   * @param {number} most
   * @returns {Generator<string[], "near" | "far" | "unmoved">} Far if it would take more than `most` presses.
   */
  function* approach([up, down], most) {
    let stride = 0;
    for (let round = 0; round < MOST_SLIDER_ROUNDS; round++) {
      const before = position();
      const gap = target - before;
      const needed = stride ? Math.round(Math.abs(gap) / stride) : 1;
      if (!gap || !needed) break;
      if (needed > most || keysLeft === 0) return "far";
      const count = Math.min(needed, keysLeft);
      keysLeft -= count;
      yield Array(count).fill(gap > 0 ? up : down);
      const moved = position() - before;
      if (!moved) return stride ? "near" : "unmoved";
      if (moved * gap < 0) [up, down] = [down, up];
      stride = Math.max(stride, Math.abs(moved) / count);
    }
    return "near";
  }

  if (position() !== target && (target === low || target === high)) yield [target === low ? "Home" : "End"];
  for (const arrows of SLIDER_ARROWS) {
    let result = yield* approach(arrows, FEW_ARROWS);
    if (result === "unmoved") continue;
    if (result === "far") {
      yield* approach(["PageUp", "PageDown"], Infinity);
      result = yield* approach(arrows, native ? keysLeft : Infinity);
    }
    // A person would drag a slider with thousands of steps. A native one can be given the result.
    if (native && (result === "far" || native.step === "any")) {
      native.value = String(target);
      for (const type of ["input", "change"]) native.dispatchEvent(new Event(type, { bubbles: true }));
    }
    return;
  }
}
