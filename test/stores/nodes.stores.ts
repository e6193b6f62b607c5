// Whole nodes on each emulator. Every timer is a share of the heartbeat, so a short one only speeds a test up.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { DEFAULT_HEARTBEAT_MS } from "../../src/log/conditional/open.js";
import { eventually, FAST_HASHING, passesConformance, serve } from "../blackbox/support.js";
import { CHOSEN, startEmulator } from "./emulators.js";

const HEARTBEAT_SECONDS = 3;
const DAY_MS = 86_400_000;

/** Gives a function that starts a node, with a proxy of its own. */
async function nodesOn(t, name) {
  const emulator = await startEmulator(name);
  t.after(() => emulator.stop());
  return async (t, flags = []) => {
    const proxy = await emulator.connect();
    const backend = ["--backend", `${proxy.url}&heartbeat=${HEARTBEAT_SECONDS}`, "--cluster", t.name];
    return { proxy, ...(await serve(t, [...backend, ...flags], { timeoutMs: 60_000 })) };
  };
}

for (const name of CHOSEN) {
  test(`nodes on ${name}`, async (t) => {
    const start = await nodesOn(t, name);

    await t.test("two pass the conformance suite", async (t) => {
      const nodes = await Promise.all([start(t, FAST_HASHING), start(t, FAST_HASHING)]);
      await passesConformance(
        t,
        nodes.map(({ node }) => node.url),
      );
    });

    await t.test("a new one gets 1.5 MB values from a checkpoint of many items", async (t) => {
      const first = await start(t, ["--checkpoint-entries", "10", "--backup-retention", "0"]);
      const values = Array.from({ length: 6 }, () => randomBytes(1_500_000));
      for (const [index, value] of values.entries()) await first.client.put(`large/${index}`, value);
      // The log is trimmed below the older of two checkpoints, and one may have begun too early.
      const published = () => first.node.output().split("published a checkpoint").length;
      const wanted = published() + 3;
      await eventually(async () => (await first.client.put("filler", "")) && published() >= wanted);
      await first.node.stop();

      const { client } = await start(t);
      for (const [index, value] of values.entries()) {
        assert(value.equals((await client.call("KV.Range", { key: `large/${index}` })).kvs[0].value));
      }
    });
  });
}

// The adapters make one request of each call, so one service stands for all.
test("each of three idle nodes makes under 200,000 requests a day, with a lease alive or without", {
  skip: !CHOSEN.includes("dynamodb"),
}, async (t) => {
  const start = await nodesOn(t, "dynamodb");
  const nodes = [await start(t), await start(t), await start(t)];
  const measure = async (state, beats) => {
    await sleep(HEARTBEAT_SECONDS * 1000);
    for (const { proxy } of nodes) proxy.requests = 0;
    const startedMs = performance.now();
    await sleep(beats * HEARTBEAT_SECONDS * 1000);
    const days = (((performance.now() - startedMs) / (HEARTBEAT_SECONDS * 1000)) * DEFAULT_HEARTBEAT_MS) / DAY_MS;
    const daily = nodes.map(({ proxy }) => Math.round(proxy.requests / days));
    t.diagnostic(`${state}: ${daily.join(", ")} requests a day at the default heartbeat`);
    for (const requests of daily) assert(requests > 0 && requests < 200_000, `${state}: ${daily}`);
  };
  await measure("no lease", 2);
  await nodes[0].client.call("Lease.LeaseGrant", { TTL: 3600 });
  // A heartbeat that loses its position to a tick costs more, so a few of them are no measure of a day.
  await measure("a lease", 15);
});
