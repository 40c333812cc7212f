// Fails while the bug exists. Found by domgym; confirmed by replay.

import { expect, test } from "./domgym/index.js";

test.use({
  baseURL: process.env.DOMGYM_URL || "http://127.0.0.1:48761",
  viewport: { width: 1280, height: 800 },
  locale: "en-US",
});

test("Uncaught exception: TypeError: Cannot read properties of null (reading 'save')", async ({ app }) => {
  app.watchFor({ kind: "exception", message: "TypeError: Cannot read properties of null (reading 'save')" });
  await app.goto("/");
  await app.getByRole("button", { name: "Edit" }).click();
  await app.getByRole("button", { name: "Save" }).click();

  expect(await app.sightings(), "the bug is still there").toEqual([]);
});
