// Reads the segments of a source map (ECMA-426). Node's own class looks places up, but cannot list them.

const { readFileSync } = require("node:fs");
const { dirname, resolve } = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** @typedef {{row: number, column: number, file: string, line: number}} Segment Only `line` counts from 1. */
/**
 * @typedef {object} SourceMap
 * @property {string} [mappings]
 * @property {(string | null)[]} [sources]
 * @property {string} [sourceRoot]
 * @property {{offset: {line: number, column: number}, map: SourceMap}[]} [sections]
 */

/**
 * The path that a script's address or a stack's frame names, if it is a file.
 * @param {string} address
 */
function pathOf(address) {
  if (address.startsWith("/")) return address;
  return address.startsWith("file:///") && !/%2f/i.test(address) ? fileURLToPath(address) : undefined;
}

/**
 * The segments that lead to wanted files, or undefined if there is no map that can be read.
 * @param {string} address Of the map.
 * @param {string} script The path of its script.
 * @param {(file: string) => boolean} isWanted
 */
function readSegments(address, script, isWanted) {
  if (!address) return undefined;
  try {
    const [, isBase64, data] = /^data:[^,]*?(;base64)?,(.*)$/s.exec(address) ?? [];
    const path = data ? script : fileURLToPath(new URL(address, pathToFileURL(script)));
    const inline = data && (isBase64 ? Buffer.from(data, "base64").toString() : decodeURIComponent(data));
    return segmentsOf(JSON.parse(inline || readFileSync(path, "utf8")), dirname(path), isWanted);
  } catch {
    return undefined;
  }
}

/**
 * @param {SourceMap} map
 * @param {string} folder
 * @param {(file: string) => boolean} isWanted
 * @returns {Segment[]}
 */
function segmentsOf(map, folder, isWanted) {
  if (map.sections) {
    return map.sections.flatMap(({ offset, map }) =>
      segmentsOf(map, folder, isWanted).map((it) => ({
        ...it,
        row: it.row + offset.line,
        column: it.column + (it.row === 0 ? offset.column : 0),
      })),
    );
  }
  const root = map.sourceRoot ? map.sourceRoot.replace(/\/?$/, "/") : "";
  const files = (map.sources ?? []).map((source) => candidates(root + source, folder).find(isWanted));
  /** @type {Segment[]} */
  const segments = [];
  let [source, line] = [0, 1];
  for (const [row, group] of (files.some(Boolean) ? (map.mappings ?? "") : "").split(";").entries()) {
    let column = 0;
    for (const fields of group.split(",").filter(Boolean).map(decode)) {
      column += fields[0];
      if (fields.length < 4) continue;
      source += fields[1];
      line += fields[2];
      const file = files[source];
      if (file) segments.push({ row, column, file, line });
    }
  }
  return segments;
}

/**
 * Where a source may lie. Bundlers name it under a scheme of their own, from the project's folder.
 * @param {string} source
 * @param {string} folder
 */
function candidates(source, folder) {
  const name = source.split("?")[0];
  const path = pathOf(name) ?? name.replace(/^[\w-]+:\/\/[^/]*\//, "");
  return [resolve(folder, path), resolve(path)];
}

/** @param {string} segment Numbers in base 64 VLQ. */
function decode(segment) {
  const numbers = [];
  let [value, shift] = [0, 0];
  for (const letter of segment) {
    const digit = DIGITS.indexOf(letter);
    value |= (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      numbers.push(value & 1 ? -(value >>> 1) : value >>> 1);
      [value, shift] = [0, 0];
    }
  }
  return numbers;
}

module.exports = { pathOf, readSegments };
