// Turns V8's block coverage into lines of the app's source files.

const { realpathSync } = require("node:fs");
const { Session } = require("node:inspector");

const { pathOf, readSegments } = require("./source_map.cjs");

const LIBRARY_FOLDERS = ["node_modules", "site-packages", "vendor"];

/** @typedef {{start: number, end: number, file: string, line: number}} Span A stretch of a script, and its line. */
/** @typedef {{startOffset: number, endOffset: number, count: number}} Range */
/** @typedef {Record<string, {ran: number[], lines?: number[]}>} Files */
/** @typedef {import("./exceptions.cjs").Frame} Frame */
/**
 * @typedef {object} Script
 * @property {string} id
 * @property {string} url
 * @property {string} path
 * @property {string} mapAddress
 * @property {Map<string, Range>} functions All that V8 has named so far, as if they had not run.
 * @property {{spans: Span[], lineStarts: number[], isMapped: boolean}} [layout] Read when it is first needed.
 * @property {Uint8Array} [reported] For each span.
 */

class Lines {
  #session = new Session();
  /** @type {Map<string, Script>} */
  #scripts = new Map();
  #sources;
  #prepareStackTrace = Error.prepareStackTrace;

  /**
   * @param {string[]} sources
   * @param {() => void} onFirstScript
   */
  constructor(sources, onFirstScript) {
    this.#sources = sources;
    this.#session.connect();
    this.#session.on("Debugger.scriptParsed", ({ params }) => {
      const { scriptId: id, url, sourceMapURL } = params;
      // A `sourceURL` comment replaces the address.
      const path = pathOf(url) ?? pathOf(/** @type {{embedderName?: string}} */ (params).embedderName ?? "");
      const mayMapToSource = sourceMapURL && !path?.includes("/node_modules/");
      if (!path || !(this.#isSource(path) || mayMapToSource)) return;
      if (this.#scripts.size === 0) process.nextTick(onFirstScript);
      this.#scripts.set(id, { id, url, path, mapAddress: sourceMapURL ?? "", functions: new Map() });
    });
    // Only the debugger has the text of what was compiled as it was loaded. Turning it off would drop the blocks.
    this.#call("Debugger.enable");
    this.#call("Debugger.setSkipAllPauses", { skip: true });
    this.#call("Profiler.enable");
    this.#call("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }

  /** The `files` of a report on what has run since the last. */
  take() {
    /** @type {Files} */
    const files = {};
    /** @param {string} file */
    const entry = (file) => {
      files[file] ??= { ran: [] };
      return files[file];
    };
    for (const { scriptId, functions } of this.#call("Profiler.takePreciseCoverage").result) {
      const script = this.#scripts.get(scriptId);
      if (!script) continue;
      const { spans } = this.#layoutOf(script);
      if (!script.reported) {
        script.reported = new Uint8Array(spans.length);
        for (const { file, line } of spans) {
          const known = entry(file);
          known.lines ??= [];
          if (known.lines.at(-1) !== line) known.lines.push(line);
        }
      }
      const ran = paint(spans, rangesOf(script, functions));
      for (let index = ran.indexOf(1); index >= 0; index = ran.indexOf(1, index + 1)) {
        if (!script.reported[index]) entry(spans[index].file).ran.push(spans[index].line);
        script.reported[index] = 1;
      }
    }
    return files;
  }

  /** Reports every line again when it next runs. */
  forget() {
    for (const script of this.#scripts.values()) script.reported?.fill(0);
  }

  /**
   * Moves a frame of a stack to its place in the source.
   * @param {Frame} frame
   * @returns {Frame}
   */
  inSource(frame) {
    const script = [...this.#scripts.values()].findLast(({ path, url }) => [path, url].includes(frame.file));
    if (!script) return frame;
    const { spans, lineStarts, isMapped } = this.#layoutOf(script);
    const start = lineStarts[frame.line - 1];
    const span = spans[firstFrom(spans, start + frame.column) - 1];
    if (!isMapped || !span || !(span.start >= start)) return { ...frame, file: script.path };
    // Whatever compiles a file as it is loaded may have mapped the stack already.
    const mapsStacks = process.sourceMapsEnabled || Error.prepareStackTrace !== this.#prepareStackTrace;
    return mapsStacks && span.file === frame.file ? frame : { ...frame, file: span.file, line: span.line };
  }

  /** @param {Script} script */
  #layoutOf(script) {
    if (script.layout) return script.layout;
    /** @type {string} */
    const text = this.#call("Debugger.getScriptSource", { scriptId: script.id }).scriptSource;
    const lineStarts = [0, ...[...text.matchAll(/\n/g)].map(({ index }) => index + 1)];
    const segments = readSegments(script.mapAddress, script.path, (file) => this.#isSource(file));
    const mapped = segments?.flatMap(({ row, column, file, line }) => {
      const start = lineStarts[row] + column;
      return /[\w$"'`]/.test(text[start] ?? "") ? { start, end: start + 1, file, line } : [];
    });
    // Without sources of ours, a built file stands for itself.
    const isMapped = !!mapped?.length;
    const own = !isMapped && this.#isSource(script.path) ? codeLines(text, script.path) : [];
    script.layout = {
      spans: mapped?.length ? mapped.sort((a, b) => a.start - b.start) : own,
      lineStarts,
      isMapped,
    };
    return script.layout;
  }

  /** @param {string} file */
  #isSource(file) {
    if (file.includes("/node_modules/") && !this.#sources.some((it) => it.includes("/node_modules/")))
      return false;
    const path = realPath(file);
    return this.#sources.some((source) => {
      const isLibrary = (/** @type {string} */ part) =>
        LIBRARY_FOLDERS.includes(part) || part.startsWith(".");
      const isWithin = `${path}/`.startsWith(source.replace(/\/?$/, "/"));
      return isWithin && !path.slice(source.length).split("/").some(isLibrary);
    });
  }

  /**
   * A session in the same thread answers at once.
   * @param {string} method
   * @param {object} [params]
   * @returns {any}
   */
  #call(method, params) {
    /** @type {[Error | null, unknown]} */
    let answer = [null, null];
    this.#session.post(method, params, (error, result) => {
      answer = [error, result];
    });
    if (answer[0]) throw answer[0];
    return answer[1];
  }
}

