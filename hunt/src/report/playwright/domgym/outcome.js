// The assertions about a bug that throws nothing. Each passes, fails with the finding's two sentences, or says
// that the steps did not lead to a page that could tell.

import { setTimeout as sleep } from "node:timers/promises";
import { test } from "@playwright/test";
import { PATIENCE_MS } from "./journal.js";
import { addedBy, orderOf, patternOf, tagsIn, withAnyNumbers } from "./matching.js";
import { heldBy, placeOf, viewOf } from "./view.js";

const MOST_PAGES = 200;
/** How long a list has to offer its next page. */
const NEXT_PAGE_MS = 2000;

/** @typedef {import("./view.js").View} View */
/** @typedef {import("./view.js").Row} Row */
/** @typedef {import("./control.js").Control} Control */
/** @typedef {{expected: string, actual: string}} Comparison */

export class Outcome {
  #app;
  #journal;
  #comparison;

  /**
   * @param {import("./app.js").App} app
   * @param {import("./journal.js").Journal} journal
   * @param {Comparison} comparison
   */
  constructor(app, journal, comparison) {
    this.#app = app;
    this.#journal = journal;
    this.#comparison = comparison;
  }

  /**
   * The page or one of its fields shows `text`.
   * @param {string} text
   * @param {{record?: string}} [where] With `record`, it is in the row that shows that, if one does.
   */
  toShow(text, { record = "" } = {}) {
    return this.#judge([text, record], (view, [text, record]) => {
      if (patternOf(text).test(within(view, record))) return;
      const wasThere = this.#journal.entries.some(({ after }) => patternOf(text).test(everything(after)));
      if (!wasThere && !this.#ownTags(text).length) notFollowed(`no page has shown ${quote(text)}`);
      return `${quote(text)} does not show`;
    });
  }

  /**
   * The opposite.
   * @param {string} text
   * @param {{record?: string}} [where]
   */
  notToShow(text, { record = "" } = {}) {
    return this.#judge([text, record], (view, [text, record]) => {
      if (patternOf(text).test(within(view, record))) return `${quote(text)} shows`;
      // A damaged value is right only if the record is there to be read.
      for (const tag of this.#ownTags(text)) if (tag !== text.toLowerCase()) within(view, tag);
      // The run may have left a record that this copy of the app lacks.
      const seen = this.#journal.entries.flatMap(({ after }) => tagsIn(everything(after)));
      const unseen = tagsIn(text).find((tag) => !seen.includes(tag));
      if (unseen) notFollowed(`no page has shown ${quote(unseen)}`);
    });
  }

  /**
   * The field called `name` holds `value`, which for a checkbox is `true` or `false`.
   * @param {string} name
   * @param {string} value
   */
  toHaveField(name, value) {
    return this.#judge([name, value], async (_, [name, value]) => {
      const field = await this.#app.getByLabel(name, await this.#recordsForm()).locator();
      const held = await field.evaluate(heldBy);
      const plain = (/** @type {string} */ text) => text.replace(/\s/g, "").toLowerCase();
      const chosen = await field.locator("option:checked").allTextContents();
      if (chosen.map(plain).includes(plain(value))) return;
      const isSameNumber = plain(held) && plain(value) && Number(held) === Number(value);
      if (plain(held) !== plain(value) && !isSameNumber) return `${quote(name)} holds ${quote(held)}`;
    });
  }

  /**
   * From the step whose writes failed until the last one, neither the page nor a dialog said `text`.
   * @param {string} text
   */
  notToHaveSaid(text) {
    return this.#judge([text], (_, [text]) => {
      const { entries, last } = this.#journal;
      const failing = entries.findLastIndex((entry) => entry.condition === "failing-writes");
      const since = entries.slice(failing < 0 ? -2 : failing, -1);
      const said = [last.before.text, ...since.flatMap((entry) => [entry.after.text, ...entry.dialogs])];
      if (said.some((it) => patternOf(text).test(it))) return `the app said ${quote(text)}`;
    });
  }

  /**
   * The last step changed none of the texts outside fields that read like `text`, whatever their numbers.
   * @param {string} text
   */
  toKeepText(text) {
    return this.#judge([text], (view, [text]) => {
      const isTag = tagsIn(text)[0] === text.toLowerCase();
      const pattern = new RegExp(`^${withAnyNumbers(text)}$`, "i");
      /** @param {View} view */
      const read = ({ lasting, phrases }) =>
        isTag
          ? patternOf(text).test(lasting)
            ? text
            : ""
          : phrases.filter((it) => pattern.test(it)).join(", ");
      const [before, after] = [read(this.#journal.last.before), read(view)];
      if (!isTag && !before && !after) notFollowed(`the page shows nothing like ${quote(text)}`);
      const shown = (/** @type {string} */ text) => (text ? quote(text) : "no such text");
      if (before !== after) return `${shown(before)} before the last step, and ${shown(after)} after it`;
    });
  }

  /**
   * Follows a control by its place from now on, since using it may change its name.
   * @param {Control} control
   */
  async follow(control) {
    const target = await control.locator();
    const { selector, position } = await target.evaluate(placeOf);
    const frame = await (await target.elementHandle())?.ownerFrame();
    this.#journal.readControl = async () => {
      const root = frame && !frame.isDetached() ? frame : this.#app.page;
      const [element] = (await root.locator(selector).elementHandles()).slice(position);
      return element?.evaluate(heldBy);
    };
  }

  /** The last step changed neither the name, the value nor the tick of the control that is followed. */
  toKeepControl() {
    return this.#judge([], async () => {
      const [before, after] = [this.#journal.last.control, await this.#journal.readControl()];
      if (before === undefined || after === undefined) notFollowed("the control has left the page");
      if (before !== after)
        return `it held ${quote(before)} before the last step, and ${quote(after)} after it`;
    });
  }

  /**
   * No list shows `text` in two of its rows.
   * @param {string} text
   */
  toListOnce(text) {
    return this.#judge([text], (view, [text]) => {
      within(view, text);
      const counts = view.lists.map((rows) => rows.filter((row) => patternOf(text).test(row.text)).length);
      const most = Math.max(0, ...counts);
      if (most > 1) return `${most} rows show ${quote(text)}`;
    });
  }

  /**
   * The value that has `tag` shows, and no marker element holds it.
   * @param {string} tag
   */
  toShowAsText(tag) {
    return this.#judge([tag], (view, [tag]) => {
      if (view.markers.some((text) => patternOf(tag).test(text)))
        return `an x-mark element holds ${quote(tag)}`;
      within(view, tag);
    });
  }

  /**
   * The column that says that it is sorted is, on this page and those before it.
   * @param {{first: string, second: string}} wrong Two of its cells, in the wrong order in which they were seen.
   */
  toBeSorted({ first, second }) {
    return this.#judge([first, second], ({ sorted: [column] }, [first, second]) => {
      if (!column) notFollowed("no column says that it is sorted");
      const { entries } = this.#journal;
      const columns = entries.map(
        ({ after }) => after.sorted.find((it) => it.header === column.header)?.cells,
      );
      const start = Math.max(
        columns.lastIndexOf(undefined) + 1,
        entries.findLastIndex((entry) => entry.loads),
      );
      const pages = columns.slice(start).map((cells) => cells ?? []);
      // The first row may be pinned to each page, and the last may be a total.
      const unpinned = pages.map((page, at) => page.slice(at === 0 || page[0] === pages[0][0] ? 1 : 0));
      const cells = addedBy(unpinned, String).flat().slice(0, -1);
      if (cells.length < 3) notFollowed("the column has too few rows to have an order");
      const { isSorted, areValues } = orderOf(cells);
      if (isSorted) return;
      const [one, other] = [first, second].map((text) => cells.findIndex((it) => patternOf(text).test(it)));
      const hasBoth = one >= 0 && other >= 0;
      if (areValues || (hasBoth && one < other)) return `the column reads ${cells.map(quote).join(", ")}`;
      // Words may have an order of the app's own.
      if (!hasBoth) notFollowed(`the column does not have both ${quote(first)} and ${quote(second)}`);
    });
  }

  /**
   * The rows that the last step has led to include none of those before it. Which row that would be depends on
   * the app's data.
   * @param {{row: string}} list A text in the row that was seen twice.
   */
  toRepeatNoRow({ row }) {
    return this.#judge([row], (view, [row]) => {
      const pages = [this.#journal.last.before, view].map((view) => listIn(view, row));
      const [earlier, later] = addedBy(pages, keyOf);
      if (!earlier.length || !later.length) notFollowed("the last step did not lead to further rows");
      const repeated = later.find((row, at) => {
        const was = earlier.findIndex((other) => keyOf(other) === keyOf(row));
        // A row that keeps its place is pinned, or a total.
        const hasMoved = was !== at && (earlier.length - was !== later.length - at || later.length === 1);
        const isAlone = earlier.filter((other) => keyOf(other) === keyOf(row)).length === 1;
        return was >= 0 && hasMoved && isAlone;
      });
      if (repeated) return `${quote(repeated.text)} comes again`;
    });
  }

  /**
   * From this page to the last one, the list has as many rows as the page says.
   * @param {{total: string, row: string, next: Control}} list What the page said of its length, whatever the number
   *   is now, a text in one of its rows, and the control that leads on from this page.
   */
  toListAll({ total, row, next }) {
    return this.#judge([total, row], async (view, [total, row]) => {
      const said = [...view.text.matchAll(new RegExp(withAnyNumbers(total), "gi"))];
      if (!said.length) notFollowed(`the page shows nothing like ${quote(total)}`);
      const wanted = Math.max(...said.map(([, number]) => Number(number.replace(/\D/g, ""))));
      const pages = [listIn(view, row)];
      const count = () => addedBy(pages, keyOf).flat().length;
      if (!count()) notFollowed("the page shows no list");
      for (let seen = 0; seen < count() && count() < wanted; ) {
        if (pages.length === MOST_PAGES) notFollowed(`the list has more than ${MOST_PAGES} pages`);
        seen = count();
        const control = await this.#leadingOn(next, pages.length);
        if (!control && pages.length === 1) notFollowed("no control leads to the list's second page");
        if (!control) break;
        await control.click();
        const objection = this.#journal.objection([]);
        if (objection) notFollowed(objection);
        pages.push(listIn(this.#journal.last.after, row));
      }
      if (count() < wanted) return `the pages have ${count()} rows, and not ${wanted}`;
    });
  }

  /**
   * @param {string[]} recorded The texts of the assertion.
   * @param {(view: View, texts: string[]) => string | undefined | Promise<string | undefined>} check Gets them as
   *   they read in this run, and gives what shows of the bug.
   */
  #judge(recorded, check) {
    const { values } = this.#app;
    const expected = values.within(this.#comparison.expected);
    const judge = async () => {
      await sleep(PATIENCE_MS);
      const texts = recorded.map((text) => values.within(text));
      const objection = this.#journal.objection(texts.flatMap((text) => this.#ownTags(text)));
      if (objection) notFollowed(objection);
      const sighting = await check(await viewOf(this.#app.page), texts);
      if (!sighting) return;
      const actual = values.within(this.#comparison.actual);
      throw new Error(
        `the bug is still there\nExpected: ${expected}\nActual:   ${actual}\nThis run: ${sighting}`,
      );
    };
    return test.step(expected, judge, { box: true });
  }

  /** @param {string} text */
  #ownTags(text) {
    return tagsIn(text).filter((tag) => this.#app.values.newTags.includes(tag));
  }

  /**
   * The place of the form that holds this run's record. A row of a list may have a field of the same name.
   * @returns {Promise<import("./locate.js").Place | undefined>}
   */
  async #recordsForm() {
    const fields = this.#app.page.locator("input, textarea").filter({ visible: true });
    const places = await fields.evaluateAll((/** @type {HTMLInputElement[]} */ all) =>
      all.map((field) => {
        const { x, y } = field.getBoundingClientRect();
        const near = field.form?.innerText.replace(/\s+/g, " ").slice(0, 80);
        return { value: field.value, near, at: /** @type {[number, number]} */ ([x, y + scrollY]) };
      }),
    );
    const anchor = places.find(({ value }) => this.#ownTags(value).length > 0);
    return anchor && { near: anchor.near, at: anchor.at };
  }

  /**
   * The control that leads on from the walk's page number `count`, unless that is the last.
   * @param {Control} next
   * @param {number} count
   */
  async #leadingOn(next, count) {
    const isNumber = /^\d+$/.test(next.wanted.name);
    const name = isNumber ? String(Number(next.wanted.name) + count - 1) : next.wanted.name;
    const control = next.named(name);
    const target = await control.locator(NEXT_PAGE_MS).catch(() => undefined);
    // A control is found whatever the numbers in its name.
    const isRight = target && (!isNumber || (await target.innerText()).trim() === name);
    return isRight && (await target.isEnabled()) ? control : undefined;
  }
}

/**
 * @param {string} why
 * @returns {never}
 */
function notFollowed(why) {
  throw new Error(`the steps cannot be followed: ${why}`);
}

/** @param {string} text */
function quote(text) {
  return JSON.stringify(text);
}

/** @param {View} view */
function everything(view) {
  return [view.text, ...view.fields].join(" ");
}

/**
 * The text of the rows that show `record`, or else of the page, which must show it.
 * @param {View} view
 * @param {string} record
 */
function within(view, record) {
  const pattern = patternOf(record);
  if (!pattern.test(everything(view))) notFollowed(`the last page does not show ${quote(record)}`);
  const rows = record ? view.lists.flat().filter((row) => pattern.test(row.text)) : [];
  return rows.length ? rows.map((row) => row.text).join(" ") : everything(view);
}

/**
 * The list that has `row`. With other data, or on another page, it is the one with the most text.
 * @param {View} view
 * @param {string} row
 */
function listIn({ lists }, row) {
  const size = (/** @type {Row[]} */ rows) => rows.reduce((sum, { text }) => sum + text.length, 0);
  const largest = lists.toSorted((a, b) => size(b) - size(a));
  return largest.find((rows) => rows.some(({ text }) => patternOf(row).test(text))) ?? largest[0] ?? [];
}

/**
 * What tells a row from others, without an age that changes by itself.
 * @param {Row} row
 */
function keyOf({ text, links }) {
  return `${text.replace(/\d+ \w+ ago|just now/gi, "")} ${links}`;
}
