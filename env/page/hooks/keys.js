// Whether the page listens for keys. If it does not, text can be put in with none pressed.

import { apply, wrap } from "./natives.js";

let listensForKeys = false;

export function hasKeyListeners() {
  /** @param {any} target */
  const handles = (target) => Boolean(target.onkeydown || target.onkeypress || target.onkeyup);
  /** @type {any} */
  let node = document.activeElement;
  // The focus of a shadow tree shows only as its host, so any field but a plain one may hear them.
  if (listensForKeys || !(node?.localName === "input" || node?.localName === "textarea")) return true;
  while (node && !handles(node)) node = node.parentNode;
  return Boolean(node) || handles(window);
}

export function installKeys() {
  wrap(EventTarget.prototype, "addEventListener", (original, target, args) => {
    listensForKeys ||= args[0] === "keydown" || args[0] === "keypress" || args[0] === "keyup";
    return apply(original, target, args);
  });
}
