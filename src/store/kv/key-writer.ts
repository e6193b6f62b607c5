import type { Progress } from "../../protocol/generated/messages.js";
import type { Database, Statement } from "../../sqlite.js";
import { checksumOf, encodeRecord } from "./records.js";

export const MILESTONE_EVERY = 32;

type Head = [id: number, created: number, version: number, depth: number, checksum: number];

/** The live keys that match a condition. They are deleted without being brought out of SQLite. */
interface Selection {
  readonly any: Statement;
  readonly addTombstones: Statement;
}

export class Halted extends Error {}

/** Changes keys. All changes up to the next `endRevision` share one new revision. */
export class KeyWriter {
  /** The ID of the newest row of history. */
  lastId: number;
  /** For a replay that must end at this revision: opening the next one throws `Halted`, with nothing changed. */
  haltAtRevision = Number.POSITIVE_INFINITY;
  /** The ID of the first change in the open revision, or 0 if none is open. */
  #base = 0;
  readonly #progress: Progress;
  readonly #head: Statement<Head>;
  readonly #addChange: Statement;
  readonly #addKey: Statement;
  readonly #updateKey: Statement;
  readonly #buryKeys: Statement;
  readonly #sumChecksums: Statement<number>;
  readonly #inRange: Selection;
  readonly #onLease: Selection;

  constructor(db: Database, progress: Progress) {
    this.#progress = progress;
    this.lastId = db.prepare<[], number>("SELECT coalesce(max(id), 0) FROM history").pluck().get() as number;
    this.#head = db
      .prepare<unknown[], Head>("SELECT id, created, version, depth, checksum FROM keys WHERE key = ?")
      .raw();
    // OR FAIL spares SQLite a statement journal. Any failure stops the node, so nothing needs undoing.
    this.#addChange = db.prepare("INSERT OR FAIL INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)");
    this.#addKey = db.prepare(
      "INSERT OR FAIL INTO keys (id, mod, created, version, lease, depth, checksum, key) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    );
    this.#updateKey = db.prepare(
      "UPDATE OR FAIL keys SET id = ?, mod = ?, created = ?, version = ?, lease = ?, depth = ?, checksum = ? WHERE key = ?",
    );
    this.#buryKeys = db.prepare(`
      INSERT OR FAIL INTO keys (key, id, mod) SELECT key, id, rev FROM history WHERE id > ?
      ON CONFLICT DO UPDATE SET
        id = excluded.id, mod = excluded.mod, created = 0, version = 0, lease = 0, depth = depth + 1, checksum = 0`);
    this.#sumChecksums = db
      .prepare<unknown[], number>("SELECT sum(checksum) % 4294967296 FROM history WHERE id > ?")
      .pluck();
    // A tombstone notes the checksum of what it deletes, so that no second pass over the keys is needed.
    const selection = (where: string): Selection => ({
      any: db.prepare(`SELECT 1 FROM keys WHERE ${where}`),
      addTombstones: db.prepare(`
        INSERT OR FAIL INTO history (rev, base, prev, delta, milestone, checksum, key)
        SELECT ?, ?, id, -1, (depth + 1) % ${MILESTONE_EVERY} = 0, checksum, key FROM keys WHERE ${where} ORDER BY key`),
    });
    this.#inRange = selection("key >= ? AND key < ? AND version > 0");
    this.#onLease = selection("lease = ? AND lease != 0");
  }

  /** Whether the newest revision may still gain changes. */
  get revisionOpen(): boolean {
    return this.#base !== 0;
  }

  put(key: Buffer, value: Buffer, lease: bigint): void {
    const progress = this.#progress;
    const revision = this.#openRevision();
    const head = this.#head.get(key);
    const version = head ? head[2] + 1 : 1;
    const created = head && version > 1 ? head[1] : revision;
    const depth = head ? head[3] + 1 : 0;
    const delta = version === 1 ? 1 : 0;
    const milestone = depth > 0 && depth % MILESTONE_EVERY === 0 ? 1 : 0;
    // A lease of 0 is left out, as etcd leaves it out, or HashKV would differ.
    const kv = { key, create_revision: created, mod_revision: revision, version, value, lease: lease || undefined };
    const record = encodeRecord(kv);
    const checksum = checksumOf(record);

    this.#addChange.run(revision, this.#base, head ? head[0] : null, delta, milestone, checksum, key, record);
    (head ? this.#updateKey : this.#addKey).run(++this.lastId, revision, created, version, lease, depth, checksum, key);
    progress.keys += delta;
    progress.key_sum = (progress.key_sum + checksum - (head ? head[4] : 0)) >>> 0;
    if (record.length > progress.largest_record_bytes) progress.largest_record_bytes = record.length;
  }

  /** Returns the number of keys deleted. */
  deleteRange(start: Buffer, end: Buffer): number {
    const before = this.lastId;
    this.#addTombstones(this.#inRange, start, end);
    this.#bury(before);
    return this.lastId - before;
  }

  /**
   * Deletes the keys of each lease in a revision of its own, and stops after the lease that brings their number to
   * `maxKeys`. `finish` is told how many leases have lost their keys, also when a replay halts among them.
   */
  deleteLeased(leases: readonly bigint[], maxKeys: number, finish: (emptied: number) => void): void {
    const before = this.lastId;
    let emptied = 0;
    try {
      for (const lease of leases) {
        this.#addTombstones(this.#onLease, lease);
        this.endRevision();
        emptied++;
        if (this.lastId - before >= maxKeys) break;
      }
    } finally {
      // No key is on two leases, so this can wait until the end.
      this.#bury(before);
      finish(emptied);
    }
  }

  endRevision(): void {
    this.#base = 0;
  }

  /** Opens a revision only if there is a key to delete. */
  #addTombstones({ any, addTombstones }: Selection, ...condition: unknown[]): void {
    if (this.#halts && any.get(...condition)) throw new Halted();
    const revision = this.#progress.revision + (this.revisionOpen ? 0 : 1);
    const { changes } = addTombstones.run(revision, this.#base || this.lastId + 1, ...condition);
    if (changes > 0) this.#openRevision();
    this.lastId += changes;
  }

  /** Makes the tombstones after the row `after` the last changes of their keys. */
  #bury(after: number): void {
    if (after === this.lastId) return;
    this.#buryKeys.run(after);
    this.#progress.keys -= this.lastId - after;
    this.#progress.key_sum = (this.#progress.key_sum - (this.#sumChecksums.get(after) as number)) >>> 0;
  }

  get #halts(): boolean {
    return !this.revisionOpen && this.#progress.revision >= this.haltAtRevision;
  }

  #openRevision(): number {
    if (this.#halts) throw new Halted();
    if (!this.revisionOpen) {
      this.#base = this.lastId + 1;
      this.#progress.revision++;
    }
    return this.#progress.revision;
  }
}
