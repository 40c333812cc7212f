// Compares what a page shows with what a finding has recorded.

/** Such as `Zqbakote`: a made-up word by which a typed value is recognised wherever the app shows it. */
export const TAGS = /zq(?:[bdfgklmnprstvz][aeiou]){3}/gi;
/** A text of this length may have been cut in the middle of a word. */
const CUT_LENGTH = 118;

/** @param {string} text */
export function tagsIn(text) {
  return text.toLowerCase().match(TAGS) ?? /** @type {string[]} */ ([]);
}

/** A tag that no earlier run is likely to have left. */
export function newTag() {
  const pick = (/** @type {string} */ letters) => letters[Math.floor(Math.random() * letters.length)];
  return `zq${[0, 1, 2].map(() => pick("bdfgklmnprstvz") + pick("aeiou")).join("")}`;
}

/**
 * Finds `text` whatever its case and white space, and whatever a secret in it was.
 * @param {string} text
 */
export function patternOf(text) {
  // `NaN` is not in `finance`. A text with a tag needs no such care, and may end anywhere.
  const isWhole = !tagsIn(text).length;
  const start = isWhole && /^[a-z\d]/i.test(text) ? "(?<![a-z\\d])" : "";
  const end = isWhole && /[a-z\d]$/i.test(text) && text.length < CUT_LENGTH ? "(?![a-z\\d])" : "";
  return new RegExp(start + text.split("[secret]").map(spaced).join(".*?") + end, "i");
}

/**
 * The source of a pattern for `text` with any numbers, and with its words in the singular or the plural.
 * @param {string} text
 */
export function withAnyNumbers(text) {
  const parts = text.split(/\d(?:[\d.,]*\d)?/).map((part) => part.split(/(?<=[a-z])s?\b/).map(spaced));
  return parts.map((words) => words.join("s?\\s*")).join("\\s*(\\d(?:[\\d.,]*\\d)?)\\s*");
}

/** @param {string} text */
function spaced(text) {
  return [...text.replace(/\s/g, "")].map((it) => it.replace(/[$()*+.?[\\\]^{|}]/, "\\$&")).join("\\s*");
}

/**
 * The items of each page that the page before did not begin with. "Load more" keeps those that were there.
 * @template Item
 * @param {Item[][]} pages
 * @param {(item: Item) => string} key
 */
export function addedBy(pages, key) {
  return pages.map((page, number) => {
    const last = pages[number - 1] ?? [];
    const isKept = last.length <= page.length && last.every((item, at) => key(item) === key(page[at]));
    return isKept ? page.slice(last.length) : page;
  });
}

/**
 * Whether `cells` rise or fall in an order that an app may mean, and whether they could be read as values.
 * @param {string[]} cells
 */
export function orderOf(cells) {
  const filled = cells.filter((cell) => /[\p{L}\p{N}]/u.test(cell));
  const numbers = filled.every((cell) => /^\D{0,4}\d[\d.,\s']*\D{0,4}$/.test(cell))
    ? [/[^\d.-]/g, /[^\d,-]/g].map((noise) =>
        filled.map((it) => Number(it.replace(noise, "").replace(",", "."))),
      )
    : [];
  const days = filled.every((cell) => /\d{4}/.test(cell)) ? [filled.map((cell) => Date.parse(cell))] : [];
  const values = [...numbers, ...days].filter((reading) => reading.every(Number.isFinite));
  /** @type {((a: string, b: string) => number)[]} */
  const collations = [
    new Intl.Collator("en").compare,
    new Intl.Collator("en", { numeric: true, ignorePunctuation: true }).compare,
    (a, b) => Number(a > b) - Number(a < b),
    (a, b) => Number(a.toLowerCase() > b.toLowerCase()) - Number(a.toLowerCase() < b.toLowerCase()),
  ];
  const steps = values.length
    ? values.map((reading) => reading.slice(1).map((value, at) => value - reading[at]))
    : collations.map((compare) => filled.slice(1).map((cell, at) => compare(cell, filled[at])));
  const isSorted = steps.some((all) => all.every((step) => step >= 0) || all.every((step) => step <= 0));
  return { isSorted, areValues: values.length > 0 };
}
