// Facts that take a search of the whole document. Each is found once a reading, and only if needed,
// since a search for every field would make a long form cost its square.

/** How many levels above an error message the element that it shares with its field may lie. */
const ERROR_REACH = 8;

/** @param {Walk} walk */
export function lookupsFor(walk) {
  const labelsIn = oncePerKey((/** @type {Node} */ root) =>
    Map.groupBy(/** @type {Document} */ (root).querySelectorAll("label"), (label) => label.control),
  );
  const chosenRadiosIn = oncePerKey((/** @type {Node} */ root) => {
    /** @type {NodeListOf<HTMLInputElement>} */
    const chosen = /** @type {Document} */ (root).querySelectorAll("input[type=radio]:checked");
    return Map.groupBy(chosen, (radio) => radio.name);
  });
  const groupIsSet = oncePerKey((/** @type {Element | null} */ group) =>
    Boolean(group?.querySelector("[aria-checked=true]")),
  );
  /** @type {Map<Element, Seen>} */
  const errorsWithin = new Map();
  for (const error of walk.errors) {
    if (error.fields > 0 || error.end === error.start) continue;
    /** @type {Seen | null} */
    let around = error;
    for (let level = 0; around && level < ERROR_REACH; level++, around = around.parent) {
      if (!errorsWithin.has(around.element)) errorsWithin.set(around.element, error);
    }
  }
  const errors = new Set(walk.errors.map((error) => (error.fields ? null : error.element)));

  return {
    /** @param {Element} field */
    labelsOf: (field) => labelsIn(field.getRootNode()).get(/** @type {HTMLElement} */ (field)) ?? [],
    /** @param {HTMLInputElement} radio */
    radioGroupIsSet: (radio) =>
      radio.name
        ? (chosenRadiosIn(radio.getRootNode()).get(radio.name) ?? []).some(({ form }) => form === radio.form)
        : groupIsSet(radio.closest("[role=radiogroup]")),
    /** The error message inside an element, or right after it. @param {Element} element */
    errorAt(element) {
      const next = element.nextElementSibling;
      return errorsWithin.get(element) ?? (next && errors.has(next) ? errorsWithin.get(next) : undefined);
    },
  };
}

/**
 * @template Key, Value
 * @param {(key: Key) => Value} find
 * @returns {(key: Key) => Value}
 */
export function oncePerKey(find) {
  const known = new Map();
  return (key) => {
    if (!known.has(key)) known.set(key, find(key));
    return known.get(key);
  };
}
