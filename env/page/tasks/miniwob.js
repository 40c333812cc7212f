// Seeds, starts and scores a MiniWoB++ page through the globals of its core.js.

const wob = /** @type {any} */ (window);
const HARNESS = "#query, #reward-display, #click-canvas, #sync-task-cover";
/** jQuery UI's widgets keep their state out of reach. */
const WIDGET = ".ui-widget, .ui-draggable, .ui-sortable, .ui-resizable, .hasDatepicker";

/** @type {Element[] | null} The elements that the page had before its first episode. */
let furniture = null;
/** Their state after the first start, and their text after the latest. */
let firstState = "";
/** @type {string[]} */
let startTexts = [];

/** @type {PageTask} */
export const pageTask = {
  ignore: HARNESS,

  start(seed) {
    furniture = taskElements();
    begin(seed);
    firstState = stateOf(furniture);
    startTexts = furniture.map(ownText);
  },

  // The page's own restart is ten times as fast as a load, but on some pages it leaves something of
  // the last episode behind. So it is tried, and then checked.
  restart(seed) {
    if (!furniture || document.querySelector(WIDGET)) return false;
    const fixed = new Set(furniture);
    const made = taskElements().filter((element) => !fixed.has(element));
    const [oldStartTexts, endTexts] = [startTexts, furniture.map(ownText)];
    for (const element of furniture) {
      if (element.scrollTop || element.scrollLeft) element.scrollTo(0, 0);
    }
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    begin(seed);
    startTexts = furniture.map(ownText);
    const textStayed = startTexts.some(
      (text, index) => text === endTexts[index] && text !== oldStartTexts[index],
    );
    return !textStayed && stateOf(furniture) === firstState && !made.some((element) => element.isConnected);
  },

  read() {
    if (!furniture) return null;
    const utterance = wob.core.getUtterance();
    return {
      goal: typeof utterance === "string" ? utterance : utterance.utterance,
      done: wob.WOB_DONE_GLOBAL,
      reward: wob.WOB_RAW_REWARD_GLOBAL,
    };
  },
};

/** @param {number} seed */
function begin(seed) {
  const { core } = wob;
  wob.Math.seedrandom(seed);
  core.setDataMode?.("train");
  core.startEpisodeReal();
  // Virtual time would use up the time limit in a few steps, so steps are limited instead.
  // EP_TIMER stays set, since the page pays only while it is.
  clearTimeout(core.EP_TIMER);
  core.clearTimer();
}

function taskElements() {
  return [...document.querySelectorAll(`body :not(${HARNESS}, :is(${HARNESS}) *)`)];
}

/** @param {Element[]} elements */
function stateOf(elements) {
  /** @param {any} element */
  const describe = (element) => [
    element.isConnected,
    element.value,
    element.checked,
    Object.values(wob.jQuery?._data(element, "events") ?? {}).flat().length,
    // An emptied `class` or `style` is as good as none.
    [...element.attributes].filter(({ value }) => value).map(({ name, value }) => `${name}=${value}`),
  ];
  return [document.body, ...elements].map(describe).join("\n");
}

/** @param {Element} element */
function ownText(element) {
  return [...element.childNodes].map((node) => (node instanceof Text ? node.data : "")).join("");
}
