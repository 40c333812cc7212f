// Gives every browser the same login, and keeps it from signing out.

/** @typedef {{name: string, value: string, httpOnly: boolean}} Cookie */

const SIGN_OUT = /(^|[^a-z])(log|sign)[_-]?(out|off)($|[^a-z])/i;

/**
 * Adds the login's cookies to a request that lacks them.
 * @param {import("node:http").IncomingHttpHeaders} headers
 * @param {Cookie[]} cookies
 * @returns {string[]} The Set-Cookie headers that hand them to the browser.
 */
export function lendCookies(headers, cookies) {
  const pairs = headers.cookie?.split(/;\s*/) ?? [];
  const missing = cookies.filter(({ name }) => !pairs.some((pair) => pair.startsWith(`${name}=`)));
  if (missing.length)
    headers.cookie = [...pairs, ...missing.map((one) => `${one.name}=${one.value}`)].join("; ");
  return missing.map(
    ({ name, value, httpOnly }) => `${name}=${value}; Path=/${httpOnly ? "; HttpOnly" : ""}`,
  );
}

/**
 * Follows an app that gives its session a new key, so that the next browser is not handed the dead one.
 * @param {string[]} set The Set-Cookie headers of an answer.
 * @param {Cookie[]} cookies
 */
export function renewCookies(set, cookies) {
  for (const header of set) {
    const [, name, value] = /^([^=]+)=([^;]*)/.exec(header) ?? [];
    const expires = Date.parse(/;\s*expires=([^;]*)/i.exec(header)?.[1] ?? "");
    const isDeleted = expires < Date.now() || /;\s*max-age=(0|-)/i.test(header);
    const cookie = cookies.find((one) => one.name === name);
    if (cookie && value && !isDeleted) cookie.value = value;
  }
}

/** @param {string} url @param {string | undefined} destination */
export function signsOut(url, destination) {
  return (destination === "document" || destination === "empty") && SIGN_OUT.test(url);
}
