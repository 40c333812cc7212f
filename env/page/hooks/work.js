// Work that no clock can hurry: storage, decoding, workers, sockets. The step waits for it in real time.

import { apply, construct, listen, NativeProxy, realNow, watch, wrap } from "./natives.js";

/** How long each kind of work is awaited, in milliseconds. */
const TIMEOUTS = { promised: 2000, worker: 1000, socket: 300, stream: 100, feed: 1000, followUp: 25 };
/** Methods whose promise is kept by another thread or process. */
const PROMISING = {
  Response: ["arrayBuffer", "blob", "bytes", "formData", "json", "text"],
  Blob: ["arrayBuffer", "bytes", "text"],
  SubtleCrypto: [
    "decrypt",
    "deriveBits",
    "deriveKey",
    "digest",
    "encrypt",
    "generateKey",
    "importKey",
    "sign",
  ],
  CacheStorage: ["open", "match"],
  Cache: ["match", "put"],
  Clipboard: ["write", "writeText"],
  FontFace: ["load"],
  HTMLImageElement: ["decode"],
  ServiceWorkerContainer: ["register"],
};
const nativeThen = Promise.prototype.then;

/** @type {Map<object, {name: string, until: number, unanswered?: () => void}>} */
const awaited = new Map();
export const activity = { hadEvent: false, hasRequested: false, observes: false, awaitsFrame: false };

/** The name of some work that is still awaited, or null. */
export function busyWith() {
  let busy = /** @type {string | null} */ (null);
  awaited.forEach((work, key) => {
    if (realNow() < work.until) {
      busy = work.name;
    } else {
      awaited.delete(key);
      work.unanswered?.();
    }
  });
  return busy;
}

/**
 * @param {string} name
 * @param {number} timeout
 * @returns {() => void} Ends the wait.
 */
function expect(name, timeout) {
  const key = {};
  awaited.set(key, { name, until: realNow() + timeout });
  return () => {
    activity.hadEvent = true;
    awaited.delete(key);
  };
}

/**
 * @param {unknown} owner
 * @param {string} method
 * @param {number} timeout
 * @param {(self: object) => boolean} [isAwaited]
 */
function awaitPromiseOf(owner, method, timeout, isAwaited) {
  wrap(owner, method, (original, self, args) => {
    const promise = apply(original, self, args);
    if (isAwaited?.(self) === false) return promise;
    const done = expect(`${method}()`, timeout);
    // The page gets the derived promise, so a rejection that it ignores is still an unhandled one.
    return apply(nativeThen, promise, [
      (/** @type {unknown} */ value) => {
        done();
        return value;
      },
      (/** @type {unknown} */ error) => {
        done();
        throw error;
      },
    ]);
  });
}

/**
 * @param {string} name
 * @param {EventTarget} target
 * @param {string[]} endings
 * @param {number} timeout
 */
function awaitEvent(name, target, endings, timeout) {
  const done = expect(name, timeout);
  for (let index = 0; index < endings.length; index++) listen(target, endings[index], done);
}

/** @type {WeakMap<object, number>} */
const firstReads = new WeakMap();

/**
 * A stream that has been read for long is a live feed, and has no end to wait for.
 * @param {object} reader
 */
function isRecentlyOpened(reader) {
  const first = firstReads.get(reader) ?? realNow();
  firstReads.set(reader, first);
  return realNow() - first < TIMEOUTS.feed;
}

/** @type {WeakMap<object, () => void>} For each worker or socket, what to do when it is sent something. */
const peers = new WeakMap();

/**
 * Awaits a reply to whatever is sent to a worker or socket, until it has once failed to give one.
 * @param {EventTarget} peer
 * @param {string} name
 * @param {number} timeout
 */
function awaitRepliesOf(peer, name, timeout) {
  let replies = true;
  let asked = false;
  /** @param {number} wait @param {() => void} [unanswered] */
  const awaitFor = (wait, unanswered) => awaited.set(peer, { name, until: realNow() + wait, unanswered });
  peers.set(peer, () => {
    asked = true;
    awaitFor(replies ? timeout : TIMEOUTS.followUp, () => {
      replies = false;
    });
  });
  const heard = () => {
    // A reply may come in parts. Messages that nobody asked for must not hold up every step.
    if (asked) awaitFor(TIMEOUTS.followUp);
    replies ||= asked;
    asked = false;
  };
  listen(peer, "message", heard);
  listen(peer, "error", heard);
  listen(peer, "open", () => asked || awaitFor(TIMEOUTS.followUp));
  awaitFor(TIMEOUTS.socket);
}

