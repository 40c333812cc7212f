// The actions on one control, given as the explorer gave them. They are named as Playwright's are.

import { setTimeout as sleep } from "node:timers/promises";
import { hearsKeysAndPasting } from "./hooks.js";
import { locate } from "./locate.js";
import { LONG_PRESS_MS, pathOf, touch } from "./touch.js";
import { sampleFor } from "./values.js";
import { widgetKeys } from "./widgets.js";

/** Inputs that take their value from a picker, and not from keys. */
const PICKED_TYPES = /^(date|time|datetime-local|month|week|color)$/;
const SCROLL_FRACTION = 0.8;
/** A quick typist's. */
const KEY_MS = 60;
/** Some lists lift only what is held for a while. */
const HOLD_MS = 300;
/** A drag begins only once the pointer has gone some way. */
const NUDGE = 8;

/** @typedef {import("@playwright/test").Locator} Locator */

export class Control {
  /**
   * @param {import("./app.js").App} app
   * @param {import("./locate.js").Wanted} wanted
   */
  constructor(app, wanted) {
    this.app = app;
    this.wanted = wanted;
  }

  /**
   * Playwright's own locator for the control, as the page is now.
   * @param {number} [timeout]
   */
  locator(timeout) {
    const { values } = this.app;
    const { name, near } = this.wanted;
    const wanted = { ...this.wanted, name: values.within(name), near: near && values.within(near) };
    return locate(this.app, { ...wanted, tags: values.newTags }, timeout);
  }

  /**
   * The control that is like this one but for its name.
   * @param {string} name
   */
  named(name) {
    return new Control(this.app, { ...this.wanted, name });
  }

  /** @param {{button?: "right"}} [options] */
  click(options) {
    if (this.app.hasTouch) return this.#step("tap", async (target) => target.tap(await aim(target)));
    return this.#step("click", async (target) => target.click({ ...options, ...(await aim(target)) }));
  }

  longPress() {
    return this.#step("long-press", async (target) =>
      touch(target.page(), [[await fingerOn(target)]], LONG_PRESS_MS),
    );
  }

  /** @param {"left" | "right" | "up" | "down"} direction */
  swipe(direction) {
    return this.#slide("swipe", direction);
  }

  /** @param {"in" | "out"} direction */
  pinch(direction) {
    return this.#slide("pinch", direction);
  }

  /**
   * @param {string} gesture
   * @param {import("./touch.js").Direction} direction
   */
  #slide(gesture, direction) {
    return this.#step(`${gesture} ${direction} on`, async (target) =>
      touch(target.page(), await pathOf(target.page(), await fingerOn(target), direction)),
    );
  }

  dblclick() {
    return this.#step("double-click", async (target) => {
      const { position } = await aim(target);
      if (this.app.hasTouch) {
        const { x, y } = await pointIn(target, position);
        await this.app.page.touchscreen.tap(x, y);
        return this.app.page.touchscreen.tap(x, y);
      }
      // An `app.js` that was edited and kept may have no conditions.
      if (this.app.conditions?.present !== "slow-connection") return target.dblclick({ position });
      const { mouse } = this.app.page;
      await target.hover({ position });
      for (const clickCount of [1, 2]) {
        await mouse.down({ clickCount });
        await mouse.up({ clickCount });
        await this.app.conditions.awaitClick(clickCount);
      }
    });
  }

  hover() {
    return this.#step("hover over", async (target) => target.hover(await aim(target)));
  }

  /** @param {string[]} keys */
  press(...keys) {
    return this.#step(`press ${keys.join(" ")} in`, async (target) => {
      await target.press(forThisSystem(keys[0]));
      // A key may move the focus, and the next ones follow it.
      await pressAll(this.app.page, keys.slice(1));
    });
  }

  /**
   * Replaces the text, or moves a slider to that number. The last character comes as a key, for pages that
   * listen for keys. Segments, boxes and masks get every character as one.
   * @param {string} recorded
   * @param {{fresh?: boolean}} [options] `fresh` varies a value that the app may take only once.
   */
  fill(recorded, options) {
    return this.#step("type into", async (target) => {
      if (PICKED_TYPES.test((await target.getAttribute("type")) ?? "")) return target.fill(recorded);
      const { values, page } = this.app;
      const text = options?.fresh ? values.renew(recorded) : values.within(recorded);
      await target.focus();
      if (await fillWidget(target, text)) return;
      // A field may hand the focus on, as a search box does to its dialog.
      await page.keyboard.press("ControlOrMeta+A");
      const key = /[!-~]$/.test(text) ? text.slice(-1) : "";
      if (text !== key) await page.keyboard.insertText(text.slice(0, text.length - key.length));
      if (key) await page.keyboard.type(key);
      if (!text) await page.keyboard.press("Delete");
    });
  }

  clear() {
    return this.fill("");
  }

  /**
   * Chooses the option that reads so. Where several may be chosen, it is toggled.
   * @param {string} label
   */
  selectOption(label) {
    return this.#step("choose from", async (target) => {
      const chosen = await target.evaluate((/** @type {HTMLSelectElement} */ select, label) => {
        const options = [...select.options].filter((option) => !option.disabled);
        const read = (/** @type {HTMLOptionElement} */ { label }) => label.replace(/\s+/g, " ").trim();
        const wanted =
          options.find((option) => read(option).slice(0, 120) === label) ??
          options.find((option) => read(option).toLowerCase() === label.toLowerCase());
        const stays = (/** @type {HTMLOptionElement} */ option) => select.multiple && option.selected;
        return (
          wanted && options.filter((it) => (it === wanted) !== stays(it)).map(({ index }) => ({ index }))
        );
      }, this.app.values.within(label));
      if (!chosen)
        throw new Error(`the steps cannot be followed: there is no option ${JSON.stringify(label)}`);
      await target.focus();
      await target.selectOption(chosen);
    });
  }

  /** Gives it a small file of a type that it accepts. */
  upload() {
    return this.#step("upload to", async (target) => {
      const accept = await target.evaluate((element) =>
        (element instanceof HTMLLabelElement ? element.control : element)?.getAttribute("accept"),
      );
      await target.setInputFiles(sampleFor(accept ?? ""));
    });
  }

  /** @param {Control} other */
  dragTo(other) {
    return this.#step("drag", async (target) => {
      const { page } = this.app;
      // A locator counts its matches, and a drag may add a placeholder among them.
      const onto = await (await other.locator()).elementHandle();
      if (this.app.hasTouch) return touch(page, [[await fingerOn(target)], [await pointIn(onto)]], HOLD_MS);
      const { position } = await aim(target);
      await target.hover({ position });
      const from = await pointIn(target, position);
      await page.mouse.down();
      await sleep(HOLD_MS);
      await page.mouse.move(from.x + NUDGE, from.y + NUDGE);
      await nextFrame(page);
      await onto?.evaluate((element) => element.scrollIntoView({ block: "nearest", behavior: "instant" }));
      const to = await pointIn(onto);
      for (const part of [0.5, 0.95, 1]) {
        await page.mouse.move(from.x + (to.x - from.x) * part, from.y + (to.y - from.y) * part);
        await nextFrame(page);
      }
      await page.mouse.up();
    });
  }

  /** @param {"down" | "up"} direction */
  scroll(direction) {
    return this.#step(`scroll ${direction} in`, (target) =>
      target.evaluate(
        (pane, screens) => pane.scrollBy({ top: screens * pane.clientHeight, behavior: "instant" }),
        screensFor(direction),
      ),
    );
  }

  /**
   * @param {string} verb
   * @param {(target: Locator) => Promise<unknown>} act
   */
  #step(verb, act) {
    return this.app.step(`${verb} ${JSON.stringify(this.wanted.name)}`, async () =>
      act(await this.locator()),
    );
  }
}

