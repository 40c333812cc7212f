// The referee's look at the elements that Chromium's accessibility tree calls controls. It shares no
// code with the env, and runs in a world of its own.

/**
 * @param {Node[]} nodes
 * @returns {{boxes: number[][], href: string, uncovered: boolean, markup: string}[]}
 */
// biome-ignore lint/correctness/noUnusedVariables: referee.py calls it
function examine(...nodes) {
  /** @param {any} node @returns {Element | null} */
  const around = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host ?? null;

  /** @param {Element | null} element */
  const lineage = (element) => {
    const all = [];
    for (; element; element = around(element)) all.push(element);
    return all;
  };

  /** @param {Element} element */
  const boxesOf = (element) => {
    const content = new Range();
    content.selectNodeContents(element);
    return [element.getBoundingClientRect(), content.getBoundingClientRect()];
  };

  /** Whether a click in the middle of one of its lines would reach it. @param {Element} element */
  const takesClick = (element) =>
    [...element.getClientRects(), ...boxesOf(element)].some(({ x, y, width, height }) => {
      if (width <= 2 && height <= 2) return false;
      const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
      return lineage(root.elementFromPoint(x + width / 2, y + height / 2)).includes(element);
    });

  /** The same after scrolling as a person can, which is then undone. @param {Element} element */
  const takesClickOnceShown = (element) => {
    const panes = lineage(element).map((pane) => ({ pane, left: pane.scrollLeft, top: pane.scrollTop }));
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    for (const { pane, left, top } of panes) {
      if (getComputedStyle(pane).overflow === "hidden") pane.scrollTo({ left, top, behavior: "instant" });
    }
    const takes = takesClick(element);
    for (const { pane, left, top } of panes) pane.scrollTo({ left, top, behavior: "instant" });
    return takes;
  };

  return nodes.map((node) => {
    const own = /** @type {Element} */ (node instanceof Element ? node : around(node));
    const element = /** @type {HTMLInputElement} */ (own.closest("select") ?? own);
    // A box to tick, or a file input, may be hidden behind a label that does its work.
    const faces = [element, ...(/^(checkbox|radio|file)$/.test(element.type) ? (element.labels ?? []) : [])];
    const action = element.type === "submit" && element.form ? element.form.getAttribute("action") : null;
    const target = element.localName === "a" ? element.getAttribute("href") : action;
    return {
      boxes: faces.flatMap(boxesOf).map(({ x, y, width, height }) => [x, y, width, height]),
      href: target === null ? "" : (URL.parse(target, document.baseURI)?.href ?? target),
      uncovered: faces.some((face) => takesClick(face) || takesClickOnceShown(face)),
      markup: /** @type {Element} */ (element.cloneNode()).outerHTML.slice(0, 200),
    };
  });
}
