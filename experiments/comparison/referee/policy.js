// Widens a Content Security Policy by just what the referee needs.

import { createHash } from "node:crypto";

/** @typedef {[before: string | null, after: string]} Change An inline script. The prelude had no before. */

/**
 * @param {string} policies
 * @param {Change[]} changes
 * @param {string} host
 */
export function widened(policies, changes, host) {
  return policies
    .split(",")
    .map((policy) => {
      const directives = policy.split(";").map((directive) => directive.trim().split(/\s+/));
      /** @param {string} name */
      const find = (name) => directives.find((words) => words[0].toLowerCase() === name);
      /** The directive that governs, made a copy of the default if it is not there. @param {string[]} names */
      const governing = (...names) => {
        const [own, fallback] = [names.map(find).find(Boolean), find("default-src")];
        if (!own && fallback) directives.push([names[0], ...fallback.slice(1)]);
        return own ?? find(names[0]);
      };
      const scripts = governing("script-src-elem", "script-src");
      // A hash would turn 'unsafe-inline' off.
      if (scripts && !allowsAnyInline(scripts)) allow(scripts, hashesFor(scripts, changes));
      const connections = governing("connect-src");
      if (connections) allow(connections, [`ws://${host}/__referee__/`, `http://${host}/__referee__/`]);
      return directives.flatMap((words) => words.join(" ") || []).join("; ");
    })
    .join(", ");
}

/** @param {string[]} sources */
function allowsAnyInline(sources) {
  return (
    sources.includes("'unsafe-inline'") && !sources.some((one) => /^'(nonce-|sha\d|strict-dyn)/.test(one))
  );
}

/** A script that was blocked stays blocked. @param {string[]} sources @param {Change[]} changes */
function hashesFor(sources, changes) {
  /** @param {string} text */
  const isListed = (text) =>
    ["sha256", "sha384", "sha512"].some((kind) => sources.includes(hash(kind, text)));
  return changes
    .filter(([before]) => before === null || isListed(before))
    .map(([, after]) => hash("sha256", after));
}

/** @param {string[]} sources @param {string[]} more */
function allow(sources, more) {
  sources.splice(0, sources.length, ...sources.filter((source) => source !== "'none'"), ...more);
}

/** @param {string} kind @param {string} text */
function hash(kind, text) {
  // The HTML parser makes every line end a line feed.
  return `'${kind}-${createHash(kind).update(text.replace(/\r\n?/g, "\n")).digest("base64")}'`;
}
