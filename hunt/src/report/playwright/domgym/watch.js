// Watches for one bug. Others are ignored, so that a test turns green when its own bug is fixed.

import { setTimeout as sleep } from "node:timers/promises";
import { isBlank, logClaimedErrors, logFailedSockets, visibleText } from "./hooks.js";
import { listenToTargets } from "./targets.js";

const FROZEN_MS = 5000;
const POLL_MS = 100;
const MOST_DIALOGS = 20;
/** How long an empty page has to draw something. */
const DRAWING_MS = 2000;
/** An origin, and the prefixes that the browser gives one and the same error only at times. */
const INCIDENTAL = /^Uncaught (\(in promise\) )?|\bhttps?:\/\/[^\s/]+|Failed to execute '\w+' on '\w+': /g;
const HUNG_UP =
  /EMPTY_RESPONSE|CONNECTION_(RESET|CLOSED)|CHUNKED_ENCODING|CONTENT_LENGTH_MISMATCH|HEADERS_TRUNCATED|HTTP2_PROTOCOL/;
/** An error of these classes is a bug even if it was caught and logged. */
const PROGRAMMING_ERROR = /^(Error: Uncaught \(in promise\): )?(Type|Reference|Range)Error: /;

/**
 * @typedef {{kind: "exception" | "rejection", message: string}
 *   | FailedRequest
 *   | {kind: "broken-link", heading: string}
 *   | {kind: "invariant", holds: string}
 *   | {kind: "invariant", never: string}
 *   | {kind: "hang" | "crash" | "blank-page"}} Bug
 * @typedef {{kind: "server-error" | "broken-link", request: string, operation?: string, error?: string}} FailedRequest
 *   `operation` and `error` are a GraphQL request's name, and the error in its answer.
 * @typedef {{method: string, url: string, postData?: string | null}} Sent
 */

export class Watch {
  /** @type {string[]} */
  sightings = [];
  #app;
  #bug;
  #resolveShown = () => {};
  #dialogs = 0;
  #hasEnded = false;
  /** @type {Promise<unknown> | undefined} */
  #listening;
  /** @type {Map<string, {sent?: Sent, status?: number}>} The two come in either order. */
  #exchanges = new Map();

