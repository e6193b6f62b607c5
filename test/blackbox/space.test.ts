import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { numbered, putOp, times } from "../../src/conformance/cases/requests.js";
import { errors } from "../../src/protocol/errors.js";
import { AlarmAction, AlarmType } from "../../src/protocol/generated/messages.js";
import { prefixRange } from "../support/client.js";
import { temporaryDirectory } from "../support/node.js";
import { eventually, metric, serve } from "./support.js";

const MIB = 2 ** 20;
const VALUE = randomBytes(MIB / 4);

const sizeBytes = async (client) => (await client.call("Maintenance.Status", {})).dbSize;

describe("space", { concurrency: true }, () => {
  test("under overwrites and compactions, disk use levels off with no defragmenting", async (t) => {
    const directory = temporaryDirectory();
    const { client } = await serve(t, ["--data-dir", directory]);
    const rounds = 60;
    for (let round = 0; round < rounds; round++) {
      const revisions = await Promise.all(times(16, (index) => client.put(numbered(index), VALUE)));
      await client.call("KV.Compact", { revision: Math.max(...revisions), physical: true });
      assert.ok((await sizeBytes(client)) < 24 * MIB, `the view outgrew its 4 MiB of keys in round ${round}`);
    }
    const files = () => readdirSync(directory, { recursive: true }).map((name) => statSync(join(directory, name)));
    const writtenBytes = rounds * 16 * VALUE.length;
    await eventually(() => files().reduce((sum, { size }) => sum + size, 0) < writtenBytes * 0.75);
  });

  test("compaction commits a slice at a time, since one large commit would hold up requests", async (t) => {
    const { node, client } = await serve(t, ["--max-txn-ops", "1000"]);
    const slices = 30;
    const overwrite = () => client.call("KV.Txn", { success: times(1000, (index) => putOp(numbered(index), "")) });
    for (let slice = 0; slice < slices; slice++) await overwrite();
    const commits = () => metric(node, "etcd_disk_backend_commit_duration_seconds_count");
    const before = await commits();
    await client.call("KV.Compact", { revision: await client.put("a", ""), physical: true });
    assert.ok((await commits()) - before >= slices);
  });

  test("past the quota NOSPACE refuses writes, across a restart, until space is freed and it is cleared", async (t) => {
    const { client: before, restart } = await serve(t, ["--quota-backend-bytes", `${8 * MIB}`]);
    let written = 0;
    await assert.rejects(async () => {
      for (; written < 64; written++) await before.put(numbered(written), VALUE);
    }, errors.noSpace);
    assert.ok(written >= 24, `only ${written} values of 256 KiB fitted in 8 MiB`);

    const { client } = await restart();
    await assert.rejects(client.put("small", ""), errors.noSpace);
    const status = await client.call("Maintenance.Status", {});
    assert.equal(status.dbSizeQuota, 8 * MIB);
    assert.match(status.errors.join(), /NOSPACE/);

    const { header, deleted } = await client.call("KV.DeleteRange", prefixRange("k"));
    assert.equal(deleted, written);
    await client.call("KV.Compact", { revision: header.revision, physical: true });
    await eventually(async () => (await sizeBytes(client)) < 2 * MIB);
    const { alarms } = await client.call("Maintenance.Alarm", { action: AlarmAction.GET });
    assert.deepEqual(
      alarms.map(({ alarm }) => alarm),
      [AlarmType.NOSPACE],
    );
    await client.call("Maintenance.Alarm", { action: AlarmAction.DEACTIVATE, ...alarms[0] });
    await client.put("a", VALUE);
  });

  test("periodic auto-compaction removes history, but only once it is older than the retention", async (t) => {
    const { client } = await serve(t, ["--auto-compaction-retention", "2s"]);
    const revision = await client.put("a", "old");
    const overwrittenMs = performance.now();
    await client.put("a", "new");
    await eventually(() => assert.rejects(client.get("a", { revision }), errors.compacted));
    assert.ok(performance.now() - overwrittenMs >= 2000);
    assert.equal(await client.get("a"), "new");
  });
});
