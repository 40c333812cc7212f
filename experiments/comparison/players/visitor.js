// `node visitor.js BROWSER URL [LOGIN]`: loads a page twice and touches nothing, or logs in there.
// It prints the cookies that it has then, and the page's text.

import { Tab } from "./tab.js";

/** Long enough for what a page puts off until it is idle. */
const QUIET_MS = 1500;

process.on("uncaughtException", (error) => {
  console.error(error.message);
  process.exit(1);
});

const [browser, url, login] = process.argv.slice(2);
const tab = await Tab.open(browser);
const { page } = tab;
page.setDefaultTimeout(60_000);
await page.goto(url);
if (login) {
  /** @type {{user: string, password: string, submit: string, see: string}} */
  const { user, password, submit, see } = JSON.parse(login);
  page.setDefaultTimeout(20_000);
  // Not every app ties its labels to its fields.
  const form = page.locator("form:has([type=password])").first();
  await form.locator("[type=text], [type=email], input:not([type])").first().fill(user);
  await form.locator("[type=password]").fill(password);
  await form.getByRole("button", { name: submit }).click();
  await page.getByText(see).first().waitFor();
} else {
  await tab.settle(QUIET_MS, 15_000);
  // Leaving a page runs code, and so does coming back to what it has stored.
  await page.reload();
  await tab.settle(QUIET_MS, 15_000);
}
const [cookies, text] = [await page.context().cookies(), await page.innerText("body")];
await new Promise((resolve) => process.stdout.write(JSON.stringify({ cookies, text }), resolve));
await page.context().browser()?.close();
