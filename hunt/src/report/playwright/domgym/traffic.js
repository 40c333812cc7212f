// Decides on each request before it leaves, as the explorer did.
//
// It uses the browser's own protocol. Playwright's routes see only the first request of a chain of redirects,
// and send its headers on to wherever the chain leads.

export class Traffic {
  /** @type {Record<string, string>} */
  headers = {};
  /** @type {string[]} The origins that get the headers. */
  recipients = [];
  /** @type {(url: URL) => boolean} */
  mayWriteTo = () => true;
  /** @type {(url: URL, request: import("./conditions.js").Paused) => void} Gets each request that may leave. */
  decide = (_, request) => request.resume();

  /** @param {import("@playwright/test").CDPSession} session Of the whole browser, so that workers are seen too. */
  async intercept(session) {
    /** @param {Promise<unknown>} answer The request may have gone with its page. */
    const give = (answer) => void answer.catch(() => {});
    session.on("Fetch.requestPaused", (paused) => {
      const { requestId, request, resourceType } = paused;
      const url = new URL(request.url);
      if (!isRead(request) && !this.mayWriteTo(url))
        return give(session.send("Fetch.failRequest", { requestId, errorReason: "Aborted" }));
      const isAnswered = (paused.responseStatusCode ?? paused.responseErrorReason) !== undefined;
      const headers = isAnswered ? undefined : this.#headersFor(url, request.headers);
      this.decide(url, {
        isRead: isRead(request),
        isCall: /^(XHR|Fetch)$/.test(resourceType) && request.method !== "OPTIONS",
        isAnswered,
        resume: (options) => give(session.send("Fetch.continueRequest", { requestId, headers, ...options })),
        fail: () =>
          give(session.send("Fetch.fulfillRequest", { requestId, ...failure(request.headers.Origin) })),
      });
    });
    await session.send("Fetch.enable");
  }

  /**
   * @param {URL} url
   * @param {Record<string, string>} own
   */
  #headersFor(url, own) {
    if (!this.recipients.includes(url.origin)) return undefined;
    const added = Object.keys(this.headers).map((name) => name.toLowerCase());
    const kept = Object.entries(own).filter(([name]) => !added.includes(name.toLowerCase()));
    return [...kept, ...Object.entries(this.headers)].map(([name, value]) => ({ name, value }));
  }
}

/** An answer with status 500, which a page of `origin` may read although its API is on another port. */
function failure(origin = "") {
  const headers = {
    "Content-Type": "application/json",
    "Access-Control-Allow-Origin": origin,
    "Access-Control-Allow-Credentials": "true",
  };
  const responseHeaders = Object.entries(headers).map(([name, value]) => ({ name, value }));
  return { responseCode: 500, responseHeaders, body: btoa('{"error": "Internal Server Error"}') };
}

/**
 * A GraphQL query is a read, though it is a POST.
 * @param {{method: string, postData?: string}} request
 */
function isRead({ method, postData = "" }) {
  if (/^(GET|HEAD|OPTIONS)$/.test(method)) return true;
  /** @param {{query: string}} operation */
  const isQuery = ({ query }) => {
    const code = query.replace(/""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*/gs, "");
    return /^\s*((query|fragment)\b[^{]*)?\{/.test(code) && !/(^|\})\s*mutation\b/.test(code);
  };
  try {
    return method === "POST" && [JSON.parse(postData)].flat().every(isQuery);
  } catch {
    return false;
  }
}
