import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { connect, prefixRange } from "../support/client.js";
import { run as runProgram } from "../support/command.js";
import { MAIN, startNode, temporaryDirectory } from "../support/node.js";

const SELF_KILL = fileURLToPath(new URL("self-kill.js", import.meta.url));
const scratch = temporaryDirectory();

export const newPath = (name = "data") => join(temporaryDirectory(), name);

/** One end of a copy. */
export function directory() {
  const url = newPath();
  return { url, cluster: "default", flags: ["--data-dir", url] };
}

export function copy(from, to) {
  return ["copy", "--from", from.url, "--from-cluster", from.cluster, "--to", to.url, "--to-cluster", to.cluster];
}

const run = (args, env = {}) => runProgram(process.execPath, args, { env: { TMPDIR: scratch, ...env } });

/** Runs a command that must succeed. Resolves to its output. */
export async function raftless(...args) {
  const { status, output } = await run([MAIN, ...args]);
  assert.equal(status, 0, output);
  return output;
}

export async function refuses(message, ...args) {
  const { status, output } = await run([MAIN, ...args]);
  assert.notEqual(status, 0, output);
  assert.match(output, message);
}

/** Runs a command until it is killed at a point that self-kill.ts names. Resolves to false if it ended first. */
export async function killedAt(point, ...args) {
  const { status, output } = await run(["--import", SELF_KILL, MAIN, ...args], { KILL_AT: point });
  assert(status === "SIGKILL" || status === 0, output);
  return status === "SIGKILL";
}

/** A node and a client of it. Rejects if the node refuses to serve. */
export async function serve(t, flags, clientOptions = {}) {
  const node = await startNode(flags);
  t.after(() => node.stop("SIGKILL"));
  return { node, client: await connect(t, node.url, clientOptions) };
}

export async function contentsOf(client, revision = 0) {
  const { header, kvs } = await client.call("KV.Range", { ...prefixRange(""), revision });
  return { clusterId: header.cluster_id, revision: header.revision, kvs };
}

/** What a node started with `flags` serves, or undefined if the cluster is sealed or missing. */
export async function servedBy(t, flags) {
  const args = [MAIN, ...flags, "--initial-cluster-state", "existing", "--listen-client-urls", "http://127.0.0.1:0"];
  const node = spawn(process.execPath, args, { env: { ...process.env, TMPDIR: scratch } });
  const exited = once(node, "close");
  const lines = [];
  try {
    for await (const line of createInterface({ input: node.stderr })) {
      lines.push(line);
      // On a shared backend the node does not exit, but waits for the seal to be lifted.
      if (/is sealed|not exist|no (such )?cluster/i.test(line)) return undefined;
      if (line.includes("ready to serve")) return await contentsOf(await connect(t, JSON.parse(line).urls[0]));
    }
    assert.fail(`the node exited:\n${lines.join("\n")}`);
  } finally {
    node.kill("SIGKILL");
    node.stderr.resume();
    await exited;
  }
}