/**
 * @param {string} name
 * @param {(instance: any) => void} made
 */
function watchConstructor(name, made) {
  const global = /** @type {any} */ (window);
  if (!global[name]) return;
  global[name] = global[name].prototype.constructor = new NativeProxy(global[name], {
    construct(target, args, newTarget) {
      const instance = construct(target, args, newTarget);
      made(instance);
      return instance;
    },
  });
}

export function installWork() {
  for (const [name, methods] of Object.entries(PROMISING)) {
    const prototype = /** @type {any} */ (window)[name]?.prototype;
    for (const method of methods) awaitPromiseOf(prototype, method, TIMEOUTS.promised);
  }
  for (const method of ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]) {
    awaitPromiseOf(WebAssembly, method, TIMEOUTS.promised);
  }
  awaitPromiseOf(window, "createImageBitmap", TIMEOUTS.promised);
  awaitPromiseOf(ReadableStreamDefaultReader.prototype, "read", TIMEOUTS.stream, isRecentlyOpened);

  awaitPromiseOf(/** @type {any} */ (window).Scheduler?.prototype, "postTask", TIMEOUTS.promised);
  wrap(HTMLCanvasElement.prototype, "toBlob", (original, canvas, args) => {
    const callback = args[0];
    if (typeof callback !== "function") return apply(original, canvas, args);
    const done = expect("toBlob()", TIMEOUTS.promised);
    args[0] = (/** @type {Blob | null} */ blob) => {
      done();
      callback(blob);
    };
    return apply(original, canvas, args);
  });

  for (const method of ["open", "deleteDatabase"]) {
    watch(IDBFactory.prototype, method, (_, request) =>
      awaitEvent("IndexedDB", request, ["success", "error", "blocked"], TIMEOUTS.promised),
    );
  }
  watch(IDBDatabase.prototype, "transaction", (_, transaction) =>
    awaitEvent("IndexedDB", transaction, ["complete", "abort"], TIMEOUTS.promised),
  );
  for (const method of ["readAsArrayBuffer", "readAsBinaryString", "readAsDataURL", "readAsText"]) {
    watch(FileReader.prototype, method, (reader) =>
      awaitEvent("a file", reader, ["loadend"], TIMEOUTS.promised),
    );
  }
  for (const method of ["back", "forward", "go"]) {
    watch(History.prototype, method, () => awaitEvent("history", window, ["popstate"], TIMEOUTS.socket));
  }

  watchConstructor("Worker", (worker) => awaitRepliesOf(worker, "a worker", TIMEOUTS.worker));
  watchConstructor("SharedWorker", (worker) => awaitRepliesOf(worker.port, "a worker", TIMEOUTS.worker));
  // The driver awaits the replies, since what it learns of a socket outlasts the document.
  watchConstructor("WebSocket", (socket) => awaitRepliesOf(socket, "a WebSocket", TIMEOUTS.followUp));
  watchConstructor("EventSource", (source) => awaitRepliesOf(source, "an event stream", TIMEOUTS.socket));
  /** @param {object} peer */
  const sent = (peer) => {
    activity.hadEvent = true;
    peers.get(peer)?.();
  };
  watch(Worker.prototype, "postMessage", sent);
  watch(MessagePort.prototype, "postMessage", sent);
  watch(WebSocket.prototype, "send", sent);
  watch(window.ServiceWorker?.prototype, "postMessage", () => {
    if (!peers.has(navigator.serviceWorker))
      awaitRepliesOf(navigator.serviceWorker, "a worker", TIMEOUTS.worker);
    sent(navigator.serviceWorker);
  });
  watch(Worker.prototype, "terminate", (worker) => awaited.delete(worker));
  listen(window, "message", () => {
    activity.hadEvent = true;
  });

  const requested = () => {
    activity.hasRequested = true;
  };
  watch(window, "fetch", requested);
  watch(XMLHttpRequest.prototype, "send", requested);
  listen(
    /** @type {any} */ (window).navigation,
    "navigate",
    (event) => event.destination.sameDocument || requested(),
  );

  const awaitFrame = () => {
    activity.observes = activity.awaitsFrame = true;
  };
  watch(IntersectionObserver.prototype, "observe", awaitFrame);
  watch(ResizeObserver.prototype, "observe", awaitFrame);
  watch(Document.prototype, "startViewTransition", (_, transition) => {
    awaitFrame();
    if (!SETTINGS.virtual) return;
    // Its pictures would cover the page for a time that only real frames can pass. The update is made all the same.
    apply(nativeThen, transition.ready, [undefined, () => {}]);
    transition.skipTransition();
  });
}
