// Counts keys without scanning them. The key space is cut into spans of about a thousand rows, each with its
// number of live keys. A count adds up whole spans, scans the two at the edges, and for an old revision takes
// back the creates and deletes made since. Spans are local: no result depends on where they are cut.
import type { Progress } from "../../protocol/generated/messages.js";
import type { Database, Statement } from "../../sqlite.js";
import { LIVE_AT_REVISION } from "./key-reader.js";
import type { KeyWriter } from "./key-writer.js";

const SPAN_ROWS = 1000;
const REMEMBERED_COUNTS = 256;
/** Reading a key as it was costs about as much as looking at this many changes. */
const OLD_READ_COST = 8;

const spanOf = (key: string): string => `(SELECT max(start) FROM spans WHERE start <= ${key})`;
const liveIn = (start: string, end: string): string =>
  `(SELECT count(*) FROM keys WHERE key >= ${start} AND key < ${end} AND version > 0)`;

/** `weight` estimates a span's rows, deleted keys included, and decides when it is cut again. */
interface Span {
  start: Buffer;
  live: number;
  weight: number;
}

export class Counts {
  readonly #progress: Progress;
  readonly #writer: KeyWriter;
  readonly #sql: ReturnType<typeof prepare>;
  /** What was left of a range after a page of it, so that the next page need not count at all. */
  readonly #remembered = new Map<string, number>();

  constructor(db: Database, progress: Progress, writer: KeyWriter) {
    this.#progress = progress;
    this.#writer = writer;
    this.#sql = prepare(db);
  }

  /** The number of keys in `[start, end)` at `revision`. */
  count(start: Buffer, end: Buffer, revision: number): number {
    if (start.compare(end) >= 0) return 0;
    const remembered = this.#remembered.get(memoKey(start, end, revision));
    if (remembered !== undefined) return remembered;
    this.catchUp();
    const range = { start, end, revision };
    const changesSince = revision < this.#progress.revision ? (this.#sql.changesSince.get(range) as number) : 0;
    if (changesSince > SPAN_ROWS && changesSince > OLD_READ_COST * (this.#sql.weight.get(range) as number)) {
      return this.#sql.countThen.get(range) as number;
    }
    return (this.#sql.countNow.get(range) as number) - (changesSince && (this.#sql.growthSince.get(range) as number));
  }

  remember(start: Buffer, end: Buffer, revision: number, count: number): void {
    if (this.#writer.revisionOpen) return;
    if (this.#remembered.size >= REMEMBERED_COUNTS) this.#remembered.clear();
    this.#remembered.set(memoKey(start, end, revision), count);
  }

  /** Brings the spans up to date. Doing that for many changes at once is what keeps a put cheap. */
  catchUp(): void {
    if (this.#progress.counted_id === this.#writer.lastId) return;
    const spans = this.#sql.addChanges.all(this.#progress.counted_id);
    this.#progress.counted_id = this.#writer.lastId;
    for (const span of spans) if (span.weight > 2 * SPAN_ROWS) this.#cut(span);
  }

  /** Call before the deletes with IDs in `(after, through]` are swept away. */
  forgetDeletes(after: number, through: number): void {
    for (const { start, weight } of this.#sql.removeDeletes.all(after, through)) {
      if (weight >= SPAN_ROWS / 4 || start.length === 0) continue;
      const { live, weight: merged } = this.#sql.drop.get(start) as Span;
      this.#sql.absorb.run({ start, live, weight: Math.max(merged, 0) });
    }
  }

  #cut(span: Span): void {
    const end = this.#sql.nextStart.get(span.start);
    let { start, live: left } = span;
    for (;;) {
      const cut = this.#sql.keyAtOffset.get(start);
      if (!cut || (end && cut.compare(end) >= 0)) break;
      const live = this.#sql.liveBetween.get(start, cut) as number;
      this.#sql.replace.run(start, live, SPAN_ROWS);
      start = cut;
      left -= live;
    }
    this.#sql.replace.run(start, left, SPAN_ROWS);
  }
}

function memoKey(start: Buffer, end: Buffer, revision: number): string {
  return `${revision} ${start.length} ${start.toString("latin1")}${end.toString("latin1")}`;
}

type Statements = Record<"countNow" | "countThen" | "changesSince" | "growthSince" | "weight", Statement<number>> &
  Record<"addChanges" | "removeDeletes" | "drop" | "absorb" | "replace", Statement<Span>> &
  Record<"nextStart" | "keyAtOffset", Statement<Buffer | null>> & { liveBetween: Statement<number> };

function prepare(db: Database): Statements {
  const value = <T>(sql: string): Statement<T> => db.prepare<unknown[], T>(sql).pluck();
  const adjust = (live: string, weight: string, changes: string): Statement<Span> =>
    db.prepare(`
      INSERT OR FAIL INTO spans SELECT ${spanOf("key")} AS span, ${live}, ${weight} FROM history WHERE ${changes} GROUP BY span
      ON CONFLICT DO UPDATE SET live = live + excluded.live, weight = weight + excluded.weight
      RETURNING *`);
  return {
    countNow: value(`
      SELECT CASE WHEN inner_start IS NULL THEN ${liveIn(":start", ":end")} ELSE
        ${liveIn(":start", "inner_start")} + ${liveIn("inner_end", ":end")}
        + (SELECT total(live) FROM spans WHERE start >= inner_start AND start < inner_end) END
      FROM (SELECT (SELECT min(start) FROM spans WHERE start >= :start AND start <= :end) AS inner_start,
        ${spanOf(":end")} AS inner_end)`),
    countThen: value(`SELECT count(*) FROM ${LIVE_AT_REVISION}`),
    changesSince: value(`
      SELECT coalesce((SELECT max(id) FROM history) + 1
        - (SELECT id FROM history WHERE rev > :revision ORDER BY rev LIMIT 1), 0)`),
    growthSince: value(`
      SELECT total(delta) FROM history
      WHERE id >= (SELECT id FROM history WHERE rev > :revision ORDER BY rev LIMIT 1) AND key >= :start AND key < :end`),
    weight: value(`SELECT total(weight) FROM spans WHERE start >= ${spanOf(":start")} AND start < :end`),
    addChanges: adjust("sum(delta)", "sum(delta > 0)", "id > ? AND delta != 0"),
    removeDeletes: adjust("0", "-count(*)", "id > ? AND id <= ? AND delta < 0"),
    drop: db.prepare("DELETE FROM spans WHERE start = ? RETURNING *"),
    absorb: db.prepare(
      `UPDATE spans SET live = live + :live, weight = weight + :weight WHERE start = ${spanOf(":start")}`,
    ),
    replace: db.prepare("REPLACE INTO spans VALUES (?, ?, ?)"),
    nextStart: value("SELECT min(start) FROM spans WHERE start > ?"),
    keyAtOffset: value(`SELECT key FROM keys WHERE key >= ? ORDER BY key LIMIT 1 OFFSET ${SPAN_ROWS}`),
    liveBetween: value(`SELECT ${liveIn("?", "?")}`),
  };
}
