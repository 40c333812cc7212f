// Seeds, starts and scores a MiniWoB++ page through the globals of its core.js.

const wob = /** @type {any} */ (window);
/** @type {Set<Element> | null} The elements that the page had before its first episode. */
let furniture = null;

/** @type {PageTask} */
export const pageTask = {
  ignore: "#query, #reward-display, #click-canvas, #sync-task-cover",

  // Widget libraries keep state out of reach, so pages that use one are loaded again.
  canRestart: () => !wob.jQuery && furniture !== null,

  start(seed) {
    const { core } = wob;
    furniture ??= new Set(document.querySelectorAll("*"));
    for (const element of furniture) {
      if (element.scrollTop || element.scrollLeft) element.scrollTo(0, 0);
    }
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    wob.Math.seedrandom(seed);
    core.setDataMode?.("train");
    core.startEpisodeReal();
    // Virtual time would use up the time limit in a few steps, so steps are limited instead.
    // EP_TIMER stays set, since the page pays only while it is.
    clearTimeout(core.EP_TIMER);
    core.clearTimer();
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
