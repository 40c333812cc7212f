// Records, the ways in which a page shows them, and the ways in which a goal picks some out.

/**
 * @typedef {object} Column
 * @property {string} label
 * @property {(rank: number) => string} show A greater rank, from 1 to 99, gives a greater value.
 * @property {string[]} words The wordings of least, greatest, less and greater.
 *
 * @typedef {object} Item
 * @property {string} name Empty if the record is only a value.
 * @property {number[]} ranks One for each column.
 * @property {string} look A colour, a kind of emphasis, or nothing.
 *
 * @typedef {object} Records
 * @property {string} noun
 * @property {Column[]} columns
 * @property {Item[]} items
 *
 * @typedef {{phrase: string, wanted: Item[]}} Choice
 */

const THINGS = "invoice ticket booking parcel album device order entry item project route plant".split(" ");
const NAMES = `amber brisk cedar dusty eagle fable grove harbor iris jolly kite lunar maple noble opal pearl
  quartz river silent tulip urban vivid willow yarn zephyr anton bella carlos dina emil`.split(/\s+/);
const COLORS = "red green blue orange purple brown teal magenta".split(" ");
/** @type {Record<string, string>} */
const EMPHASES = {
  bold: "font-weight: bold",
  italic: "font-style: italic",
  underlined: "text-decoration: underline",
};
const AMOUNTS = [
  "lowest|smallest|least",
  "highest|largest|greatest|biggest",
  "below|less than",
  "above|over",
];
const MOMENTS = ["earliest|oldest", "latest|newest", "before", "after"];

/** @type {(rank: number) => string} */
const dayOf = (rank) => new Date(Date.UTC(2021, 0, rank * 7)).toISOString().slice(0, 10);

function newName() {
  const name = some(NAMES, oneOf([1, 1, 2])).join(" ");
  return random() < 0.6 ? capital(name) : name;
}

function newCode() {
  const letters = some([..."ABCDEFGHKMNPRSTXYZ23456789"], between(4, 6));
  return random() < 0.5 ? letters.join("") : String(between(100, 99999));
}

/** @returns {Column[]} One for each unit. */
function newColumns() {
  const [scale, offset] = [oneOf([1, 1, 7]), oneOf([0, 0, -40])];
  return [
    { label: say("number|score|count|value|stock"), show: (n) => String(n * scale + offset), words: AMOUNTS },
    { label: say("price|cost|total|amount"), show: (n) => `$${(n * 1.25).toFixed(2)}`, words: AMOUNTS },
    { label: say("date|deadline"), show: dayOf, words: MOMENTS },
    { label: say("time|start"), show: (n) => `${6 + Math.floor(n / 6)}:${n % 6}0`, words: MOMENTS },
  ];
}

/** @returns {Records} */
function newRecords() {
  const [count, isBare, all] = [between(2, 6), random() < 0.3, newColumns()];
  const columns = isBare ? [oneOf([all[0], ...all])] : some(all, between(0, 2));
  const possible = Array.from({ length: 99 }, (_, index) => index + 1);
  const ranks = columns.map(() => some(possible, count));
  const looks = oneOf([[""], [""], some(COLORS, 3), ["", say("bold|italic|underlined")]]);
  const items = some(NAMES, count).map((name, row) => ({
    name: isBare ? "" : capital(name),
    ranks: ranks.map((column) => column[row]),
    look: oneOf(looks),
  }));
  return { noun: isBare ? columns[0].label : oneOf(THINGS), columns, items };
}

/** @type {(records: Records, item: Item) => string[]} */
const textsOf = ({ columns }, item) =>
  [item.name, ...columns.map((column, at) => column.show(item.ranks[at]))].filter(Boolean);

/**
 * Shows them as a table, a list or cards.
 * @param {HTMLElement} page
 * @param {Records} records
 * @param {(item: Item, title: string) => HTMLElement} titled Makes what shows a record's first text.
 * @param {(item: Item) => HTMLElement[]} tools
 */