/**
 * The ranges of one script, outermost first. V8 leaves out a function that has not run if the one around it was
 * only resumed, so those that it named earlier are added.
 * @param {Script} script
 * @param {{ranges: Range[]}[]} functions
 */
function rangesOf(script, functions) {
  const unnamed = new Map(script.functions);
  for (const { ranges } of functions) {
    const key = `${ranges[0].startOffset}-${ranges[0].endOffset}`;
    if (!unnamed.delete(key)) script.functions.set(key, { ...ranges[0], count: 0 });
  }
  const ranges = [...unnamed.values(), ...functions.flatMap((it) => it.ranges)];
  return ranges.sort((a, b) => a.startOffset - b.startOffset || b.endOffset - a.endOffset);
}

/**
 * For each span, 1 if the innermost range that holds all of it has run.
 * @param {Span[]} spans
 * @param {Range[]} ranges
 */
function paint(spans, ranges) {
  const ran = new Uint8Array(spans.length);
  for (const { startOffset, endOffset, count } of ranges) {
    const after = firstFrom(spans, endOffset);
    const end = after > 0 && spans[after - 1].end > endOffset ? after - 1 : after;
    ran.fill(count > 0 ? 1 : 0, firstFrom(spans, startOffset), end);
  }
  return ran;
}

/**
 * The index of the first span that starts at `offset` or later.
 * @param {Span[]} spans
 * @param {number} offset
 */
function firstFrom(spans, offset) {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (spans[middle].start < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The lines that hold more than a comment or brackets.
 * @param {string} text
 * @param {string} file
 */
function codeLines(text, file) {
  /** @type {Span[]} */
  const spans = [];
  let [offset, isInComment] = [0, false];
  for (const [index, line] of text.split("\n").entries()) {
    const code = line.trim();
    isInComment ||= code.startsWith("/*");
    if (!isInComment && !/^(\/\/|#!)/.test(code) && /[\p{L}\p{N}]/u.test(code)) {
      const start = offset + line.indexOf(code);
      spans.push({ start, end: start + code.length, file, line: index + 1 });
    }
    isInComment &&= !code.includes("*/");
    offset += line.length + 1;
  }
  return spans;
}

/** @param {string} path */
function realPath(path) {
  try {
    return realpathSync.native(path);
  } catch {
    return "";
  }
}

module.exports = { Lines };
