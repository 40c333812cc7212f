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

  /** @param {import("@playwright/test").CDPSession} session Of the whole browser, so that workers are seen too. */
  async intercept(session) {
    session.on("Fetch.requestPaused", ({ requestId, request }) => {
      const url = new URL(request.url);
      const answer =
        isRead(request) || this.mayWriteTo(url)
          ? session.send("Fetch.continueRequest", {
              requestId,
              headers: this.#headersFor(url, request.headers),
            })
          : session.send("Fetch.failRequest", { requestId, errorReason: "Aborted" });
      // The request may have gone with its page.
      answer.catch(() => {});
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
