import type { Database, Statement } from "../../sqlite.js";
import { isSingleKey, type KeyRange } from "./key-range.js";
import type { KeyReader } from "./key-reader.js";
import { encodeRecord, verified } from "./records.js";

const SLICE_ROWS = 2000;

/** A change without its value, which is fetched only if somebody wants it. */
export type Change = [id: number, revision: number, delta: number, hexKey: string];

export interface ChangeSlice {
  /** One revision can hold millions, so they are read one by one. The view cannot be written meanwhile. */
  readonly changes: Iterable<Change>;
  /** The slice holds all changes up to this revision, and none after. */
  readonly through: number;
}

type Stored = [record: Buffer | null, checksum: number, revision: number, prev: number | null];

/** Reads history in order, for watches. */
export class Changes {
  readonly #keys: KeyReader;
  readonly #sliceEnd: Statement<number>;
  readonly #all: Statement<Change>;
  readonly #inRange: Statement<Change>;
  readonly #stored: Statement<Stored>;
  readonly #prev: Statement<number | null>;
  readonly #lastChanged: Statement<number>;

  constructor(db: Database, keys: KeyReader) {
    this.#keys = keys;
    this.#sliceEnd = db
      .prepare<unknown[], number>(`SELECT rev FROM history WHERE rev >= ? ORDER BY rev LIMIT 1 OFFSET ${SLICE_ROWS}`)
      .pluck();
    const changes = (filter: string): Statement<Change> =>
      db
        .prepare<unknown[], Change>(
          `SELECT id, rev, delta, hex(key) FROM history WHERE rev BETWEEN ? AND ? ${filter} ORDER BY rev, id`,
        )
        .raw();
    this.#all = changes("");
    this.#inRange = changes("AND key >= ? AND key < ?");
    this.#stored = db.prepare<unknown[], Stored>("SELECT record, checksum, rev, prev FROM history WHERE id = ?").raw();
    this.#prev = db.prepare<unknown[], number>("SELECT prev FROM history WHERE id = ?").pluck();
    this.#lastChanged = db.prepare<unknown[], number>("SELECT mod FROM keys WHERE key = ?").pluck();
  }

  /** A short run of whole revisions that starts at `from` and ends at `to` at the latest. */
  slice(from: number, to: number, range?: KeyRange): ChangeSlice {
    if (range && isSingleKey(range) && (this.#lastChanged.get(range.key) ?? 0) < from)
      return { changes: [], through: to };
    const through = from === to ? to : Math.min(to, this.#sliceEnd.get(from) ?? to);
    const read = (): Iterator<Change> =>
      range
        ? this.#inRange.iterate(from, through, range.key, this.#keys.endOf(range))
        : this.#all.iterate(from, through);
    return { changes: { [Symbol.iterator]: read }, through };
  }

  /** The record for the change's event. That of a delete has only the key and the revision. */
  record([id, revision, delta, hexKey]: Change): Buffer {
    if (delta < 0) return Buffer.from(encodeRecord({ key: Buffer.from(hexKey, "hex"), mod_revision: revision }));
    const [record, checksum] = this.#stored.get(id) as Stored;
    return verified(record as Buffer, checksum);
  }

  /** The key's record in the revision before the change, if it had one that is still there. */
  previous([id, revision, delta]: Change): Buffer | undefined {
    if (delta > 0) return undefined;
    let older = this.#stored.get(this.#prev.get(id));
    // One txn can change a key twice.
    while (older?.[2] === revision) older = this.#stored.get(older[3]);
    return older?.[0] ? verified(older[0], older[1]) : undefined;
  }
}
