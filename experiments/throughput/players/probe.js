// The least that a hand-written loop needs from a page: its controls, and MiniWoB++'s goal and score.
{
  const page = /** @type {any} */ (window);
  const CONTROLS = "a[href], button, input, select, textarea, summary, [role=button], [onclick]";
  const TEXT_TYPES = ["text", "password", "email", "search", "number", "url", "tel", "textarea"];

  /** @type {HTMLElement[]} The controls of the last reading. */
  let elements = [];

  /** @param {any} element */
  const roleOf = (element) => {
    if (element.localName === "a") return "link";
    if (element.localName === "select") return "select";
    if (element.type === "checkbox") return "checkbox";
    return TEXT_TYPES.includes(element.type) ? "textbox" : "button";
  };

  /** The controls that a click would reach now. */
  const readControls = () => {
    elements = [];
    const controls = [];
    for (const element of /** @type {NodeListOf<any>} */ (document.querySelectorAll(CONTROLS))) {
      const box = element.getBoundingClientRect();
      const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
      if (!box.width || element.disabled || !element.contains(document.elementFromPoint(x, y))) continue;
      controls.push({
        index: elements.push(element) - 1,
        role: roleOf(element),
        name: (element.labels?.[0] ?? element).textContent.trim().slice(0, 80),
        value: element.type === "checkbox" ? element.checked : element.value,
        leaves: element.localName === "a" && element.origin !== location.origin && !!element.host,
        x,
        y,
      });
    }
    return controls;
  };

  page.probe = {
    /** @param {number} seed */
    start(seed) {
      page.Math.seedrandom(seed);
      page.core.startEpisodeReal();
      // As in domgym, the time limit and its countdown are off.
      clearTimeout(page.core.EP_TIMER);
      page.core.clearTimer();
    },
    /** @param {number} index */
    focus: (index) => elements[index].focus(),
    readControls,
    readTask: () => ({
      goal: page.core.getUtterance(),
      solved: page.WOB_DONE_GLOBAL && page.WOB_RAW_REWARD_GLOBAL === 1,
      controls: readControls(),
    }),
  };
}
