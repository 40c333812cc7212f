// Runs first in every document, and tells the referee of functions, actions and errors as they happen.
// It sets no timer, and sends no request that a tool could wait for or take for the app's.
(() => {
  const page = /** @type {any} */ (window);
  document.currentScript?.remove();
  if (page.__ran) return;
  const { stringify } = JSON;
  const { imul } = Math;
  const soon = queueMicrotask.bind(window);
  const request = fetch.bind(window);
  const address = `//${location.host}/__referee__/`;
  const ignore = () => {};

  /** @type {number[]} */
  let ran = [];
  /** @type {object[]} */
  let events = [];
  /** @type {WritableStreamDefaultWriter<string> | null} */
  let writer = null;
  let isDue = false;

  const taken = () => {
    const text = stringify({ ran, events });
    [ran, events] = [[], []];
    return text;
  };
  const flush = () => {
    isDue = false;
    if (writer && ran.length + events.length) writer.write(taken()).catch(ignore);
  };
  const flushSoon = () => {
    if (!isDue) soon(flush);
    isDue = true;
  };
  /** @param {object} event */
  const tell = (event) => {
    events.push(event);
    flushSoon();
  };
  /** @param {string} type @param {(event: any) => void} listener */
  const listen = (type, listener) => {
    // Tools wrap addEventListener to learn what the app listens for. A boxed name matches none of theirs.
    addEventListener(Object(type), listener, { capture: true, passive: true });
  };

  // Not a WebSocket, which tools wrap in order to wait for its replies.
  const socket = new page.WebSocketStream(`ws:${address}`);
  socket.closed.catch(ignore);
  socket.opened.then((/** @type {{writable: WritableStream}} */ { writable }) => {
    writer = writable.getWriter();
    flush();
  }, ignore);
  listen("pagehide", () => {
    noteEffect();
    if (writer) return flush();
    // The page is left before its socket has opened. The request outlives it.
    request(`${address}?${encodeURIComponent(taken())}`, { keepalive: true }).catch(ignore);
  });

  const seen = new Set();
  const [has, add] = [seen.has.bind(seen), seen.add.bind(seen)];
  const recent = new Int32Array(1 << 14);
  Object.defineProperty(window, "__ran", {
    /** @param {number} id */
    value(id) {
      if (recent[id & 0x3fff] === id) return;
      recent[id & 0x3fff] = id;
      if (has(id)) return;
      add(id);
      ran.push(id);
      flushSoon();
    },
  });
  // The scripts that a loader adds have been changed too.
  Object.defineProperty(HTMLScriptElement.prototype, "integrity", { set: ignore });

  /** @param {string} message */
  const tellError = (message) => tell({ kind: "error", message: message.slice(0, 300) });
  listen("error", (event) => event.filename && tellError(event.message));
  listen("unhandledrejection", ({ reason }) =>
    tellError(`Unhandled ${typeof reason === "string" ? reason : (reason?.message ?? typeof reason)}`),
  );

  const CONTROLS = "a[href],button,input,select,textarea,summary,label,dialog,[role],[contenteditable]";
  const CHANGES = { subtree: true, childList: true, characterData: true };
  const STYLING = { subtree: true, attributeFilter: ["class", "style", "hidden", "open"] };
  /** @type {number | null} A hash of the kinds of control that show. */
  let layout = null;
  let isStale = true;
  let awaitsEffect = false;
  /** @type {{event: Event, target: Element, verb: string} | null} */
  let last = null;

  const noteEffect = () => {
    if (awaitsEffect) tell({ kind: "effect" });
    awaitsEffect = false;
  };
  const content = new MutationObserver(() => {
    isStale = true;
    noteEffect();
  });
  const styling = new MutationObserver(() => {
    isStale = true;
  });
  const watched = new WeakSet();

  /** No text is part of it, so rows are alike and what was typed makes nothing new. @param {Element} element */
  const kindOf = (element) => {
    const [type, name] = [
      element.getAttribute("role") ?? element.getAttribute("type"),
      element.getAttribute("name"),
    ];
    return `${element.localName} ${type ?? ""} ${name ?? element.classList[0] ?? ""}`.replace(/\d+/g, "");
  };
  /** @param {Document | ShadowRoot} root @param {Set<string>} kinds */
  const gather = (root, kinds) => {
    if (!watched.has(root)) {
      watched.add(root);
      content.observe(root, CHANGES);
      styling.observe(root, STYLING);
    }
    for (const control of root.querySelectorAll(CONTROLS)) {
      if (control.checkVisibility({ visibilityProperty: true })) kinds.add(kindOf(control));
    }
    for (const element of root.querySelectorAll("*")) {
      if (element.localName.includes("-") && element.shadowRoot) gather(element.shadowRoot, kinds);
    }
    return kinds;
  };
  const currentLayout = () => {
    if (!isStale) return layout;
    isStale = false;
    let hash = 0;
    const text = [...gather(document, new Set())].sort().join();
    for (let index = 0; index < text.length; index++) hash = (imul(hash, 31) + text.charCodeAt(index)) | 0;
    return hash;
  };

  /** @param {Event} event @param {string | null} verb Null if it is part of an action that was counted. */
  const act = (event, verb) => {
    const target = event.composedPath()[0];
    // An event that is sent while another is on its way is the app's own.
    if (!(target instanceof Element) || last?.event.eventPhase) return;
    const goesOn = verb === "type" && last?.verb === verb && last.target === target;
    last = { event, target, verb: verb ?? last?.verb ?? "" };
    if (!verb || goesOn) return;
    layout = currentLayout();
    const control = target.closest("a[href],button,select,summary,label,[role=button]") ?? target;
    const label = control.getAttribute("aria-label") ?? control.getAttribute("title");
    const name = (label ?? (control.localName === "button" ? control.textContent : "")).trim().slice(0, 30);
    const link = control instanceof HTMLAnchorElement ? control.href : null;
    const kind = link ? "link" : `${kindOf(control)} ${name.replace(/\d+/g, "")}`;
    tell({ kind: "action", verb, control: kind, link, page: location.href, layout });
    awaitsEffect = true;
  };

  listen("pointerdown", (event) =>
    act(event, event.isTrusted ? (event.button ? "right-click" : "click") : null),
  );
  for (const type of ["click", "dblclick", "mousedown", "mouseup"]) {
    listen(type, (event) => act(event, event.isTrusted || type === "mouseup" ? null : "click"));
  }
  listen("keydown", (event) =>
    act(event, event.key?.length > 1 && event.key !== "Shift" ? event.key : "type"),
  );
  listen("input", (event) => {
    const isTick = ["checkbox", "radio"].includes(event.composedPath()[0].type);
    act(event, isTick ? null : "type");
    noteEffect();
  });
})();
