// Instruments each script once, and keeps a catalog of an app's functions.

import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { digest, instrument } from "./instrument.js";

/** @typedef {import("./instrument.js").Instrumented} Instrumented */

/** A shorter script is parsed in no time, and may be another on each page. */
const WORTH_KEEPING = 20_000;
const JSON_STRINGS = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
const VERSION = digest(
  readFileSync(new URL("instrument.js", import.meta.url), "utf8") +
    createRequire(import.meta.url)("acorn/package.json").version,
).toString("hex");

export class Scripts {
  /** @type {Map<string, string>} What was served in this run, by the hash of the original. */
  #served = new Map();

  /**
   * @param {{cache: string, catalog: string}} folders
   * @param {import("./faults.js").Faults} faults
   * @param {(file: string) => void} onUnparsed
   */
  constructor(folders, faults, onUnparsed) {
    this.folders = folders;
    this.faults = faults;
    this.onUnparsed = onUnparsed;
  }

  /**
   * @param {string} source
   * @param {string} file
   * @param {"file" | "inline" | "guessed"} kind A guessed one may well be no script.
   */
  rewrite(source, file, kind) {
    return this.#once(kind, source, (key) => {
      const script = this.#instrumented(key, source, kind === "inline");
      if (!script && kind !== "guessed") this.onUnparsed(file);
      if (!script?.functions.length) return source;
      const name = digest(script.functions.map(([id]) => id).join()).toString("hex", 0, 12);
      const title = kind === "file" ? file : `${file} (${source.trim().slice(0, 90).replace(/\s+/g, " ")})`;
      keep(join(this.folders.catalog, `${name}.json`), {
        file: title.toWellFormed(),
        functions: script.functions,
      });
      return this.faults.injectInto(script.code);
    });
  }

  /**
   * Some apps ship CommonJS modules as strings in a block of JSON, and run them with `eval`.
   * @param {string} json
   * @param {string} file
   * @returns {string}
   */
  rewriteData(json, file) {
    if (!json.includes("exports")) return json;
    return json.replace(JSON_STRINGS, (literal) => {
      if (!literal.includes("exports") || !/function|=>/.test(literal)) return literal;
      return this.#once("data", literal, () => {
        const text = parsedJson(literal);
        if (typeof text !== "string") return literal;
        const isData = parsedJson(text) !== undefined;
        const changed = isData ? this.rewriteData(text, file) : this.rewrite(text, file, "guessed");
        return changed === text ? literal : JSON.stringify(changed).replace(/[<\x7f-\uffff]/g, escaped);
      });
    });
  }

  /** @param {string} kind @param {string} source @param {(key: string) => string} make */
  #once(kind, source, make) {
    const key = digest(`${VERSION} ${kind} ${source}`).toString("hex", 0, 16);
    const code = this.#served.get(key) ?? make(key);
    this.#served.set(key, code);
    return code;
  }

  /** @param {string} key @param {string} source @param {boolean} inline @returns {Instrumented | null} */
  #instrumented(key, source, inline) {
    const file = join(this.folders.cache, `${key}.json`);
    if (existsSync(file)) return JSON.parse(readFileSync(file, "utf8"));
    const script = instrument(source, inline);
    if (source.length >= WORTH_KEEPING && script?.functions.length) keep(file, script);
    return script;
  }
}

/** @param {string} text @returns {any} Undefined if it is no JSON. */
export function parsedJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** @param {string} character */
function escaped(character) {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Other referees may be reading and writing the same file. @param {string} file @param {unknown} value */
function keep(file, value) {
  if (existsSync(file)) return;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.${process.pid}`, JSON.stringify(value));
  renameSync(`${file}.${process.pid}`, file);
}
