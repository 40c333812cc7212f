// Says what a page is about, and which row of a table or list each control stands in.

const TEXT_LENGTH = 400;
const MOST_ROWS = 2000;
const DEPTH = 8;
const TABLE_ROW = "tr, [role=row]";
const HEADER = "thead *, :has(> [role=columnheader]), tr:not(:has(> td))";
const CONTROL = "a[href], button, input, select, [role=button]";

/** @param {number[]} handles */
export function readRows(handles) {
  const tableRows = [...document.querySelectorAll(TABLE_ROW)].slice(0, MOST_ROWS);
  const rows = new Map(tableRows.map((row, index) => [row, index]));
  const places = handles.map((handle) => {
    const row = rowOf(/** @type {any} */ (window).domgym.element(handle));
    if (row && !rows.has(row)) rows.set(row, rows.size);
    return row && rows.get(row);
  });
  const headings = [...document.querySelectorAll("h1, h2, caption")].filter((it) => it.checkVisibility());
  return {
    headings: headings.slice(0, 4).map(textOf),
    rows: [...rows.keys()].map((row) => ({
      text: textOf(row),
      in_table: row.matches(TABLE_ROW),
      is_header: row.matches(HEADER),
    })),
    places,
  };
}

/** @param {Element} control */
function rowOf(control) {
  const inTable = control.closest(TABLE_ROW);
  if (inTable) return inTable;
  let around = /** @type {Element | null} */ (control);
  for (let level = 0; around && level < DEPTH; level++, around = around.parentElement) {
    // An entry of a row's own menu is repeated too, but says no more than its control.
    if (isRepeated(around) && textOf(around) !== textOf(control)) return around;
  }
  return null;
}

/** @param {Element} element */
function isRepeated(element) {
  /** @param {Element | null} other */
  const isTwin = (other) =>
    other?.localName === element.localName &&
    other.classList[0] === element.classList[0] &&
    other.firstElementChild?.localName === element.firstElementChild?.localName &&
    other.querySelector(CONTROL) !== null;
  return (
    element.matches("li, article, [role=listitem]") ||
    isTwin(element.previousElementSibling) ||
    isTwin(element.nextElementSibling)
  );
}

/** A select's options are left out, since every row's may name the same roles. @param {Element} element */
function textOf(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let text = "";
  for (let node = walker.nextNode(); node && text.length < TEXT_LENGTH; node = walker.nextNode()) {
    const piece = node.nodeValue?.trim();
    if (piece && !node.parentElement?.closest("select, script, style")) text += `${piece} `;
  }
  return text.slice(0, TEXT_LENGTH);
}
