// Functions that run in the page. Each is sent as text, so it stands alone.

/**
 * Gives `Math.random` the numbers that it had in the run. They depend on the seed, the document and the step.
 * @param {number} seed
 */
export function seedRandom(seed) {
  let state = (seed ^ (seed / 2 ** 32)) | 0;
  const next = () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return (bits ^ (bits >>> 16)) >>> 0;
  };
  /** @param {number} salt */
  const stir = (salt) => {
    state = next() ^ salt;
  };
  stir(history.length);
  for (const letter of location.pathname) stir(letter.charCodeAt(0));
  Math.random = () => (next() * 2 ** 21 + (next() >>> 11)) / 2 ** 53;
  Reflect.set(window, Symbol.for("domgym.stir"), stir);
}

/** Logs the errors that the page handled with `preventDefault`, which the browser does not report. */
export function logClaimedErrors() {
  const log = console.debug;
  for (const type of ["error", "unhandledrejection"]) {
    addEventListener(type, (/** @type {any} */ event) => {
      setTimeout(() => event.defaultPrevented && log(event.error ?? event.reason));
    });
  }
}

/** Logs the address of each WebSocket that the server closes with a code that says that it has failed. */
export function logFailedSockets() {
  const log = console.debug;
  window.WebSocket = new Proxy(WebSocket, {
    construct(target, args, newTarget) {
      /** @type {WebSocket} */
      const socket = Reflect.construct(target, args, newTarget);
      socket.addEventListener("close", ({ code }) => {
        if (code === 1011 || code === 1014) log("domgym-socket", socket.url, code);
      });
      return socket;
    },
  });
}

/**
 * Drops what is sent on a WebSocket, unless it leads to `host` or to one of `origins`.
 * @param {{host?: string, origins: string[]}} allowed
 */
export function guardSockets({ host, origins }) {
  const { send } = WebSocket.prototype;
  WebSocket.prototype.send = function (data) {
    const { hostname, origin } = new URL(this.url.replace(/^ws/, "http"));
    if (hostname === host || origins.includes(origin)) send.call(this, data);
  };
}

/** Notes the events that each input listens for by itself. */
export function noteListeners() {
  /** @type {WeakMap<object, string[]>} */
  const heard = new WeakMap();
  EventTarget.prototype.addEventListener = new Proxy(EventTarget.prototype.addEventListener, {
    apply(original, self, args) {
      if (self instanceof HTMLInputElement) heard.set(self, [...(heard.get(self) ?? []), args[0]]);
      return Reflect.apply(original, self, args);
    },
  });
  Reflect.set(window, Symbol.for("domgym.heard"), heard);
}

/** @param {Element} field A masked one does. */
export function hearsKeysAndPasting(field) {
  const types = Reflect.get(window, Symbol.for("domgym.heard"))?.get(field) ?? [];
  return types.includes("paste") && (types.includes("keydown") || types.includes("keypress"));
}

/** `innerText` alone leaves out what is in shadow roots. */
export function visibleText() {
  /** @param {Element} element @returns {string} */
  const textOf = (element) => {
    const hosts = [element, ...element.querySelectorAll("*")].filter((host) => host.shadowRoot);
    const inner = hosts.flatMap((host) => [...(host.shadowRoot?.children ?? [])]).map(textOf);
    const isShown = element instanceof HTMLElement && element.checkVisibility();
    return [isShown ? element.innerText : "", ...inner].join(" ");
  };
  return textOf(document.body);
}

export function isBlank() {
  /** @param {Element} element */
  const showsSomething = (element) =>
    element.checkVisibility({ visibilityProperty: true }) &&
    (element.shadowRoot ||
      element.matches("img, svg, canvas, video, iframe, input, select, textarea, button"));
  // The `innerText` of an element that is not drawn is all the text in it.
  const text = document.body?.checkVisibility() ? document.body.innerText : "";
  return !text.trim() && ![...document.querySelectorAll("*")].some(showsSomething);
}
