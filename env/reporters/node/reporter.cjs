// Reports the lines and exceptions of a Node.js server. `docs/reference/coverage.md` has the protocol.

const { subscribe } = require("node:diagnostics_channel");
const { writeFileSync } = require("node:fs");
const { createServer } = require("node:net");
const { threadId } = require("node:worker_threads");

const { watchExceptions } = require("./exceptions.cjs");
const { Lines } = require("./lines.cjs");

const FOLDER = process.env.DOMGYM_REPORTS;
const NAME = `${process.pid}-${threadId}-${Math.random().toString(36).slice(2, 6)}`;
// The app may replace the clock.
const { now } = Date;
let written = 0;

/** @param {object} content */
function write(content) {
  const report = { version: 1, reporter: `Node.js ${process.versions.node}`, ...content };
  const number = String(written++).padStart(8, "0");
  try {
    writeFileSync(`${FOLDER}/${now()}-${NAME}-${number}.json`, `${JSON.stringify(report)}\n`);
  } catch {
    // The app must go on even if domgym has gone.
  }
}

/**
 * Asking V8 costs milliseconds, so a server is asked only if it has talked to a client.
 * @returns {() => boolean} Whether that may be so since the last call.
 */
function watchClients() {
  /** @type {Map<import("node:net").Socket, number>} */
  const traffic = new Map();
  let [isServer, hasLostClient] = [false, false];
  subscribe("net.server.socket", (message) => {
    const { socket } = /** @type {{socket: import("node:net").Socket & {server?: object}}} */ (message);
    if (socket.server === listener) return;
    isServer = true;
    traffic.set(socket, 0);
    socket.once("close", () => {
      hasLostClient ||= traffic.get(socket) !== socket.bytesRead + socket.bytesWritten;
      traffic.delete(socket);
    });
  });
  return () => {
    let hasNews = hasLostClient || !isServer;
    hasLostClient = false;
    for (const [socket, known] of traffic) {
      const bytes = socket.bytesRead + socket.bytesWritten;
      hasNews ||= bytes !== known;
      traffic.set(socket, bytes);
    }
    return hasNews;
  };
}

const listener = createServer().on("error", (error) =>
  write({ problem: `it cannot listen: ${error.message}` }),
);

function start() {
  const hasNews = watchClients();
  const flush = () => {
    try {
      const files = lines.take();
      if (Object.keys(files).length > 0) write({ files });
    } catch (error) {
      write({ problem: `its coverage cannot be read: ${error}` });
    }
  };
  const listen = () => {
    // Without `exclusive`, the workers of a cluster would listen through their primary.
    listener.listen({ path: `${FOLDER}/${NAME}.sock`, exclusive: true }).unref();
    process.on("exit", flush);
  };
  const lines = new Lines(JSON.parse(process.env.DOMGYM_SOURCE ?? "[]"), listen);
  listener.on("connection", (connection) => {
    connection.on("error", () => {});
    connection.once("data", (request) => {
      const isReset = String(request) === "reset\n";
      // After what the last answer has left for this turn of the event loop.
      setImmediate(() => {
        if (hasNews() || isReset) flush();
        if (isReset) lines.forget();
        connection.destroy();
      });
    });
  });
  watchExceptions((exception) => {
    write({ exceptions: [{ ...exception, frames: exception.frames.map((frame) => lines.inSource(frame)) }] });
  });
}

if (FOLDER) {
  try {
    start();
    write({});
  } catch (error) {
    write({ problem: `V8's coverage cannot be started: ${error}` });
  }
}
