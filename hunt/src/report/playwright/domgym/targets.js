// Listens for what Playwright does not pass on: the errors of shared and service workers, and the status of an
// answer that the browser keeps from the page.

const WATCHED = ["page", "iframe", "worker", "shared_worker", "service_worker"];

/**
 * Calls `listener` with each event of the protocol's Runtime and Network domains, from every tab and worker.
 * @param {import("@playwright/test").CDPSession} browser
 * @param {(method: string, params: any) => void} listener
 */
export async function listenToTargets(browser, listener) {
  /** @type {Promise<unknown>[]} */
  const attaching = [];
  /** @param {string} targetId */
  const attach = async (targetId) => {
    const { sessionId } = await browser.send("Target.attachToTarget", { targetId });
    for (const [id, method] of ["Network.enable", "Runtime.enable"].entries())
      await browser.send("Target.sendMessageToTarget", {
        sessionId,
        message: JSON.stringify({ id, method }),
      });
  };
  browser.on("Target.targetCreated", ({ targetInfo: { type, targetId } }) => {
    // A target may be gone before it is reached.
    if (WATCHED.includes(type)) attaching.push(attach(targetId).catch(() => {}));
  });
  browser.on("Target.receivedMessageFromTarget", ({ message }) => {
    const { method, params } = JSON.parse(message);
    if (method) listener(method, params);
  });
  await browser.send("Target.setDiscoverTargets", { discover: true });
  await Promise.all(attaching);
}
