// The HTML report in a real browser. `python/tests/reports/test_formats.py` makes the runs, and starts this.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { test as base, expect } from "@playwright/test";

const test = base.extend({
  /** Opens the report in the folder that a variable names, and fails on any error, dialog or request. */
  open: async ({ page }, use) => {
    const troubles = [];
    page.on("pageerror", (error) => troubles.push(error.message));
    page.on("console", (message) => troubles.push(message.text()));
    page.on("dialog", (dialog) => troubles.push(dialog.message()));
    page.on("request", (request) => request.isNavigationRequest() || troubles.push(request.url()));
    await use(async (variable, hash = "") => {
      const folder = process.env[variable];
      await page.goto(pathToFileURL(join(folder, "report.html")) + hash);
      return JSON.parse(readFileSync(join(folder, "report.json"), "utf8"));
    });
    expect(troubles).toEqual([]);
  },
});
test.use({ offline: true, launchOptions: { executablePath: process.env.DOMGYM_BROWSER } });

async function unfoldAll(page) {
  const closed = page.locator("details:not([open]) > summary");
  while (await closed.count()) await closed.first().click();
}

test("findings come first, with their steps, pictures and evidence", async ({ page, open }) => {
  const report = await open("HOSTILE_RUN");
  await expect(page.getByRole("heading", { level: 2 }).first()).toHaveText("Findings");
  await unfoldAll(page);
  for (const { id, steps, evidence } of report.findings) {
    const card = page.locator(`#finding-${id}`);
    await expect(card.locator(".way").first().getByRole("listitem")).toHaveCount(1 + steps.length);
    for (const piece of evidence) await expect(card).toContainText(piece);
    for (const picture of await card.getByRole("img").all()) {
      await expect(picture).toHaveJSProperty("naturalWidth", 1280);
    }
  }
});

test("the app's text stays text", async ({ page, open }) => {
  await open("HOSTILE_RUN");
  await unfoldAll(page);
  for (const view of ["Findings", "Map of states", "Steps and decisions"]) {
    await expect(page.getByRole("region", { name: view })).toContainText("</script><u>");
  }
  await expect(page.locator("u, img:not([src^='data:'])")).toHaveCount(0);
  expect(await page.locator("main").innerText()).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
});

test("a finding is copied as an issue", async ({ page, open, context }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const { findings } = await open("HOSTILE_RUN");
  await page.getByRole("button", { name: "Copy as an issue" }).first().click();
  await expect(page.getByRole("button", { name: "Copied" })).toBeAttached();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toContain(findings[0].id);
});

test("nothing is wider than a phone", async ({ page, open }) => {
  await page.setViewportSize({ width: 360, height: 700 });
  await open("HOSTILE_RUN");
  await unfoldAll(page);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
});

test("a long run draws little, yet every step and state is at hand", async ({ page, open }) => {
  await open("LONG_RUN", "#step-49990");
  expect(await page.locator("*").count()).toBeLessThan(6000);
  await expect(page.locator("tr.sought")).toContainText('Click button "Row 49990"');
  await expect(page.locator("tr.sought")).toBeInViewport();

  await page.getByRole("searchbox").fill('"row 4321"');
  await expect(page.getByRole("row")).toHaveCount(2);
  await page.getByRole("row").getByRole("link", { name: "/rows/4321" }).click();
  await expect(page.getByRole("button", { name: "/rows/4321", pressed: true })).toBeInViewport();
  await expect(page.getByLabel("Selected state")).toContainText("/rows/4321");

  await page.getByRole("searchbox").clear();
  await page.getByLabel("Decided by").selectOption("model");
  await expect(page.getByRole("status")).toHaveText("1 to 25 of 25,000");
});

test("a run that failed at once says so", async ({ page, open }) => {
  await open("EMPTY_RUN");
  await expect(page.getByRole("alert")).toHaveText("The run ended with an error. the app went down");
  await expect(page.locator("body")).not.toContainText(/NaN|undefined|Invalid/);
});
