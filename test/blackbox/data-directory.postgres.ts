import assert from "node:assert/strict";
import { test } from "node:test";
import { temporaryDirectory } from "../support/node.js";
import { startPostgres } from "../support/postgres.js";
import { eventually, metric, refuses, serve } from "./support.js";

test("a data directory serves only the cluster that it belongs to", async (t) => {
  const postgres = await startPostgres();
  t.after(() => postgres.stop());
  const cluster = (name, database) => ["--backend", postgres.url(database), "--cluster", name];
  const [shared, embedded] = [temporaryDirectory(), temporaryDirectory()].map((path) => ["--data-dir", path]);
  const otherDatabase = await postgres.createDatabase();
  for (const flags of [[...shared, ...cluster("prod")], embedded, cluster("dev"), cluster("prod", otherDatabase)]) {
    const { node, client } = await serve(t, flags);
    await client.put("started with", flags.join());
    await node.stop();
  }

  await refuses([...shared, ...cluster("dev")], /another cluster/);
  await refuses([...shared, ...cluster("prod", otherDatabase)], /another cluster/);
  await refuses([...shared, ...cluster("unheard-of")], /cluster/);
  await refuses(shared, /shared backend/);
  await refuses([...embedded, ...cluster("prod")], /cluster of its own/);
  await refuses([...cluster("unheard-of"), "--initial-cluster-state", "existing"], /cluster/);

  for (const flags of [[...shared, ...cluster("prod")], embedded, cluster("dev")]) {
    const { node, client } = await serve(t, flags);
    assert.equal(await client.get("started with"), flags.join());
    await node.stop();
  }
});

test("a persistent node replays a short absence, and fetches a checkpoint after a long one", async (t) => {
  const postgres = await startPostgres();
  t.after(() => postgres.stop());
  const backend = ["--backend", postgres.url()];
  const leader = await serve(t, [...backend, "--name", "leader"]);
  let absentee = await serve(t, [...backend, "--name", "absentee", "--data-dir", temporaryDirectory()]);

  absentee = await absentee.restart("SIGTERM", () => leader.client.put("missed", "little"));
  assert.equal(await absentee.client.get("missed"), "little");
  assert.equal(await metric(absentee.node, "raftless_view_rebuilds_total"), 0);

  absentee = await absentee.restart("SIGTERM", async () => {
    for (let megabytes = 0; megabytes < 18; megabytes++) await leader.client.put("missed", "x".repeat(2 ** 20));
    await eventually(async () => assert.ok((await metric(leader.node, "raftless_checkpoint_position")) > 0));
    await leader.client.put("missed", "much");
  });
  assert.equal(await absentee.client.get("missed"), "much");
  assert.equal(await metric(absentee.node, "raftless_view_rebuilds_total"), 1);
});