  /**
   * @param {import("./app.js").App} app
   * @param {Bug} bug
   */
  constructor(app, bug) {
    this.#app = app;
    this.#bug = bug;
    /** @type {Promise<void>} */
    this.shown = new Promise((resolve) => {
      this.#resolveShown = resolve;
    });
    const { context } = app;
    if ("message" in bug) {
      context.on("weberror", (thrown) => this.#onError(bug.message, thrown.error()));
      this.#listen(logClaimedErrors, (method, params) => this.#onRuntimeEvent(bug.message, method, params));
    } else if ("request" in bug) {
      context.on("response", (response) => this.#onResponse(bug, response));
      context.on("requestfailed", (request) => this.#onFailure(bug, request));
      if (bug.kind === "server-error")
        this.#listen(logFailedSockets, (method, params) => this.#onNetworkEvent(bug, method, params));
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
      this.#watchForFreeze();
    }
  }

  async beginStep() {
    this.#dialogs = 0;
    await this.#listening;
  }

  /** Checks whether the last link has led to the app's not-found view. */
  async lookAtLastPage() {
    const bug = this.#bug;
    if (!("heading" in bug)) return;
    const { page } = this.#app;
    const headings = await page.getByRole("heading").allInnerTexts();
    const title = (await page.title()).split(/[|·—–]| - /);
    if ([...headings, ...title].some((text) => text.trim() && this.#isLike(bug.heading, text)))
      this.#report(`${page.url()} says ${bug.heading}`);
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

  /** Stops watching, and returns whether the page is stuck. */
  end() {
    this.#hasEnded = true;
    return this.#bug.kind === "hang" && this.sightings.length > 0;
  }

  /** @param {string} sighting */
  #report(sighting) {
    if (!this.sightings.includes(sighting)) this.sightings.push(sighting);
    this.#resolveShown();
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
   * @param {() => void} hook
   * @param {(method: string, params: any) => void} listener
   */
  #listen(hook, listener) {
    const { context, session } = this.#app;
    this.#listening = Promise.all([
      context.addInitScript(hook),
      session.then((it) => listenToTargets(it, listener)),
    ]);
    // The first step reports a failure.
    this.#listening.catch(() => {});
  }

  /**
   * @param {string} recorded
   * @param {string} method
   * @param {any} params
   */
  #onRuntimeEvent(recorded, method, params) {
    /** @param {{description?: string, value?: unknown}} value */
    const head = (value) => `${value.description ?? value.value}`.split("\n    at ")[0];
    /** @type {string[]} */
    let said = [];
    if (method === "Runtime.exceptionThrown") {
      const { exception, text } = params.exceptionDetails;
      said = [exception ? head(exception) : text];
    } else if (method === "Runtime.consoleAPICalled") {
      const errors = params.args.filter((/** @type {any} */ it) => it.subtype === "error").map(head);
      said = errors.filter((/** @type {string} */ text) => PROGRAMMING_ERROR.test(text));
    }
    for (const text of said) if (this.#isLike(recorded, text)) this.#report(text);
  }

  /**
   * @param {FailedRequest} bug
   * @param {string} method
   * @param {any} params
   */
  #onNetworkEvent(bug, method, params) {
    if (method === "Runtime.consoleAPICalled" && params.args[0]?.value === "domgym-socket") {
      const [, url, code] = params.args.map((/** @type {any} */ it) => it.value);
      return this.#reportSent(bug, { method: "GET", url }, `was closed with code ${code}`);
    }
    const update = {
      "Network.requestWillBeSent": { sent: params.request },
      "Network.webSocketCreated": { sent: { method: "GET", url: params.url } },
      "Network.responseReceivedExtraInfo": { status: params.statusCode },
      "Network.webSocketFrameError": {
        status: Number(/response code: (\d+)/.exec(params.errorMessage)?.[1]),
      },
    }[method];
    if (!update) return;
    const exchange = { ...this.#exchanges.get(params.requestId), ...update };
    this.#exchanges.set(params.requestId, exchange);
    const { sent, status = 0 } = exchange;
    if (sent && status >= 500) this.#reportSent(bug, sent, `answered ${status}`);
  }

  /**
   * @param {FailedRequest} bug
   * @param {import("@playwright/test").Response} response
   */
  async #onResponse(bug, response) {
    const status = response.status();
    const failed = bug.kind === "server-error" ? status >= 500 : status === 404 || status === 410;
    if (failed) return this.#reportRequest(bug, response.request(), `answered ${status}`);
    if (!bug.error || !/json/.test(response.headers()["content-type"] ?? "")) return;
    const results = [await response.json().catch(() => null)].flat();
    for (const error of results.flatMap((result) => result?.errors ?? [])) {
      if (this.#isLike(bug.error, `${error?.message}`))
        this.#reportRequest(bug, response.request(), `answered with the error: ${error.message}`);
    }
  }

  /**
   * @param {FailedRequest} bug
   * @param {import("@playwright/test").Request} request
   */
  #onFailure(bug, request) {
    const cause = request.failure()?.errorText ?? "";
    const sign = bug.kind === "server-error" ? HUNG_UP : /TOO_MANY_REDIRECTS/;
    if (sign.test(cause)) this.#reportRequest(bug, request, `failed with ${cause}`);
  }

  /**
   * @param {FailedRequest} bug
   * @param {import("@playwright/test").Request} request
   * @param {string} how
   */
  #reportRequest(bug, request, how) {
    // The recorded address may be any along a chain of redirects.
    for (let hop = /** @type {typeof request | null} */ (request); hop; hop = hop.redirectedFrom())
      this.#reportSent(bug, { method: hop.method(), url: hop.url(), postData: hop.postData() }, how);
  }

  /**
   * @param {FailedRequest} bug
   * @param {Sent} sent
   * @param {string} how
   */
  #reportSent({ request, operation }, { method, url, postData }, how) {
    const line = `${method} ${new URL(url).pathname}`;
    const isOperation = !operation || `${url} ${postData}`.includes(operation);
    if (isOperation && this.#isLike(request, line)) this.#report(`${line} ${how}`);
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

  async #watchForFreeze() {
    const app = this.#app;
    while (!this.#hasEnded && app.context.pages().length) {
      let answered = false;
      const answer = () => {
        answered = true;
      };
      app.page.evaluate(() => true).then(answer, answer);
      // Each poll waits for the browser too, so a busy machine gives the page longer.
      for (let poll = 0; !answered && !this.#hasEnded; poll = app.isLoading ? 0 : poll + 1) {
        if (poll * POLL_MS >= FROZEN_MS) return this.#report(`the page froze for ${FROZEN_MS / 1000} s`);
        await Promise.all([sleep(POLL_MS), app.context.cookies().catch(() => {})]);
      }
    }
  }
}
