// The app under test: its newest tab, and steps that wait for it to finish reacting.

import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@playwright/test";
import { Conditions } from "./conditions.js";
import { Control, pressAll, screensFor } from "./control.js";
import { guardSockets, noteListeners, seedRandom } from "./hooks.js";
import { Journal } from "./journal.js";
import { Outcome } from "./outcome.js";
import { touch } from "./touch.js";
import { Traffic } from "./traffic.js";
import { FreshValues, sampleFor } from "./values.js";
import { Watch } from "./watch.js";

/** A step is over when no request has been open for this long. */
const QUIET_MS = 300;
/** A request that takes longer is a poll or a stream, unless it loads a page. */
const REQUEST_LIMIT_MS = 3000;
const STEP_LIMIT_MS = 10_000;
/** How long `wait` lasts, and how long after the last step the bug may still show. */
const WAIT_MS = 2000;
const NOT_FOLLOWED = "the steps cannot be followed";

/** @typedef {import("@playwright/test").Page} Page */
/** @typedef {import("./locate.js").Place} Place */

export class App {
  values = new FreshValues();
  conditions = new Conditions();
  /** Whether fingers stand in for the mouse. */
  hasTouch = false;
  #acceptsDialogs = true;
  /** @type {Journal | undefined} */
  #journal;
  /** @type {Promise<import("@playwright/test").CDPSession> | undefined} A time zone lasts as long as its session. */
  #zoneSession;
  /** @type {Watch | undefined} */
  #watch;
  /** @type {Map<import("@playwright/test").Request, number>} Open requests, and when each began. */
  #requests = new Map();
  #lastActivity = 0;
  /** @type {Promise<import("@playwright/test").CDPSession> | undefined} */
  #session;
  /** @type {Traffic | undefined} */
  #traffic;
  /** The steps as the explorer counted them, which `Math.random` depends on. */
  #steps = 0;

