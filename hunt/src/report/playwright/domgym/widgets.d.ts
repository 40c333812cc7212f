/**
 * Runs in the page, and gives the batches of keys that put `text` into a widget, or null for a plain field.
 * `widgets.js` is generated along with the tests.
 */
export function widgetKeys(
  field: HTMLElement,
  given: { text: string; isGuarded: boolean },
): Generator<string[], void> | null;
