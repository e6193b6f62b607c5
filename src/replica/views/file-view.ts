import { rm, writeFile } from "node:fs/promises";
import { setTimeout as sleep, setImmediate as soon } from "node:timers/promises";
import type { Position } from "../../log/contract.js";
import { type Database, openDatabase, rewriteHeader } from "../../sqlite.js";
import { PAGE_BYTES, Store } from "../../store/index.js";
import { readChunks } from "./chunks.js";
import type { View } from "./contract.js";
import { Disk } from "./disk.js";
import { copyFile, verifyFile } from "./inspector.js";

const LOOK_EVERY_MS = 50;
/** The log is what is durable, so the view commits lazily: after this long, or after this much if that is sooner. */
const COMMIT_AFTER_MS = 500;
const COMMIT_AFTER_LOG_BYTES = 2 * 2 ** 20;
const COMMIT_AFTER_CHANGES = 4000;
/** Tidying waits for the disk only while it does a slice for each this many changes, so that it outruns the writers. */
const CHANGES_PER_TIDY_SLICE = 250;
const CACHE_KIB = 32 * 1024;
const WAL_RESTART_PAGES = (64 * 2 ** 20) / PAGE_BYTES;
/** Apply waits while the last of the WAL is copied, so first flush until about this little is left. */
const PAUSE_PAGES = 2 ** 20 / PAGE_BYTES;
const FLUSHES_BEFORE_PAUSE = 4;

/** A view in a SQLite file. This thread never waits for the disk: a worker flushes and restarts the WAL. */
export class FileView implements View {
  readonly store: Store;
  paused: Promise<void> | undefined;
  onFailure: (error: unknown) => void = () => {};
  onCommit: (seconds: number) => void = () => {};
  readonly #db: Database;
  readonly #disk: Disk;
  readonly #timer: NodeJS.Timeout;
  #state: "open" | "failed" | "closed" = "open";
  /** The position of the last commit, while that may not be on the disk. */
  #unflushed: Position | undefined;
  #committed = { atMs: 0, logBytes: 0, changeId: 0 };
  #flushing: Promise<void> | undefined;
  #tidying: Promise<void> | undefined;
  readonly #closing = new AbortController();
  /** While another thread reads the view, the WAL cannot restart, and apply never waits for that. */
  #readers = 0;

