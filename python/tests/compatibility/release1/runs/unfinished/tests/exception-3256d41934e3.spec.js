// Fails while the bug exists. Found by domgym; not replayed before the run ended.

import { expect, test } from "./domgym/index.js";

test.use({
  baseURL: process.env.DOMGYM_URL || "http://127.0.0.1:48761",
  viewport: { width: 1280, height: 800 },
  locale: "en-US",
});

test("Uncaught exception: TypeError: Cannot read properties of null (reading 'save')", { tag: "@unconfirmed" }, async ({ app }) => {
  app.watchFor({ kind: "exception", message: "TypeError: Cannot read properties of null (reading 'save')" });
  await app.goto("/");
  await app.getByRole("button", { name: "Print" }).click();
  await app.press("ArrowDown", "ArrowRight", "ArrowUp", "ArrowLeft", "End", "Home");
  await app.getByRole("button", { name: "Edit" }).click();
  await app.press("Control+z", "Control+y", "Control+Shift+z");
  await app.getByRole("button", { name: "Save" }).click();

  expect(await app.sightings(), "the bug is still there").toEqual([]);
});
