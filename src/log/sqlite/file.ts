// The embedded log's SQLite file. Every call blocks, so only the worker uses it.
import { closeSync, openSync } from "node:fs";
import { type Database, isCorruption, isSqliteError, openDatabase, type Statement } from "../../sqlite.js";
import {
  type AppendOutcome,
  BackendRefusal,
  type Cursor,
  type Discontinuity,
  type Entry,
  type NewEntry,
  type Origin,
  type Position,
  type ReadOutcome,
  START,
} from "../contract.js";

/** A local file has no failover, and a restored copy of it leaves no trace. */
const ORIGIN: Origin = { identity: "embedded", synchronous: false };

const PAGE_BYTES = 4096;
/** A WAL that restarts at about this size overwrites blocks that it already has, which flushes faster than growing. */
const WAL_RESTART_BYTES = 2 * 2 ** 20;
const WAL_KEPT_BYTES = 8 * WAL_RESTART_BYTES;
const SYNCHRONOUS_FULL = 2;
/** How long an append may have to wait for the deletion of trimmed entries. */
const SWEEP_SLICE_MS = 1;

// The payload comes last, so that reading a tag never walks overflow pages.
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS entries (
    position INTEGER PRIMARY KEY, tag TEXT NOT NULL, timeMs INTEGER NOT NULL, payload BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS floor (position INTEGER NOT NULL);
  INSERT INTO floor SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM floor);`;

export class LogFile {
  readonly #db: Database;
  readonly #insert: Statement;
  readonly #tagAt: Statement<string>;
  readonly #entriesAfter: Statement<Entry>;
  readonly #deleteOldestBelow: Statement;
  #head: Cursor;
  #floor: Position;
  /** An estimate. */
  #walBytes = 0;

  constructor(path: string) {
    const db = openLocked(path);
    this.#db = db;
    this.#insert = db.prepare("INSERT INTO entries VALUES (?, ?, ?, ?)");
    this.#tagAt = db.prepare<unknown[], string>("SELECT tag FROM entries WHERE position = ?").pluck();
    this.#entriesAfter = db.prepare("SELECT * FROM entries WHERE position > ? ORDER BY position");
    this.#deleteOldestBelow = db.prepare(
      "DELETE FROM entries WHERE position = (SELECT min(position) FROM entries) AND position < ?",
    );
    this.#head = db.prepare<[], Cursor>("SELECT position, tag FROM entries ORDER BY 1 DESC LIMIT 1").get() ?? START;
    this.#floor = db.prepare("SELECT position FROM floor").pluck().get() as Position;
  }

  append({ tag, payload }: NewEntry, seen: Cursor | "anywhere"): AppendOutcome {
    const discontinuity = seen === "anywhere" ? undefined : this.#discontinuityAt(seen);
    if (discontinuity) return discontinuity;
    const position = this.#head.position + 1;
    const timeMs = Date.now();
    this.#insert.run(position, tag, timeMs, payload);
    this.#head = { position, tag };
    this.#walBytes += payload.length + 2 * PAGE_BYTES;
    return { kind: "committed", position, timeMs, origin: ORIGIN };
  }

  read(after: Cursor, maxBytes: number): ReadOutcome {
    const discontinuity = this.#discontinuityAt(after);
    if (discontinuity) return discontinuity;
    const entries: Entry[] = [];
    let bytes = 0;
    for (const entry of this.#entriesAfter.iterate(after.position)) {
      bytes += entry.payload.length;
      if (bytes > maxBytes && entries.length > 0) break;
      entries.push(entry);
    }
    return { kind: "entries", entries, head: this.#head.position, origin: ORIGIN };
  }

  raiseFloor(wanted: Position, seen: Cursor | undefined): void {
    const floor = Math.min(wanted, this.#head.position);
    if (floor <= this.#floor || (seen && this.#discontinuityAt(seen))) return;
    this.#db.prepare("UPDATE floor SET position = ?").run(floor);
    this.#floor = floor;
  }

  /** Deletes some entries below the floor, whose pages later appends reuse. Returns whether any may be left. */
  sweepSlice(): boolean {
    const until = performance.now() + SWEEP_SLICE_MS;
    return this.#db.transaction(() => {
      while (this.#deleteOldestBelow.run(this.#floor).changes > 0) {
        if (performance.now() > until) return true;
      }
      return false;
    })();
  }

  /** Called after an answer is sent, so that this overlaps the caller's own work and not its commit. */
  restartWalIfDue(): void {
    if (this.#walBytes < WAL_RESTART_BYTES) return;
    this.#walBytes = 0;
    try {
      this.#db.pragma("wal_checkpoint");
    } catch {
      // On a full disk, say. The WAL keeps every commit, and an append reports the trouble once it is affected.
    }
  }

  close(): void {
    this.#db.close();
  }

  #discontinuityAt({ position, tag }: Cursor): Discontinuity | undefined {
    if (position < this.#floor) return { kind: "trimmed" };
    if (position === START.position) return undefined;
    const stored = position === this.#head.position ? this.#head.tag : this.#tagAt.get(position);
    return stored === tag ? undefined : { kind: "history-lost", origin: ORIGIN };
  }
}

function openLocked(path: string): Database {
  createPrivately(path);
  const db = openDatabase(path);
  try {
    // SQLite then keeps its file lock until it closes or dies, and a commit makes no locking calls.
    db.pragma("locking_mode = EXCLUSIVE");
    db.pragma(`page_size = ${PAGE_BYTES}`);
    db.pragma("fullfsync = ON");
    const journalMode = db.pragma("journal_mode = WAL", { simple: true });
    db.pragma("synchronous = FULL");
    if (journalMode !== "wal" || db.pragma("synchronous", { simple: true }) !== SYNCHRONOUS_FULL) {
      throw new BackendRefusal(`SQLite cannot flush commits to ${path}; put the data directory on a local disk`);
    }
    // Only a backstop for restartWalIfDue.
    db.pragma(`wal_autocheckpoint = ${WAL_KEPT_BYTES / PAGE_BYTES}`);
    db.pragma(`journal_size_limit = ${WAL_KEPT_BYTES}`);
    // Entries are read back only after a restart, so a cache would be wasted.
    db.pragma("cache_size = -4096");
    db.transaction(() => db.exec(SCHEMA)).exclusive();
    return db;
  } catch (error) {
    db.close();
    if (isSqliteError(error, "SQLITE_BUSY")) {
      throw new BackendRefusal(`another process holds ${path}; stop it, or give this node another data directory`);
    }
    if (isCorruption(error)) {
      throw new BackendRefusal(`${path} is damaged or is not a log; restore the data directory from a backup`);
    }
    throw error;
  }
}

/** SQLite gives the WAL this file's mode. An existing file is not opened: closing it would drop this process's lock. */
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}
