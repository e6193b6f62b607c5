import { type RangeRequest, SortOrder, SortTarget } from "../../protocol/generated/messages.js";
import { type Database, limitBy, type Statement } from "../../sqlite.js";
import { CHANGE_AT_REVISION, type KeyReader } from "./key-reader.js";
import { Page } from "./records.js";

/** Values are not in `keys`, so they cannot be sorted there. */
const SORT_COLUMNS: Record<number, string> = {
  [SortTarget.KEY]: "key",
  [SortTarget.VERSION]: "version",
  [SortTarget.CREATE]: "created",
  [SortTarget.MOD]: "mod",
};

/** Spares a sorted or filtered range the records that it certainly does not return. */
export class Candidates {
  readonly #sliceEnd: Statement<Buffer>;
  readonly #byOrder = new Map<string, Statement<[Buffer | null, number]>>();

  constructor(
    private readonly db: Database,
    private readonly reader: KeyReader,
  ) {
    const sql = "SELECT key FROM keys WHERE key >= ? AND key < ? ORDER BY key LIMIT 1 OFFSET ?";
    this.#sliceEnd = db.prepare<unknown[], Buffer>(sql).pluck();
  }

  /**
   * For each slice of the range, in key order: the best `best` of the keys that have not changed since `revision`
   * and pass the filters, and all that have changed. The view may change between slices.
   */
  *pages(request: RangeRequest, revision: number, best: number): Generator<Page | undefined> {
    const column = SORT_COLUMNS[request.sort_target];
    const select = this.#statementFor(
      `${column ?? "key"} ${request.sort_order === SortOrder.DESCEND ? "DESC" : "ASC"}`,
    );
    const filters = {
      minMod: request.min_mod_revision,
      maxMod: request.max_mod_revision || revision,
      minCreated: request.min_create_revision,
      maxCreated: request.max_create_revision || revision,
    };
    const rangeEnd = this.reader.endOf(request);
    for (let start: Buffer | undefined = request.key; start; ) {
      const { pageRows } = this.reader;
      const next = this.#sliceEnd.get(start, rangeEnd, pageRows);
      const rows = column ? Math.min(best, pageRows) : pageRows;
      const [joined, checksums] = select.get({ ...filters, start, end: next ?? rangeEnd, revision, rows }) ?? [];
      yield joined ? new Page(joined, checksums as number) : undefined;
      start = next;
    }
  }

  #statementFor(order: string): Statement<[Buffer | null, number]> {
    const inSlice = "SELECT key FROM keys WHERE key >= :start AND key < :end";
    const statement =
      this.#byOrder.get(order) ??
      this.db
        .prepare<unknown[], [Buffer | null, number]>(`
          SELECT CAST(group_concat(record, '') AS BLOB), sum(checksum) FROM (
            SELECT h.record, h.checksum FROM keys k CROSS JOIN history h ON h.id = ${CHANGE_AT_REVISION}
            WHERE h.delta >= 0 AND k.key IN (
              SELECT * FROM (
                ${inSlice} AND version > 0 AND mod BETWEEN :minMod AND min(:maxMod, :revision)
                  AND created BETWEEN :minCreated AND :maxCreated
                ORDER BY ${order}, key ${limitBy(":rows")})
              UNION ALL ${inSlice} AND mod > :revision)
            ORDER BY k.key)`)
        .raw();
    this.#byOrder.set(order, statement);
    return statement;
  }
}
