import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { serve } from "../../src/index.js";
import { connect } from "../support/client.js";
import { run } from "../support/command.js";
import { temporaryDirectory } from "../support/node.js";

test("nodes in one process are apart, and a directory serves again once it is closed", async (t) => {
  const dataDir = join(temporaryDirectory(), "data");
  const [first, second] = await Promise.all([
    serve({ dataDir, port: 0 }),
    serve({ dataDir: temporaryDirectory(), port: 0, maxTxnOps: 1 }),
  ]);
  t.after(() => second.close());
  await (await connect(t, first.endpoint)).put("key", "value");
  const other = await connect(t, second.endpoint);
  assert.equal(await other.get("key"), undefined);
  await assert.rejects(other.call("KV.Txn", { compare: [{ key: "a" }, { key: "b" }] }), /too many operations/);
  await assert.rejects(serve({ dataDir, port: 0 }), /holds the data directory/);
  for (const name of ["", ...readdirSync(dataDir)]) assert.equal(statSync(join(dataDir, name)).mode & 0o077, 0, name);

  await Promise.all([first.close(), first.close()]);
  assert.equal(await first.stopped, undefined);
  const again = await serve({ dataDir, listenClientUrls: [first.endpoint, "http://127.0.0.1:0"] });
  t.after(() => again.close());
  assert.equal(await (await connect(t, again.endpoints[1])).get("key"), "value");
});

test("a wrong option is named", async () => {
  await assert.rejects(serve({ dataDirr: "x" }), /unknown flag --data-dirr.*data-dir/);
  await assert.rejects(serve({ port: 0, listenClientUrls: "http://127.0.0.1:0" }), /only one of/);
  await assert.rejects(serve({ port: -1 }), /expected http/);
});

test("a program says nothing, ignores etcd's variables, and ends by itself after close", async () => {
  const program = `
    import { serve } from ${JSON.stringify(new URL("../../src/index.js", import.meta.url))};
    const server = await serve({ dataDir: process.argv[1], port: 0 });
    await (await fetch(server.endpoint + "/v3/maintenance/snapshot", { method: "POST" })).text();
    await (await fetch(server.endpoint + "/metrics")).text();
    await server.close();
    console.log(process.listenerCount("SIGTERM"));`;
  const args = ["--input-type=module", "--eval", program, temporaryDirectory()];
  const { status, output } = await run(process.execPath, args, { env: { RAFTLESS_BACKEND: "wrong://" } });
  assert.deepEqual([status, output], [0, "0\n"]);
});