  /**
   * @param {Page} page
   * @param {string | undefined} baseURL
   */
  constructor(page, baseURL) {
    this.context = page.context();
    this.baseURL = baseURL;
    this.context.addInitScript(noteListeners).catch(() => {});
    this.context.on("request", (request) => this.#requests.set(request, Date.now()));
    /** @param {import("@playwright/test").Request} request */
    const ended = (request) => {
      this.#requests.delete(request);
      this.#lastActivity = Date.now();
    };
    this.context.on("requestfinished", ended).on("requestfailed", ended);
    // A dialog or a chooser may go with its page before it is answered.
    this.context.on("dialog", (dialog) => this.#answer(dialog).catch(() => {}));
    /** @param {Page} tab */
    const adopt = (tab) => {
      this.#lastActivity = Date.now();
      tab.on("filechooser", (chooser) => this.#choose(chooser).catch(() => {}));
    };
    adopt(page);
    this.context.on("page", adopt);
  }

  /** The newest tab, as a popup is while it is open. */
  get page() {
    const page = this.context.pages().at(-1);
    if (!page) throw new Error("the app has closed its last tab");
    return page;
  }

  /** Whether a page is on its way. Until it comes, the tab answers nothing. */
  get isLoading() {
    return [...this.#requests.keys()].some((request) => request.isNavigationRequest());
  }

  /** A session of the browser's protocol, which only Chromium has. It ends with the test. */
  get session() {
    const browser = this.context.browser();
    if (!browser) throw new Error("these tests need a browser that Playwright has launched");
    this.#session ??= browser.newBrowserCDPSession();
    return this.#session;
  }

  /**
   * Whether `url` is on the app's host, at whatever port.
   * @param {URL} url
   */
  serves(url) {
    return url.hostname === new URL("/", this.baseURL).hostname;
  }

  /** @param {number} seed */
  async seedRandom(seed) {
    await this.context.addInitScript(seedRandom, seed);
  }

  /** Answers `confirm()` and `prompt()` with Cancel. */
  dismissDialogs() {
    this.#acceptsDialogs = false;
  }

  /** @param {Record<string, string>} cookies */
  async setCookies(cookies) {
    const { hostname: domain, protocol } = new URL("/", this.baseURL);
    const all = Object.entries(cookies).map(([name, value]) => {
      const secure = protocol === "https:" || /^__(secure|host|http)-/i.test(name);
      return { name, value, domain, path: "/", secure, httpOnly: /^__(host-)?http-/i.test(name) };
    });
    await this.context.addCookies(all);
  }

  /**
   * @param {Record<string, string>} headers
   * @param {string[]} [others] The origins that get them besides the app's.
   */
  async sendHeaders(headers, others = []) {
    const traffic = await this.#intercept();
    traffic.headers = headers;
    traffic.recipients = [new URL("/", this.baseURL).origin, ...others];
  }

  /** The explorer counts its steps from the start page, however many the login took. */
  async finishLogin() {
    this.#steps = 0;
  }

  /** Blocks every request that could change data. */
  async blockWrites() {
    (await this.#intercept()).mayWriteTo = () => false;
    await this.context.addInitScript(guardSockets, { origins: [] });
  }

  /**
   * Blocks those that do not go to the app's host.
   * @param {string[]} [origins] Others that may be written to.
   */
  async blockForeignWrites(origins = []) {
    const host = this.baseURL && new URL(this.baseURL).hostname;
    const bare = (/** @type {string | undefined} */ name) => name?.replace(/^www\./, "");
    (await this.#intercept()).mayWriteTo = (url) =>
      bare(url.hostname) === bare(host) || origins.includes(url.origin);
    await this.context.addInitScript(guardSockets, { host, origins });
  }

  /**
   * Watches for a bug from now on. Once it has shown, the remaining steps are skipped.
   * @param {import("./watch.js").Bug} bug
   */
  watchFor(bug) {
    this.#watch = new Watch(this, bug);
  }

  /**
   * Notes what each step shows from now on, for one of the result's assertions after the last.
   * @param {import("./outcome.js").Comparison} comparison The sentences that a failure has.
   */
  compare(comparison) {
    this.#journal = new Journal(this);
    return new Outcome(this, this.#journal, comparison);
  }

  /** The writes that scripts send in the next step never leave the browser, and are answered with status 500. */
  failNextWrites() {
    return this.#setUp("failing-writes");
  }

  /** The reads that scripts send in the next step are held back until the next `wait`. */
  holdNextReads() {
    return this.#setUp("late-answers");
  }

  /** The answers to the next step's writes come only once all of its input has been given. */
  slowDownNextStep() {
    return this.#setUp("slow-connection");
  }

  /**
   * Chromium refuses this while Playwright's `timezoneId` is set.
   * @param {string} timezoneId
   * @param {{isStep?: boolean}} [options] It is no step if it stands for the run's own setting.
   */
  setTimeZone(timezoneId, { isStep = true } = {}) {
    const set = async () => {
      this.#zoneSession ??= this.context.newCDPSession(this.page);
      await (await this.#zoneSession).send("Emulation.setTimezoneOverride", { timezoneId });
    };
    return isStep ? this.step(`set the time zone to ${timezoneId}`, set) : set();
  }

  /** What has shown of the bug, after a last wait for late timers and slow answers. It is empty if the bug is gone. */
  async sightings() {
    if (!this.#watch) throw new Error("call watchFor before the steps");
    await this.step("wait for late effects", async () => {
      await sleep(WAIT_MS);
      await this.#settle(STEP_LIMIT_MS);
      await this.#watch?.lookAtLastPage();
    });
    const { objection } = this.conditions;
    if (objection && !this.#watch.sightings.length) explain(new Error(objection));
    return this.#watch.sightings;
  }

  /**
   * @param {import("./locate.js").Role} role
   * @param {{name: string} & Place} wanted
   */
  getByRole(role, wanted) {
    return new Control(this, { by: role, ...wanted });
  }

  /**
   * @param {string} name
   * @param {Place} [place]
   */
  getByLabel(name, place) {
    return new Control(this, { by: "label", name, ...place });
  }

  /**
   * @param {string} name
   * @param {Place} [place]
   */
  getByText(name, place) {
    return new Control(this, { by: "text", name, ...place });
  }

  /** @param {string} recorded */
  goto(recorded) {
    const url = this.values.within(recorded);
    const open = async () => {
      // An address that differs only by its fragment would not load afresh.
      const isFirst = this.page.url() === "about:blank";
      if (!isFirst) await this.page.goto("about:blank");
      await this.page.goto(url, { waitUntil: "domcontentloaded" });
      if (!isFirst) await this.#forgetHistory();
    };
    return this.step(`open ${url}`, open, url);
  }

  /** Goes back, or closes a popup that has no earlier page. */
  goBack() {
    return this.step("go back", async () => {
      const isPopup = this.context.pages().length > 1;
      if (isPopup && !(await this.page.evaluate(() => navigation.canGoBack))) await this.page.close();
      else await this.page.goBack({ waitUntil: "commit" });
    });
  }

  reload() {
    return this.step("reload", () => this.page.reload({ waitUntil: "domcontentloaded" }), this.page.url());
  }

  /** @param {string[]} keys */
  press(...keys) {
    return this.step(`press ${keys.join(" ")}`, () => pressAll(this.page, keys));
  }

  /**
   * Drags the pointer through these points of the viewport.
   * @param {[number, number][]} points
   */
  stroke(...points) {
    return this.step(`drag through ${points.join(" ")}`, async () => {
      const { mouse } = this.page;
      if (this.hasTouch)
        return touch(
          this.page,
          points.map(([x, y]) => [{ x, y }]),
        );
      await mouse.move(...points[0]);
      await mouse.down();
      for (const point of points.slice(1)) await mouse.move(...point);
      await mouse.up();
    });
  }

  /** @param {"down" | "up"} direction */
  scroll(direction) {
    return this.step(`scroll ${direction}`, () =>
      this.page.evaluate(
        (screens) => scrollBy({ top: screens * innerHeight, behavior: "instant" }),
        screensFor(direction),
      ),
    );
  }

  wait() {
    return this.step("wait", async () => {
      await this.conditions.sendLateRequests();
      await sleep(WAIT_MS);
    });
  }

  /** @param {string} text */
  see(text) {
    return test.step(`see ${text}`, () =>
      expect(this.page.getByText(text).filter({ visible: true }).first()).toBeVisible({
        timeout: STEP_LIMIT_MS,
      }));
  }

  /**
   * Acts, and waits until the page has reacted or the bug has shown. A frozen page never finishes.
   * @param {string} title
   * @param {() => Promise<unknown>} act
   * @param {string} [address] What it loads, if that is all that it does.
   */
  async step(title, act, address) {
    const watch = this.#watch;
    if (watch?.sightings.length) return;
    const take = async () => {
      await watch?.beginStep();
      this.conditions.beginStep();
      await this.#journal?.beginStep(address);
      await act()
        .then(() => this.conditions.endInput())
        .catch(explain);
      await this.#advanceRandom();
      await this.#settle();
      await this.#journal?.endStep();
      await watch?.lookAtPage();
    };
    await test.step(title, () => Promise.race(watch ? [take(), watch.shown] : [take()]), { box: true });
  }

  async close() {
    // Playwright would ask a frozen page for a last snapshot.
    if (this.#watch?.end()) await Promise.all(this.context.pages().map((page) => page.close()));
    // The guards stay until no page is left that could write.
    await this.context.close();
    await (await this.#session)?.detach();
  }

  /** @param {import("./conditions.js").Condition} condition */
  #setUp(condition) {
    return this.step(`set up ${condition}`, async () => {
      const traffic = await this.#intercept();
      traffic.decide = (url, request) =>
        this.serves(url) ? this.conditions.decide(request) : request.resume();
      this.conditions.next = condition;
    });
  }

  async #intercept() {
    if (!this.#traffic) {
      this.#traffic = new Traffic();
      await this.#traffic.intercept(await this.session);
    }
    return this.#traffic;
  }

  async #forgetHistory() {
    const tab = await this.context.newCDPSession(this.page);
    // It is refused while the page is sending itself on.
    await tab.send("Page.resetNavigationHistory").catch(() => {});
    await tab.detach();
  }

  async #advanceRandom() {
    const step = ++this.#steps;
    await this.#settle(REQUEST_LIMIT_MS, 0);
    /** @param {number} step */
    const stir = (step) => Reflect.get(window, Symbol.for("domgym.stir"))?.(step);
    const frames = this.context.pages().at(-1)?.frames() ?? [];
    // A frozen page never answers.
    await Promise.race([
      Promise.allSettled(frames.map((frame) => frame.evaluate(stir, step))),
      sleep(QUIET_MS),
    ]);
  }

  async #settle(requestLimit = REQUEST_LIMIT_MS, quiet = QUIET_MS) {
    const began = Date.now();
    const isBusy = () =>
      Date.now() - Math.max(began, this.#lastActivity) < quiet ||
      this.isLoading ||
      [...this.#requests.values()].some((since) => Date.now() - since < requestLimit);
    while (isBusy() && Date.now() - began < STEP_LIMIT_MS) await sleep(25);
  }

  /** @param {import("@playwright/test").Dialog} dialog */
  async #answer(dialog) {
    // An answer would only bring the next one of an endless series.
    if (this.#watch?.sightings.length) return;
    const accepts = this.#acceptsDialogs || dialog.type() === "beforeunload";
    await (accepts ? dialog.accept(dialog.defaultValue() || "test") : dialog.dismiss());
  }

  /** @param {import("@playwright/test").FileChooser} chooser */
  async #choose(chooser) {
    this.#lastActivity = Date.now();
    await chooser.setFiles(sampleFor((await chooser.element().getAttribute("accept")) ?? ""));
  }
}

/**
 * Says of any error in a step that it is no sign of the bug.
 * @param {Error} error
 */
function explain(error) {
  if (error.message.startsWith(NOT_FOLLOWED)) throw error;
  throw new Error(`${NOT_FOLLOWED}: ${error.message}`);
}
