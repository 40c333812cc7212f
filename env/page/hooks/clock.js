// What time the page thinks it is.

import { apply, construct, floor, listen, max, NativeProxy, realNow, wrap, wrapGetter } from "./natives.js";

const NativeDate = Date;
const realDateNow = Date.now;
/** So many reads with no move of the clock are a loop that waits for it, and real time must flow. */
const READS_OF_A_BUSY_WAIT = 20000;
const INPUT_EVENTS = ["pointerdown", "pointerup", "click", "keydown", "keyup", "input"];

export const clock = {
  virtual: SETTINGS.virtual,
  /** Milliseconds since the document began, as of `realMark`. */
  elapsed: 0,
  realMark: 0,
  /** The date at which `elapsed` was 0. */
  origin: SETTINGS.startTime ?? realDateNow() - (SETTINGS.virtual ? 0 : realNow()),
  reads: 0,
};

export function now() {
  if (clock.virtual && ++clock.reads <= READS_OF_A_BUSY_WAIT) {
    if (clock.reads === READS_OF_A_BUSY_WAIT) clock.realMark = realNow();
    return clock.elapsed;
  }
  const real = realNow();
  clock.elapsed += real - clock.realMark;
  clock.realMark = real;
  return clock.elapsed;
}

/** @param {number} time */
export function advanceTo(time) {
  if (!clock.virtual) return;
  clock.elapsed = max(clock.elapsed, time);
  clock.reads = 0;
}

/** Keeps the date from falling behind the server's while the agent thinks. */
export function catchUp() {
  if (SETTINGS.startTime === null) clock.origin = max(clock.origin, realDateNow() - now());
}

export function rewind() {
  if (!clock.virtual) return;
  clock.elapsed = clock.reads = 0;
  clock.origin = SETTINGS.startTime ?? realDateNow();
}

export function installClock() {
  if (!SETTINGS.virtual && SETTINGS.startTime === null) return;
  const dateNow = () => floor(clock.origin + now());
  wrap(NativeDate, "now", dateNow);
  window.Date = NativeDate.prototype.constructor = new NativeProxy(NativeDate, {
    construct: (target, args, newTarget) => construct(target, args.length ? args : [dateNow()], newTarget),
    apply: () => new NativeDate(dateNow()).toString(),
  });
  if (!SETTINGS.virtual) return;

  wrap(Performance.prototype, "now", now);
  // Frameworks ignore an event that seems no younger than its listener, so events must be stamped by
  // this clock, and input must move it.
  /** @type {WeakMap<Event, number>} */
  const stamps = new WeakMap();
  wrapGetter(Event.prototype, "timeStamp", (original, event) => {
    apply(original, event, []);
    if (!stamps.has(event)) stamps.set(event, now());
    return stamps.get(event);
  });
  for (const type of INPUT_EVENTS) listen(window, type, () => advanceTo(clock.elapsed + 1));
}
