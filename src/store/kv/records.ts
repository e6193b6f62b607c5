// A record is a KeyValue encoded as field 2 of an enclosing message. That is its place in a RangeResponse,
// a PutResponse and an Event, so records are copied into replies as they are, alone or joined end to end.
import { codecs, type Init } from "../../protocol/codec.js";
import type { KeyValue } from "../../protocol/generated/messages.js";
import { Reader, Writer } from "../../protocol/integers.js";
import { fieldBody, messageTag } from "../../protocol/pieces.js";
import { ViewDamaged } from "../schema.js";
import { keyAfter } from "./key-range.js";

const RECORD_TAG = messageTag(2);
const VALUE_TAG = messageTag(5);

const scratch = new Writer();

/** The result is overwritten by the next call. */
export function encodeRecord(kv: Init<KeyValue>): Buffer {
  scratch.reset().uint32(RECORD_TAG).fork();
  codecs.KeyValue.write(kv, scratch).ldelim();
  return scratch.written;
}

export function decodeRecord(record: Buffer): KeyValue {
  return codecs.KeyValue.decode(fieldBody(record));
}

/**
 * FNV-1a over words, which notices any change within one word. SQLite has no checksums of its own, and a call to
 * zlib's CRC for each record was a third of the cost of reading a page.
 */
function checksumIn(bytes: DataView, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  let at = start;
  for (; at + 4 <= end; at += 4) hash = Math.imul(hash ^ (hash >>> 15) ^ bytes.getInt32(at, true), 0x01000193);
  for (; at < end; at++) hash = Math.imul(hash ^ bytes.getUint8(at), 0x01000193);
  return hash >>> 0;
}

function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function checksumOf(record: Buffer): number {
  return checksumIn(viewOf(record), 0, record.length);
}

/** Returns the record if it is what was stored. */
export function verified(record: Buffer, checksum: number): Buffer {
  if (!Buffer.isBuffer(record) || checksumOf(record) !== checksum) throw new ViewDamaged("a record fails its checksum");
  return record;
}

/** Records end to end, as SQLite joined them. Never empty. */
export class Page {
  /** Where each record starts. */
  readonly #starts: number[] = [];

  /** Throws unless the records' checksums add up to `checksumTotal`. */
  constructor(
    readonly joined: Buffer,
    checksumTotal: number,
  ) {
    const reader = new Reader(joined);
    const bytes = viewOf(joined);
    let total = 0;
    try {
      while (reader.pos < reader.len) {
        const start = reader.pos++;
        total += checksumIn(bytes, start, reader.skipType(2).pos);
        this.#starts.push(start);
      }
    } catch (cause) {
      throw new ViewDamaged("a record has a false length", { cause });
    }
    if (total !== checksumTotal) throw new ViewDamaged("a record fails its checksum");
  }

  get count(): number {
    return this.#starts.length;
  }

  /** Views into `joined`. */
  get records(): Buffer[] {
    return this.#starts.map((start, index) => this.joined.subarray(start, this.#starts[index + 1]));
  }

  /** The least key after this page. */
  get next(): Buffer {
    return keyAfter(decodeRecord(this.joined.subarray(this.#starts.at(-1))).key);
  }
}

/** Makes a record field 3, where `prev_kvs` and an Event's `prev_kv` are. Changes it in place. */
export function moveToField3(record: Buffer): Buffer {
  record[0] = messageTag(3);
  return record;
}

/** Joined records without their values, for `keys_only`. */
export function withoutValues(joined: Buffer): Buffer {
  const [reader, writer] = [new Reader(joined), new Writer()];
  const copy = (start: number, end: number): unknown =>
    start < end && writer.raw(new Uint8Array(joined.buffer, joined.byteOffset + start, end - start));
  while (reader.pos < reader.len) {
    reader.pos++;
    const end = reader.uint32() + reader.pos;
    const start = reader.pos;
    while (reader.pos < end && joined[reader.pos] !== VALUE_TAG) reader.skipType(reader.uint32() & 7);
    const valueStart = reader.pos;
    if (reader.pos < end) reader.skipType(reader.uint32() & 7);
    writer.uint32(RECORD_TAG).uint32(valueStart - start + end - reader.pos);
    copy(start, valueStart);
    copy(reader.pos, end);
    reader.pos = end;
  }
  return writer.written;
}
