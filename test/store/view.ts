// A store on a file of its own, spoken to in the model's terms.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codecs, NO_BYTES } from "../../src/protocol/codec.js";
import { RpcError } from "../../src/protocol/errors.js";
import { openDatabase } from "../../src/sqlite.js";
import { commands, makeCommand, Store } from "../../src/store/index.js";
import { readRange } from "../../src/store/kv/range.js";
import { decodeRecord } from "../../src/store/kv/records.js";
import { Budget } from "../../src/store/reply.js";

const BYTE_FIELDS = new Set(["key", "range_end", "value"]);

function toWire(message) {
  if (Array.isArray(message)) return message.map(toWire);
  if (typeof message !== "object") return message;
  const field = ([name, value]) => [name, BYTE_FIELDS.has(name) ? Buffer.from(value ?? "", "latin1") : toWire(value)];
  return Object.fromEntries(Object.entries(message).map(field));
}

function toKeyRange({ key, range_end }) {
  return toWire({ key, range_end });
}

export function toCommand(name, request) {
  if (name === "renew") return makeCommand(commands.renew, { ids: Buffer.from(BigInt64Array.of(request.id).buffer) });
  return makeCommand(commands[name], toWire(request));
}

function toKv({ key, value, lease, create_revision, mod_revision, version }) {
  return {
    key: key.toString("latin1"),
    value: value.toString("latin1"),
    lease,
    create_revision,
    mod_revision,
    version,
  };
}

const fromWire = {
  range: ({ kvs, count, more }) => ({ kvs: kvs.map(toKv), count, more }),
  put: ({ prev_kv }) => ({ prev_kv: prev_kv ? toKv(prev_kv) : undefined }),
  deleteRange: ({ deleted, prev_kvs }) => ({ deleted, prev_kvs: prev_kvs.map(toKv) }),
  txn: ({ succeeded, responses }) => ({
    succeeded,
    responses: responses.map((step) => {
      if (step.response_range) return fromWire.range(step.response_range);
      if (step.response_put) return fromWire.put(step.response_put);
      return step.response_txn ? fromWire.txn(step.response_txn) : fromWire.deleteRange(step.response_delete_range);
    }),
  }),
};

const responseCodecs = { put: codecs.PutResponse, deleteRange: codecs.DeleteRangeResponse, txn: codecs.TxnResponse };

export function fromOutcome(name, outcome) {
  if (outcome instanceof RpcError) return outcome.message;
  const { revision } = outcome;
  const body = Buffer.concat(outcome.body);
  if (name === "renew") return { revision, ttl: body.readDoubleLE() };
  return { revision, ...fromWire[name]?.(responseCodecs[name].decode(body)) };
}

export class View {
  db;
  store;
  readonly #path;

  constructor(t) {
    const directory = mkdtempSync(join(tmpdir(), "raftless-store-"));
    this.#path = join(directory, "view.db");
    this.#open();
    t.after(() => {
      this.db.close();
      rmSync(directory, { recursive: true });
    });
  }

  /** Loses whatever was not committed, as a crash does. */
  reopen() {
    this.db.close();
    this.#open();
  }

  /** A read that can be paused wherever the store yields. */
  *range(request) {
    const { keys } = this.store;
    const decoded = codecs.RangeRequest.decode(codecs.RangeRequest.encode(toWire(request)));
    const revision = keys.reader.resolveRevision(decoded.revision);
    const unpin = keys.sweeper.pin(revision);
    const body = yield* readRange(keys, decoded, revision, new Budget(Number.POSITIVE_INFINITY));
    unpin();
    return fromWire.range(codecs.RangeResponse.decode(Buffer.concat([NO_BYTES, ...body])));
  }

  /** What a watch from `first` is sent, read in the store's slices. */
  events(first, range) {
    const { changes, progress } = this.store.keys;
    const events = [];
    for (let next = first; next <= progress.revision; ) {
      const slice = changes.slice(next, progress.revision, range && toKeyRange(range));
      const all = [...slice.runs].flat();
      const kvs = Array.from(changes.records(all), (record) => toKv(decodeRecord(record)));
      for (const [index, change] of all.entries()) {
        const kv = kvs[index];
        // What came before the boundary may or may not have been swept.
        const previous = kv.mod_revision > progress.compact_revision ? changes.previous(change) : undefined;
        events.push({
          revision: kv.mod_revision,
          key: kv.key,
          kv: kv.version > 0 ? kv : undefined,
          previous: previous && toKv(decodeRecord(previous)),
        });
      }
      next = slice.through + 1;
    }
    return events;
  }

  countRows(table) {
    return this.db.prepare(`SELECT count(*) FROM ${table}`).pluck().get();
  }

  #open() {
    this.db = openDatabase(this.#path);
    // The tiny cache makes SQLite write uncommitted pages to the file.
    this.db.exec(
      "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA cache_size = 200",
    );
    this.store = new Store(this.db);
  }
}
