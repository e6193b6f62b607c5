import { errors } from "../protocol/errors.js";
import { type Expire, type Grant, LeaseClock, type Progress } from "../protocol/generated/messages.js";
import { type Database, limitBy, type Statement } from "../sqlite.js";
import type { KeyWriter } from "./kv/key-writer.js";
import type { Timing } from "./timing.js";

const CLOCKS = [LeaseClock.SERVICE, LeaseClock.WALL];
const PAGE_ROWS = 1000;

/** A lease's share of `Progress.lease_sum`. */
export const LEASE_CHECKSUM = "(((id & 4294967295) + (id >> 32) + ttl + clock + deadline) & 4294967295)";

export interface Lease {
  readonly ttl: number;
  readonly clock: number;
  readonly deadline: number;
  readonly checksum: number;
}

/** Leases and their deadlines. Nothing here walks all of them, except to list them. */
export class Leases {
  readonly #progress: Progress;
  readonly #keys: KeyWriter;
  readonly #timing: () => Timing;
  readonly #get: Statement<Lease>;
  readonly #exists: Statement;
  readonly #insert: Statement;
  readonly #setDeadline: Statement;
  readonly #delete: Statement;
  readonly #due: Statement<bigint>;
  readonly #sumOfFirst: Statement<number>;
  readonly #deleteFirst: Statement;
  readonly #firstDeadline: Statement<number | null>;
  readonly #byDeadline: Statement<[id: bigint, deadline: bigint]>;
  readonly #attached: Statement<Buffer>;
  readonly #leasedKeys: Statement<Buffer>;

