// Notices the exceptions that a server does not catch, or whose stacks it writes to its output.

const { AsyncLocalStorage } = require("node:async_hooks");
const { subscribe } = require("node:diagnostics_channel");
const fs = require("node:fs");
const { stripVTControlCharacters } = require("node:util");

const { pathOf } = require("./source_map.cjs");

/** @typedef {{file: string, line: number, column: number, function: string}} Frame */
/** @typedef {{type: string, message: string, frames: Frame[], request?: string}} Exception */

const FRAME = /^\s+at (?:async )?(?:(.*?) \()?(.+?):(\d+):(\d+)\)?(?: \{)?$/;
const HEADING = /\b([\w$]*(?:Error|Exception))(?: \[\w+\])?(?:: (.*)|$)/;
const MOST_LOGGED_LENGTH = 1 << 16;

/** @param {(exception: Exception) => void} report */
function watchExceptions(report) {
  /** @type {AsyncLocalStorage<string>} */
  const requests = new AsyncLocalStorage();
  subscribe("http.server.request.start", (message) => {
    const { request } = /** @type {{request: import("node:http").IncomingMessage}} */ (message);
    const name = `${request.method} ${request.url}`;
    requests.enterWith(name);
    // The events of its body come from the connection, which is older than the request.
    const emit = request.emit.bind(request);
    Object.defineProperty(request, "emit", {
      value: (/** @type {[string, ...unknown[]]} */ ...event) => requests.run(name, () => emit(...event)),
      configurable: true,
      writable: true,
    });
  });
  /** @param {unknown} output */
  const notice = (output) => {
    try {
      if (!(typeof output === "string" || Buffer.isBuffer(output)) || !output.includes("    at ")) return;
      const exception = parse(String(output).slice(0, MOST_LOGGED_LENGTH));
      if (exception) report({ ...exception, request: requests.getStore() });
    } catch {
      // Nothing that goes wrong here may reach the app.
    }
  };
  process.on("uncaughtExceptionMonitor", (error) => notice(error?.stack));
  for (const stream of [process.stdout, process.stderr]) precede(stream, "write", notice);
  // Fast loggers write to the descriptor themselves.
  for (const name of ["write", "writeSync"]) {
    precede(fs, name, (descriptor, output) => (descriptor === 1 || descriptor === 2) && notice(output));
  }
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(...values: unknown[]) => void} before
 */
function precede(owner, name, before) {
  owner[name] = new Proxy(owner[name], {
    apply(original, receiver, values) {
      before(...values);
      return Reflect.apply(original, receiver, values);
    },
  });
}

/**
 * The first stack in `output`, which may be a line of JSON.
 * @param {string} output
 * @returns {Exception | undefined}
 */
function parse(output) {
  const quoted =
    output.startsWith("{") && output.match(/"(?:[^"\\]|\\.)*"/g)?.find((it) => it.includes("    at "));
  const lines = stripVTControlCharacters(quoted ? JSON.parse(quoted) : output).split("\n");
  const isCall = (/** @type {string} */ line) => /^\s+at /.test(line);
  const first = lines.findIndex(isCall);
  const heading = lines
    .slice(0, Math.max(first, 0))
    .map((line) => HEADING.exec(line))
    .findLast(Boolean);
  if (!heading) return undefined;
  const end = lines.findIndex((line, index) => index > first && !isCall(line));
  const frames = lines.slice(first, end < 0 ? undefined : end).flatMap((text) => {
    const [, name = "", address, line, column] = FRAME.exec(text) ?? [];
    return address ? { file: pathOf(address) ?? address, line: +line, column: +column, function: name } : [];
  });
  return { type: heading[1], message: heading[2] ?? "", frames };
}

module.exports = { watchExceptions };
