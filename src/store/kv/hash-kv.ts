import crc32c from "crc-32/crc32c.js";
import { codecs } from "../../protocol/codec.js";
import { fieldBody } from "../../protocol/pieces.js";
import { type Database, limitBy } from "../../sqlite.js";
import type { Sliced } from "../reply.js";
import { ZERO_BYTE } from "./key-range.js";
import { CHANGE_AT_REVISION } from "./key-reader.js";
import type { Keyspace } from "./keyspace.js";
import { Page } from "./records.js";

const SEPARATOR = "_".charCodeAt(0);
const TOMBSTONE = "t".charCodeAt(0);

type Slice = [changes: string, records: Buffer | null, checksums: number];
type Change = [revision: number, sub: number, deletedHexKey: string | null];

/** The number that etcd's HashKV gives for the same history: a CRC-32C over the records of its `key` bucket. */
export function* hashKv(db: Database, keys: Keyspace, revision: number): Sliced<number> {
  const boundary = keys.progress.compact_revision;
  const everything = { key: ZERO_BYTE, range_end: ZERO_BYTE };
  // Of the compacted records, etcd counts those live at `revision`, or if no key is, all that it still has.
  const anyLive = keys.counts.count(ZERO_BYTE, keys.reader.endOf(everything), revision) > 0;
  const sliceEnd = db
    .prepare<unknown[], number | null>(`
      SELECT max(id) FROM (SELECT id, rev FROM history WHERE id > ? ORDER BY id ${limitBy("?")}) WHERE rev <= ?`)
    .pluck();
  const slice = db
    .prepare<unknown[], Slice>(`
      SELECT json_group_array(json_array(rev, id - base, iif(delta < 0, hex(key), NULL))),
        CAST(group_concat(record, '') AS BLOB), sum(iif(delta < 0, 0, checksum))
      FROM history h WHERE id > :after AND id <= :last
        AND (rev > :boundary OR (delta >= 0 AND id = (SELECT ${CHANGE_AT_REVISION} FROM keys k WHERE k.key = h.key)))`)
    .raw();

  let hash = crc32c.bstr("key");
  for (let after = 0; ; yield) {
    const last = sliceEnd.get(after, keys.reader.pageRows, revision);
    if (!last) return hash >>> 0;
    hash = extended(hash, slice.get({ after, last, boundary, revision: anyLive ? revision : boundary }) as Slice);
    after = last;
  }
}

function extended(hash: number, [changes, joined, checksums]: Slice): number {
  const records = joined ? new Page(joined, checksums).records : [];
  let next = 0;
  for (const [revision, sub, deleted] of JSON.parse(changes) as Change[]) {
    const value =
      deleted === null
        ? fieldBody(records[next++] as Buffer)
        : codecs.KeyValue.encode({ key: Buffer.from(deleted, "hex") });
    hash = crc32c.buf(value, crc32c.buf(bucketKey(revision, sub, deleted !== null), hash));
  }
  return hash;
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
