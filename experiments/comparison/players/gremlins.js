// `node gremlins.js BROWSER URL SEED LIBRARY`: gremlins.js, let loose anew in each page that it comes to.

import { readFileSync } from "node:fs";
import { Tab, unlessFrozen } from "./tab.js";

/** As long as a default horde lasts. Gremlins have no back button, so they then begin again. */
const WALK_MS = 15_000;

const [browser, url, seed, library] = process.argv.slice(2);
// Without the app's own `define` or `module`, which the library would register with.
const source = `(function (define, module, exports) {${readFileSync(library, "utf8")}\n}).call(window)`;
const tab = await Tab.open(browser);
const { page } = tab;

/**
 * Runs in the page, until the time is up.
 * @param {{seed: string, milliseconds: number}} settings
 */
async function unleash({ seed, milliseconds }) {
  const { createHorde, species, strategies, Chance } = /** @type {any} */ (window).gremlins;
  const randomizer = new Chance(seed);
  const controls = () =>
    document.querySelectorAll("a[href], button, input, summary, label, [role], [onclick]");
  let leftAt = Number.NEGATIVE_INFINITY;
  addEventListener("beforeunload", () => {
    leftAt = performance.now();
  });
  /** A click on another link would cancel the navigation that is under way. @param {Element} element */
  const canClick = (element) => {
    const link = element.closest("a");
    return performance.now() > leftAt + 1000 && !(link?.host && link.host !== location.host);
  };
  // Most points of a page are blank, so a second clicker aims at controls.
  const positionSelector = () => {
    const box = controls().length
      ? randomizer.pickone([...controls()]).getBoundingClientRect()
      : new DOMRect();
    return [box.x + box.width / 2, box.y + box.height / 2];
  };
  // One key in 250 would be Enter, and seldom in a field, so a second typer presses only that.
  const targetElement = () =>
    randomizer.pickone([document.body, ...document.querySelectorAll("input:read-write, textarea")]);
  // The marks that they draw would take clicks, and count as changes of the page.
  const showAction = () => {};
  const horde = createHorde({
    randomizer,
    species: [
      species.clicker({ showAction, canClick }),
      species.clicker({ showAction, canClick, positionSelector, clickTypes: ["click"] }),
      species.typer({ showAction, targetElement, keyGenerator: () => 13 }),
      ...["formFiller", "toucher", "scroller", "typer"].map((name) => species[name]({ showAction })),
    ],
    // One of these would stop the horde after ten errors, and another refuses every confirmation.
    mogwais: [],
    strategies: [strategies.distribution({ nb: Number.POSITIVE_INFINITY })],
  });
  let isOver = !controls().length;
  setTimeout(() => {
    isOver = true;
    horde.stop();
  }, milliseconds);
  // A gremlin that throws ends its horde.
  while (!isOver) await horde.unleash().catch(() => {});
}

for (let pages = 0, walkEnds = 0; ; pages++) {
  try {
    if (performance.now() >= walkEnds || !tab.isOn(url)) {
      await page.goto(url);
      walkEnds = performance.now() + WALK_MS;
    }
    await page.waitForLoadState("load", { timeout: 5000 });
    await tab.settle();
    await unlessFrozen(page.evaluate(source));
    const milliseconds = Math.min(walkEnds - performance.now(), WALK_MS / 2);
    const began = performance.now();
    await unlessFrozen(page.evaluate(unleash, { seed: `${seed} ${pages}`, milliseconds }));
    // The page had nothing to use.
    if (performance.now() - began < milliseconds / 2) walkEnds = 0;
  } catch {
    // They have gone to another page.
    await tab.settle();
  }
}
