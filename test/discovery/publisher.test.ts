// Publishers on virtual time, over a zone in memory. interop/clients has the real services.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Publisher } from "../../src/discovery/publisher.js";
import { keyOf } from "../../src/discovery/zone.js";
import { Random, Scheduler } from "../simulation/scheduler.js";

const CLIENTS = "SRV _etcd-client._tcp.prod.example.com";
const member = (number) => ({ id: `a${number}`, name: `n${number}`, clientUrls: [`http://192.0.2.${number}:2379`] });

function world() {
  const [scheduler, random, sets, logged] = [new Scheduler(), new Random(1), new Map(), []];
  const service = { requestTimes: [], changes: 0, failure: undefined, beforeChange: async () => {} };
  const request = () => {
    service.requestTimes.push(scheduler.nowMs);
    if (service.failure) throw service.failure;
  };
  const zone = {
    name: "example.com",
    close() {},
    async read(_, keys) {
      request();
      return keys.flatMap((key) => sets.get(keyOf(key)) ?? []);
    },
    async change(_, guard, changes) {
      await service.beforeChange();
      request();
      const all = [guard, ...changes];
      if (guard.before && guard.before !== sets.get(keyOf(guard.before))) return false;
      if (all.some(({ before, after }) => !before && sets.has(keyOf(after)))) return false;
      for (const { before, after } of all) after ? sets.set(keyOf(after), after) : sets.delete(keyOf(before));
      service.changes++;
      return true;
    },
  };
  const runtime = { after: (ms, task) => scheduler.after(ms, task), randomBytes: random.bytes };
  const log = (...parts) => logged.push(JSON.stringify(parts));
  return {
    sets,
    service,
    logged,
    targets: () => sets.get(CLIENTS)?.values.map((value) => /n\d+/.exec(value)[0]),
    /** `cluster` has `id` and `members`, and may have `away`. */
    start(cluster, leading = true) {
      const catchUp = async () => assert(!cluster.away, "no leader");
      const source = { name: "Prod", state: () => ({ ...cluster, leading }), catchUp };
      return new Publisher(source, async () => zone, runtime, { info() {}, warn: log, error: log });
    },
    async pass(seconds) {
      let over = false;
      scheduler.after(0, () => {});
      scheduler.after(seconds * 1000, () => (over = true));
      await scheduler.runUntil(() => over);
    },
  };
}

test("three nodes make one change for each change of the members, and mend an edited record", async () => {
  const { start, pass, targets, service, sets } = world();
  const cluster = { id: "c1", members: [1, 2, 3].map(member) };
  for (const leading of [true, false, false]) start(cluster, leading);
  await pass(600);
  assert.deepEqual([targets(), service.changes], [["n1", "n2", "n3"], 1]);
  cluster.members = [1, 4, 5].map(member);
  await pass(2);
  assert.deepEqual([targets(), service.changes], [["n1", "n4", "n5"], 2]);
  assert(!sets.has("A n2.prod.example.com") && sets.has("A n4.prod.example.com"));
  sets.delete(CLIENTS);
  await pass(65);
  assert.deepEqual(targets(), ["n1", "n4", "n5"]);
});

test("the others publish for a leader that does not", async () => {
  const { start, pass, targets } = world();
  start({ id: "c1", members: [member(1)] }, false);
  await pass(8);
  assert.deepEqual(targets(), ["n1"]);
});

test("the last record is never withdrawn", async () => {
  const { start, pass, targets } = world();
  const cluster = { id: "c1", members: [member(1)] };
  const publisher = start(cluster);
  await pass(1);
  cluster.members = [];
  await pass(120);
  publisher.stop();
  await pass(1);
  assert.deepEqual(targets(), ["n1"]);
});

test("a second cluster of the same name, and records that nobody claims, are left alone", async () => {
  const taken = world();
  taken.start({ id: "c1", members: [member(1)] });
  await taken.pass(1);
  const second = taken.start({ id: "c2", members: [member(2)] });
  await taken.pass(600);
  assert.deepEqual([taken.targets(), taken.service.changes], [["n1"], 1]);
  assert.match(taken.logged[0], /belongs to another cluster \(c1\)/);
  assert(second.failuresTotal > 0);

  const foreign = world();
  foreign.sets.set(CLIENTS, { type: "SRV", name: CLIENTS.slice(4), values: ["0 0 2379 n9.example.com."] });
  foreign.start({ id: "c1", members: [member(1)] });
  await foreign.pass(600);
  assert.deepEqual([...foreign.sets.keys()], [CLIENTS]);
  assert.match(foreign.logged[0], /did not make \(SRV _etcd-client._tcp.prod.example.com\)/);
});

test("a node that is cut off, or that froze before its change, does not publish old members", async () => {
  const { start, pass, targets, service } = world();
  let thaw = () => assert.fail("it never got to its change");
  service.beforeChange = () => new Promise((resolve) => (thaw = resolve));
  const stale = { id: "c1", members: [1, 2].map(member) };
  start(stale);
  await pass(1);
  service.beforeChange = async () => {};
  stale.away = true;
  start({ id: "c1", members: [member(2)] });
  await pass(1);
  thaw();
  await pass(600);
  assert.deepEqual([targets(), service.changes], [["n2"], 1]);
});

test("it backs off under throttling, and catches up after it", async () => {
  const { start, pass, targets, service } = world();
  service.failure = new Error("Rate exceeded");
  start({ id: "c1", members: [member(1)] });
  await pass(600);
  const gaps = service.requestTimes.slice(1).map((time, index) => time - service.requestTimes[index]);
  assert(gaps[0] >= 1000 && gaps[3] >= 8000 && gaps.at(-1) >= 60_000 && gaps.at(-1) <= 90_000, String(gaps));
  service.failure = undefined;
  await pass(91);
  assert.deepEqual(targets(), ["n1"]);
});
