import { NO_BYTES } from "../../protocol/codec.js";
import { errors } from "../../protocol/errors.js";
import type { Progress } from "../../protocol/generated/messages.js";
import { type Database, limitBy, type Statement } from "../../sqlite.js";
import { isOpenEnded, isSingleKey, type KeyRange, keyAfter } from "./key-range.js";
import { Page, verified } from "./records.js";

const PAGE_ROWS = 1024;
/** No page is larger, even if every record in it is as large as any that was ever written. */
const PAGE_BYTES = 64 * 2 ** 20;

/** For a row `k` of `keys`: the ID of its last change at or before `:revision`, or NULL. */
export const CHANGE_AT_REVISION = `
  CASE WHEN k.mod <= :revision THEN k.id WHEN k.depth > 0 THEN coalesce(
    (SELECT id FROM history WHERE id = (SELECT prev FROM history WHERE id = k.id) AND rev <= :revision),
    (WITH RECURSIVE walk (id, rev, prev) AS (
        SELECT id, rev, prev FROM history WHERE id = coalesce(
          (SELECT id FROM history WHERE milestone AND key = k.key AND rev > :revision ORDER BY rev LIMIT 1), k.id)
        UNION ALL
        SELECT older.id, older.rev, older.prev FROM walk JOIN history older ON older.id = walk.prev
        WHERE walk.rev > :revision)
      SELECT id FROM walk WHERE rev <= :revision)
  ) END`;

/** The keys `k` in `[:start, :end)` that were live at `:revision`, each with its change `h` of that time. */
export const LIVE_AT_REVISION = `
  keys k CROSS JOIN history h ON h.id = ${CHANGE_AT_REVISION}
  WHERE k.key >= :start AND k.key < :end AND (k.version > 0 OR k.mod > :revision) AND h.delta >= 0`;

export type Numbers = { version: number; create_revision: number; mod_revision: number };

/** Reads keys as they are, or as they were at a revision. */
export class KeyReader {
  readonly #progress: Progress;
  readonly #current: Statement<[Buffer, number]>;
  readonly #numbers: Statement<Numbers>;
  readonly #page: Statement<[Buffer | null, number]>;
  readonly #lastKey: Statement<Buffer | null>;

  constructor(db: Database, progress: Progress) {
    this.#progress = progress;
    this.#current = db
      .prepare<unknown[], [Buffer, number]>(
        "SELECT record, k.checksum FROM keys k CROSS JOIN history USING (id) WHERE k.key = ? AND version > 0",
      )
      .raw();
    this.#numbers = db.prepare(
      "SELECT version, created AS create_revision, mod AS mod_revision FROM keys WHERE key = ? AND version > 0",
    );
    this.#page = db
      .prepare<unknown[], [Buffer, number]>(`
        SELECT CAST(group_concat(record, '') AS BLOB), sum(checksum)
        FROM (SELECT h.record, h.checksum FROM ${LIVE_AT_REVISION} ORDER BY k.key ${limitBy(":rows")})`)
      .raw();
    this.#lastKey = db.prepare<unknown[], Buffer>("SELECT max(key) FROM keys").pluck();
  }

  /** The revision to read for one that a request names. Throws if it cannot be read. */
  resolveRevision(requested: number): number {
    if (requested <= 0) return this.#progress.revision;
    if (requested > this.#progress.revision) throw errors.futureRevision;
    if (requested < this.#progress.compact_revision) throw errors.compacted;
    return requested;
  }

  /** A key above all that are in the range at present. */
  endOf(range: KeyRange): Buffer {
    if (isSingleKey(range)) return keyAfter(range.key);
    return isOpenEnded(range) ? keyAfter(this.#lastKey.get() ?? NO_BYTES) : range.range_end;
  }

  /** The key's current record. */
  get(key: Buffer): Buffer | undefined {
    const row = this.#current.get(key);
    return row && verified(row[0], row[1]);
  }

  numbersOf(key: Buffer): Numbers | undefined {
    return this.#numbers.get(key);
  }

  /** The number of records that can safely be read at once. */
  get pageRows(): number {
    return Math.min(PAGE_ROWS, Math.ceil(PAGE_BYTES / this.#progress.largest_record_bytes));
  }

  /** The first `limit` records of a range, in key order. The view may change between pages. */
  *pages(range: KeyRange, revision: number, limit = Number.POSITIVE_INFINITY): Generator<Page> {
    const end = this.endOf(range);
    for (let start = range.key, left = limit; left > 0; ) {
      const rows = Math.min(left, this.pageRows);
      const [joined, checksums] = this.#page.get({ start, end, revision, rows }) as [Buffer | null, number];
      if (!joined) return;
      const page = new Page(joined, checksums);
      start = page.next;
      yield page;
      left = page.count < rows ? 0 : left - rows;
    }
  }
}