/**
 * Presses the keys that put `text` into a widget. False if the field is a plain one.
 * @param {Locator} target
 * @param {string} text
 */
async function fillWidget(target, text) {
  const page = target.page();
  const isGuarded = await target.evaluate(hearsKeysAndPasting);
  const batches = await target.evaluateHandle(widgetKeys, { text, isGuarded });
  if (await batches.evaluate((batches) => batches === null)) return false;
  for (;;) {
    await nextFrame(page);
    // The last box of a code often submits it, and the page leaves.
    const keys = await batches.evaluate((batches) => batches?.next().value).catch(() => undefined);
    if (!keys) return true;
    for (const key of keys) await page.keyboard.press(key);
  }
}

/**
 * Lets the page react to a key or a move before the next one comes.
 * @param {import("@playwright/test").Page} page
 */
async function nextFrame(page) {
  await sleep(KEY_MS);
  await page.evaluate(() => new Promise(requestAnimationFrame)).catch(() => {});
}

/**
 * @param {Pick<Locator, "boundingBox"> | null} target
 * @param {{x: number, y: number}} [position] From its corner. By default, its middle.
 */
async function pointIn(target, position) {
  const box = await target?.boundingBox();
  if (!box) throw new Error("the steps cannot be followed: a control left the page during a drag");
  return { x: box.x + (position?.x ?? box.width / 2), y: box.y + (position?.y ?? box.height / 2) };
}

/** @param {Locator} target */
async function fingerOn(target) {
  return pointIn(target, (await aim(target)).position);
}

/**
 * Where to point, if not at the middle: that may be covered, or belong to a control inside this one.
 * @param {Locator} target
 */
async function aim(target) {
  await target.scrollIntoViewIfNeeded();
  const position = await target.evaluate((element) => {
    const box = element.getBoundingClientRect();
    const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
    const parts = [0.5, 0.1, 0.9, 0.3, 0.7];
    const points = parts.flatMap((y) => parts.map((x) => ({ x: x * box.width, y: y * box.height })));
    const index = points.findIndex(({ x, y }) => {
      const hit = root.elementFromPoint(box.x + x, box.y + y);
      const inner = hit?.closest("a[href], button, input, select, textarea");
      return element.contains(hit) && (!inner || inner.contains(element));
    });
    if (index <= 0) return undefined;
    return { x: points[index].x - element.clientLeft, y: points[index].y - element.clientTop };
  });
  return { position };
}

/**
 * @param {import("@playwright/test").Page} page
 * @param {string[]} keys
 */
export async function pressAll(page, keys) {
  for (const key of keys) await page.keyboard.press(forThisSystem(key), { delay: KEY_MS });
}

/**
 * Shortcuts are recorded with Control. A Mac has other keys for the same effects.
 * @param {string} chord
 */
function forThisSystem(chord) {
  if (process.platform !== "darwin" || !chord.includes("Control+") || /\+(Space|Tab)$/.test(chord))
    return chord;
  const modifier = /\+(ArrowLeft|ArrowRight|Backspace|Delete)$/.test(chord) ? "Alt+" : "Meta+";
  return chord.replace("Control+", modifier).replace(/Home$/, "ArrowUp").replace(/End$/, "ArrowDown");
}

/**
 * How far one scroll goes, in heights of what is scrolled.
 * @param {"down" | "up"} direction
 */
export function screensFor(direction) {
  return direction === "down" ? SCROLL_FRACTION : -SCROLL_FRACTION;
}
