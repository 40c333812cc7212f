// A Playwright page as the players want it: dialogs accepted, popups closed, and open requests known.

import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const VIEWPORT = { width: 1280, height: 800 };

export class Tab {
  /** @type {Set<object>} */
  #open = new Set();
  #lastTraffic = 0;

  /** @param {string} browser The path of Chromium. */
  static async open(browser) {
    const launched = await chromium.launch({ executablePath: browser });
    return new Tab(await launched.newPage({ viewport: VIEWPORT }));
  }

  /** @param {import("playwright-core").Page} page */
  constructor(page) {
    this.page = page;
    /** @param {object} request */
    const noteEnd = (request) => {
      this.#open.delete(request);
      this.#lastTraffic = performance.now();
    };
    page.on("request", (request) => this.#open.add(request));
    page.on("requestfinished", noteEnd).on("requestfailed", noteEnd);
    page.on("dialog", (dialog) => dialog.accept(dialog.defaultValue() || "test").catch(() => {}));
    page.on("popup", (popup) => popup.close().catch(() => {}));
    // A player that ends is started again.
    page.on("crash", () => process.exit(1)).on("close", () => process.exit(0));
  }

  /** Waits until no request has been open for `quiet` milliseconds, but no longer than `patience`. */
  async settle(quiet = 50, patience = 3000) {
    this.#lastTraffic = performance.now();
    const deadline = this.#lastTraffic + patience;
    while (this.#open.size || performance.now() < this.#lastTraffic + quiet) {
      // A request that never ends must not hold up every later step.
      if (performance.now() > deadline) return this.#open.clear();
      await sleep(5);
    }
  }

  /** @param {string} url */
  isOn(url) {
    return this.page.url().startsWith(`${new URL(url).origin}/`);
  }
}

/** Ends the player if `work` takes long, as it does in a frozen tab. @template T @param {Promise<T>} work */
export async function unlessFrozen(work) {
  const timer = setTimeout(() => process.exit(1), 15_000);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
  }
}
