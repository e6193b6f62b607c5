import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { prefixRange } from "../support/client.js";
import { eventually } from "../support/postgres.js";
import { contentsOf, killedAt, raftless, refuses, serve, servedBy } from "./commands.js";
import { postgres, sharedCluster } from "./shared-backend.js";

/** A serving cluster in which somebody has deleted a prefix. */
async function afterMistake(t, ...nodeFlags) {
  const { flags } = sharedCluster();
  const { node, client } = await serve(t, [...flags, ...nodeFlags]);
  const { ID: lease } = await client.call("Lease.LeaseGrant", { TTL: 600 }, { metadata: { "lease-clock": "wall" } });
  for (let index = 0; index < 40; index++)
    await client.put(`/app/${index}`, `${index}`, { lease: index % 2 ? lease : 0n });
  const before = await contentsOf(client);
  await sleep(20);
  const time = new Date().toISOString();
  await sleep(20);
  await client.call("KV.DeleteRange", prefixRange("/app/"));
  const latest = await client.put("later", "write");
  await client.call("KV.Compact", { revision: latest });
  return { flags, node, client, lease, before, time, latest };
}

test("a prefix delete is undone in place under a running node, and its watchers are told to list again", async (t) => {
  const { flags, client, before, latest } = await afterMistake(t, "--checkpoint-entries", "10");
  const range = await raftless("restore", ...flags);
  assert.match(range, new RegExp(`from revision 1 .* to revision ${latest} `));
  const restore = ["restore", "--in-place", "--to-revision", before.revision, ...flags];
  await refuses(/needs --force/, ...restore);
  await raftless(...restore, "--force");

  await eventually(async () => (await contentsOf(client)).revision > latest);
  const restored = await contentsOf(client);
  assert.deepEqual([restored.kvs, restored.clusterId], [before.kvs, before.clusterId]);
  const watch = client.stream("Watch.Watch").send({ create_request: { key: "later", start_revision: latest + 1 } });
  await watch.next();
  assert.equal((await watch.next()).compact_revision, restored.revision);
  assert.equal(await client.put("again", ""), restored.revision + 1);

  // The restore can itself be undone.
  await raftless("restore", "--in-place", "--force", "--to-revision", latest, ...flags);
  await eventually(async () => (await client.get("later")) === "write");
});

test("a restore to a time makes a new cluster, with leases and settings, and leaves the old one alone", async (t) => {
  const { flags, client, lease, before, time, latest } = await afterMistake(t, "--quota-backend-bytes", "123456789");
  const twin = sharedCluster();
  const restore = ["restore", "--as", twin.cluster, "--to-time", time, ...flags];
  await raftless(...restore);
  await refuses(/holds data/, ...restore);

  const restored = await serve(t, twin.flags);
  const { kvs, revision, clusterId } = await contentsOf(restored.client);
  assert.deepEqual(kvs, before.kvs);
  assert(revision > latest && clusterId !== before.clusterId);
  const { TTL } = await restored.client.call("Lease.LeaseTimeToLive", { ID: lease });
  assert(TTL > 400 && TTL < 600, `${TTL}`);
  assert.equal((await restored.client.call("Maintenance.Status", {})).dbSizeQuota, 123456789);
  assert.equal((await contentsOf(client)).revision, latest);
});

test("without a bump, a restored cluster keeps its revision and history", async (t) => {
  const { flags, before, latest } = await afterMistake(t);
  const twin = sharedCluster();
  await refuses(/cannot be restored/, "restore", "--as", twin.cluster, "--to-revision", latest + 1, ...flags);
  await raftless("restore", "--as", twin.cluster, "--to-revision", before.revision, "--bump-revision", 0, ...flags);
  const { client } = await serve(t, twin.flags);
  assert.equal((await contentsOf(client)).revision, before.revision);
  assert.equal((await contentsOf(client, 3)).kvs.length, 2);
});

test("a restore goes back to an earlier start if checkpoints are deleted before or while it fetches them", async (t) => {
  const { flags, node, client, latest } = await afterMistake(t, "--checkpoint-entries", "10");
  const { kvs } = await contentsOf(client);
  await eventually(() => node.output().includes("published a checkpoint"));
  await node.stop();
  for (const part of [1, 0]) {
    await postgres.sql(`DELETE FROM raftless_chunks WHERE cluster = '${flags.at(-1)}' AND part = ${part}`);
    const twin = sharedCluster();
    await raftless("restore", "--as", twin.cluster, "--to-revision", latest, ...flags);
    assert.deepEqual((await servedBy(t, twin.flags)).kvs, kvs);
  }
});

test("a restore in place that is killed is finished by a rerun", async (t) => {
  const { flags, node, before } = await afterMistake(t);
  await node.stop();
  const restore = ["restore", "--in-place", "--force", "--to-revision", before.revision, ...flags];
  assert(await killedAt("before append 2", ...restore));
  await raftless(...restore);
  assert.deepEqual((await servedBy(t, flags)).kvs, before.kvs);
});

test("what lies beyond the retention cannot be restored", async (t) => {
  const { flags, client } = await afterMistake(t, "--checkpoint-entries", "10", "--backup-retention", "0");
  await eventually(async () => {
    for (let index = 0; index < 10; index++) await client.put("filler", "");
    return !/from revision [12] /.test(await raftless("restore", ...flags));
  });
  await refuses(/cannot be restored. The range is from/, "restore", "--as", "twin", "--to-revision", 2, ...flags);
});
