// Closed shadow roots that the markup declares. No script can reach them, so the driver hands them in.

import { allElements, declaredRoots } from "../shared.js";
import { boxOf } from "./dom.js";

const PLAIN_HOSTS = /^(div|span|section|article|aside|header|footer|main|nav)$/;
const MOST_HOSTS = 2000;

const examined = new WeakSet();
/** Such roots come from the parser, so a document is searched once, and again after each find. */
export const possibleHosts = { elements: /** @type {Element[]} */ ([]), isStale: true };

/** Whether the driver should look into `possibleHosts` before it trusts a reading. */
export function findPossibleHosts() {
  if (!possibleHosts.isStale) return false;
  possibleHosts.isStale = false;
  possibleHosts.elements = allElements().elements.filter(mayHideRoot).slice(0, MOST_HOSTS);
  for (const element of possibleHosts.elements) examined.add(element);
  return possibleHosts.elements.length > 0;
}

/**
 * Makes a closed root look open in this world, which has its own copy of each node's properties.
 * @param {ShadowRoot} root
 */
export function adoptRoot(root) {
  declaredRoots.set(root.host, root);
  possibleHosts.isStale = true;
  Object.defineProperty(root.host, "shadowRoot", { value: root });
  for (const slot of root.querySelectorAll("slot")) {
    for (const node of slot.assignedNodes()) Object.defineProperty(node, "assignedSlot", { value: slot });
  }
}

/**
 * A custom element, or a plain one that takes up room though nothing in it or about it explains that.
 * @param {Element} element
 */
function mayHideRoot(element) {
  if (element instanceof HTMLFormElement || element.shadowRoot || examined.has(element)) return false;
  if (element.localName.includes("-")) return element instanceof HTMLElement;
  if (element.firstElementChild || !PLAIN_HOSTS.test(element.localName)) return false;
  if (element.textContent.trim()) return false;
  const { width, height } = boxOf(element);
  if (!width || !height || `${element.computedStyleMap().get("height")}` !== "auto") return false;
  return getComputedStyle(element, "::before").content === "none";
}
