// Guards and watches WebSockets, which the driver can neither intercept nor see the close code of.
// It runs in workers too.

import { apply, construct, listen, NativeProxy, wrap } from "./natives.js";

/** The server has failed, or the server behind a gateway has (RFC 6455 and its IANA registry). */
const FAILURE_CODES = [1011, 1014];
const MOST_HELD = 100;
const NativeURL = URL;
const logReport = console.debug.bind(console, "domgym-report");
/** A dialog holds the page's thread until the driver has answered. */
const holdPage = globalThis.confirm?.bind(globalThis);

/** @type {{socket: WebSocket, send: () => void}[] | null} Messages that wait for a step to say if they may go. */
let held = [];
let maySend = false;

/** @param {boolean} allowed Whether this step may write anywhere, as a login's may. */
export function releaseSockets(allowed) {
  const waiting = held ?? [];
  [held, maySend] = [null, allowed];
  for (const { socket, send } of waiting) allowed ? send() : logReport("blocked", socket.url);
}

export function holdSockets() {
  held = [];
}

/** @param {string} address */
function isGuarded(address) {
  const rules = SETTINGS.sockets;
  if (!rules) return false;
  const { hostname, origin } = new NativeURL(`http${address.slice(2)}`);
  return rules.readOnly || !(hostname === rules.host || rules.origins.includes(origin));
}

export function installSockets() {
  const NativeSocket = globalThis.WebSocket;
  if (!NativeSocket) return;
  wrap(NativeSocket.prototype, "send", (original, socket, args) => {
    const send = () => void apply(original, socket, args);
    if (socket.readyState !== NativeSocket.OPEN || !isGuarded(socket.url) || (!held && maySend)) send();
    else if (!held) logReport("blocked", socket.url);
    else if (held.length < MOST_HELD) held.push({ socket, send });
  });
  globalThis.WebSocket = NativeSocket.prototype.constructor = new NativeProxy(NativeSocket, {
    construct(target, args, newTarget) {
      const address = SETTINGS.sockets?.needsHeaders && NativeURL.parse(args[0], location.href)?.href;
      if (address) holdPage?.(`domgym-handshake ${address.replace(/^http/, "ws")}`);
      try {
        const socket = construct(target, args, newTarget);
        listen(
          socket,
          "close",
          ({ code }) => FAILURE_CODES.includes(code) && logReport("failed", socket.url, code),
        );
        return socket;
      } finally {
        if (address) holdPage?.("domgym-handshake ");
      }
    },
  });
}
