// Reads and fills an origin's storage, in the format of Playwright's `storageState`. A snapshot adds session
// storage to that.

/** Opening a database waits for as long as the page is upgrading it. */
const DATABASE_LIMIT_MS = 2000;
/** @type {Record<string, any>} */
const TYPED_ARRAYS = {
  i8: Int8Array,
  ui8: Uint8Array,
  ui8c: Uint8ClampedArray,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  bi64: BigInt64Array,
  bui64: BigUint64Array,
};

/**
 * @typedef {{name: string, value: string}} Item
 * @typedef {{keyPath?: string, keyPathArray?: string[]}} Keyed
 * @typedef {Keyed & {name: string, multiEntry: boolean, unique: boolean}} Index
 * @typedef {Keyed & {name: string, autoIncrement: boolean, indexes: Index[],
 *   records: Record<string, unknown>[]}} Store
 * @typedef {{name: string, version: number, stores: Store[]}} Database
 * @typedef {{localStorage: Item[], sessionStorage?: Item[], indexedDB?: Database[]}} Saved
 */

/** False once something has been read that cannot be written back, such as a file or a key. */
let isWhole = true;

/** The items of local and session storage. */
export function readItems() {
  return hasStorage() ? [...itemsOf(localStorage), ...itemsOf(sessionStorage)] : [];
}

/** Where a server hands the page its CSRF token. */
export function readHiddenFields() {
  return [...document.querySelectorAll("input[type=hidden][name], meta[name]")].map((field) => ({
    name: field.getAttribute("name"),
    value: field.getAttribute(field.localName === "meta" ? "content" : "value") ?? "",
  }));
}

export async function readStorage() {
  if (!hasStorage()) return null;
  const reading = indexedDB.databases().then((all) => Promise.all(all.map(readDatabase)));
  /** @type {Promise<null>} */
  const late = new Promise((resolve) => setTimeout(resolve, DATABASE_LIMIT_MS, null));
  const databases = await Promise.race([reading.catch(() => null), late]);
  isWhole &&= databases !== null;
  return { origin: location.origin, localStorage: itemsOf(localStorage), indexedDB: databases ?? [] };
}

/** The items are one text, so that the order of keys and half a surrogate pair survive the trip. */
export async function saveAll() {
  const read = await readStorage();
  if (!read) return null;
  const { origin, ...rest } = read;
  const saved = { ...rest, sessionStorage: itemsOf(sessionStorage) };
  return { origin, items: Object.values(saved).flat().length ? JSON.stringify(saved) : null, isWhole };
}

/** The address at which this document was loaded, and the length of the history then. */
export function describeLoad() {
  return [
    performance.getEntriesByType("navigation")[0].name,
    /** @type {any} */ (window).domgym.historyAtLoad,
  ];
}

/** @param {string} items As from `saveAll`. */
export function restoreAll(items) {
  return writeStorage(JSON.parse(items));
}

/**
 * Fills an origin that has nothing stored, and gives the cause if that fails.
 * @param {Saved} saved
 */
export function writeStorage(saved) {
  return causeOfFailure(async () => {
    for (const { name, value } of saved.localStorage) localStorage.setItem(name, value);
    for (const { name, value } of saved.sessionStorage ?? []) sessionStorage.setItem(name, value);
    await Promise.all((saved.indexedDB ?? []).map(writeDatabase));
  });
}

/**
 * The same under a running page, whose databases are open and so cannot be made anew.
 * @param {string | null} items
 * @param {boolean} anyKeys Whether to fill a store too that has other keys than were saved.
 */
export function replaceAll(items, anyKeys) {
  /** @type {Saved} */
  const saved = items ? JSON.parse(items) : { localStorage: [] };
  return causeOfFailure(async () => {
    replaceItems(localStorage, saved.localStorage, anyKeys);
    replaceItems(sessionStorage, saved.sessionStorage ?? [], anyKeys);
    if (!saved.indexedDB?.length) return;
    const present = await indexedDB.databases();
    const open = saved.indexedDB.filter(({ name }) => present.some((it) => it.name === name));
    await Promise.all(open.map((database) => replaceRecords(database, anyKeys)));
  });
}

/** @param {Storage} storage @param {Item[]} items @param {boolean} anyKeys */
function replaceItems(storage, items, anyKeys) {
  const others = Object.keys(storage).filter((key) => !items.some(({ name }) => name === key));
  if (others.length && !anyKeys) return;
  for (const key of others) storage.removeItem(key);
  for (const { name, value } of items) storage.setItem(name, value);
}

/** @param {Database} saved @param {boolean} anyKeys */
async function replaceRecords({ name, stores }, anyKeys) {
  const database = await resultOf(indexedDB.open(name));
  try {
    for (const { name, records } of stores.filter((it) => database.objectStoreNames.contains(it.name))) {
      const transaction = database.transaction(name, "readwrite");
      const store = transaction.objectStore(name);
      const before = await resultOf(store.getAllKeys());
      store.clear();
      for (const record of records) store.add(fieldOf(record, "value"), fieldOf(record, "key"));
      const after = await resultOf(store.getAllKeys());
      if (!anyKeys && indexedDB.cmp(before, after) !== 0) transaction.abort();
    }
  } finally {
    database.close();
  }
}

/** @param {() => Promise<void>} work */
async function causeOfFailure(work) {
  try {
    await work();
    return null;
  } catch (error) {
    return error instanceof Error ? error.name : "it was aborted";
  }
}

function hasStorage() {
  return location.protocol.startsWith("http") && window.origin !== "null";
}

