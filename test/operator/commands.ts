import assert from "node:assert/strict";
import { eventually, serve } from "../blackbox/support.js";
import { run } from "../support/command.js";
import { MAIN } from "../support/node.js";

export const raftless = (args, options = {}) =>
  run(process.execPath, [...(options.node ?? []), MAIN, ...args], options);

export async function json(...args) {
  const { status, stdout, output } = await raftless([...args, "--json"]);
  assert.equal(status, 0, output);
  return JSON.parse(stdout);
}

/** Runs doctor, and checks that it has exactly these findings, as `LEVEL CHECK`, among those that `about` matches. */
export async function expectFindings(flags, about, expected, options = {}) {
  const { status, stdout, output } = await raftless(["doctor", "--json", ...flags], options);
  const findings = JSON.parse(stdout || assert.fail(output));
  const found = findings.filter(({ check, level }) => about.test(check) && level !== "ok");
  assert.equal(found.length, expected.length, output);
  for (const [index, { level, check, message }] of found.entries())
    assert.match(`${level} ${check}: ${message}`, expected[index]);
  for (const { level, remedy } of findings) assert.equal(Boolean(remedy), level !== "ok", output);
  assert.equal(status, findings.some(({ level }) => level === "broken") ? 1 : 0);
  return status;
}

/** What `clusters` must do on every shared backend. `leftovers` counts what the backend holds of a cluster. */
export async function listsAndDeletes(t, url, leftovers = undefined) {
  const backend = ["--backend", url];
  const [kept, doomed] = ["dev", "dev's é/1"];
  const start = (cluster) =>
    serve(t, [...backend, "--cluster", cluster, "--checkpoint-entries", "3"], { timeoutMs: 60_000 });
  const [first, second] = [await start(kept), await start(doomed)];
  await first.client.put("key", kept);
  await second.client.put("key", Buffer.alloc(1_400_000));
  await eventually(() => second.node.output().includes("published a checkpoint"));
  const idOf = async ({ client }) =>
    BigInt.asUintN(64, (await client.call("KV.Range", { key: "k" })).header.cluster_id).toString(16);
  const listed = async () => (await json("clusters", ...backend)).map(({ name, id, live }) => [name, id, live]);
  const [keptId, doomedId] = [await idOf(first), await idOf(second)];
  assert.deepEqual(await listed(), [
    [kept, keptId, true],
    [doomed, doomedId, true],
  ]);

  const remove = async (flags, input, status, message) => {
    const result = await raftless(["clusters", "delete", doomed, ...backend, ...flags], { input });
    assert.match(result.output, message);
    assert.equal(result.status, status);
  };
  await remove(["--yes"], "", 1, /has live members/);
  await second.node.stop("SIGKILL");
  await remove([], "yes\n", 1, /nothing was deleted/);
  if (leftovers) assert((await leftovers(doomed)) > 0);
  await remove([], `${doomed}\n`, 0, /Deleted cluster/);
  if (leftovers) assert.equal(await leftovers(doomed), 0);
  await remove(["--yes"], "", 1, /holds no cluster/);
  assert.deepEqual(await listed(), [[kept, keptId, true]]);
  assert.equal(await first.client.get("key"), kept);

  const reborn = await start(doomed);
  assert.equal(await reborn.client.get("key"), undefined);
  assert.notEqual(await idOf(reborn), doomedId);
  await expectFindings([...backend, "--cluster", kept], /^(backend|clocks|cluster)/, []);
}
