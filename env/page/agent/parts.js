// Collects, during the walk, what a page's content is made of: runs of text, controls and figures.

const FIGURE_TAG = /^(img|video|canvas|svg|rect|circle|ellipse|polygon|polyline|line|path|image)$/;

export class Parts {
  /** @type {Part[]} In document order. */
  list = [];
  /** @type {Part | null} The run to which the next text belongs. */
  #run = null;

  /**
   * @param {Seen} seen
   * @param {boolean} inline
   * @param {boolean} shown
   */
  enter(seen, inline, shown) {
    this.leave(seen, inline);
    const isFigure =
      FIGURE_TAG.test(seen.tag) || (!inline && !Reflect.get(Node.prototype, "firstChild", seen.element));
    if (seen.role || (shown && isFigure && !seen.owner?.declared))
      this.list.push({ seen, first: null, last: null, index: 0, start: 0, end: 0 });
  }

  /**
   * @param {Seen} seen
   * @param {boolean} inline
   */
  leave(seen, inline) {
    if (!inline || seen.role || seen.message || seen.tag === "label") this.#run = null;
  }

  /**
   * @param {Text} node
   * @param {Seen} seen The element that holds it.
   * @param {number} index Its index there.
   * @param {number} end The number of the walk's text pieces, of which it is the last.
   */
  addText(node, seen, index, end) {
    if (!this.#run) {
      this.#run = { seen, first: node, last: node, index, start: end - 1, end };
      this.list.push(this.#run);
    }
    this.#run.last = node;
    this.#run.end = end;
  }
}
