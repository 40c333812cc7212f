// The referee's clock, and the log of what it saw: one JSON object a line, each with its time.

import { openSync, writeSync } from "node:fs";
import { parsedJson } from "./scripts.js";

export class Log {
  /** @type {number | null} */
  #started = null;
  /** Milliseconds that the referee spent on rewriting. */
  #paused = 0;
  /** @type {Set<number>} */
  #ran = new Set();

  /** @param {string} file @param {import("./faults.js").Faults} faults */
  constructor(file, faults) {
    this.file = openSync(file, "w");
    this.faults = faults;
  }

  start() {
    this.#started ??= performance.now();
  }

  /** Seconds since the first page was asked for, or null before that. */
  now() {
    return this.#started === null
      ? null
      : Math.round(performance.now() - this.#started - this.#paused) / 1000;
  }

  status() {
    return { now: this.now(), paused: this.#paused / 1000, functions: this.#ran.size };
  }

  /** Stops the clock during `work`, which holds up every request. @template T @param {() => T} work */
  offTheClock(work) {
    const began = performance.now();
    try {
      return work();
    } finally {
      if (this.#started !== null) this.#paused += performance.now() - began;
    }
  }

  /** @param {object} event */
  add(event) {
    writeSync(this.file, `${JSON.stringify({ at: this.now() ?? 0, ...event })}\n`);
  }

  /** Takes a message from the prelude. @param {string} text */
  hear(text) {
    /** @type {{ran?: number[], events?: object[]}} */
    const { ran = [], events = [] } = parsedJson(text) ?? {};
    for (const event of events) this.add(event);
    const ids = ran.filter((id) => !this.#ran.has(id));
    for (const id of ids) this.#ran.add(id);
    if (ids.length) this.add({ kind: "ran", ids });
    for (const id of ids) {
      const name = this.faults.nameOf(id);
      if (name) this.add({ kind: "fault", id, name });
    }
  }
}
