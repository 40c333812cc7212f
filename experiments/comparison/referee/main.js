// `node main.js SETTINGS`: the referee of one run. It prints its port, answers each line of its input with
// its status, and ends when its input does.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { WebSocketServer } from "ws";
import { Faults } from "./faults.js";
import { Log } from "./log.js";
import { Relay } from "./proxy.js";
import { Scripts } from "./scripts.js";

const OWN_PATH = "/__referee__/";

const settings = JSON.parse(readFileSync(process.argv[2], "utf8"));
const faults = new Faults(settings.faults);
const log = new Log(settings.log, faults);
const scripts = new Scripts(settings, faults, (file) => log.add({ kind: "unparsed", file }));
const relay = new Relay(settings.app, scripts, log);
const sockets = new WebSocketServer({ noServer: true });

// A page that is left early puts its whole report into an address.
const server = createServer({ maxHeaderSize: 1 << 21, keepAliveTimeout: 600_000 }, (request, response) => {
  if (request.url?.startsWith(OWN_PATH)) {
    log.hear(decodeURIComponent(request.url.slice(OWN_PATH.length + 1)));
    response.writeHead(204, { "cache-control": "no-store" }).end();
    return;
  }
  relay.pass(request, response).catch((error) => {
    // The tool sees what it would without a proxy: a connection that was closed.
    if (request.complete) log.add({ kind: "dropped", url: request.url, cause: `${error}` });
    response.destroy();
  });
});
server.on("upgrade", (request, socket, head) => {
  if (request.url !== OWN_PATH) return relay.tunnel(request, socket);
  sockets.handleUpgrade(request, socket, head, (page) => {
    page.on("message", (message) => log.hear(message.toString()));
    page.on("error", () => {});
  });
});
server.listen(0, "127.0.0.1", () => {
  console.log(JSON.stringify(server.address()));
  createInterface(process.stdin)
    .on("line", () => console.log(JSON.stringify(log.status())))
    .on("close", () => process.exit());
});
