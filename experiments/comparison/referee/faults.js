// Which functions throw. It depends on the seed and the function alone, so every tool meets the same faults.

import { digest, PROBES } from "./instrument.js";

/** No digit or hexadecimal letter, which a tool might fold away as an id. */
const LETTERS = "ghijklmnopqrstuvwxyz";

export class Faults {
  /** @param {{seed: number, share: number, spared: number[]}} settings */
  constructor({ seed, share, spared }) {
    this.seed = seed;
    this.share = share;
    this.spared = new Set(spared);
  }

  /** The name of the fault in a function, or null if it has none. @param {number} id */
  nameOf(id) {
    if (!this.share || this.spared.has(id)) return null;
    if (digest(`${this.seed} ${id}`).readUInt32BE() >= this.share * 2 ** 32) return null;
    return Array.from(id.toString(LETTERS.length), (digit) => LETTERS[Number.parseInt(digit, 36)]).join("");
  }

  /** The function itself throws, so that the stack is that of a real bug. @param {string} code */
  injectInto(code) {
    if (!this.share) return code;
    return code.replace(PROBES, (probe, id) => {
      const name = this.nameOf(Number(id));
      return name ? `${probe}throw new Error("Injected fault ${name}");` : probe;
    });
  }
}
