// What is given to the app: files to upload, and values that must differ from run to run.

import { newTag, TAGS } from "./matching.js";
import { SAMPLES } from "./samples.js";

/** The end of a value, or of what comes before its domain, which must stay a reserved one. */
const VARIED = /[a-z\d]{1,4}(?=@|\.example\.|$)/i;
/** Phone numbers that belong to nobody differ only in their last two digits. */
const VARIED_IN_NUMBER = /\d{1,2}$/;
const ALPHABETS = ["123456789", "bcdfghjkmnpqrstvwxz", "BCDFGHJKMNPQRSTVWXZ"];

export class FreshValues {
  /** @type {Map<string, string>} */
  #renewed = new Map();
  /** @type {Map<string, string>} */
  #tags = new Map();

  /**
   * Replaces these made-up words with new ones wherever they come, since the app may still hold an earlier run's.
   * @param {string[]} recorded In lower case.
   */
  renewTags(...recorded) {
    for (const tag of recorded) this.#tags.set(tag, newTag());
  }

  /** @param {string} tag */
  isNewTag(tag) {
    return [...this.#tags.values()].includes(tag);
  }

  /**
   * A value of the same form as `recorded`, for an app that remembers the last run.
   * @param {string} recorded
   */
  renew(recorded) {
    /** @param {string} character */
    const another = (character) => {
      const alphabet = ALPHABETS[/\d/.test(character) ? 0 : /[a-z]/.test(character) ? 1 : 2];
      return alphabet[Math.floor(Math.random() * alphabet.length)];
    };
    const part = /[a-z]/i.test(recorded) ? VARIED : VARIED_IN_NUMBER;
    const fresh = this.#renewed.get(recorded) ?? recorded.replace(part, (end) => end.replace(/./g, another));
    if (recorded) this.#renewed.set(recorded, fresh);
    return fresh;
  }

  /**
   * A recorded text as it reads in this run, with the values that were renewed.
   * @param {string} text
   */
  within(text) {
    const renewed = [...this.#renewed].reduce(
      (text, [recorded, fresh]) => text.split(recorded).join(fresh),
      text,
    );
    return renewed.replace(TAGS, (tag) => {
      const letters = [...(this.#tags.get(tag.toLowerCase()) ?? tag)];
      return letters.map((letter, at) => (/[A-Z]/.test(tag[at]) ? letter.toUpperCase() : letter)).join("");
    });
  }
}

/**
 * A file of the first type in an input's `accept` that there is a sample of, or else text.
 * @param {string} accept
 */
export function sampleFor(accept) {
  const wanted = accept.toLowerCase().match(/[^, ;]+/g) ?? ["*/*"];
  for (const token of wanted) {
    const group = token.endsWith("*") ? token.replace(/\*\/?/g, "") : undefined;
    for (const { extensions, types, base64 } of SAMPLES) {
      const named = extensions.find((extension) => token.split(".").at(-1) === extension);
      if (named || types.includes(token) || (group !== undefined && types[0].startsWith(group))) {
        const name = `test.${named ?? extensions[0]}`;
        return { name, mimeType: types[0], buffer: Buffer.from(base64, "base64") };
      }
    }
  }
  const name = `test${wanted.find((token) => /^\.[a-z\d.]{1,16}$/.test(token)) ?? ".txt"}`;
  return { name, mimeType: "application/octet-stream", buffer: Buffer.from("This is a test file.\n") };
}
