// `node clicker.js BROWSER URL SEED`: the random clicker that one would write with Playwright.

import { createHash } from "node:crypto";
import { Tab, unlessFrozen, VIEWPORT } from "./tab.js";

const ROLES = ["button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "option", "treeitem"];
const CONTROLS = [
  "a, button, input, select, textarea, summary, label, [onclick], [contenteditable=true], [tabindex='0']",
  ...ROLES.map((role) => `[role=${role}]`),
].join();
const STEPS_OF_A_WALK = 100;
/** @type {Record<string, string | undefined>} */
const VALUES = {
  email: "tester@example.com",
  url: "http://example.com/",
  date: "2024-05-17",
  time: "09:30",
  "datetime-local": "2024-05-17T09:30",
  color: "#336699",
};

const [browser, url, seed] = process.argv.slice(2);
const tab = await Tab.open(browser);
const { page } = tab;
let draws = 0;
const random = () => createHash("sha256").update(`${seed} ${draws++}`).digest().readUInt32BE() / 2 ** 32;

/**
 * Runs in the page: scrolls to a random control that a click would reach, and says what and where it is.
 * @param {any[]} elements
 * @param {number} draw
 */
function pickControl(elements, draw) {
  const usable = elements.filter((element) => {
    const leaves = element.localName === "a" && element.href && element.origin !== location.origin;
    return !element.disabled && (!leaves || element.protocol === "javascript:") && element.checkVisibility();
  });
  for (let rest = draw; usable.length; rest = (rest * 9973) % 1) {
    const [element] = usable.splice(Math.floor(rest * usable.length), 1);
    element.scrollIntoViewIfNeeded();
    const box = element.getBoundingClientRect();
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    if (!element.contains(element.getRootNode().elementFromPoint(x, y))) continue;
    const takesText = element.matches(":read-write, [type=color]");
    return {
      index: elements.indexOf(element),
      type: `${element.type}`,
      options: element.options?.length,
      takesText,
      x,
      y,
    };
  }
  return null;
}

async function step() {
  const draw = random();
  if (draw < 0.03) return page.goBack({ waitUntil: "commit", timeout: 3000 });
  if (draw < 0.05) return page.keyboard.press("Escape");
  // Some controls are plain elements, or parts of a canvas.
  if (draw < 0.15) return page.mouse.click(random() * VIEWPORT.width, random() * VIEWPORT.height);
  // A locator looks into shadow trees too.
  const controls = page.locator(CONTROLS);
  const control = await controls.evaluateAll(pickControl, random());
  if (!control) return page.goto(url);
  const [locator, hurry] = [controls.nth(control.index), { timeout: 500, force: true }];
  if (control.options) return locator.selectOption({ index: Math.floor(random() * control.options) }, hurry);
  if (control.type === "file") {
    return locator.setInputFiles(
      { name: "note.txt", mimeType: "text/plain", buffer: Buffer.from("a note") },
      hurry,
    );
  }
  if (!control.takesText)
    return page.mouse.click(control.x, control.y, { clickCount: random() < 0.1 ? 2 : 1 });
  const number = Math.floor(random() * 100);
  const text = control.type === "number" || random() < 0.3 ? `${number}` : `test${number}`;
  await locator.fill(VALUES[control.type] ?? text, hurry);
  if (random() < 0.5) await page.keyboard.press("Enter");
}

for (let steps = 0; ; steps++) {
  const acting = steps % STEPS_OF_A_WALK && tab.isOn(url) ? step() : page.goto(url);
  // The page may navigate under any call.
  await unlessFrozen(acting.catch(() => {}));
  await tab.settle();
}
