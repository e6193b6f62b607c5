import assert from "node:assert/strict";
import { test } from "node:test";
import { AlarmAction, AlarmType } from "../../src/protocol/generated/messages.js";
import { enableAuth, ROOT, serve } from "../blackbox/support.js";
import { freePort } from "../support/postgres.js";
import { json, raftless } from "./commands.js";

test("status shows a node's cluster as a table and as JSON, to those who may log in", async (t) => {
  const { node, client } = await serve(t, ["--name", "n\u001b[31m1", "--zone", "a"]);
  const { ID } = await client.call("Lease.LeaseGrant", { TTL: 600 });
  const revision = await client.put("key", "value", { lease: ID });
  await client.call("Maintenance.Alarm", { action: AlarmAction.ACTIVATE, memberID: 1n, alarm: AlarmType.NOSPACE });
  const dead = `127.0.0.1:${await freePort()}`;

  const status = await json("status", "--endpoints", `${dead},${node.url}`);
  const { keys, leases, alarms, quota_bytes, members } = status;
  assert.deepEqual([status.revision, keys, leases, alarms, quota_bytes], [revision, 1, 1, ["NOSPACE"], 0]);
  assert.deepEqual(
    members.map(({ zone, leader, silent, client_urls }) => [zone, leader, silent, client_urls]),
    [["a", true, false, [node.url]]],
  );
  const { output } = await raftless(["status", "--listen-client-urls", node.url]);
  assert.match(output, /^Leases +1$.*^n\uFFFD\[31m1 +a +leader +\d+ .*NOSPACE alarm is raised/ms);

  await enableAuth(t, client);
  const env = { ETCDCTL_ENDPOINTS: node.url };
  assert.match((await raftless(["status"], { env })).output, /user name is empty/);
  assert.equal((await raftless(["status", "--user", `${ROOT.name}:${ROOT.password}`], { env })).status, 0);
  assert.equal((await raftless(["status", "--endpoints", dead])).status, 1);
  assert.match((await raftless(["status", "--jsn"])).output, /unknown flag --jsn.*--json/);
});
