// What the log keeps of the bodies of a request and its answer.

import { parsedJson } from "./scripts.js";

/** Fields that name a command, or the thing that is made. No password is among them. */
const TELLING = /^(do|action|call|cmd|op|page|id|name|slug)(\[\w+\])?$/;
const ERROR_MARKUP = /aria-invalid=\\?"true|class=\\?"[^"]*(errorlist|error-message|is-invalid)/;

/** @param {Buffer} body @param {string} type @returns {[string, string][]} */
export function tellingFields(body, type) {
  const text = body.toString();
  /** @type {unknown[][]} */
  let fields = [];
  if (type.includes("urlencoded")) fields = [...new URLSearchParams(text)];
  else if (type.includes("json")) fields = Object.entries(parsedJson(text) ?? {});
  else if (type.includes("multipart")) {
    fields = [...text.matchAll(/; name="([^"]*)"\r\n\r\n(.*)\r\n/g)].map((found) => found.slice(1));
  }
  return fields.flatMap(([key, value]) =>
    typeof value === "string" && TELLING.test(`${key}`) ? [[`${key}`, value.slice(0, 80)]] : [],
  );
}

/** Whether an answer in JSON says that the request was refused. @param {string} text */
export function complains(text) {
  const answer = parsedJson(text);
  if (!answer || typeof answer !== "object") return false;
  const errors = answer.errors ?? answer.error;
  const hasErrors = typeof errors === "object" ? Object.keys(errors ?? {}).length > 0 : Boolean(errors);
  const says = [answer.success, answer.ok, answer.valid, answer.is_valid];
  return hasErrors || says.includes(false) || answer.status === "error" || ERROR_MARKUP.test(text);
}
