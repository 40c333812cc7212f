// Rewrites a page: adds the prelude, instruments the inline scripts, and lifts the checks that they would fail.

import { readFileSync } from "node:fs";
import { Parser } from "htmlparser2";
import { widened } from "./policy.js";

/** @typedef {{name: string, attributes: Record<string, string>, start: number, end: number}} Tag */
/** @typedef {[start: number, end: number, text: string]} Edit */

/** The same text under one name on every page, so that a tool which takes coverage sees nothing new in it. */
const PRELUDE = `${readFileSync(new URL("prelude.js", import.meta.url), "utf8")}//# sourceURL=referee.js`;
/** The prelude comes after these, since the encoding must be declared early. */
const PREAMBLE = ["html", "head", "meta", "title", "base"];
const SCRIPT_TYPES = /^(module|(text|application)\/(x-)?(java|ecma)script|)$/;

/**
 * @param {string} html
 * @param {{file: string, host: string, isDocument: boolean}} place
 * @param {import("./scripts.js").Scripts} scripts
 * @returns {{html: string, changes: import("./policy.js").Change[]}}
 */
export function rewritePage(html, { file, host, isDocument }, scripts) {
  const { tags, bodies, opening } = scan(html);
  /** @type {Edit[]} */
  const edits = isDocument ? [[opening, opening, `<script>${PRELUDE}</script>`]] : [];
  /** @type {import("./policy.js").Change[]} */
  const changes = [[null, PRELUDE]];
  for (const { attributes, start, end } of bodies) {
    const [type, before] = [(attributes.type ?? "").trim().toLowerCase(), html.slice(start, end)];
    let after = before;
    if (SCRIPT_TYPES.test(type)) after = scripts.rewrite(before, file, "inline");
    else if (type === "importmap") after = before.replace(/"integrity"(?=\s*:\s*\{)/, '"unchecked"');
    else if (type.endsWith("json")) after = scripts.rewriteData(before, file);
    if (after === before) continue;
    edits.push([start, end, after]);
    changes.push([before, after]);
  }
  for (const tag of tags) {
    const { integrity, ...attributes } = tag.attributes;
    const isPolicy = attributes["http-equiv"]?.toLowerCase() === "content-security-policy";
    if (isPolicy) attributes.content = widened(attributes.content ?? "", changes, host);
    if (isPolicy || (integrity && attributes.rel !== "stylesheet")) edits.push(retagged(tag, attributes));
  }
  return { html: edited(html, edits), changes };
}

/** @param {string} html */
function scan(html) {
  /** @type {Tag[]} */
  const tags = [];
  /** @type {Tag[]} The scripts, with the bounds of their text. */
  const bodies = [];
  let opening = html.length;
  const parser = new Parser({
    onopentag(name, attributes) {
      const [start, end] = [parser.startIndex, parser.endIndex + 1];
      if (!PREAMBLE.includes(name)) opening = Math.min(opening, start);
      if (["script", "link", "meta"].includes(name)) tags.push({ name, attributes, start, end });
    },
    onclosetag(name, isImplied) {
      const tag = tags.at(-1);
      if (name !== "script" || isImplied || tag?.name !== name || "src" in tag.attributes) return;
      bodies.push({ ...tag, start: tag.end, end: parser.startIndex });
    },
  });
  parser.end(html);
  return { tags, bodies, opening };
}

/** @param {Tag} tag @param {Record<string, string>} attributes @returns {Edit} */
function retagged({ name, start, end }, attributes) {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => ` ${key}="${value.replaceAll("&", "&amp;").replaceAll('"', "&quot;")}"`,
  );
  return [start, end, `<${name}${pairs.join("")}>`];
}

/** @param {string} html @param {Edit[]} edits */
function edited(html, edits) {
  const parts = [];
  let from = 0;
  for (const [start, end, text] of edits.sort((one, other) => one[0] - other[0])) {
    parts.push(html.slice(from, start), text);
    from = end;
  }
  return parts.join("") + html.slice(from);
}
