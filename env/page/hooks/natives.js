// The browser's own functions, taken before the page can replace them, and a way to wrap them.

export const { apply, construct } = Reflect;
export const { defineProperty, getOwnPropertyDescriptor, keys } = Object;
export const { max, floor, imul } = Math;
export const NativeProxy = Proxy;
export const realNow = performance.now.bind(performance);
export const soon = queueMicrotask.bind(globalThis);
const nativeListen = EventTarget.prototype.addEventListener;

/**
 * @param {EventTarget} target
 * @param {string} type
 * @param {(event: any) => void} listener
 */
export function listen(target, type, listener) {
  apply(nativeListen, target, [type, listener, true]);
}

/**
 * Routes calls of a method through `around`. A proxy keeps its name, length and native look, which
 * libraries check before they trust a function.
 * @param {any} owner
 * @param {string} name
 * @param {(original: Function, self: any, args: any[]) => unknown} around
 */
export function wrap(owner, name, around) {
  const original = owner?.[name];
  if (typeof original === "function") owner[name] = new NativeProxy(original, { apply: around });
}

/**
 * Calls `after` with the receiver and the result of each call of a method.
 * @param {any} owner
 * @param {string} name
 * @param {(self: any, result: any) => void} after
 */
export function watch(owner, name, after) {
  wrap(owner, name, (original, self, args) => {
    const result = apply(original, self, args);
    after(self, result);
    return result;
  });
}

/**
 * Routes reads of a property through `around`.
 * @param {object} owner
 * @param {string} name
 * @param {(original: Function, self: any, args: any[]) => unknown} around
 */
export function wrapGetter(owner, name, around) {
  const descriptor = getOwnPropertyDescriptor(owner, name);
  if (!descriptor?.get) return;
  const get = /** @type {() => unknown} */ (new NativeProxy(descriptor.get, { apply: around }));
  defineProperty(owner, name, { ...descriptor, get });
}
