// The page's timers, in a queue that the agent runs without waiting.
//
// A timer is fresh if the present step set it going. The clock moves on for fresh timers only. The
// others, such as a ticking clock or a poll, run as it passes them, once for each move.

import { LONGEST_REACTION_MS } from "../shared.js";
import { advanceTo, catchUp, clock, now } from "./clock.js";
import { apply, floor, max, realNow, soon, wrap } from "./natives.js";

/**
 * @typedef {object} Timer
 * @property {number} id
 * @property {"timeout" | "interval" | "frame" | "idle"} kind
 * @property {Function} callback
 * @property {unknown[]} args
 * @property {number} delay
 * @property {number} due
 * @property {number} depth How many timers led to it, one setting the next.
 * @property {boolean} fresh
 * @property {number} [ranIn] The start of the last step in which an interval ran.
 */

/** No chain of fresh timers moves the clock further than this in one step. */
const HORIZON_MS = 3000;
const FRAME_MS = 16;
const IDLE_BUDGET_MS = 50;
const realTimeout = setTimeout.bind(window);
const realFrame = requestAnimationFrame.bind(window);
// biome-ignore lint/security/noGlobalEval: setTimeout takes a string of code, so its stand-in must too
const evaluateGlobally = eval;

/** @type {Map<number, Timer>} */
const timers = new Map();
let lastTimerId = 0;
/** @type {Timer | null} The timer whose turn of the event loop this is. */
let running = null;
let stepStart = 0;
let stepEnd = 0;
/** Counts the returns to the virtual clock, each of which voids the real timers. */
let realClockPeriods = 0;

/** @param {number} least The time that passes in this step even if nothing asks for it. */
export function beginStep(least) {
  stepStart = now();
  stepEnd = stepStart + least;
}

export function endStep() {
  if (SETTINGS.virtual && !clock.virtual) {
    now();
    clock.virtual = true;
    realClockPeriods++;
  }
  advanceTo(stepEnd);
  catchUp();
  timers.forEach((timer) => {
    timer.fresh = false;
  });
}

export function hasTimers() {
  return timers.size > 0;
}

/** Milliseconds until `runTimer` has something to run in this step, or null if it never will. */
export function nextTimerIn() {
  running = null;
  const time = nextStop();
  return time === null ? null : max(0, time - clock.elapsed);
}

export function runTimer() {
  advanceTo(nextStop() ?? 0);
  const first = earliest(() => true);
  if (!first || first.due > clock.elapsed) return false;
  running = first;
  // A microtask runs on an empty stack, so the page's exceptions are uncaught just as they would be.
  soon(() => fire(first));
  return !first.fresh;
}

/**
 * Runs the next timer that this step's input has set going, if it is due so soon.
 * @param {number} milliseconds
 * @returns {number | null} How far the clock moved for it.
 */
export function runTimerWithin(milliseconds) {
  const start = clock.elapsed;
  const first = earliest((timer) => timer.fresh && timer.due <= start + milliseconds);
  running = first;
  if (!first) return null;
  advanceTo(first.due);
  soon(() => fire(first));
  return clock.elapsed - start;
}

/** Lasts until the page is next read. */
export function useRealClock() {
  if (!clock.virtual) return;
  clock.virtual = false;
  clock.realMark = realNow();
  timers.forEach(armRealTimer);
}

function nextStop() {
  const limit = stepStart + HORIZON_MS;
  const fresh = earliest((timer) => timer.fresh && timer.delay <= LONGEST_REACTION_MS && timer.due <= limit);
  if (!clock.virtual) return fresh && now() <= limit ? max(fresh.due, clock.elapsed + 1) : null;
  const first = earliest(() => true);
  if (!first) return null;
  if (first.due <= clock.elapsed && clock.elapsed <= limit) return clock.elapsed;
  if (fresh) return fresh.due;
  return first.due <= stepEnd && clock.elapsed < stepEnd ? stepEnd : null;
}

/** @param {(timer: Timer) => boolean} wanted */
function earliest(wanted) {
  let best = /** @type {Timer | null} */ (null);
  timers.forEach((timer) => {
    if ((!best || timer.due < best.due) && wanted(timer)) best = timer;
  });
  return best;
}

/** @param {Timer} timer */
function fire(timer) {
  if (!timers.delete(timer.id)) return;
  if (timer.kind === "interval") enqueue({ ...timer, depth: timer.depth + 1, ranIn: stepStart });
  let budget = IDLE_BUDGET_MS;
  const idleDeadline = { didTimeout: false, timeRemaining: () => max(0, budget--) };
  const args = timer.kind === "frame" ? [now()] : timer.kind === "idle" ? [idleDeadline] : timer.args;
  apply(timer.callback, window, args);
}

/** @param {Timer} timer */
function enqueue(timer) {
  // As in HTML, nested timers take at least 4 ms. That also makes an endless chain reach the horizon.
  const delay = timer.depth > 5 ? max(4, timer.delay) : timer.delay;
  timer.due = timer.kind === "frame" ? (floor(now() / FRAME_MS) + 1) * FRAME_MS : now() + delay;
  timers.set(timer.id, timer);
  if (!clock.virtual) armRealTimer(timer);
}

/** @param {Timer} timer */
function armRealTimer(timer) {
  const period = realClockPeriods;
  const run = () => {
    if (period !== realClockPeriods || timers.get(timer.id) !== timer) return;
    running = timer;
    try {
      fire(timer);
    } finally {
      running = null;
    }
  };
  if (timer.kind === "frame") realFrame(run);
  else realTimeout(run, max(0, timer.due - now()));
}

/**
 * An interval's first run in a step may find what the action changed, as an autosave's does.
 * @param {Timer} timer
 */
function mayNoticeAction(timer) {
  return timer.kind === "interval" && timer.ranIn !== stepStart;
}

export function installTimers() {
  /** @type {[Timer["kind"], string, string][]} */
  const kinds = [
    ["timeout", "setTimeout", "clearTimeout"],
    ["interval", "setInterval", "clearInterval"],
    ["frame", "requestAnimationFrame", "cancelAnimationFrame"],
    ["idle", "requestIdleCallback", "cancelIdleCallback"],
  ];
  /** @param {Timer["kind"]} kind */
  const family = (kind) => (kind === "interval" ? "timeout" : kind);
  for (const [kind, set, clear] of kinds) {
    const timed = family(kind) === "timeout";
    wrap(window, set, (original, _, args) => {
      const handler = args[0];
      if (typeof handler !== "function" && !timed) return apply(original, window, args);
      enqueue({
        id: ++lastTimerId,
        kind,
        callback: typeof handler === "function" ? handler : () => evaluateGlobally(`${handler}`),
        args: args.slice(2),
        delay: timed ? max(0, args[1] | 0) : kind === "idle" ? FRAME_MS : 0,
        due: 0,
        depth: running ? running.depth + 1 : 0,
        fresh: !running || running.fresh || (kind === "timeout" && mayNoticeAction(running)),
      });
      return lastTimerId;
    });
    wrap(window, clear, (_original, _, args) => {
      const timer = timers.get(args[0] | 0);
      if (timer && family(timer.kind) === family(kind)) timers.delete(timer.id);
    });
  }
}
