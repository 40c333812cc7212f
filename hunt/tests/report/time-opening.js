// How long a report takes to open: `node hunt/tests/report/time-opening.js DIR/report.html`.
// DOMGYM_BROWSER names the browser.

import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "@playwright/test";

const OPENINGS = 5;

const file = process.argv[2];
const megabytes = statSync(file).size / 1e6;
const browser = await chromium.launch({ executablePath: process.env.DOMGYM_BROWSER });
const [waited, computed] = [[], []];
for (let opening = 0; opening < OPENINGS; opening++) {
  const page = await browser.newPage();
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  await page.goto(pathToFileURL(file).href);
  await page.evaluate(() => document.querySelector("h1").textContent);
  // The second frame begins when the first has been drawn.
  const frame = () => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
  waited.push((await page.evaluate(frame)) / 1000);
  const { metrics } = await session.send("Performance.getMetrics");
  computed.push(metrics.find(({ name }) => name === "ProcessTime").value);
  await page.close();
}
await browser.close();

const median = (seconds) => seconds.sort((a, b) => a - b)[OPENINGS >> 1].toFixed(2);
console.log(
  `${megabytes.toFixed(1)} MB: drawn after ${median(waited)} s, with ${median(computed)} s of the tab's CPU`,
);
