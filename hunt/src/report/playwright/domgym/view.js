// Reads a page as the experiments do: its texts, its fields and the rows of its lists.

/**
 * @typedef {object} View
 * @property {string} text All that shows outside fields.
 * @property {string} lasting The same without messages and dialogs, which may quote what the app does not keep.
 * @property {string[]} phrases Each short text that stands by itself, and each number with the text before it.
 * @property {string[]} fields What the text fields hold.
 * @property {Row[][]} lists
 * @property {string[]} markers The text of each marker element.
 * @property {{header: string, cells: string[]}[]} sorted The columns that say that they are sorted.
 * @property {boolean} asksForPassword
 */
/** @typedef {{text: string, links: string}} Row */

/**
 * What the page and its frames show.
 * @param {import("@playwright/test").Page} page
 * @returns {Promise<View>}
 */
export async function viewOf(page) {
  // A frame may go, or load another document, while it is read.
  const read = page.frames().map((frame) => frame.evaluate(readDocument).catch(() => []));
  const views = (await Promise.all(read)).flat();
  return {
    text: views.map((view) => view.text).join(" "),
    lasting: views.map((view) => view.lasting).join(" "),
    phrases: views.flatMap((view) => view.phrases),
    fields: views.flatMap((view) => view.fields),
    lists: views.flatMap((view) => view.lists),
    markers: views.flatMap((view) => view.markers),
    sorted: views.flatMap((view) => view.sorted),
    asksForPassword: views.some((view) => view.asksForPassword),
  };
}

/**
 * This runs in the page.
 * @returns {View}
 */
