import crc32c from "crc-32/crc32c.js";
import { codecs } from "../../protocol/codec.js";
import { fieldBody } from "../../protocol/pieces.js";
import { type Database, limitBy } from "../../sqlite.js";
import type { Sliced } from "../reply.js";
import { ZERO_BYTE } from "./key-range.js";
import { CHANGE_AT_REVISION } from "./key-reader.js";
import type { Keyspace } from "./keyspace.js";

const SEPARATOR = "_".charCodeAt(0);
const TOMBSTONE = "t".charCodeAt(0);

type Row = [id: number, revision: number, sub: number, key: Buffer, record: Buffer | null, counts: number];

/** The number that etcd's HashKV gives for the same history: a CRC-32C over the records of its `key` bucket. */
export function* hashKv(db: Database, keys: Keyspace, revision: number): Sliced<number> {
  const boundary = keys.progress.compact_revision;
  const everything = { key: ZERO_BYTE, range_end: ZERO_BYTE };
  // Of the compacted records, etcd counts those live at `revision`, or if no key is, all that it still has.
  const anyLive = keys.counts.count(ZERO_BYTE, keys.reader.endOf(everything), revision) > 0;
  const slice = db
    .prepare<unknown[], Row>(`
      SELECT h.id, h.rev, h.id - h.base, iif(h.delta < 0, h.key, NULL), h.record,
        h.rev > :boundary OR (h.delta >= 0 AND h.id = (SELECT ${CHANGE_AT_REVISION} FROM keys k WHERE k.key = h.key))
      FROM history h WHERE h.id > :after ORDER BY h.id ${limitBy(":rows")}`)
    .raw();

  let hash = crc32c.bstr("key");
  for (let after = 0; ; yield) {
    const rows = slice.all({ after, boundary, revision: anyLive ? revision : boundary, rows: keys.reader.pageRows });
    if (rows.length === 0) return hash >>> 0;
    for (const [id, changedAt, sub, key, record, counts] of rows) {
      if (changedAt > revision) return hash >>> 0;
      after = id;
      if (!counts) continue;
      hash = crc32c.buf(bucketKey(changedAt, sub, !record), hash);
      hash = crc32c.buf(record ? fieldBody(record) : codecs.KeyValue.encode({ key }), hash);
    }
  }
}

export function bucketKey(revision: number, sub: number, isDelete: boolean): Buffer {
  const key = Buffer.allocUnsafe(isDelete ? 18 : 17);
  writeUint64(key, revision, 0);
  key[8] = SEPARATOR;
  writeUint64(key, sub, 9);
  if (isDelete) key[17] = TOMBSTONE;
  return key;
}

function writeUint64(bytes: Buffer, value: number, at: number): void {
  bytes.writeUInt32BE(Math.floor(value / 2 ** 32), at);
  bytes.writeUInt32BE(value >>> 0, at + 4);
}
