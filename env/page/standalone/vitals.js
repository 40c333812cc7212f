// Reads the document's Web Vitals. The first call starts observers, which get what the browser has buffered too.

/** Shifts count together while they are this close, for at most so long. */
const SHIFT_GAP_MS = 1000;
const SHIFT_WINDOW_MS = 5000;
const ENTRY_TYPES = ["largest-contentful-paint", "layout-shift", "event", "first-input"];

/** @typedef {PerformanceEntry & {value: number, hadRecentInput: boolean, interactionId: number}} Entry */

function observedEntries() {
  const world = /** @type {{domgymVitals?: {observer: PerformanceObserver, entries: PerformanceEntry[]}}} */ (
    window
  );
  if (!world.domgymVitals) {
    /** @type {PerformanceEntry[]} */
    const entries = [];
    const observer = new PerformanceObserver((list) => entries.push(...list.getEntries()));
    for (const type of ENTRY_TYPES)
      observer.observe(
        /** @type {PerformanceObserverInit} */ ({ type, buffered: true, durationThreshold: 16 }),
      );
    world.domgymVitals = { observer, entries };
  }
  const { observer, entries } = world.domgymVitals;
  entries.push(...observer.takeRecords());
  return /** @type {Entry[]} */ (entries);
}

/** @param {Entry[]} shifts */
function largestBurst(shifts) {
  let [largest, sum, first, last] = [0, 0, -Infinity, -Infinity];
  for (const { startTime, value } of shifts) {
    if (startTime - last > SHIFT_GAP_MS || startTime - first > SHIFT_WINDOW_MS) [sum, first] = [0, startTime];
    [sum, last] = [sum + value, startTime];
    largest = Math.max(largest, sum);
  }
  return largest;
}

export function readVitals() {
  const [load] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  if (!load?.name.startsWith("http")) return null;
  const entries = observedEntries();
  /** @param {string} type */
  const ofType = (type) => entries.filter(({ entryType }) => entryType === type);
  const interactions = [...ofType("first-input"), ...ofType("event").filter((it) => it.interactionId)];
  return {
    origin: performance.timeOrigin,
    url: load.name,
    ttfb: load.responseStart,
    fcp: performance.getEntriesByName("first-contentful-paint")[0]?.startTime,
    lcp: ofType("largest-contentful-paint").at(-1)?.startTime,
    // The slowest. The metric leaves out one in fifty, which few documents get to.
    inp: interactions.length ? Math.max(...interactions.map(({ duration }) => duration)) : undefined,
    cls: largestBurst(ofType("layout-shift").filter((it) => !it.hadRecentInput)),
  };
}
