import assert from "node:assert/strict";
import { closeSync, openSync, readFileSync } from "node:fs";
import { readSnapshot } from "../../src/migrate/etcd/read.js";
import { load } from "../../src/migrate/load.js";
import { viewContents } from "../../src/migrate/view-contents.js";
import { openDatabase } from "../../src/sqlite.js";
import { Store, verifyView } from "../../src/store/index.js";
import { decodeRecord } from "../../src/store/kv/records.js";
import { ensureSchema } from "../../src/store/schema.js";
import { property } from "../store/random.js";
import { quiet, randomHistory, snapshotOf } from "./histories.js";

const EVERYTHING = { key: Buffer.of(0), range_end: Buffer.of(0) };

const fields = (kv) => [kv.key, kv.create_revision, kv.mod_revision, kv.version, kv.value, kv.lease];

function checkReads(random, { keys }, history) {
  const { firstReadable, revision: last } = history;
  for (const revision of [
    firstReadable,
    last,
    random.between(firstReadable, last),
    random.between(firstReadable, last),
  ]) {
    const expected = history.keysAt(revision);
    const read = [...keys.reader.pages(EVERYTHING, revision)].flatMap(({ records }) => records.map(decodeRecord));
    assert.deepEqual(read.map(fields), expected.map(fields));
    const from = random.below(expected.length);
    const start = expected[from]?.key ?? EVERYTHING.key;
    assert.equal(keys.counts.count(start, keys.reader.endOf(EVERYTHING), revision), expected.length - from);
  }
  const events = [];
  for (let next = firstReadable; next <= last; ) {
    const slice = keys.changes.slice(next, last);
    events.push(...[...slice.runs].flat().map(([, revision, delta, key]) => [revision, key.toLowerCase(), delta < 0]));
    next = slice.through + 1;
  }
  const watched = history.changes().filter(({ revision }) => revision >= firstReadable);
  assert.deepEqual(
    events,
    watched.map(({ revision, key, kv }) => [revision, key.toString("hex"), !kv]),
  );
}

property("a snapshot is loaded, read at its revisions, and written again unchanged", 6, async (random, t) => {
  const history = randomHistory(random, { revisions: random.pick(3, 300, 3000) });
  const unswept = random.percent(50);
  const fd = openSync(snapshotOf(unswept ? { ...history, changes: history.unsweptChanges } : history), "r");
  const db = openDatabase(":memory:");
  t.after(() => {
    closeSync(fd);
    db.close();
  });
  ensureSchema(db);
  await load(db, { ...readSnapshot(fd, quiet), checkUnchanged: async () => {} }, quiet);

  const store = new Store(db);
  const original = readFileSync(snapshotOf(history));
  for (const stage of ["loaded", "swept"]) {
    verifyView(db);
    checkReads(random, store, history);
    assert(readFileSync(snapshotOf(viewContents(db, store))).equals(original), `the ${stage} view exports differently`);
    while (store.tidy());
    store.commit();
  }

  // The store goes on from what was loaded.
  store.begin();
  const [old] = history.keysAt(history.revision);
  if (old) store.keys.writer.put(old.key, Buffer.of(1), 0n);
  if (old) assert.equal(decodeRecord(store.keys.reader.get(old.key)).version, old.version + 1);
  for (const { id } of history.leases()) store.leases.revoke(id);
  store.commit();
  verifyView(db);
  assert.equal(store.progress.keys, history.keysAt(history.revision).filter((kv) => !kv.lease || kv === old).length);
});