function readDocument() {
  const FIELDS = "input, textarea, select, [contenteditable]:not([contenteditable=false])";
  const PASSING =
    "dialog, [role=dialog], [role=alertdialog], [role=alert], [role=status], [class*=toast i], [class*=snackbar i], [class*=notification i], [class*=flash i]";
  const ROWS = "tr:has(td), li, article, [role=row], [role=listitem]";
  const CELLS = "td, th, [role=cell], [role=gridcell], [role=columnheader]";
  const PHRASE_LENGTH = 160;
  /** @param {string} text */
  const tidy = (text) => text.replace(/\s+/g, " ").trim();
  /** @param {Element} element */
  const build = (element) => `${element.localName} ${element.firstElementChild?.localName}`;
  /** @type {Map<Node | null, Map<string, Element[]>>} */
  const families = new Map();
  /**
   * Rows nest, as do a page's sections, a card and its lines. The one that counts has the most others like it.
   * @param {Element} element
   */
  const weigh = (element) => {
    const { parentNode: parent } = element;
    const isDeclared = element.matches(ROWS);
    if (!isDeclared && (element.childElementCount < 2 || element.matches(`${CELLS}, form`))) return 0;
    if (!families.has(parent)) families.set(parent, Map.groupBy(parent?.children ?? [], build));
    return 2 * (families.get(parent)?.get(build(element))?.length ?? 0) + (isDeclared ? 3 : 0);
  };

  /** @type {{text: string, isPassing: boolean}[]} */
  const texts = [];
  /** @type {Map<Element, {texts: string[], links: string[]}>} */
  const rows = new Map();
  /** @type {Map<Element, string>} */
  const shown = new Map();
  /** @type {Element[]} */
  const fields = [];
  /**
   * @param {Element} element
   * @param {{row?: Element, weight: number, isPassing: boolean}} around
   */
  const walk = (element, around) => {
    if (!element.checkVisibility() && getComputedStyle(element).display !== "contents") return;
    const isButton = element.matches("input:is([type=submit], [type=button], [type=reset])");
    if (element.matches(FIELDS) && !isButton) return void fields.push(element);
    const own = element.matches("nav, [role=navigation]") ? Number.POSITIVE_INFINITY : weigh(element);
    const isRow = own >= around.weight && Number.isFinite(own);
    const inside = {
      row: isRow ? element : around.row,
      weight: Math.max(own, around.weight),
      isPassing: around.isPassing || (element !== document.body && element.matches(PASSING)),
    };
    if (isRow && !inside.isPassing) rows.set(element, { texts: [], links: [] });
    const row = inside.row && !inside.isPassing ? rows.get(inside.row) : undefined;
    if (element instanceof HTMLAnchorElement) row?.links.push(element.href.split("?")[0]);
    const first = texts.length;
    /** @param {string} text */
    const add = (text) => {
      if (!text || !element.checkVisibility({ visibilityProperty: true })) return;
      texts.push({ text, isPassing: inside.isPassing });
      row?.texts.push(text);
    };
    if (isButton) add(tidy(element.getAttribute("value") ?? ""));
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    for (const child of assigned.length ? assigned : (element.shadowRoot ?? element).childNodes) {
      if (child instanceof Element) walk(child, inside);
      else if (child instanceof Text) add(tidy(child.data));
    }
    shown.set(element, join(texts.slice(first)));
  };
  /** @param {{text: string}[]} texts */
  const join = (texts) => texts.map(({ text }) => text).join(" ");
  walk(document.body, { weight: 4, isPassing: false });

  /** @param {Element} header */
  const columnOf = (header) => {
    const position = [...(header.parentElement?.children ?? [])].indexOf(header);
    const lines =
      header.closest("table, [role=table], [role=grid]")?.querySelectorAll("tr, [role=row]") ?? [];
    const cells = [...lines]
      .filter((line) => line !== header.parentElement)
      .map((it) => it.children[position]);
    const name = `${shown.get(header)} ${header.getAttribute("aria-sort")}`;
    return { header: name, cells: cells.flatMap((cell) => shown.get(cell) ?? []) };
  };
  const isSorted = (/** @type {Element} */ element) =>
    element.matches("[aria-sort=ascending], [aria-sort=descending]") ||
    (element.matches("th, [role=columnheader]") && shown.get(element)?.match(/[▲▼↑↓▴▾⬆⬇]/g)?.length === 1);
  const labelled = texts.map((it, index) =>
    /\p{L}/u.test(it.text) ? it.text : join(texts.slice(Math.max(0, index - 1), index + 1)),
  );
  const filled = [...rows].filter(([, row]) => row.texts.length > 0);
  const elements = [...shown.keys()];
  return {
    text: join(texts),
    lasting: join(texts.filter((it) => !it.isPassing)),
    phrases: [...new Set([...shown.values(), ...labelled])].filter((it) => it && it.length <= PHRASE_LENGTH),
    fields: fields
      .filter((field) => !field.matches("select, [type=checkbox], [type=radio], [type=password]"))
      .map((field) => tidy("value" in field ? String(field.value) : (field.textContent ?? ""))),
    lists: [...Map.groupBy(filled, ([row]) => row.parentNode).values()].map((list) =>
      list.map(([, row]) => ({ text: row.texts.join(" "), links: row.links.join(" ") })),
    ),
    markers: elements.filter((it) => it.localName === "x-mark").map((it) => it.textContent ?? ""),
    sorted: elements.filter(isSorted).map(columnOf),
    asksForPassword: fields.some((field) => field.matches("[type=password]")),
  };
}

/**
 * The elements that stand where `element` does in the page's tree, as a selector, and its position among them.
 * This runs in the page.
 * @param {Element} element
 */
export function placeOf(element) {
  const tags = [];
  for (let at = /** @type {Element | null} */ (element); at; at = at.parentElement)
    tags.unshift(CSS.escape(at.localName));
  const selector = tags.join(" > ");
  const alike = /** @type {Document | ShadowRoot} */ (element.getRootNode()).querySelectorAll(selector);
  return { selector, position: [...alike].indexOf(element) };
}

/**
 * What a control holds: its text, its option, or `true` or `false`. This runs in the page.
 * @param {Element} control
 */
export function heldBy(control) {
  const field = control instanceof HTMLLabelElement ? (control.control ?? control) : control;
  if (field instanceof HTMLSelectElement) return field.selectedOptions[0]?.label ?? "";
  if (field instanceof HTMLInputElement && /^(checkbox|radio)$/.test(field.type))
    return String(field.checked);
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) return field.value;
  return field.ariaChecked ?? field.ariaPressed ?? field.ariaLabel ?? field.textContent ?? "";
}