  constructor(
    private readonly path: string,
    private readonly onDurable: (position: Position) => Promise<void>,
  ) {
    this.#db = openDatabase(path, { busyTimeoutMs: 5000 });
    try {
      this.store = new Store(this.#db);
      this.#db.exec(`
        PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;
        PRAGMA cache_size = -${CACHE_KIB}; PRAGMA cell_size_check = ON`);
      // The first write to a WAL flushes its header. Better now than while serving.
      rewriteHeader(this.#db);
      this.#db.exec("BEGIN IMMEDIATE");
    } catch (error) {
      this.#db.close();
      throw error;
    }
    this.#disk = new Disk();
    this.#timer = setInterval(() => this.#guard(() => this.#keepHouse()), LOOK_EVERY_MS);
  }

  update(change: () => void): void {
    try {
      change();
    } catch (error) {
      this.#fail(error);
      throw error;
    }
  }

  tidy(): Promise<void> {
    this.#tidying ??= this.#tidyAll()
      .catch((error) => this.#fail(error))
      .finally(() => {
        this.#tidying = undefined;
      });
    return this.#tidying;
  }

  /** Reads the whole view, and throws `ViewDamaged` unless it is sound. */
  verify(): Promise<void> {
    return verifyFile(this.path, this.#closing.signal);
  }

  async whileRead<T>(read: () => Promise<T>): Promise<T> {
    while (this.paused) await this.paused;
    this.#guard(() => this.#commit());
    if (this.#state !== "open") throw new Error("the view has closed");
    this.#readers++;
    return read().finally(() => this.#readers--);
  }

  async *copy(): AsyncGenerator<Uint8Array> {
    const target = `${this.path}.copy`;
    const { signal } = this.#closing;
    try {
      await writeFile(target, "", { mode: 0o600 });
      await this.whileRead(() => copyFile(this.path, target, signal));
      await verifyFile(target, signal);
      yield* readChunks(target);
    } finally {
      await rm(target, { force: true });
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#flushing;
    this.#guard(() => this.store.commit());
    const sound = this.#state === "open";
    this.#state = "closed";
    this.#closing.abort();
    // The last connection to close copies the WAL into the file, so the worker's must outlast ours.
    if (sound) await this.#disk.run("flush", this.path).catch(() => {});
    this.#db.close();
    await this.#disk.run("close").catch(() => {});
    await this.#disk.end();
  }

  #keepHouse(): void {
    if (this.paused) return;
    const { atMs, logBytes, changeId } = this.#committed;
    const { progress, keys } = this.store;
    const isDue =
      performance.now() - atMs >= COMMIT_AFTER_MS ||
      progress.log_bytes - logBytes >= COMMIT_AFTER_LOG_BYTES ||
      keys.writer.lastId - changeId >= COMMIT_AFTER_CHANGES;
    if (isDue) this.#commit();
    // Little and often: on one disk, the log's next flush waits behind all that this one writes.
    this.#flushInBackground();
    void this.tidy();
  }

  /** A transaction is always open. That saves each read its locks, and keeps this thread from restarting the WAL. */
  #commit(): void {
    const startedAtMs = performance.now();
    if (!this.store.commit()) return;
    this.#db.exec("BEGIN IMMEDIATE");
    this.#unflushed = this.store.progress.position;
    this.#committed = {
      atMs: startedAtMs,
      logBytes: this.store.progress.log_bytes,
      changeId: this.store.keys.writer.lastId,
    };
    this.onCommit((performance.now() - startedAtMs) / 1000);
  }

  async #tidyAll(): Promise<void> {
    const { writer } = this.store.keys;
    const firstChangeId = writer.lastId;
    let slices = 0;
    while (this.#state === "open") {
      if (this.paused) {
        await this.paused;
      } else if (this.store.tidy()) {
        // A slice can dirty megabytes. Left to pile up, they would hold up one commit and then the log's flush.
        if (++slices * CHANGES_PER_TIDY_SLICE > writer.lastId - firstChangeId) await this.#commitAndFlush();
        await soon();
      } else if (this.store.keys.sweeper.pending) {
        // A long read still needs the old rows.
        await sleep(10);
      } else {
        if (slices > 0) this.#commit();
        return;
      }
    }
  }

  async #commitAndFlush(): Promise<void> {
    this.#commit();
    this.#flushInBackground();
    await this.#flushing;
  }

  #flushInBackground(): void {
    if (this.#flushing || this.#unflushed === undefined || this.#state !== "open") return;
    this.#flushing = this.#flush(this.#unflushed)
      .catch((error) => this.#fail(error))
      .finally(() => {
        this.#flushing = undefined;
      });
  }

  async #flush(position: Position): Promise<void> {
    this.#unflushed = undefined;
    let walPages = await this.#disk.run("flush", this.path);
    await this.onDurable(position);
    if (walPages < WAL_RESTART_PAGES || this.#readers > 0) return;
    for (let flushes = 1, grown = walPages; flushes < FLUSHES_BEFORE_PAUSE && grown > PAUSE_PAGES; flushes++) {
      this.#guard(() => this.#commit());
      grown = (await this.#disk.run("flush", this.path)) - walPages;
      walPages += grown;
    }
    if (this.#state === "open" && this.#readers === 0) await this.#restartWal();
  }

  async #restartWal(): Promise<void> {
    this.#commit();
    this.#db.exec("COMMIT");
    this.paused = this.#disk
      .run("restartWal", this.path)
      .then(() => void this.#db.exec("BEGIN IMMEDIATE"))
      .catch((error) => this.#fail(error))
      .finally(() => {
        this.paused = undefined;
      });
    await this.paused;
  }

  #guard(work: () => void): void {
    try {
      if (this.#state === "open") work();
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    if (this.#state !== "open") return;
    this.#state = "failed";
    this.onFailure(error);
  }
}
