// Looks out for one bug. Others are let pass, so that a test turns green when its own bug is fixed.

import { setTimeout as sleep } from "node:timers/promises";

const FROZEN_MS = 5000;
const BEAT_MS = 100;
const MOST_DIALOGS = 20;
/** How long an empty page has to draw something. */
const DRAWING_MS = 2000;
/** An origin, and the prefixes that the browser gives one and the same error only at times. */
const INCIDENTAL = /^Uncaught (\(in promise\) )?|\bhttps?:\/\/[^\s/]+|Failed to execute '\w+' on '\w+': /g;
const HUNG_UP = /EMPTY_RESPONSE|CONNECTION_(RESET|CLOSED)/;

/**
 * @typedef {{kind: "exception" | "rejection", message: string}
 *   | {kind: "server-error" | "broken-link", request: string}
 *   | {kind: "invariant", holds: string}
 *   | {kind: "invariant", never: string}
 *   | {kind: "hang" | "crash" | "blank-page"}} Bug
 */

export class Watch {
  /** @type {string[]} */
  sightings = [];
  #app;
  #bug;
  #announce = () => {};
  #dialogs = 0;
  #hasEnded = false;

  /**
   * @param {import("./app.js").App} app
   * @param {Bug} bug
   */
  constructor(app, bug) {
    this.#app = app;
    this.#bug = bug;
    /** @type {Promise<void>} */
    this.shown = new Promise((resolve) => {
      this.#announce = resolve;
    });
    const { context } = app;
    if ("message" in bug) {
      context.on("weberror", (thrown) => this.#onError(bug.message, thrown.error()));
    } else if ("request" in bug) {
      context.on("response", (response) => this.#onResponse(bug.request, response));
      context.on("requestfailed", (request) => this.#onFailure(bug.request, request));
    } else if ("never" in bug) {
      context.on("dialog", (dialog) => {
        if (dialog.message().includes(bug.never)) this.#report(`a dialog shows ${bug.never}`);
      });
    } else if (bug.kind === "crash") {
      /** @param {import("@playwright/test").Page} page */
      const follow = (page) => page.on("crash", () => this.#report("the tab crashed"));
      context.pages().forEach(follow);
      context.on("page", follow);
    } else if (bug.kind === "hang") {
      context.on("dialog", () => {
        if (++this.#dialogs === MOST_DIALOGS) this.#report(`one action opened ${MOST_DIALOGS} dialogs`);
      });
      this.#feelPulse();
    }
  }

  beginStep() {
    this.#dialogs = 0;
  }

  /** Checks for the bugs that are a state of the page, and not an event. */
  async lookAtPage() {
    const bug = this.#bug;
    const { page } = this.#app;
    if ("holds" in bug) {
      // An expression that throws says nothing about this page.
      // It is run as a script, as the explorer ran it, since it may end in a semicolon or a comment.
      const holds = await page.evaluate(`Boolean((0, eval)(${JSON.stringify(bug.holds)}))`).catch(() => true);
      if (!holds) this.#report(`${bug.holds} does not hold on ${page.url()}`);
    } else if ("never" in bug) {
      const read = page.frames().map((frame) => frame.evaluate(visibleText).catch(() => ""));
      const text = (await Promise.all(read)).join(" ").replace(/\s+/g, " ");
      if (text.includes(bug.never)) this.#report(`${page.url()} shows ${bug.never}`);
    } else if (bug.kind === "blank-page" && (await page.evaluate(isBlank).catch(() => false))) {
      await sleep(DRAWING_MS);
      if (await page.evaluate(isBlank).catch(() => false)) this.#report(`${page.url()} is blank`);
    }
  }

  /** Stops watching, and tells whether the page is stuck. */
  end() {
    this.#hasEnded = true;
    return this.#bug.kind === "hang" && this.sightings.length > 0;
  }

  /** @param {string} sighting */
  #report(sighting) {
    if (!this.sightings.includes(sighting)) this.sightings.push(sighting);
    this.#announce();
  }

  /**
   * @param {string} recorded
   * @param {Error} error
   */
  #onError(recorded, { name, message, stack }) {
    // Playwright takes apart what was thrown, in a way that depends on what it was.
    const spellings = [`${name}: ${message}`, message, name, stack?.split("\n    at ")[0] ?? ""];
    const withoutFields = recorded.replace(/^(\w+) \{.*\}$/s, "$1");
    const seen = spellings.find((text) => text === withoutFields || this.#isLike(recorded, text));
    if (seen !== undefined) this.#report(seen);
  }

  /**
   * @param {string} recorded
   * @param {import("@playwright/test").Response} response
   */
  #onResponse(recorded, response) {
    const status = response.status();
    const failed = this.#bug.kind === "server-error" ? status >= 500 : status === 404 || status === 410;
    if (failed) this.#reportRequest(recorded, response.request(), `answered ${status}`);
  }

  /**
   * @param {string} recorded
   * @param {import("@playwright/test").Request} request
   */
  #onFailure(recorded, request) {
    const cause = request.failure()?.errorText ?? "";
    const sign = this.#bug.kind === "server-error" ? HUNG_UP : /TOO_MANY_REDIRECTS/;
    if (sign.test(cause)) this.#reportRequest(recorded, request, `failed with ${cause}`);
  }

  /**
   * @param {string} recorded
   * @param {import("@playwright/test").Request} request
   * @param {string} how
   */
  #reportRequest(recorded, request, how) {
    // The recorded address may be any along a chain of redirects.
    for (let hop = /** @type {typeof request | null} */ (request); hop; hop = hop.redirectedFrom()) {
      const line = `${hop.method()} ${new URL(hop.url()).pathname}`;
      if (this.#isLike(recorded, line)) return this.#report(`${line} ${how}`);
    }
  }

  /**
   * Whether two texts differ only in numbers, ids, hosts and punctuation, or in what was masked or cut off.
   * @param {string} recorded
   * @param {string} text
   */
  #isLike(recorded, text) {
    /** @param {string} text */
    const fold = (text) =>
      (text.replace(INCIDENTAL, "").match(/[\p{L}\p{N}]+/gu) ?? [])
        .map((word) => (/\p{N}/u.test(word) ? "#" : word))
        .join("")
        .replace(/#+/g, "#");
    const parts = this.#app.values.within(recorded).split(/\[secret\]|[\p{L}\p{N}]*…$/u);
    return new RegExp(`^${parts.map(fold).join(".*")}$`).test(fold(text));
  }

  async #feelPulse() {
    const app = this.#app;
    while (!this.#hasEnded && app.context.pages().length) {
      let answered = false;
      const answer = () => {
        answered = true;
      };
      app.page.evaluate(() => true).then(answer, answer);
      // Each beat waits for the browser too, so a busy machine gives the page longer.
      for (let beat = 0; !answered && !this.#hasEnded; beat = app.isLoading ? 0 : beat + 1) {
        if (beat * BEAT_MS >= FROZEN_MS) return this.#report(`the page froze for ${FROZEN_MS / 1000} s`);
        await Promise.all([sleep(BEAT_MS), app.context.cookies().catch(() => {})]);
      }
    }
  }
}

/** This runs in the page. `innerText` alone leaves out what is in shadow roots. */
function visibleText() {
  /** @param {Element} element @returns {string} */
  const textOf = (element) => {
    const hosts = [element, ...element.querySelectorAll("*")].filter((host) => host.shadowRoot);
    const inner = hosts.flatMap((host) => [...(host.shadowRoot?.children ?? [])]).map(textOf);
    const isShown = element instanceof HTMLElement && element.checkVisibility();
    return [isShown ? element.innerText : "", ...inner].join(" ");
  };
  return textOf(document.body);
}

/** This runs in the page. */
function isBlank() {
  /** @param {Element} element */
  const showsSomething = (element) =>
    element.checkVisibility({ visibilityProperty: true }) &&
    (element.shadowRoot ||
      element.matches("img, svg, canvas, video, iframe, input, select, textarea, button"));
  // The `innerText` of an element that is not drawn is all the text in it.
  const text = document.body?.checkVisibility() ? document.body.innerText : "";
  return !text.trim() && ![...document.querySelectorAll("*")].some(showsSomething);
}
