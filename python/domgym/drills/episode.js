// Starts and ends a drill's episodes through the globals that a MiniWoB++ page has.

/** @typedef {(page: HTMLElement) => string} Drill Builds a page, and returns its goal. */

/** @type {Record<string, Drill>} */
const drills = {};
let randomState = 0;

function random() {
  randomState = (Math.imul(randomState, 1664525) + 1013904223) >>> 0;
  return (Math.imul(randomState ^ (randomState >>> 15), 0x85ebca6b) >>> 0) / 2 ** 32;
}

/** @type {(least: number, most: number) => number} */
const between = (least, most) => least + Math.floor(random() * (most - least + 1));

/** @type {<T>(all: T[], count: number) => T[]} */
const some = (all, count) => {
  const left = [...all];
  return Array.from({ length: count }).flatMap(() => left.splice(between(0, left.length - 1), 1));
};

/** @type {<T>(all: T[]) => T} */
const oneOf = (all) => all[between(0, all.length - 1)];

/** @type {(choices: string) => string} One of the wordings between bars. */
const say = (choices) => oneOf(choices.split("|"));

/** @type {(text: string) => string} */
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(text: string) => string} */
const maybeQuoted = (text) => (random() < 0.5 ? `"${text}"` : text);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 */
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {boolean} isSolved */
function finish(isSolved, failure = -1) {
  Object.assign(window, { WOB_DONE_GLOBAL: true, WOB_RAW_REWARD_GLOBAL: isSolved ? 1 : failure });
}

/**
 * Adds the button that has the page judged, and returns the end of the goal, which may not mention it.
 * @param {HTMLElement} page
 * @param {() => boolean} isSolved
 */
function addCommit(page, isSolved) {
  const name = say("Submit|Submit|Save|Apply|Send|Confirm|Done|OK|Continue");
  const buttons = [make("button", { onclick: () => finish(isSolved()) }, name)];
  if (random() < 0.2) buttons.push(make("button", { onclick: () => finish(false) }, say("Cancel|Back|Help")));
  page.append(make("p", {}, ...some(buttons, 2)));
  const press = `${say("press|click|hit|use")} ${maybeQuoted(name)}`;
  return say(`.| and ${press}.|, then ${press}.|. ${capital(press)} ${say("afterwards|at the end")}.`);
}

{
  let goal = "";
  /** @param {number} seed */
  const seedrandom = (seed) => {
    randomState = (seed % 2 ** 32) ^ Math.floor(seed / 2 ** 32);
    // Neighbouring seeds would otherwise begin alike.
    randomState = Math.floor(random() * 2 ** 32);
  };
  const startEpisodeReal = () => {
    Object.assign(window, { WOB_DONE_GLOBAL: false, WOB_RAW_REWARD_GLOBAL: 0 });
    const size = `width: ${oneOf([160, 200, 300, 440])}px; font-size: ${between(10, 13)}px`;
    const page = make("div", { style: `${size}; margin-top: ${between(0, 55)}px` });
    document.body.replaceChildren(page);
    goal = capital(drills[location.search.slice(1)](page));
  };
  Object.assign(Math, { seedrandom });
  Object.assign(window, { core: { startEpisodeReal, getUtterance: () => goal, clearTimer() {} } });
}
