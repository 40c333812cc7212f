// What the tests that domgym exports need beside Playwright. Keep this folder next to them.

import { execSync } from "node:child_process";
import { test as base } from "@playwright/test";
import { App } from "./app.js";
import { saveData } from "./data.js";

export { expect } from "@playwright/test";
export { replay } from "./replay.js";

export const test = base.extend(
  /** @type {import("@playwright/test").Fixtures<{app: App, restoresData: boolean, appData: void}, {}, import("@playwright/test").PlaywrightTestArgs & import("@playwright/test").PlaywrightTestOptions>} */ ({
    restoresData: [false, { option: true }],
    // An automatic fixture ends after the page, which can then write no more.
    appData: [
      async ({ restoresData, baseURL }, use) => {
        const restore = restoresData && baseURL ? await saveData(baseURL) : undefined;
        try {
          if (process.env.DOMGYM_RESET) execSync(process.env.DOMGYM_RESET, { stdio: "inherit" });
          await use();
        } finally {
          await restore?.();
        }
      },
      { auto: true },
    ],
    app: async ({ page, baseURL, hasTouch }, use) => {
      const app = new App(page, baseURL);
      app.hasTouch = hasTouch;
      await use(app);
      await app.close();
    },
  }),
);

/**
 * A secret, which no test holds itself.
 * @param {string} name
 */
export function variable(name) {
  const value = process.env[name];
  if (!value) throw new Error(`this test needs the environment variable ${name}, which is not set`);
  return value;
}
