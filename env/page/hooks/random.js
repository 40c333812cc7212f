// Seeds the page's `Math.random`.

import { imul, wrap } from "./natives.js";

let randomState = 0;

/** @param {number} seed */
export function seedRandom(seed) {
  randomState = (seed ^ (seed / 2 ** 32)) | 0;
}

/**
 * Pages make ids from these numbers, so a later document must not draw the same ones again.
 * @param {number} salt
 */
export function mixIntoRandom(salt) {
  randomState = nextRandom() ^ salt;
}

/** A Weyl sequence put through an integer hash: small, and even enough for a page's needs. */
function nextRandom() {
  randomState = (randomState + 0x9e3779b9) | 0;
  let bits = imul(randomState ^ (randomState >>> 16), 0x85ebca6b);
  bits = imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

export function installRandom() {
  seedRandom(SETTINGS.seed);
  mixIntoRandom(history.length);
  for (const letter of location.pathname) mixIntoRandom(letter.charCodeAt(0));
  wrap(Math, "random", () => (nextRandom() * 2 ** 21 + (nextRandom() >>> 11)) / 2 ** 53);
}
