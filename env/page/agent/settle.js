// Lets the page finish reacting. The network is the driver's to watch, so the loop hands back to it
// before it moves the clock far: a time-out must not fire while its request is on the way.

import { LONGEST_REACTION_MS } from "../shared.js";
import { ask, notifyDriver } from "./bridge.js";
import { changes, noteMessages, watchChanges } from "./changes.js";

/** How far the clock may move before the driver has looked at the network again. */
const UNCHECKED_MS = 50;
/** The real time after which the loop reports back, so that the driver can tell slow from frozen. */
const CALL_MS = 500;
const ASK_AGAIN_MS = 3;
/** A frame may have to wait for that of another env, which gets up to a second. */
const FRAME_MS = 2500;
/** The same once a frame of this tab has failed to end, after which no other may come. */
const STUCK_FRAME_MS = 40;
const MOST_FRAMES = 8;
const MOST_TIMERS_WITHIN_INPUT = 64;
/** On the real clock, how long input waits for a frame that a busy machine holds up. */
const LATE_FRAME_MS = 200;
const MOST_EVENT_TURNS = 500;
/** A page that never stops sending requests, which the driver may have ceased to await, is still read. */
const MOST_HAND_OVERS = 8;
/** Transitions of these change no layout and seldom lead to anything, so no frame is awaited. */
const PAINT_ONLY = /color|shadow|outline|fill|stroke|background|filter|text-decoration/;

let frameLimit = FRAME_MS;
let framesLeft = 0;
let eventTurnsLeft = 0;
let handOversLeft = 0;

/** @param {SettleRequest} request */
export function beginSettling({ step, least, mayWrite, isFrameStuck }) {
  frameLimit = isFrameStuck ? STUCK_FRAME_MS : FRAME_MS;
  framesLeft = MOST_FRAMES;
  eventTurnsLeft = MOST_EVENT_TURNS;
  handOversLeft = MOST_HAND_OVERS;
  ask("beginStep", { step, least, mayWrite });
}

/**
 * @param {boolean} networkIdle Whether the driver has just seen that no request is open.
 * @param {boolean} followsInput Whether the driver has yet to see the requests that the input made.
 * @returns {Promise<{pending: string | null, worked: boolean}>} What is left, and if anything ran.
 */
export async function settle(networkIdle, followsInput) {
  watchChanges();
  const deadline = performance.now() + CALL_MS;
  let worked = false;
  let moved = 0;
  // Where scripts are forbidden no task ever runs, and nothing can be pending.
  for (let status = ask("status"), first = true; status; status = ask("status"), first = false) {
    changes.inBackground = false;
    changes.needsFrame ||= status.awaitsFrame || (status.observes && changes.undrawn);
    const { busy, next } = status;
    if (performance.now() > deadline) return { pending: busy ?? "timers", worked };
    // To draw and read the page now would only hold up the answer that changes it.
    if (status.hasRequested && (followsInput || !first) && handOversLeft-- > 0)
      return { pending: "requests", worked };
    if (first) {
      await nextTurn();
      continue;
    }
    if (busy) {
      await pause(1);
    } else if (status.hadEvent && eventTurnsLeft-- > 0) {
      await nextTurn();
    } else if ((next === null || next > UNCHECKED_MS) && (await draw(status.virtual))) {
      await nextTurn();
    } else if (next === null) {
      break;
    } else if (!status.virtual) {
      noteMessages();
      await pause(Math.min(next, UNCHECKED_MS));
    } else {
      const cleared = networkIdle && !worked;
      moved += cleared ? 0 : next;
      if (moved > UNCHECKED_MS) return { pending: "timers", worked };
      if (next > UNCHECKED_MS) noteMessages();
      changes.inBackground = ask("runTimer") ?? false;
      await nextTurn();
    }
    worked = true;
  }
  return { pending: null, worked };
}

/**
 * Lets a little of the page's time pass between two keys, or two moves of the pointer.
 * @param {number} milliseconds
 * @param {boolean} inFull Whether the clock moves on past the last timer, for a page that times a gesture.
 */
export async function passTime(milliseconds, inFull = false) {
  const virtual = ask("isClockVirtual");
  // Where scripts are forbidden, no wait would end.
  if (virtual === undefined) return;
  if (!virtual) await pause(milliseconds).then(() => nextFrame(LATE_FRAME_MS));
  await nextTurn();
  let left = milliseconds;
  for (let count = 0; virtual && count < MOST_TIMERS_WITHIN_INPUT; count++) {
    const moved = ask("runTimerWithin", left);
    if (typeof moved !== "number") break;
    left -= moved;
    await nextTurn();
  }
  if (virtual && inFull) ask("advanceClock", left);
}

/**
 * Ends the running animations, and draws a frame if anything waits for one.
 * @param {boolean} virtual
 * @returns {Promise<boolean>} Whether the page may have more to do now.
 */
async function draw(virtual) {
  if (framesLeft <= 0) return false;
  for (const animation of [document, ...changes.shadowRoots].flatMap((root) => root.getAnimations())) {
    const left = Number(animation.effect?.getComputedTiming().endTime) - Number(animation.currentTime);
    if (animation.playState !== "running" || !animation.playbackRate || !(left <= LONGEST_REACTION_MS))
      continue;
    if (animation instanceof CSSTransition && PAINT_ONLY.test(animation.transitionProperty)) continue;
    noteMessages();
    if (virtual) animation.finish();
    else await Promise.race([animation.finished.catch(() => {}), pause(Math.min(left, CALL_MS))]);
    changes.needsFrame = true;
  }
  if (!changes.needsFrame) return false;
  changes.needsFrame = changes.undrawn = false;
  framesLeft--;
  // Frames that are hidden or far off screen are never drawn.
  if (innerWidth > 0) await nextFrame(window === top ? frameLimit : 40);
  return true;
}

/** @param {number} timeout */
async function nextFrame(timeout) {
  let asking = 0;
  await within(timeout, (done) => {
    requestAnimationFrame(done);
    // The driver's frame can pass before the browser has heard that this page wants one.
    if (notifyDriver("draw")) asking = setInterval(notifyDriver, ASK_AGAIN_MS, "draw");
  });
  clearInterval(asking);
}

/** Resolves once the tasks that are queued now, and those that they queue, have run. */
function nextTurn() {
  return within(20, (done) =>
    /** @type {any} */ (window).scheduler.postTask(done, { priority: "background" }),
  );
}

/** @param {number} milliseconds */
function pause(milliseconds) {
  return within(milliseconds, () => {});
}

/**
 * @param {number} milliseconds
 * @param {(done: () => void) => void} start
 * @returns {Promise<void>}
 */
export function within(milliseconds, start) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds);
    start(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}
