import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { conditionalCatalog } from "../../src/log/conditional/catalog.js";
import { MAX_DRIFT } from "../../src/log/conditional/chain.js";
import { openConditionalLog } from "../../src/log/conditional/open.js";
import { BackendRefusal, START } from "../../src/log/contract.js";
import { commit, describeLogContract, readEntries } from "../../src/log/contract-suite.js";
import { assertAway, assertRefused } from "../log/opening.js";
import { memoryStore } from "./memory-store.js";

const everything = new Map();
describeLogContract("conditional puts in memory", {
  shared: true,
  open: (options) => openConditionalLog(memoryStore(everything), options),
});

const open = (store, options = {}) => openConditionalLog(store, { cluster: "c", create: true, warn() {}, ...options });
const tagsOf = async (log, after = START) => (await readEntries(log, after)).entries.map(({ tag }) => tag);
const entry = (tag) => ({ tag, payload: Buffer.from(tag) });

/** Two logs on one store. `next(method, folder, act)` hands the first one's next such request to `act`. */
async function pair() {
  const items = new Map();
  let trap = null;
  const around = (method, key, run) => {
    if (trap?.method !== method || !key.folder.endsWith(trap.folder)) return run();
    const { act } = trap;
    trap = null;
    return act(run);
  };
  const next = (method, folder, act) => {
    trap = { method, folder, act };
  };
  const backUp = () => {
    const backup = new Map(items);
    return () => {
      items.clear();
      for (const [path, item] of backup) items.set(path, item);
    };
  };
  return { items, next, backUp, log: await open(memoryStore(items, around)), other: await open(memoryStore(items)) };
}

async function writeAndTrim(log) {
  await commit(log);
  await commit(log);
  const last = await commit(log);
  await log.trim(last.position);
  return last;
}

test("a writer that is paused across a trim acknowledges nothing, and its item is swept later", async () => {
  const { log, other, next, items } = await pair();
  const first = await commit(log);
  let floor = null;
  next("putIf", "entries", async (run) => {
    floor = await writeAndTrim(other);
    return run();
  });
  await assertAway(log.append(entry("late"), first), /trimmed/);
  assert(items.has("c/entries/0000000000000002"));
  assert.equal((await log.append(entry("again"), first)).kind, "trimmed");
  assert.equal((await other.read({ position: 2, tag: "late" }, 1)).kind, "trimmed");
  assert.deepEqual(await tagsOf(other, floor), []);
  await other.trim(0);
  assert.deepEqual([...items.keys()].sort(), ["c/entries/0000000000000004", "c/root"]);
});

test("the floor alone stops a writer whose predecessor a trim has not yet deleted", async () => {
  const { log, other, next, items } = await pair();
  const first = await commit(log);
  next("putIf", "entries", async (run) => {
    const kept = items.get("c/entries/0000000000000001");
    await writeAndTrim(other);
    items.set("c/entries/0000000000000001", kept);
    return run();
  });
  await assertAway(log.append(entry("late"), first), /trimmed/);
  assert.equal((await other.read(first, 1)).kind, "trimmed");
});

test("a put whose answer is lost is recognised, even behind later entries", async () => {
  const { log, other, next } = await pair();
  const first = await commit(log);
  let later = null;
  next("putIf", "entries", async (run) => {
    run();
    later = await commit(other);
    throw new Error("reset");
  });
  const outcome = await log.append(entry("once"), first);
  assert.deepEqual([outcome.kind, outcome.position], ["committed", 2]);
  assert.deepEqual(await tagsOf(other), [first.tag, "once", later.tag]);
});

test("a put that landed unheard and was trimmed is unknown, not absent", async () => {
  const { log, other, next } = await pair();
  const first = await commit(log);
  next("putIf", "entries", async (run) => {
    run();
    await writeAndTrim(other);
    throw new Error("reset");
  });
  await assertAway(log.append(entry("once"), first), /trimmed/);
});

test("after a restore, a stale writer acknowledges nothing and what it left is no entry", async () => {
  const { log, other, backUp } = await pair();
  const first = await commit(log);
  const restore = backUp();
  const lost = await commit(log, first);
  restore();
  await assertAway(log.append(entry("stale"), lost), /restored/);
  assert.equal((await log.append(entry("again"), lost)).kind, "history-lost");
  const second = await commit(other, "anywhere");
  assert.deepEqual(await tagsOf(log), [first.tag, second.tag]);
  const third = await commit(other, "anywhere");
  assert.deepEqual(await tagsOf(log), [first.tag, second.tag, third.tag]);
});

