// Decides what an app is made of. The same number gives the same app, in every release.

(() => {
  const NOUNS = `invoice ticket recipe booking parcel contact album lesson device report coupon route
    project plant match patient order shelf story vehicle tenant survey sample badge`.split(/\s+/);
  const ADJECTIVES = `amber brisk calm dusty eager faint grand hollow idle jolly keen lunar mellow noble
    olive plain quiet rapid silent tidy urban vivid warm young`.split(/\s+/);
  const TOOLS = `Rotate Merge Split Archive Pin Share Compare Lock Mirror Rank Group Refresh Duplicate
    Highlight Shuffle Convert`.split(/\s+/);
  const COMMITS = ["Save", "Submit", "Create", "Apply", "Send", "Confirm", "Go on", "Put it in"];
  const ASIDES = ["About", "Help", "Privacy", "Terms", "Imprint", "Careers", "Press", "Status"];
  /** @type {[string, FieldKind][]} */
  const FIELDS = [
    ["Name", "text"],
    ["Title", "text"],
    ["City", "text"],
    ["Email", "email"],
    ["Amount", "number"],
    ["Quantity", "number"],
    ["Due date", "date"],
    ["Category", "select"],
    ["Priority", "select"],
    ["I accept the terms", "checkbox"],
    ["Notes", "textarea"],
  ];
  /** @type {WidgetKind[]} */
  const LEAVES = ["list", "list", "form", "form", "wizard", "menu", "toolbar", "search"];
  /** @type {WidgetKind[]} */
  const HOLDERS = ["dialog", "dialog", "tabs", "folds", "login"];
  /** @type {WidgetKind[]} They offer much, and lead to nothing. */
  const TRAPS = ["pager", "calendar", "idle"];
  const DEEPEST = 2;

  /** @param {number} number */
  function plan(number) {
    const draw = seededRandom(number);
    /** @type {{widget: WidgetPlan, path: string}[]} */
    const all = [];

    /** @returns {FieldPlan[]} */
    const fields = (/** @type {number} */ count) =>
      draw.some(FIELDS, count).map(([label, kind]) => ({
        label,
        kind,
        required: draw.one(/** @type {const} */ (["marked", "marked", "silently", "no"])),
      }));

    /** @returns {WidgetPlan} */
    function widget(/** @type {string} */ around, /** @type {number} */ depth) {
      const kinds = depth < DEEPEST ? [LEAVES, LEAVES, HOLDERS, HOLDERS, TRAPS] : [LEAVES, LEAVES, TRAPS];
      const [kind, noun] = [draw.one(draw.one(kinds)), draw.one(NOUNS)];
      const path = `${around} > ${noun} ${kind}`;
      const names = draw.some(
        TOOLS,
        kind === "tabs" || kind === "folds" ? draw.between(2, 3) : draw.between(3, 8),
      );
      const holds = { tabs: names.length, folds: names.length, dialog: 1, login: 2 }[
        /** @type {string} */ (kind)
      ];
      const made = {
        kind,
        noun,
        names,
        make: draw.one(/** @type {const} */ (["button", "button", "link", "span"])),
        commit: draw.one(COMMITS),
        fields: fields(kind === "wizard" ? draw.between(3, 6) : draw.between(1, 5)),
        inner: Array.from({ length: holds ?? 0 }, () => widget(path, depth + 1)),
      };
      all.push({ widget: made, path });
      return made;
    }

    const pages = draw.some(NOUNS, draw.between(2, 5)).map((noun) => ({
      name: `${noun}s`,
      widgets: Array.from({ length: draw.between(1, 2) }, () => widget(`${noun}s`, 0)),
    }));
    const hosts = draw.some(
      all.filter(({ widget }) => !TRAPS.includes(widget.kind)),
      draw.between(3, 6),
    );
    const adjectives = draw.some(ADJECTIVES, hosts.length);
    const faults = hosts.map(({ widget, path }, index) => {
      const spot = draw.one(spotsOf(widget));
      const kind = draw.one(/** @type {const} */ (["exception", "exception", "rejection"]));
      widget.fault = { name: `${adjectives[index]} ${widget.noun}`, kind, where: `${path}: ${spot}`, spot };
      return widget.fault;
    });
    return {
      title: `The ${draw.one(ADJECTIVES)} ${draw.one(NOUNS)}`,
      hasSideBar: draw.between(0, 1) === 1,
      hasBanner: draw.between(0, 2) === 0,
      asides: draw.some(ASIDES, draw.between(0, ASIDES.length)),
      pages,
      faults,
    };
  }

  /**
   * The spots at which `widgets.js` calls `reach`.
   * @param {WidgetPlan} widget
   */
  function spotsOf({ kind, names }) {
    if (kind === "list") return ["add", "tick", "rename", "remove", "remove the last"];
    if (kind === "form") return ["submit", "submit", "undo"];
    if (kind === "wizard") return ["finish", "finish", "go back"];
    if (kind === "dialog") return ["open", "close"];
    if (kind === "login") return ["log in"];
    if (kind === "search") return ["search", "open a result"];
    return names;
  }

  /** @param {number} seed */
  function seededRandom(seed) {
    let state = BigInt(seed);
    /** @param {number} low @param {number} high */
    const between = (low, high) => {
      // A linear congruential generator with Knuth's constants, of which the high bits are good.
      for (let round = 0; round < 2; round++)
        state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
      return low + (Number(state >> 33n) % (high - low + 1));
    };
    return {
      between,
      /** @type {<T>(items: readonly T[]) => T} */
      one: (items) => items[between(0, items.length - 1)],
      /** @type {<T>(items: readonly T[], count: number) => T[]} */
      some(items, count) {
        const left = [...items];
        return items.slice(0, count).flatMap(() => left.splice(between(0, left.length - 1), 1));
      },
    };
  }

  Object.assign(globalThis, { generator: { plan } });
})();
