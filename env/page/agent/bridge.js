// Calls into the hooks, which live in the page's own world.

import { ANSWER, QUESTION } from "../shared.js";

/** @type {{value?: any, error?: string} | null} */
let lastAnswer = null;

performance.addEventListener(ANSWER, (event) => {
  lastAnswer = /** @type {CustomEvent} */ (event).detail;
});

/**
 * Gives undefined where no script may run, as in a sandboxed frame.
 * @template {keyof Hooks} Name
 * @param {Name} name
 * @param {Parameters<Hooks[Name]>[0]} [argument]
 * @returns {ReturnType<Hooks[Name]> | undefined}
 */
export function ask(name, argument) {
  lastAnswer = null;
  performance.dispatchEvent(new CustomEvent(QUESTION, { detail: { name, argument } }));
  const answer = /** @type {{value?: any, error?: string} | null} */ (lastAnswer);
  if (answer?.error) throw new Error(answer.error);
  return answer?.value;
}

/**
 * Tells the driver something in the middle of a call. It listens only where it draws the frames.
 * @param {"draw" | "read"} message
 */
export function notifyDriver(message) {
  const binding = /** @type {any} */ (window).domgymNotify;
  binding?.(message);
  return binding !== undefined;
}
