import type { Database, Statement } from "../../sqlite.js";
import { ViewDamaged } from "../schema.js";
import { isSingleKey, type KeyRange } from "./key-range.js";
import type { KeyReader } from "./key-reader.js";
import { encodeRecord, Page, verified } from "./records.js";

const SLICE_ROWS = 2000;

/** A change without its record, which is fetched only if somebody wants it. */
export type Change = [id: number, revision: number, delta: number, hexKey: string, recordBytes: number];

export interface ChangeSlice {
  /** In order, a page at a time: one revision can hold millions. The view must not change until the last has been read. */
  readonly runs: Iterable<Change[]>;
  /** The slice holds all changes up to this revision, and none after. */
  readonly through: number;
}

type Stored = [record: Buffer | null, checksum: number, revision: number, prev: number | null];

/** Reads history in order, for watches. Rows cross from SQLite many at a time, since each crossing is costly. */
export class Changes {
  readonly #keys: KeyReader;
  readonly #sliceEnd: Statement<number>;
  readonly #bounds: Statement<[first: number | null, last: number | null]>;
  readonly #all: Statement<string>;
  readonly #inRange: Statement<string>;
  readonly #records: Statement<[Buffer, number]>;
  readonly #before: Statement<Stored>;
  readonly #stored: Statement<Stored>;
  readonly #lastChanged: Statement<number>;

  constructor(db: Database, keys: KeyReader) {
    this.#keys = keys;
    const value = <T>(sql: string): Statement<T> => db.prepare<unknown[], T>(sql).pluck();
    const row = <T>(sql: string): Statement<T> => db.prepare<unknown[], T>(sql).raw();
    this.#sliceEnd = value(`SELECT rev FROM history WHERE rev >= ? ORDER BY rev LIMIT 1 OFFSET ${SLICE_ROWS}`);
    this.#bounds = row(`SELECT
      (SELECT id FROM history WHERE rev >= ? ORDER BY rev, id LIMIT 1),
      (SELECT id FROM history WHERE rev <= ? ORDER BY rev DESC, id DESC LIMIT 1)`);
    const run = (filter: string): Statement<string> =>
      value(`
        SELECT json_group_array(json_array(id, rev, delta, hex(key), coalesce(length(record), 0)))
        FROM history WHERE id BETWEEN ? AND ? ${filter}`);
    this.#all = run("");
    this.#inRange = run("AND key >= ? AND key < ?");
    this.#records = row(`
      SELECT CAST(group_concat(record, '') AS BLOB), sum(checksum)
      FROM json_each(?) wanted CROSS JOIN history h ON h.id = wanted.value`);
    const stored = "SELECT record, checksum, rev, prev FROM history WHERE id =";
    this.#before = row(`${stored} (SELECT prev FROM history WHERE id = ?)`);
    this.#stored = row(`${stored} ?`);
    this.#lastChanged = value("SELECT mod FROM keys WHERE key = ?");
  }

  /** A short run of whole revisions that starts at `from` and ends at `to` at the latest. */
  slice(from: number, to: number, range?: KeyRange): ChangeSlice {
    if (range && isSingleKey(range) && (this.#lastChanged.get(range.key) ?? 0) < from) return { runs: [], through: to };
    const through = from === to ? to : Math.min(to, this.#sliceEnd.get(from) ?? to);
    return { runs: this.#runs(from, through, range), through };
  }

  /** The record for each change's event. That of a delete has only the key and the revision. */
  *records(changes: readonly Change[]): Generator<Buffer> {
    const puts = changes.filter(([, , delta]) => delta >= 0).map(([id]) => id);
    const [joined, checksums] = puts.length > 0 ? (this.#records.get(JSON.stringify(puts)) as [Buffer, number]) : [];
    const stored = joined ? new Page(joined, checksums as number).records : [];
    if (stored.length !== puts.length) throw new ViewDamaged("a change has lost its record");
    let next = 0;
    for (const [, revision, delta, hexKey] of changes) {
      // The second kind is overwritten by the next.
      yield delta >= 0
        ? (stored[next++] as Buffer)
        : encodeRecord({ key: Buffer.from(hexKey, "hex"), mod_revision: revision });
    }
  }

  /** The key's record in the revision before the change, if it had one that is still there. */
  previous([id, revision, delta]: Change): Buffer | undefined {
    if (delta > 0) return undefined;
    let older = this.#before.get(id);
    // One txn can change a key twice.
    while (older?.[2] === revision) older = this.#stored.get(older[3]);
    return older?.[0] ? verified(older[0], older[1]) : undefined;
  }

  *#runs(from: number, through: number, range: KeyRange | undefined): Generator<Change[]> {
    const [first, last] = this.#bounds.get(from, through) as [number | null, number | null];
    if (first === null || last === null) return;
    const end = range && this.#keys.endOf(range);
    const rows = this.#keys.pageRows;
    for (let id = first; id <= last; id += rows) {
      const ids = [id, Math.min(last, id + rows - 1)];
      yield JSON.parse((range ? this.#inRange.get(...ids, range.key, end) : this.#all.get(...ids)) as string);
    }
  }
}
