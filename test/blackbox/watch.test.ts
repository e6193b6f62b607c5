import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, test } from "node:test";
import { numbered, putOp, times } from "../../src/conformance/cases/requests.js";
import { EventType, FilterType } from "../../src/protocol/generated/messages.js";
import { connect, prefixRange } from "../support/client.js";
import { eventually, metric, readEvents, serve, tlsSetup, watch } from "./support.js";

const LARGE = Buffer.alloc(256 * 1024, "x");
const BACKLOG = 100;

async function writeBacklog(client) {
  const revisions = [];
  while (revisions.length < BACKLOG) revisions.push(await client.put("a", LARGE));
  return revisions;
}

describe("watches", { concurrency: true }, () => {
  test("a watcher that stops reading holds up no other, and catches up without a gap", async (t) => {
    const { node, client } = await serve(t);
    const stalled = await watch(await connect(t, node.url), { key: "a" });
    const prompt = readEvents(await watch(client, { key: "a" }), BACKLOG);
    const revisions = await writeBacklog(client);
    await prompt;
    assert.equal(await metric(node, "etcd_debugging_mvcc_slow_watcher_total"), 1);

    const seen = [];
    // APISIX drops a response whose header is no newer than the last.
    for (let lastHeader = 0; seen.length < BACKLOG; ) {
      const { header, events } = await stalled.next();
      assert.ok(header.revision > lastHeader, `the header went from ${lastHeader} to ${header.revision}`);
      lastHeader = header.revision;
      seen.push(...events.map(({ kv }) => kv.mod_revision));
    }
    assert.deepEqual(seen, revisions);
    await client.put("a", "live again");
    assert.equal(`${(await readEvents(stalled, 1))[0].kv.value}`, "live again");
  });

  test("no backlog is held in memory: compacting it cancels the watcher that stopped reading", async (t) => {
    const { node, client } = await serve(t);
    const stalled = await watch(await connect(t, node.url), { key: "a" });
    const revisions = await writeBacklog(client);
    await client.call("KV.Compact", { revision: revisions.at(-1) });

    const seen = [];
    let response = await stalled.next();
    for (; !response.canceled; response = await stalled.next()) {
      seen.push(...response.events.map(({ kv }) => kv.mod_revision));
      assert.ok(seen.length < BACKLOG, "every event had been buffered");
    }
    assert.equal(response.compact_revision, revisions.at(-1));
    assert.deepEqual(seen, revisions.slice(0, seen.length));
  });

  test("watches that fall behind together each catch up on their own events", async (t) => {
    const { node, client } = await serve(t);
    const stream = (await connect(t, node.url)).stream("Watch.Watch");
    const kinds = [
      { key: "a" },
      { key: "a", range_end: "c" },
      { key: "a", prev_kv: true },
      { key: "a", filters: [FilterType.NOPUT] },
      { key: "a", filters: [FilterType.NODELETE] },
    ];
    const requests = times(50, (index) => kinds[index % kinds.length]);
    for (const create_request of requests) await stream.send({ create_request }).next();

    const history = [];
    for (const key of times(12, (index) => "ab"[index % 2])) {
      history.push({ key, type: EventType.PUT, revision: await client.put(key, LARGE.subarray(0, 100_000)) });
      const { header } = await client.call("KV.DeleteRange", { key });
      history.push({ key, type: EventType.DELETE, revision: header.revision });
    }
    assert.ok((await metric(node, "etcd_debugging_mvcc_slow_watcher_total")) > requests.length / 2);

    const expected = requests.map(({ key, range_end, filters = [], prev_kv = false }) =>
      history
        .filter((change) => range_end || change.key === key)
        .filter(({ type }) => !filters.includes(type === EventType.PUT ? FilterType.NOPUT : FilterType.NODELETE))
        .map(({ revision, type }) => [revision, prev_kv && type === EventType.DELETE]),
    );
    const seen = requests.map(() => []);
    while (seen.flat().length < expected.flat().length) {
      const { watch_id, events } = await stream.next();
      seen[Number(watch_id)].push(...events.map(({ kv, prev_kv }) => [kv.mod_revision, Boolean(prev_kv)]));
    }
    assert.deepEqual(seen, expected);
  });

  test("the watches of a killed client are freed, and others go on", async (t) => {
    const { node, client } = await serve(t);
    const script = `
      import { Client } from ${JSON.stringify(import.meta.resolve("../../src/client/client.js"))};
      const stream = new Client(process.argv[1]).stream("Watch.Watch");
      for (let count = 0; count < 100; count++) await stream.send({ create_request: { key: "a" } }).next();`;
    const child = spawn(process.execPath, ["--input-type=module", "-e", script, node.url], { stdio: "ignore" });
    t.after(() => child.kill("SIGKILL"));
    const watchersReach = (count) =>
      eventually(async () => (await metric(node, "etcd_debugging_mvcc_watcher_total")) === count);
    await watchersReach(100);
    child.kill("SIGKILL");
    await once(child, "exit");

    const survivor = await watch(client, { key: "a" });
    const revision = await client.put("a", "1");
    assert.equal((await readEvents(survivor, 1))[0].kv.mod_revision, revision);
    await watchersReach(1);
  });

  test("large ranges without a break do not starve a watch on the same TLS connection", async (t) => {
    const { flags, trusting } = tlsSetup();
    const { node, client } = await serve(t, flags, { tls: trusting });
    const writer = await connect(t, node.url, { tls: trusting });
    await writer.call("KV.Txn", { success: times(100, (index) => putOp(numbered(index), "x".repeat(10_000))) });
    const stream = await watch(client, { key: "a" });

    let watching = true;
    const ranges = times(4, async () => {
      while (watching) assert.equal((await client.call("KV.Range", prefixRange("k"))).kvs.length, 100);
    });
    try {
      for (let round = 0; round < 10; round++) {
        const revision = await writer.put("a", "1");
        assert.equal((await readEvents(stream, 1))[0].kv.mod_revision, revision);
      }
    } finally {
      watching = false;
    }
    await Promise.all(ranges);
  });

  test("by default a quiet progress_notify watch hears often enough to resume after a compaction", async (t) => {
    const { client } = await serve(t);
    const quiet = await watch(client, { key: "quiet", progress_notify: true });
    await client.put("busy", "1");
    const revision = await client.put("busy", "2");
    await client.call("KV.Compact", { revision });
    let progress = await quiet.next();
    while (progress.header.revision < revision) progress = await quiet.next();
    assert.deepEqual([progress.watch_id, progress.events], [0n, []]);

    await client.put("quiet", "1");
    await readEvents(await watch(client, { key: "quiet", start_revision: progress.header.revision + 1 }), 1);
  });
});
