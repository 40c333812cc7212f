// Runs in an isolated world, out of the page's reach, and carries out the driver's calls.

import { aim, aimThrough, choose, focus, scroll } from "./act.js";
import { drawsNothing } from "./blank.js";
import { ask } from "./bridge.js";
import { forgetChanges } from "./changes.js";
import { subjectOf } from "./controls.js";
import { adoptRoot, findSuspects, suspects } from "./declared.js";
import { clickInPage, typeInPage } from "./dispatch.js";
import { frameIds } from "./frames.js";
import { forgetOverlays } from "./overlays.js";
import { lastRead, readPage } from "./read.js";
import { beginSettling, settle } from "./settle.js";

let lastStep = -1;

/** @param {{acted: boolean}} request */
function read({ acted }) {
  ask("endStep");
  return { ...readPage(acted), suspects: findSuspects() };
}

const calls = {
  aim,
  aimThrough,
  choose,
  clickInPage,
  drawsNothing,
  focus,
  scroll,
  typeInPage,
  read,
  /**
   * Settles and, if asked and nothing is pending, reads in the same round trip.
   * @param {{step: number, least: number, networkIdle: boolean, thenRead: boolean, acted: boolean}} request
   */
  async settle(request) {
    if (request.step !== lastStep) beginSettling(request);
    lastStep = request.step;
    const settled = await settle(request.networkIdle);
    return { ...settled, reading: request.thenRead && !settled.pending ? read(request) : null };
  },
  /** @param {{seed: number, fresh: boolean}} request */
  startTask(request) {
    lastStep = -1;
    forgetOverlays();
    forgetChanges();
    return ask("startTask", request) ?? false;
  },
  readStorage() {
    if (!location.protocol.startsWith("http") || window.origin === "null") return null;
    const items = Object.entries(localStorage).map(([name, value]) => ({ name, value }));
    return { origin: location.origin, localStorage: items };
  },
  useRealClock: () => ask("useRealClock") ?? null,
};

// A frame's or popup's first document can take over the window of the blank one.
/** @type {any} */ (window).domgym ??= {
  /**
   * One string crosses the protocol much faster than a tree of objects.
   * @param {keyof typeof calls} name
   * @param {never} argument
   */
  call(name, argument) {
    const result = calls[name](argument);
    return result instanceof Promise ? result.then(JSON.stringify) : JSON.stringify(result);
  },
  /** @param {number} handle */
  element: (handle) => subjectOf(lastRead.controls[handle]),
  suspects: () => suspects.elements,
  adoptRoot,
  /** @param {Element} frame @param {string} id */
  nameFrame: (frame, id) => void frameIds.set(frame, id),
};
