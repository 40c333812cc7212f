// The same flow as a Playwright script, with role locators and the ten seconds that a scenario's step has.

import { chromium } from "@playwright/test";

const [url, executablePath, bookings, variant] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(10_000);
  /** @param {string} name */
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  // This variant's author knows which popups will come.
  if (variant === "playwright-with-handler") {
    const refusal = page.getByRole("button", { name: /^(No thanks|×|Not now|Accept)$/ });
    await page.addLocatorHandler(refusal, () => refusal.click());
  }
  await page.goto(url);
  for (const [index, { boat, email, berth, notes }] of JSON.parse(bookings).entries()) {
    await press("New booking");
    await page.getByLabel("Boat").fill(boat);
    await page.getByLabel("Email").fill(email);
    await page.getByLabel("Berth").selectOption(berth);
    await press("Next");
    await page.getByLabel("Shore power").check();
    await page.getByLabel("Notes").fill(notes);
    await press("Book");
    await page.getByText(`Booking ${index + 1} is saved`).waitFor();
    await press("Back to the list");
  }
} catch (error) {
  const isCovered = `${error}`.includes("intercepts pointer events");
  console.log(isCovered ? "a popup intercepts the click" : `${error}`.split("\n")[0]);
  process.exitCode = 1;
} finally {
  await browser.close();
}
