// Seeds, starts and scores a MiniWoB++ page through the globals of its core.js.

const wob = /** @type {any} */ (window);
const HARNESS = "#query, #reward-display, #click-canvas, #sync-task-cover";
/** jQuery UI's widgets keep their state out of reach. */
const WIDGET = ".ui-widget, .ui-draggable, .ui-sortable, .ui-resizable, .hasDatepicker";

/**
 * @typedef {object} Saved
 * @property {any} element
 * @property {Map<string, string>} attributes
 * @property {ChildNode[]} children
 * @property {(string | null)[]} texts
 * @property {unknown} value
 * @property {unknown} checked
 */

/** @type {Saved[] | null} The page's elements as they were before its first episode. */
let initialElements = null;
/** How many handlers they had once that episode had begun. */
let firstHandlers = "";
/** @type {HTMLImageElement[]} Held, so that they stay in memory. */
const pictures = [];

/** @type {PageTask} */
export const pageTask = {
  ignore: HARNESS,

  start(seed) {
    const elements = document.querySelectorAll(`body, body :not(${HARNESS}, :is(${HARNESS}) *)`);
    initialElements = [...elements].map(save);
    for (const src of contentPictures()) pictures.push(Object.assign(new Image(), { src }));
    begin(seed);
    firstHandlers = handlerCounts(initialElements);
  },

  // The page's own restart is twenty times as fast as a load, but leaves something of the last episode
  // behind. So the elements are put back first, and a page whose handlers pile up is loaded again.
  restart(seed) {
    if (!initialElements || document.querySelector(WIDGET) || initialElements.some(holdsPlugin)) return false;
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    for (const { element } of initialElements) {
      if (element.scrollTop || element.scrollLeft) element.scrollTo(0, 0);
    }
    resetFields(initialElements);
    initialElements.forEach(restore);
    begin(seed);
    return handlerCounts(initialElements) === firstHandlers;
  },

  read() {
    if (!initialElements) return null;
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

/**
 * @param {any} element
 * @returns {Saved}
 */
function save(element) {
  const children = [...element.childNodes];
  return {
    element,
    attributes: new Map([...element.attributes].map(({ name, value }) => [name, value])),
    children,
    texts: children.map((child) => child.nodeValue),
    value: element.value,
    checked: element.checked,
  };
}

/**
 * A picture that replaces an element on hover has no size until it has loaded. The first click on it
 * would miss, and those of later episodes would not.
 */
function contentPictures() {
  return [...document.styleSheets]
    .filter((sheet) => !sheet.href)
    .flatMap((sheet) => [...sheet.cssRules])
    .flatMap((rule) => (rule instanceof CSSStyleRule && rule.style.content.match(/(?<=^url\(")[^"]+/)) || []);
}

/**
 * Whether a library keeps an object of its own on the element, which cannot be put back.
 * @param {Saved} saved
 */
function holdsPlugin({ element }) {
  const own = Object.entries(element).filter(([key]) => !key.startsWith("jQuery"));
  const kept = [...own.map(([, value]) => value), ...Object.values(wob.jQuery?.data(element) ?? {})];
  return kept.some((value) => value && typeof value === "object" && !(value instanceof Node));
}

/**
 * Only a form's reset makes a field forget that it was edited. `restore` removes the attribute again.
 * @param {Saved[]} saved
 */
function resetFields(saved) {
  const fields = saved.filter(({ element }) => element.matches("input, textarea, select"));
  if (!fields.length) return;
  const form = document.head.appendChild(
    Object.assign(document.createElement("form"), { id: "domgym-reset" }),
  );
  for (const { element } of fields) element.setAttribute("form", form.id);
  form.reset();
  form.remove();
}

/** @param {Saved} saved */
function restore({ element, attributes, children, texts, value, checked }) {
  for (const name of element.getAttributeNames()) {
    if (!attributes.has(name)) element.removeAttribute(name);
  }
  for (const [name, text] of attributes) {
    if (element.getAttribute(name) !== text) element.setAttribute(name, text);
  }
  const now = element.childNodes;
  if (now.length !== children.length || children.some((child, index) => child !== now[index])) {
    element.replaceChildren(...children);
  }
  children.forEach((child, index) => {
    if (child.nodeValue !== texts[index]) child.nodeValue = texts[index];
  });
  if (element.value !== value) element.value = value;
  if (element.checked !== checked) element.checked = checked;
  if (element instanceof HTMLCanvasElement) element.getContext("2d")?.reset();
}

/** @param {Saved[]} saved */
function handlerCounts(saved) {
  /** @param {object} target */
  const count = (target) => Object.values(wob.jQuery?._data(target, "events") ?? {}).flat().length;
  return [window, document, ...saved.map(({ element }) => element)].map(count).join();
}
