// A specification for Bombadil. Its default types up to 100 characters with up to 100 ms between them,
// leaves many kinds of field empty, and never double-clicks.

import { always } from "@antithesishq/bombadil";
import { actions, extract, weighted } from "@antithesishq/bombadil/browser";
import { back, clicks, reload, scroll, waitOnce } from "@antithesishq/bombadil/browser/defaults/actions";

export * from "@antithesishq/bombadil/browser/defaults/properties";

/** Bombadil stops once every property is decided. */
export const goesOn = always(() => true);

const [BACKSPACE, TAB, ENTER, ESCAPE] = [8, 9, 13, 27];

const focusedField = extract((/** @type {{document: Document}} */ state) => {
  let element = state.document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element?.matches(":read-write") ? (element.getAttribute("type") ?? "text") : null;
});

/** @param {unknown} text */
const type = (text) => ({ TypeText: { text, delayMillis: 1 } });
/** @param {number} code */
const press = (code) => ({ PressKey: { code } });

const typing = actions(() => {
  const field = focusedField.current;
  if (!field) return [];
  const digits = { Regexp: "[1-9][0-9]?" };
  const fitting = field === "email" ? "Email" : field === "number" ? digits : { Regexp: "[a-z]{3,8}" };
  return weighted([
    [6, type(fitting)],
    [1, type(digits)],
    [1, type({ Text: [1, 10] })],
    [3, press(ENTER)],
    ...[TAB, BACKSPACE, ESCAPE].map((code) => [1, press(code)]),
  ]).generate();
});

/** @param {any} tree Of clicks. @returns {unknown} */
function doubled(tree) {
  if (!tree.branches) return { value: { DoubleClick: { ...tree.value.Click, delayMillis: 10 } } };
  return {
    branches: tree.branches.map((/** @type {any[]} */ [weight, branch]) => [weight, doubled(branch)]),
  };
}

export const explore = weighted([
  [100, clicks],
  [10, actions(() => doubled(clicks.generate()))],
  [100, typing],
  [20, scroll],
  [10, back],
  [1, reload],
  [1, waitOnce],
]);
