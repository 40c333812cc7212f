// What each step of an experiment sent, and what the page showed around it.

import { setTimeout as sleep } from "node:timers/promises";
import { tagsIn } from "./matching.js";
import { viewOf } from "./view.js";

/** How long a page has to catch up with a write before it is loaded anew, or judged. */
export const PATIENCE_MS = 1000;

/**
 * @typedef {object} Entry
 * @property {boolean} loads Whether the step itself opens or reloads a page.
 * @property {import("./conditions.js").Condition | undefined} condition
 * @property {import("./view.js").View} before
 * @property {import("./view.js").View} after
 * @property {string | undefined} control What the followed control held before the step.
 * @property {string[]} dialogs
 * @property {import("@playwright/test").Request[]} requests
 */

export class Journal {
  /** @type {Entry[]} */
  entries = [];
  /** @type {() => Promise<string | undefined>} */
  readControl = async () => undefined;
  #app;
  /** @type {WeakMap<import("@playwright/test").Request, number>} */
  #statuses = new WeakMap();
  #opened = "";

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.#app = app;
    app.context.on("dialog", (dialog) => this.entries.at(-1)?.dialogs.push(dialog.message()));
    app.context.on("request", (request) => {
      if (app.serves(new URL(request.url()))) this.entries.at(-1)?.requests.push(request);
    });
    app.context.on("response", (response) => this.#statuses.set(response.request(), response.status()));
  }

  get last() {
    const last = this.entries.at(-1);
    if (!last) throw new Error("take the steps before the assertion");
    return last;
  }

  /** @param {string | undefined} address What the step loads, if it loads anything. */
  async beginStep(address) {
    const loads = address !== undefined;
    if (loads && this.entries.at(-1)?.requests.some((it) => it.method() !== "GET")) await sleep(PATIENCE_MS);
    const [before, control] = [await viewOf(this.#app.page), await this.readControl()];
    const condition = this.#app.conditions.present;
    this.#opened = address ?? this.#opened;
    this.entries.push({ loads, condition, before, after: before, control, dialogs: [], requests: [] });
  }

  async endStep() {
    this.last.after = await viewOf(this.#app.page);
  }

  /**
   * Why the last page says nothing about the bug, if it does not.
   * @param {string[]} tags Those of the record that is in question.
   */
  objection(tags) {
    const { page, baseURL } = this.#app;
    const { after, requests } = this.last;
    const all = this.entries.flatMap((entry) => entry.requests);
    const loaded = all.findLast((it) => it.isNavigationRequest() && it.frame() === page.mainFrame());
    const reads = this.last.condition ? [] : requests.filter((it) => /^(xhr|fetch)$/.test(it.resourceType()));
    const status = (/** @type {typeof loaded} */ request) => (request && this.#statuses.get(request)) ?? 0;
    const failed = status(loaded) >= 400 ? loaded : reads.find((request) => status(request) >= 500);
    if (failed) return `${failed.method()} ${new URL(failed.url()).pathname} answered ${status(failed)}`;
    if (!after.text && !after.fields.length) return `${page.url()} is blank`;
    const place = (/** @type {string} */ address) => new URL(address, baseURL).href.split("?")[0];
    const hasTyped = this.entries.some((entry) => !entry.loads && entry.before.asksForPassword);
    if (after.asksForPassword && !hasTyped && place(page.url()) !== place(this.#opened))
      return `${page.url()} asks for a login`;
    const refused = tags.find((tag) => !this.#wasTaken(tag));
    return refused && `the app did not take the value with ${JSON.stringify(refused)}`;
  }

  /**
   * Whether the app has shown `tag` as a record's, or has got it in a write that it did not refuse.
   * @param {string} tag
   */
  #wasTaken(tag) {
    /** @param {Entry} entry */
    const isSent = ({ requests, condition }) =>
      requests.some((request) => {
        // The body of an upload cannot be read.
        const body = request.postData() ?? (/multipart/.test(request.headers()["content-type"]) ? tag : "");
        const isAccepted = condition === "failing-writes" || (this.#statuses.get(request) ?? 500) < 400;
        return isAccepted && tagsIn(request.url() + body).includes(tag);
      });
    return this.entries.some((entry) => tagsIn(entry.after.lasting).includes(tag) || isSent(entry));
  }
}
