import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serve } from "raftless";

const dataDir = await mkdtemp(join(tmpdir(), "etcd-"));
const etcd = await serve({ dataDir, port: 0 });

// Give etcd.endpoint to any etcd client. This is the JSON gateway.
const call = async (path, body) =>
  (await fetch(`${etcd.endpoint}/v3/${path}`, { method: "POST", body: JSON.stringify(body) })).json();
await call("kv/put", { key: btoa("greeting"), value: btoa("hello") });
const { kvs } = await call("kv/range", { key: btoa("greeting") });
console.log(atob(kvs[0].value));

await etcd.close();
await rm(dataDir, { recursive: true });
