// Used by both scripts: the hooks in the page's own world, and the agent in an isolated one.

/** The worlds talk by events on `performance`, whose listeners survive `document.open()`. */
export const QUESTION = "domgym-question";
export const ANSWER = "domgym-answer";

/** What an element reacts to. */
export const REACTS = { click: 1, doubleClick: 2, rightClick: 4, hover: 8, drag: 16, drop: 32, touch: 64 };

/** The longest delay that counts as part of a reaction. Anything later is left to later steps. */
export const LONGEST_REACTION_MS = 2000;

const { apply: applyNative } = Reflect;
const queryDocument = Document.prototype.querySelectorAll;
const queryFragment = DocumentFragment.prototype.querySelectorAll;
const shadowRootOf = /** @type {() => ShadowRoot | null} */ (
  Object.getOwnPropertyDescriptor(Element.prototype, "shadowRoot")?.get
);

/** @type {Map<Element, ShadowRoot>} Closed shadow roots from the markup, which the driver has handed in. */
export const declaredRoots = new Map();

/**
 * Every element, shadow trees included, in an order on which both worlds agree.
 * @returns {{elements: Element[], roots: ShadowRoot[]}}
 */
export function allElements() {
  /** @type {Element[]} */
  const elements = [];
  /** @type {ShadowRoot[]} */
  const roots = [];
  for (let next = -1; next < roots.length; next++) {
    /** @type {NodeListOf<Element>} */
    const found = applyNative(next < 0 ? queryDocument : queryFragment, roots[next] ?? document, ["*"]);
    for (let index = 0, count = found.length; index < count; index++) {
      const element = found[index];
      elements[elements.length] = element;
      const root = applyNative(shadowRootOf, element, []);
      if (root) roots[roots.length] = root;
    }
    if (next < 0) declaredRoots.forEach((root) => void (root.isConnected && roots.push(root)));
  }
  return { elements, roots };
}