test("a stale writer does not replace a real entry that follows another history", async () => {
  const { log, other, backUp } = await pair();
  const restore = backUp();
  const lost = await commit(log);
  restore();
  const real = [await commit(other), await commit(other)];
  await assertAway(log.append(entry("stale"), lost), /moved on/);
  assert.deepEqual(await tagsOf(other), [real[0].tag, real[1].tag]);
});

test("a distant writer gets its turn beside a near one that never rests", async () => {
  const items = new Map();
  const at = (delayMs) => open(memoryStore(items, (_method, _key, run) => sleep(delayMs).then(run)));
  const [near, distant] = [await at(3), await at(30)];
  const first = await commit(distant);
  let done = false;
  const busy = async () => {
    for (let last = first; !done; ) last = await commit(near, last);
  };
  await Promise.all([busy(), commit(distant, first).finally(() => (done = true))]);
});

test("a log that is opened in another store has a new identity, for every node", async () => {
  const { log, items } = await pair();
  const before = (await readEntries(log)).origin;
  const restored = await open({ ...memoryStore(items), identity: "copy" });
  assert.notDeepEqual((await readEntries(restored)).origin, before);
  assert.deepEqual((await readEntries(log)).origin, (await readEntries(restored)).origin);
});

test("the parts of a large entry stay while it does, and go some time after", async () => {
  const { log, items } = await pair();
  const parts = () => [...items.keys()].filter((path) => path.startsWith("c/parts/")).length;
  const first = await commit(log);
  let last = await commit(log, first, randomBytes(600_000));
  await log.trim(1);
  assert.equal((await readEntries(log, first)).entries[0].payload.length, 600_000);
  while (last.position <= MAX_DRIFT + 2) last = await commit(log, last);
  assert.equal(parts(), 3);
  await log.trim(last.position);
  assert.equal(parts(), 0);
});

test("a running log never makes a deleted cluster anew", async () => {
  const { log, items } = await pair();
  items.clear();
  await assertAway(log.read(START, 1), /root is gone/);
  await assertAway(log.append(entry("new"), START), /root is gone/);
  assert.equal(items.size, 0);
});

test("a cluster keeps the heartbeat that it was created with", async () => {
  const [items, warnings] = [new Map(), []];
  await open(memoryStore(items), { heartbeatMs: 3000 });
  const log = await open(memoryStore(items), { heartbeatMs: 1000, warn: (text) => warnings.push(text) });
  assert.equal(log.shared.heartbeatMs, 3000);
  assert.match(warnings.join(), /heartbeat of 3 s/);
});

for (const [when, ignores] of [
  ["creates", (expected) => expected === undefined],
  ["replaces", (expected) => expected !== undefined],
]) {
  test(`a store that ignores the condition when it ${when} is refused, and left empty`, async () => {
    const items = new Map();
    const store = memoryStore(items);
    const current = ({ folder, name }) => items.get(`${folder}/${name}`)?.version;
    const putIf = (key, value, expected) => store.putIf(key, value, ignores(expected) ? current(key) : expected);
    await assertRefused(open({ ...store, putIf }), new RegExp(`ignores conditional writes when it ${when}`));
    assert.equal(items.size, 0);
  });
}

test("a deletion that is cut short leaves nothing to serve, and a second one leaves nothing at all", async () => {
  const items = new Map();
  const [kept, doomed] = [await open(memoryStore(items), { cluster: "c1" }), await open(memoryStore(items))];
  await commit(kept);
  const keptItems = [...items.keys()].filter((path) => path.startsWith("c1/"));
  const { position } = await doomed.append({ tag: "large", payload: randomBytes(600_000) }, START);
  await doomed.shared.checkpoints.put("checkpoint", 0, randomBytes(600_000));
  const catalogOn = (around) =>
    conditionalCatalog({ ...memoryStore(items, around), foldersWith: async () => ["c", "c1"] });
  const failing = (method, key, run) =>
    method === "delete" && key.folder === "c/parts" ? Promise.reject(new BackendRefusal("cut short")) : run();

  assert.equal(await catalogOn().delete("c", position - 1), false);
  await assert.rejects(catalogOn(failing).delete("c", position), /cut short/);
  assert.equal((await doomed.read(START, 1)).kind, "trimmed");
  await assertRefused(open(memoryStore(items)), /partly deleted/);
  const [{ name, head }] = await catalogOn().list();
  assert.equal(await catalogOn().delete(name, head), true);
  assert.deepEqual([...items.keys()], keptItems);
});
