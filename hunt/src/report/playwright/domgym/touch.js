// Fingers on a touch screen. Playwright itself can only tap.

import { setTimeout as sleep } from "node:timers/promises";

/** Longer than the common libraries wait before they take a touch for a long press. */
export const LONG_PRESS_MS = 1100;
const MOVES = 6;
/** A finger that rests so long before it lifts flings nothing. */
const REST_MS = 60;
const SWIPE_LENGTH = 0.6;
const MARGIN = 4;

/** @typedef {{x: number, y: number}} Point */
/** @typedef {"left" | "right" | "up" | "down" | "in" | "out"} Direction */

/**
 * Puts fingers down, holds them, moves them along a path, and lifts them.
 * @param {import("@playwright/test").Page} page
 * @param {Point[][]} path Each has a point for each finger.
 */
export async function touch(page, path, holdMs = 0) {
  const session = await page.context().newCDPSession(page);
  /** @type {(type: "touchStart" | "touchMove" | "touchEnd", points: Point[]) => Promise<unknown>} */
  const send = (type, points) =>
    session.send("Input.dispatchTouchEvent", { type, touchPoints: points.map((it, id) => ({ ...it, id })) });
  await send("touchStart", path[0]);
  await sleep(holdMs);
  if (holdMs >= LONG_PRESS_MS) await page.evaluate(noteLongPress, path[0][0]);
  for (let leg = 1; leg < path.length; leg++) {
    for (let step = 1; step <= MOVES; step++) {
      /** @type {(from: Point, finger: number) => Point} */
      const between = ({ x, y }, finger) => ({
        x: x + ((path[leg][finger].x - x) * step) / MOVES,
        y: y + ((path[leg][finger].y - y) * step) / MOVES,
      });
      await send("touchMove", path[leg - 1].map(between));
    }
  }
  await sleep(REST_MS);
  await send("touchEnd", []);
  await session.detach();
}

/**
 * A phone asks for a context menu, and makes no click. The browser leaves that out for touches that it is sent.
 * @param {Point} point
 */
function noteLongPress({ x, y }) {
  const lifted = new AbortController();
  /** @param {Event} event */
  const drop = (event) => {
    if (event.type === "pointerdown" || event.type === "keydown") return lifted.abort();
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const init = {
    clientX: x,
    clientY: y,
    pointerType: "touch",
    bubbles: true,
    cancelable: true,
    composed: true,
  };
  document.elementFromPoint(x, y)?.dispatchEvent(new PointerEvent("contextmenu", init));
  for (const type of ["pointerdown", "keydown", "mousedown", "mouseup", "click"])
    addEventListener(type, drop, { capture: true, signal: lifted.signal });
}

/**
 * The path of a swipe that begins at a point, or of a pinch around it.
 * @param {import("@playwright/test").Page} page
 * @param {Point} at
 * @param {Direction} direction
 */
export async function pathOf(page, at, direction) {
  const [width, height] = await page.evaluate(() => [
    visualViewport?.width ?? 0,
    visualViewport?.height ?? 0,
  ]);
  /** @type {(x: number, y: number) => Point} */
  const moved = (x, y) => ({
    x: Math.min(Math.max(at.x + x * width, MARGIN), width - MARGIN),
    y: Math.min(Math.max(at.y + y * height, MARGIN), height - MARGIN),
  });
  const [near, far] = [0.05, 0.25].map((half) => [moved(-half, 0), moved(half, 0)]);
  return {
    left: [[at], [moved(-SWIPE_LENGTH, 0)]],
    right: [[at], [moved(SWIPE_LENGTH, 0)]],
    up: [[at], [moved(0, -SWIPE_LENGTH)]],
    down: [[at], [moved(0, SWIPE_LENGTH)]],
    in: [far, near],
    out: [near, far],
  }[direction];
}
