import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: ".",
  timeout: 120_000,
  // The tests share the app's server, and so its data.
  workers: 1,
  use: {
    actionTimeout: 15_000,
    // Without this variable, the browser is the one from `npx playwright install chromium`.
    launchOptions: { executablePath: process.env.DOMGYM_BROWSER || undefined },
  },
});
