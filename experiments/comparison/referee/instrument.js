// Puts a probe at the top of each function of a script. No line moves, and no name or directive changes.

import { createHash } from "node:crypto";
import { parse } from "acorn";
import { ancestor } from "acorn-walk";

/** @typedef {[id: number, name: string, line: number, column: number, source: string]} Described */
/** @typedef {{code: string, functions: Described[]}} Instrumented */
/** @typedef {{node: any, name: string, root: any}} Found */

export const PROBES = /typeof __ran<"u"&&__ran\((\d+)\);/g;
const SOURCE_SHOWN = 70;

/**
 * A function's id comes from the code around it less its literals, so a token or a port that a server
 * writes into a script makes no new functions.
 * @param {string} source
 * @param {boolean} inline Whether it is part of a page. Its outermost functions then stand alone.
 * @returns {Instrumented | null} Null if it is no JavaScript.
 */
export function instrument(source, inline) {
  const program = parsed(source);
  if (!program) return null;
  const { found, literals } = survey(program);
  /** @type {Map<object, {shape: string, count: number}>} */
  const scopes = new Map();
  /** @type {[position: number, text: string][]} */
  const insertions = [];
  const functions = found.map(({ node, name, root }) => {
    const around = inline ? root : program;
    const scope = scopes.get(around) ?? { shape: shapeOf(source, around, literals), count: 0 };
    scopes.set(around, scope);
    // Thirty bits are a small integer to V8.
    const id = digest(`${scope.shape} ${scope.count++}`).readUInt32BE() >>> 2;
    insertions.push(...probe(node, id));
    const start = source.slice(node.start, Math.min(node.end, node.start + SOURCE_SHOWN));
    const { line, column } = node.loc.start;
    return /** @type {Described} */ ([id, name, line, column + 1, start.replace(/\s+/g, " ").toWellFormed()]);
  });
  return { code: inserted(source, insertions), functions };
}

/** @param {string} text */
export function digest(text) {
  return createHash("sha256").update(text).digest();
}

/** @param {string} source */
function parsed(source) {
  for (const sourceType of /** @type {const} */ (["commonjs", "module"])) {
    try {
      return parse(source, { ecmaVersion: "latest", sourceType, preserveParens: true, locations: true });
    } catch {
      // It may be of the other type.
    }
  }
  return null;
}

/** @param {import("acorn").Program} program */
function survey(program) {
  /** @type {Found[]} */
  const found = [];
  /** @type {import("acorn").Node[]} */
  const literals = [];
  /** @param {any} node */
  const isFunction = (node) => node.params !== undefined;
  /** @param {any} node */
  const isAsm = (node) => directives(node).some((one) => one.directive === "use asm");
  ancestor(program, {
    Literal: (node) => void literals.push(node),
    Function(node, _, path) {
      const enclosing = path.filter(isFunction);
      // A probe would make asm.js invalid.
      if (!enclosing.some(isAsm)) found.push({ node, name: nameOf(node, path.at(-2)), root: enclosing[0] });
    },
  });
  found.sort((one, other) => one.node.start - other.node.start);
  literals.sort((one, other) => one.start - other.start);
  return { found, literals };
}

/** @param {any} node @returns {any[]} */
function directives(node) {
  if (node.expression) return [];
  const end = node.body.body.findIndex((/** @type {any} */ statement) => statement.directive === undefined);
  return end < 0 ? node.body.body : node.body.body.slice(0, end);
}

/** @param {any} node @param {any} parent */
function nameOf(node, parent) {
  const named = node.id ?? parent?.key ?? parent?.id ?? parent?.left?.property ?? parent?.left;
  return `${named?.name ?? named?.value ?? ""}`.toWellFormed();
}

/** @param {string} source @param {import("acorn").Node} node @param {import("acorn").Node[]} literals */
function shapeOf(source, node, literals) {
  const hash = createHash("sha256");
  let from = node.start;
  for (const literal of literals) {
    if (literal.start < from || literal.end > node.end) continue;
    hash.update(source.slice(from, literal.start));
    from = literal.end;
  }
  return hash.update(source.slice(from, node.end)).digest("hex");
}

/** @param {any} node @param {number} id @returns {[number, string][]} */
function probe(node, id) {
  // In a worker, or once its source has been run elsewhere, a function finds no prelude.
  const call = `typeof __ran<"u"&&__ran(${id});`;
  if (node.expression) {
    return [
      [node.body.start, `{${call}return `],
      [node.body.end, "}"],
    ];
  }
  const last = directives(node).at(-1);
  return [last ? [last.end, `;${call}`] : [node.body.start + 1, call]];
}

/** @param {string} source @param {[number, string][]} insertions */
function inserted(source, insertions) {
  const parts = [];
  let from = 0;
  for (const [position, text] of insertions.sort((one, other) => one[0] - other[0])) {
    parts.push(source.slice(from, position), text);
    from = position;
  }
  return parts.join("") + source.slice(from);
}
