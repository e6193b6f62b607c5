// empty-server PORT DIRECTORY VALUE_BYTES: the benchmark's ceiling. It is node:http2 with canned replies, and it stores nothing
// but one durable append for each batch of writes. No server on these libraries and one thread can do less.
import { createServer, type ServerHttp2Stream } from "node:http2";
import { join } from "node:path";
import { openSqliteLog } from "../src/log/sqlite/log.js";
import { codecs } from "../src/protocol/codec.js";
import { Convoy } from "../src/server/convoy.js";
import { frame } from "../src/server/grpc/frames.js";

const [port, directory, valueBytes] = process.argv.slice(2) as [string, string, string];
const log = await openSqliteLog(join(directory, "log.db"));

const HEADERS = { "content-type": "application/grpc" };
const WITH_TRAILERS = { endStream: false, waitForTrailers: true, sendDate: false };
const SUCCESS = { "grpc-status": "0" };
const PREFIX_BYTES = 5;

const framed = (message: Buffer): Buffer => frame([message], message.length);
const header = { cluster_id: 1n, member_id: 1n, revision: 1, raft_term: 1 };
const kv = {
  key: Buffer.from("/registry/objects/default/000000000"),
  value: Buffer.alloc(Number(valueBytes)),
  version: 1,
};
const RANGE = framed(codecs.RangeResponse.encode({ header, kvs: [kv], count: 1 }));
const EVENT = codecs.WatchResponse.encode({ events: [{ kv }] });
const WRITES: Record<string, Buffer> = {
  "/etcdserverpb.KV/Put": framed(codecs.PutResponse.encode({ header })),
  "/etcdserverpb.KV/Txn": framed(codecs.TxnResponse.encode({ header, succeeded: true })),
  "/etcdserverpb.Lease/LeaseGrant": framed(codecs.LeaseGrantResponse.encode({ header, ID: 1n, TTL: 1e6 })),
};

const convoy = new Convoy();
const watchers: ServerHttp2Stream[] = [];
let waiting: [stream: ServerHttp2Stream, reply: Buffer][] = [];
let unwritten: Buffer[] = [];
let appending = false;

function sendSuccess(this: ServerHttp2Stream): void {
  this.sendTrailers(SUCCESS);
}

function answer(stream: ServerHttp2Stream, reply: Buffer): void {
  if (stream.destroyed) return;
  stream.respond(HEADERS, WITH_TRAILERS);
  stream.on("wantTrailers", sendSuccess).end(reply);
}

async function appendAll(): Promise<void> {
  while (waiting.length > 0) {
    const [batch, payload] = [waiting, Buffer.concat(unwritten)];
    [waiting, unwritten] = [[], []];
    const outcome = await log.append({ tag: "tag", payload }, "anywhere");
    if (outcome.kind === "committed" && outcome.position % 1000 === 0) void log.trim(outcome.position);
    const events = watchers.length > 0 && framed(Buffer.concat(batch.map(() => EVENT)));
    for (const watcher of watchers) watcher.write(events);
    for (const [stream, reply] of batch) answer(stream, reply);
  }
  appending = false;
}

function watch(stream: ServerHttp2Stream): void {
  stream.respond(HEADERS, WITH_TRAILERS);
  stream.on("data", (request: Buffer) => {
    const key = codecs.WatchRequest.decode(request.subarray(PREFIX_BYTES)).create_request?.key;
    if (key && kv.key.indexOf(key) === 0) watchers.push(stream);
    stream.write(framed(codecs.WatchResponse.encode({ header, created: true })));
  });
}

createServer({ maxSessionMemory: 1 << 20, settings: { initialWindowSize: 1 << 20 } })
  .on("session", (session) => session.setLocalWindowSize(16 << 20))
  .on("stream", (stream, { ":path": path = "" }) => {
    stream.on("error", () => {});
    const reply = WRITES[path];
    if (path.endsWith("/Watch")) return watch(stream);
    if (!reply) return stream.resume().on("end", () => convoy.add(() => answer(stream, RANGE)));
    stream.on("data", (chunk: Buffer) => unwritten.push(chunk));
    stream.on("end", () => {
      waiting.push([stream, reply]);
      if (!appending) setImmediate(appendAll);
      appending = true;
    });
  })
  .listen(Number(port), "127.0.0.1");
