import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { run } from "../support/command.js";

export const CHECKOUT = fileURLToPath(new URL("../../../", import.meta.url));

/** The path of something that `.ci/install-deploy` installs. */
export const installed = (path) => resolve(process.env.INTEROP_CACHE ?? join(CHECKOUT, ".cache"), path);

/** Runs a program that must succeed. Resolves to its standard output. */
export async function succeeds(program, args, options = {}) {
  const { status, stdout, output } = await run(program, args, options);
  assert.equal(status, 0, `${program} ${args.join(" ")}\n${output}`);
  return stdout;
}
