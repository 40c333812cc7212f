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

/** @param {string} url @param {string | undefined} destination */
export function signsOut(url, destination) {
  return (destination === "document" || destination === "empty") && SIGN_OUT.test(url);
}
