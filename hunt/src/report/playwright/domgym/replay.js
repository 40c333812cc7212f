// Tests a finding that only domgym can, such as one of the configuration's `checks`, whose evidence is no page's.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const HERE = dirname(fileURLToPath(import.meta.url));

/**
 * What `domgym replay` says if the bug still shows. It is empty if the bug is gone.
 * @param {string} id
 * @param {string | undefined} baseURL
 */
export function replay(id, baseURL) {
  const run = resolve(HERE, "../..");
  // While the tests lie in their run's folder, that knows which file it was configured by.
  const isInRun = !process.env.DOMGYM_CONFIG && existsSync(join(run, "run.sqlite"));
  const file = configuration();
  if (!isInRun && !file)
    throw new Error("this test needs its run's configuration: put its path in DOMGYM_CONFIG");
  const source = isInRun ? [run, id] : [join(HERE, "findings", id), id, `--config=${file}`];
  const args = ["replay", ...source, ...(baseURL ? ["--url", baseURL] : [])];
  const { status, stdout, stderr, error } = spawnSync("domgym", args, { encoding: "utf8" });
  if (error) throw new Error(`this test needs the domgym command on PATH: ${error.message}`);
  if (status !== 0 && status !== 1) throw new Error(`the steps cannot be followed: ${stdout}${stderr}`);
  return status === 1 ? [stdout.trim()] : [];
}

/** The path of the run's configuration, if that can be found. */
export function configuration() {
  if (process.env.DOMGYM_CONFIG) return process.env.DOMGYM_CONFIG;
  for (let folder = HERE; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "domgym.yaml"))) return join(folder, "domgym.yaml");
  }
  return undefined;
}