  constructor(db: Database, progress: Progress, keys: KeyWriter, timing: () => Timing) {
    this.#progress = progress;
    this.#keys = keys;
    this.#timing = timing;
    const value = <T>(sql: string): Statement<T> => db.prepare<unknown[], T>(sql).pluck();
    this.#get = db.prepare(`SELECT ttl, clock, deadline, ${LEASE_CHECKSUM} AS checksum FROM leases WHERE id = ?`);
    this.#exists = value("SELECT 1 FROM leases WHERE id = ?");
    this.#insert = db.prepare("INSERT OR IGNORE INTO leases VALUES (?, ?, ?, ?)");
    this.#setDeadline = db.prepare("UPDATE OR FAIL leases SET deadline = ? WHERE id = ?");
    this.#delete = db.prepare("DELETE FROM leases WHERE id = ?");
    const first = `ORDER BY deadline, id ${limitBy("?")}`;
    this.#due = value<bigint>(`SELECT id FROM leases WHERE clock = ? AND deadline <= ? ${first}`).safeIntegers();
    this.#sumOfFirst = value(
      `SELECT total(sum) FROM (SELECT ${LEASE_CHECKSUM} AS sum FROM leases WHERE clock = ? ${first})`,
    );
    this.#deleteFirst = db.prepare(`DELETE FROM leases WHERE id IN (SELECT id FROM leases WHERE clock = ? ${first})`);
    this.#firstDeadline = value("SELECT min(deadline) FROM leases WHERE clock = ?");
    this.#byDeadline = db
      .prepare<unknown[], [bigint, bigint]>("SELECT id, deadline FROM leases WHERE clock = ? ORDER BY deadline, id")
      .raw()
      .safeIntegers();
    this.#attached = value(
      `SELECT key FROM keys WHERE lease = ? AND lease != 0 AND key > ? ORDER BY key LIMIT ${PAGE_ROWS}`,
    );
    this.#leasedKeys = value("SELECT key FROM keys INDEXED BY keys_by_lease WHERE lease != 0");
  }

  get(id: bigint): Lease | undefined {
    return this.#get.get(id);
  }

  exists(id: bigint): boolean {
    return this.#exists.get(id) !== undefined;
  }

  grant({ id, ttl_seconds: ttl, clock }: Grant): void {
    const deadline = this.#deadlineFor(ttl, clock);
    if (this.#insert.run(id, ttl, clock, deadline).changes === 0) throw errors.leaseExists;
    this.#progress.leases++;
    this.#addToSum(Number(id & 0xffffffffn) + Number(id >> 32n) + ttl + clock + (deadline % 2 ** 32));
  }

  /** Returns the lease's TTL, or 0 if it is missing or overdue. */
  renew(id: bigint): number {
    const lease = this.get(id);
    if (!lease || lease.deadline <= this.#now(lease.clock)) return 0;
    const deadline = this.#deadlineFor(lease.ttl, lease.clock);
    if (deadline !== lease.deadline) this.#setDeadline.run(deadline, id);
    this.#addToSum(deadline - lease.deadline);
    return lease.ttl;
  }

  revoke(id: bigint): void {
    const lease = this.get(id);
    if (!lease) throw errors.leaseNotFound;
    this.#keys.deleteLeased([id], 1, (emptied) => {
      if (emptied > 0) this.#forget(this.#delete.run(id).changes, lease.checksum);
    });
  }

  /** Removes the next slice of due leases, each in a revision of its own. */
  expire(limits: Expire): void {
    for (const clock of CLOCKS) {
      const due = this.#due.all(clock, this.#now(clock), limits.max_leases);
      this.#keys.deleteLeased(due, limits.max_keys, (emptied) => {
        const checksums = this.#sumOfFirst.get(clock, emptied) as number;
        this.#forget(this.#deleteFirst.run(clock, emptied).changes, checksums);
      });
    }
  }

  /** How long ago the most overdue lease fell due. Negative if none has. */
  overdueMs(): number {
    const overdue = (clock: number): number =>
      this.#now(clock) - (this.#firstDeadline.get(clock) ?? Number.POSITIVE_INFINITY);
    return Math.max(...CLOCKS.map(overdue));
  }

  /** Whole seconds that the holder can count on. Like etcd's, it is under the TTL from the first moment. */
  remainingSeconds(lease: Lease): number {
    return Math.max(0, Math.floor((this.#remainingMs(lease.clock, lease.deadline) - 1) / 1000));
  }

  /** Every ID, soonest to expire first. */
  ids(): BigInt64Array {
    const ids = new BigInt64Array(this.#progress.leases);
    const service = this.#byRemaining(LeaseClock.SERVICE);
    // One statement cannot run twice at once, so the wall leases are set down first, at the far end.
    const wallRemaining: number[] = [];
    for (const [id, remaining] of this.#byRemaining(LeaseClock.WALL)) ids[wallRemaining.push(remaining) - 1] = id;
    const wallStart = ids.length - wallRemaining.length;
    ids.copyWithin(wallStart, 0, wallRemaining.length);
    let filled = 0;
    let wallTaken = 0;
    for (const [id, remaining] of service) {
      while ((wallRemaining[wallTaken] ?? remaining) < remaining)
        ids[filled++] = ids[wallStart + wallTaken++] as bigint;
      ids[filled++] = id;
    }
    return ids;
  }

  /** The keys attached to a lease, in order. */
  *keysOf(id: bigint): Generator<Buffer> {
    for (let page = this.#attached.all(id, ""); ; page = this.#attached.all(id, page.at(-1))) {
      yield* page;
      if (page.length < PAGE_ROWS) return;
    }
  }

  /** The keys attached to any lease. The view cannot be written until the iteration ends. */
  leasedKeys(): Iterable<Buffer> {
    return this.#leasedKeys.iterate();
  }

  *#byRemaining(clock: number): Generator<[id: bigint, remainingMs: number]> {
    for (const [id, deadline] of this.#byDeadline.iterate(clock))
      yield [id, this.#remainingMs(clock, Number(deadline))];
  }

  #forget(leases: number, checksums: number): void {
    this.#progress.leases -= leases;
    this.#addToSum(-checksums);
  }

  #now(clock: number): number {
    return clock === LeaseClock.WALL ? this.#progress.wall_clock_ms : this.#progress.service_clock_ms;
  }

  /**
   * A tick can be delayed across a grant, so two ticks can hold time from before it. The wall clock only
   * loses the part of a millisecond that it rounds away.
   */
  #slackMs(clock: number): number {
    return clock === LeaseClock.WALL ? 1 : 2 * this.#timing().tickCapMs;
  }

  #deadlineFor(ttlSeconds: number, clock: number): number {
    return this.#now(clock) + ttlSeconds * 1000 + this.#slackMs(clock);
  }

  #remainingMs(clock: number, deadline: number): number {
    return deadline - this.#slackMs(clock) - this.#now(clock);
  }

  #addToSum(amount: number): void {
    this.#progress.lease_sum = (this.#progress.lease_sum + amount) >>> 0;
  }
}