function showRecords(page, records, titled = (_, title) => make("span", {}, title), tools = () => []) {
  const rows = records.items.map((item) => {
    const [title, ...rest] = textsOf(records, item);
    const first = titled(item, title);
    if (item.look) first.style.cssText += EMPHASES[item.look] ?? `color: ${item.look}`;
    return [first, ...rest.map((text) => make("span", {}, text)), ...tools(item)];
  });
  /** @type {(parts: HTMLElement[]) => HTMLElement[]} */
  const boxed = (parts) => parts.map((part) => make("div", { style: "float: left; margin: 1px 3px" }, part));
  const form = say("table|list|cards");
  if (form === "table") {
    const labels = [...(records.items[0].name ? ["name"] : []), ...records.columns.map(({ label }) => label)];
    const head = make("tr", {}, ...labels.map((label) => make("th", {}, capital(label))));
    const body = rows.map((row) => make("tr", {}, ...row.map((part) => make("td", {}, part))));
    page.append(make("table", {}, head, ...body));
  } else if (form === "list") {
    page.append(
      make("ul", {}, ...rows.map((row) => make("li", { style: "overflow: hidden" }, ...boxed(row)))),
    );
  } else {
    page.append(make("div", {}, ...rows.map((row) => make("div", { className: "card" }, ...boxed(row)))));
  }
}

/**
 * One record: by its name, place, look or value, or as the least or greatest.
 * @param {Records} records
 * @returns {Choice}
 */
function chooseOne(records) {
  const { noun, columns, items } = records;
  const item = oneOf(items);
  const place = say(
    ["first|1st", "second|2nd", "third|3rd", "fourth|4th", "fifth|5th", "last"][items.indexOf(item)],
  );
  const choices = [{ phrase: `the ${place} ${noun}`, wanted: [item] }];
  /** @type {(phrase: string, one: Item) => void} */
  const add = (phrase, one) => void choices.push({ phrase, wanted: [one] });
  if (item.name) add(`${say(`|the ${noun} `)}${maybeQuoted(item.name)}`, item);
  for (const one of items) {
    if (one.look && items.filter(({ look }) => look === one.look).length === 1)
      add(`the ${one.look} ${noun}`, one);
  }
  columns.forEach(({ label, show, words }, at) => {
    const holder = item.name ? `the ${noun} with ` : "";
    const sorted = items.toSorted((a, b) => a.ranks[at] - b.ranks[at]);
    add(`${holder}the ${label} ${show(item.ranks[at])}`, item);
    add(`${holder}the ${say(words[0])} ${label}`, sorted[0]);
    add(`${holder}the ${say(words[1])} ${label}`, sorted[sorted.length - 1]);
  });
  return oneOf(choices);
}

/**
 * One or more: by their names or look, or as all on one side of a value.
 * @param {Records} records
 * @returns {Choice}
 */
function chooseSome(records) {
  const { noun, columns, items } = records;
  const [every, { look }, named] = [say("every|each"), oneOf(items), some(items, between(1, 3))];
  const titles = named.map((item) => textsOf(records, item)[0]);
  const choices = [chooseOne(records), { phrase: titles.join(say(", | and ")), wanted: named }];
  if (look)
    choices.push({ phrase: `${every} ${look} ${noun}`, wanted: items.filter((it) => it.look === look) });
  columns.forEach(({ label, show, words }, at) => {
    const [limit, side] = [between(25, 75), between(0, 1)];
    const wanted = items.filter(({ ranks }) => (side ? ranks[at] > limit : ranks[at] < limit));
    const holder = items[0].name ? `${noun} with a ` : "";
    choices.push({ phrase: `${every} ${holder}${label} ${say(words[2 + side])} ${show(limit)}`, wanted });
  });
  return oneOf(choices.filter(({ wanted }) => wanted.length));
}
