// Tells when the driver's input has reached the page. It travels apart from the call that follows it.

import { within } from "./settle.js";

/** After this long the driver waits for the input itself, since it may never make the event. */
const ARRIVAL_MS = 10;

/** @type {Set<string>} The events since the page was last read. */
export const arrived = new Set();
let onArrival = () => {};

/** @param {Event} event */
function noteArrival(event) {
  if (!event.isTrusted) return;
  arrived.add(event.type);
  onArrival();
}

for (const type of ["pointerup", "keyup", "beforeinput"]) addEventListener(type, noteArrival, true);

/** @param {string} type */
export async function hasArrived(type) {
  if (arrived.has(type)) return true;
  await within(ARRIVAL_MS, (done) => {
    // In a task of its own, since the page's listeners and the browser's action are yet to run.
    onArrival = () => arrived.has(type) && /** @type {any} */ (window).scheduler.postTask(done);
  });
  onArrival = () => {};
  return arrived.has(type);
}