/** @param {Storage} storage */
function itemsOf(storage) {
  return Object.entries(storage).map(([name, value]) => ({ name, value }));
}

/** @param {IDBDatabaseInfo} info @returns {Promise<Database>} */
async function readDatabase({ name = "" }) {
  const database = await resultOf(indexedDB.open(name));
  try {
    const stores = [...database.objectStoreNames].map((it) => database.transaction(it).objectStore(it));
    return { name, version: database.version, stores: await Promise.all(stores.map(readStore)) };
  } finally {
    database.close();
  }
}

/** @param {IDBObjectStore} store @returns {Promise<Store>} */
async function readStore(store) {
  /** @param {IDBObjectStore | IDBIndex} keyed */
  const keyOf = ({ keyPath }) =>
    Array.isArray(keyPath) ? { keyPathArray: keyPath } : { keyPath: keyPath ?? undefined };
  const indexes = [...store.indexNames].map((name) => {
    const index = store.index(name);
    return { name, ...keyOf(index), multiEntry: index.multiEntry, unique: index.unique };
  });
  const [keys, values] = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
  const records = values.map((value, at) => ({
    ...(store.keyPath === null ? field("key", keys[at]) : {}),
    ...field("value", value),
  }));
  return { name: store.name, autoIncrement: store.autoIncrement, ...keyOf(store), indexes, records };
}

/** @param {Database} saved */
async function writeDatabase({ name, version, stores }) {
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const { name, autoIncrement, keyPath, keyPathArray, indexes, records } of stores) {
      const store = opening.result.createObjectStore(name, {
        autoIncrement,
        keyPath: keyPathArray ?? keyPath,
      });
      for (const index of indexes)
        store.createIndex(index.name, index.keyPathArray ?? index.keyPath ?? "", index);
      for (const record of records) store.add(fieldOf(record, "value"), fieldOf(record, "key"));
    }
  };
  (await resultOf(opening)).close();
}

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** What JSON can hold stands under `name`, and anything else under `nameEncoded`. @param {string} name @param {unknown} value */
function field(name, value) {
  const trace = { seen: new Map(), isJson: true };
  const encoded = encode(value, trace);
  return trace.isJson ? { [name]: value } : { [`${name}Encoded`]: encoded };
}

/** @param {Record<string, any>} record @param {string} name */
function fieldOf(record, name) {
  return name in record ? record[name] : decode(record[`${name}Encoded`], []);
}

/**
 * @param {any} value
 * @param {{seen: Map<object, number>, isJson: boolean}} trace
 * @returns {unknown}
 */
function encode(value, trace) {
  if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value;
  if (value === null) return { v: "null" };
  const isPlain = Array.isArray(value) || value?.constructor === Object;
  trace.isJson &&= isPlain && !trace.seen.has(value);
  if (typeof value === "bigint") return { bi: `${value}` };
  if (typeof value !== "object") return { v: `${value}` };
  if (value instanceof Date) return { d: value.toJSON() };
  if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
  if (value instanceof ArrayBuffer) return { ab: { b: toBase64(new Uint8Array(value)) } };
  const k = Object.keys(TYPED_ARRAYS).find((kind) => value instanceof TYPED_ARRAYS[kind]);
  if (k) return { ta: { b: toBase64(new Uint8Array(value.buffer, value.byteOffset, value.byteLength)), k } };
  if (trace.seen.has(value)) return { ref: trace.seen.get(value) };
  trace.seen.set(value, trace.seen.size + 1);
  /** @param {string} tag @param {unknown[]} parts */
  const tagged = (tag, parts) => [tag, ...parts.map((part) => encode(part, trace))];
  if (Array.isArray(value)) return tagged("a", [...value]);
  if (value instanceof Set) return tagged("s", [...value]);
  isWhole &&= isPlain || value instanceof Map;
  return value instanceof Map ? tagged("m", [...value].flat()) : tagged("o", Object.entries(value).flat());
}

/**
 * @param {any} value
 * @param {unknown[]} seen
 * @returns {any}
 */
function decode(value, seen) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return decodeCollection(value, seen);
  // Earlier versions of Playwright write these two so.
  if (value.a) return decodeCollection(["a", ...value.a], seen);
  if (value.o)
    return decodeCollection(["o", ...value.o.flatMap((/** @type {any} */ it) => [it.k, it.v])], seen);
  if (value.ref) return seen[value.ref - 1];
  if (value.v) return value.v === "null" ? null : value.v === "undefined" ? undefined : Number(value.v);
  if (value.bi) return BigInt(value.bi);
  if (value.r) return new RegExp(value.r.p, value.r.f);
  if (value.e) return Object.assign(new Error(value.e.m), { name: value.e.n });
  if (value.ab) return fromBase64(value.ab.b);
  if (value.ta) return new TYPED_ARRAYS[value.ta.k](fromBase64(value.ta.b));
  return "d" in value ? new Date(value.d) : undefined;
}

/** @param {any[]} tagged @param {unknown[]} seen */
function decodeCollection([tag, ...encoded], seen) {
  /** @type {any} */
  const made = tag === "a" ? [] : tag === "s" ? new Set() : tag === "m" ? new Map() : {};
  seen.push(made);
  const parts = encoded.map((part) => decode(part, seen));
  for (const [at, part] of parts.entries()) {
    if (tag === "a") made.push(part);
    else if (tag === "s") made.add(part);
    else if (at % 2 && tag === "m") made.set(parts[at - 1], part);
    else if (at % 2) made[parts[at - 1]] = part;
  }
  return made;
}

/** @param {Uint8Array} bytes */
function toBase64(bytes) {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} text */
function fromBase64(text) {
  return Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer;
}
