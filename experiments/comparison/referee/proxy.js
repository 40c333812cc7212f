// Passes requests on to the app, and its answers back with their scripts instrumented.

import { isUtf8 } from "node:buffer";
import { Agent, request as send } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { brotliDecompressSync, unzipSync } from "node:zlib";
import { complains, tellingFields } from "./exchange.js";
import { rewritePage } from "./html.js";
import { widened } from "./policy.js";
import { lendCookies, renewCookies, signsOut } from "./session.js";

/** @typedef {import("node:http").IncomingMessage} Message */
/** @typedef {{port: number, start: string, cookies: import("./session.js").Cookie[], isRestored: boolean}} App */

const HOST = "127.0.0.1";
const DOCUMENTS = ["document", "iframe", "frame"];
const READING = ["GET", "HEAD", "OPTIONS"];
const POLICIES = ["content-security-policy", "content-security-policy-report-only"];
const OF_ONE_CONNECTION = ["connection", "keep-alive", "transfer-encoding"];

export class Relay {
  #agent = new Agent({ keepAlive: true, noDelay: true });

  /** @param {App} app @param {import("./scripts.js").Scripts} scripts @param {import("./log.js").Log} log */
  constructor(app, scripts, log) {
    this.app = app;
    this.scripts = scripts;
    this.log = log;
  }

  /** @param {Message} request @param {import("node:http").ServerResponse} response */
  async pass(request, response) {
    const { method = "GET", url = "/" } = request;
    const destination = request.headers["sec-fetch-dest"];
    if (destination === "document") this.log.start();
    if (this.app.cookies.length && signsOut(url, destination)) {
      return void response
        .writeHead(destination === "document" ? 303 : 204, { location: this.app.start })
        .end();
    }
    const headers = { ...without(request.headers, OF_ONE_CONNECTION), "accept-encoding": "identity" };
    const lent = lendCookies(headers, this.app.cookies);
    const body = await buffer(request);
    const answer = await this.#ask({ method, path: url, headers }, body);
    const [status, type] = [answer.statusCode ?? 502, answer.headers["content-type"] ?? ""];
    const told = without(answer.headers, OF_ONE_CONNECTION);
    // Restored data knows only the first session.
    if (!this.app.isRestored) renewCookies(told["set-cookie"] ?? [], this.app.cookies);
    told["set-cookie"] = [...lent, ...(told["set-cookie"] ?? [])];
    if (told.location)
      told.location = told.location.replace(`${HOST}:${this.app.port}`, `${request.headers.host}`);
    // The browser would put these in place of the widened ones that it has kept.
    if (status === 304) for (const name of POLICIES) delete told[name];

    const isWrite = !READING.includes(method);
    const isWhole = method !== "HEAD" && ![204, 206, 304].includes(status);
    const isShown = !told["content-disposition"]?.startsWith("attachment") || destination === "script";
    const isCode = isShown && /html|(java|ecma)script/.test(type) && !type.includes("xhtml");
    let content = isWhole && (isCode || (isWrite && type.includes("json"))) ? await decoded(answer) : null;
    if (DOCUMENTS.includes(`${destination}`) || destination === "empty" || status >= 500) {
      const fields = tellingFields(body, request.headers["content-type"] ?? "");
      const isRefusal = content !== null && !isCode && complains(content.toString());
      this.log.add({
        kind: "request",
        method,
        url,
        status,
        type,
        location: told.location,
        fields,
        isRefusal,
      });
    }
    if (content === null) return void pipeline(answer, response.writeHead(status, told), () => {});
    const original = content;
    if (isCode) content = this.log.offTheClock(() => this.#rewritten(original, request, told));
    delete told["content-encoding"];
    response.writeHead(status, { ...told, "content-length": content.length }).end(content);
  }

  /** The app's own WebSockets. @param {Message} request @param {import("node:stream").Duplex} socket */
  tunnel(request, socket) {
    const app = connect(this.app.port, HOST);
    const lines = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    app.write(`${request.method} ${request.url} HTTP/1.1\r\n${lines.join("")}\r\n`);
    pipeline(socket, app, socket, () => {});
  }

  /** @param {import("node:http").RequestOptions} options @param {Buffer} body @returns {Promise<Message>} */
  #ask(options, body) {
    return new Promise((resolve, reject) => {
      const asked = send({ ...options, host: HOST, port: this.app.port, agent: this.#agent }, resolve);
      // A server may close an idle connection just as it is used again.
      asked.on("error", (error) => (asked.reusedSocket ? resolve(this.#ask(options, body)) : reject(error)));
      asked.end(body);
    });
  }

  /** @param {Buffer} content @param {Message} request @param {Message["headers"]} told */
  #rewritten(content, request, told) {
    // Latin-1 takes any other encoding there and back unharmed.
    const encoding = isUtf8(content) ? "utf8" : "latin1";
    const [text, file] = [content.toString(encoding), `${request.url}`.split("?")[0]];
    if (!told["content-type"]?.includes("html")) {
      return Buffer.from(this.scripts.rewrite(text, file, "file"), encoding);
    }
    const [host, isDocument] = [
      `${request.headers.host}`,
      DOCUMENTS.includes(`${request.headers["sec-fetch-dest"]}`),
    ];
    const { html, changes } = rewritePage(text, { file, host, isDocument }, this.scripts);
    for (const name of POLICIES) told[name] &&= widened(`${told[name]}`, changes, host);
    return Buffer.from(html, encoding);
  }
}

/** @param {Message["headers"]} headers @param {string[]} names @returns {Message["headers"]} */
function without(headers, names) {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !names.includes(name)));
}

/** Some servers compress what they were asked not to. @param {Message} answer @returns {Promise<Buffer>} */
async function decoded(answer) {
  const [content, encoding] = [await buffer(answer), answer.headers["content-encoding"]];
  if (encoding === "br") return brotliDecompressSync(content);
  return encoding === "gzip" || encoding === "deflate" ? unzipSync(content) : content;
}
