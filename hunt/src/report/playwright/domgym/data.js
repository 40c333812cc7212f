// Has domgym undo what a test does to the configuration's `app.data`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { configuration } from "./replay.js";

/**
 * Saves the data, and gives the function that puts it back. The test needs no domgym for its verdict, so without
 * one it only warns.
 * @param {string} baseURL
 * @returns {Promise<(() => Promise<void>) | undefined>}
 */
export async function saveData(baseURL) {
  const file = configuration();
  if (!file) return warn("no domgym.yaml is above the tests, and DOMGYM_CONFIG is not set");
  const args = ["restore", `--hold=${baseURL}`, `--config=${file}`];
  const domgym = spawn("domgym", args, { stdio: ["pipe", "pipe", "inherit"] });
  try {
    await once(domgym, "spawn");
  } catch {
    return warn("the domgym command is not on PATH");
  }
  const ended = once(domgym, "close");
  const isReady = await Promise.race([once(domgym.stdout, "data").then(() => true), ended.then(() => false)]);
  if (!isReady) throw new Error("domgym could not save `app.data`; its error is in the test's output");
  return async () => {
    domgym.stdin.end();
    const [status] = await ended;
    if (status !== 0) throw new Error("domgym did not put `app.data` back; run `domgym restore`");
  };
}

/** @param {string} cause */
function warn(cause) {
  console.warn(`warning: this test's changes to \`app.data\` will stay, since ${cause}`);
  return undefined;
}
