// Runs in an isolated world, out of the page's reach, and carries out the driver's calls.

import { aim, aimThrough, choose, focus, nextKeys, scroll } from "./act.js";
import { arrived, hasArrived } from "./arrival.js";
import { ask, notifyDriver } from "./bridge.js";
import { forgetChanges } from "./changes.js";
import { subjectOf } from "./controls.js";
import { adoptRoot, findPossibleHosts, possibleHosts } from "./declared.js";
import { clickInPage, typeInPage } from "./dispatch.js";
import { matchSelector, measureDistances, readLabelled, readTables, readTexts } from "./extract.js";
import { frameIds } from "./frames.js";
import { addKnownRules, takeNewRules } from "./hover.js";
import { forgetOverlays } from "./overlays.js";
import { followPerson } from "./person.js";
import { drawsNothing } from "./pictures.js";
import { lastRead, readPage } from "./read.js";
import { beginSettling, passTime, settle } from "./settle.js";
import { boxesOfSpans, matrixOfFrame, textsInView } from "./shown.js";
import { awaitTap, noteLongPress, visibleArea } from "./touch.js";

const LONGEST_RAW_TEXT = 200000;

let lastStep = -1;

/** @param {{acted: boolean}} request */
function read({ acted }) {
  arrived.clear();
  return {
    ...readPage(acted, ask("endStep")),
    possibleHosts: findPossibleHosts(),
    hoverRules: takeNewRules(),
  };
}

const calls = {
  aim,
  aimThrough,
  awaitTap,
  boxesOfSpans,
  choose,
  clickInPage,
  drawsNothing,
  focus,
  followPerson,
  matchSelector,
  matrixOfFrame,
  measureDistances,
  nextKeys,
  readLabelled,
  readTables,
  readTexts,
  scroll,
  textsInView,
  typeInPage,
  visibleArea,
  read,
  emptyTab() {
    sessionStorage.clear();
    window.name = "";
    return null;
  },
  /** @param {{handle: number}} request */
  longPress({ handle }) {
    const aimed = aim({ handle, scroll: false });
    if (!("obstacle" in aimed)) noteLongPress(aimed);
    return {};
  },

  hasTimers: () => ask("hasTimers") ?? false,
  /** @param {{milliseconds: number, inFull?: boolean}} request */
  passTime: ({ milliseconds, inFull }) => passTime(milliseconds, inFull).then(() => null),
  /**
   * Makes the `first` call, settles and, if asked and nothing is pending, reads: all in one round trip.
   * @param {SettleRequest} request
   * @returns {Promise<object>}
   */
  async settle(request) {
    if (request.after && !(await hasArrived(request.after))) return { pending: "the input", worked: false };
    if (request.hoverRules) addKnownRules(request.hoverRules);
    let first = request.first && runCall(...request.first);
    if (first instanceof Promise) first = await first;
    if (request.step !== lastStep) beginSettling(request);
    lastStep = request.step;
    const settled = await settle(request.networkIdle, request.after !== null);
    if (!request.thenRead || settled.pending) return { ...settled, first };
    if (request.announcesRead) notifyDriver("read");
    return { ...settled, first, reading: read(request) };
  },
  /** @param {{seed: number, fresh: boolean}} request */
  startTask(request) {
    lastStep = -1;
    forgetOverlays();
    forgetChanges();
    return ask("startTask", request) ?? false;
  },
  useRealClock: () => ask("useRealClock") ?? null,
};

/**
 * @param {string} name
 * @param {unknown} argument
 * @returns {unknown}
 */
function runCall(name, argument) {
  return /** @type {any} */ (calls)[name](argument);
}

// Cuts short a document that is no page, such as a long JSON answer. To lay out megabytes of it would
// take the browser gigabytes and many seconds.
function limitRawDocument() {
  if (/html|svg|^(image|audio|video)|pdf/.test(document.contentType)) return;
  const observer = new MutationObserver(() => {
    const root = document.documentElement;
    const text = root?.textContent ?? "";
    if (text.length <= LONGEST_RAW_TEXT) return;
    observer.disconnect();
    window.stop();
    (document.querySelector("pre") ?? root).textContent = text.slice(0, LONGEST_RAW_TEXT);
  });
  observer.observe(document, { childList: true, characterData: true, subtree: true });
}

limitRawDocument();

// A frame's or popup's first document can take over the window of the blank one.
/** @type {any} */ (window).domgym ??= {
  /**
   * One string crosses the protocol much faster than a tree of objects.
   * @param {string} name
   * @param {unknown} argument
   */
  call(name, argument) {
    const result = runCall(name, argument);
    return result instanceof Promise ? result.then(JSON.stringify) : JSON.stringify(result);
  },
  /** @param {number} handle */
  element: (handle) => subjectOf(lastRead.controls[handle]),
  possibleHosts: () => possibleHosts.elements,
  adoptRoot,
  /** The hooks seed `Math.random` with it, so a restored page must load with the same. */
  historyAtLoad: history.length,
  /** @param {Element} frame @param {string} id */
  nameFrame: (frame, id) => void frameIds.set(frame, id),
};

// Through `domgym`, so that a window that is taken over keeps its one set of listeners.
/** @type {any} */ (window).domgym.call("followPerson");
