// Runs in a worker thread: the work on an open view that waits for the disk.
import { closeSync, fsyncSync, openSync } from "node:fs";
import { parentPort } from "node:worker_threads";
import { type Database, isCorruption, openDatabase, rewriteHeader } from "../../sqlite.js";

/** Readers on the serving thread come and go within this. A longer one is not waited for. */
const READER_WAIT_MS = 20;
/** A WAL that grew past this, while the view was being copied, is cut back when it restarts. */
const WAL_KEPT_BYTES = 256 * 2 ** 20;

let connection: Database | undefined;

function connect(path: string): Database {
  if (!connection) {
    connection = openDatabase(path, { busyTimeoutMs: READER_WAIT_MS });
    connection.exec(`
      PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON;
      PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = ${WAL_KEPT_BYTES}`);
  }
  return connection;
}

const tasks = {
  /** Makes every commit so far durable, and copies the WAL into the file. Returns the WAL's length in pages. */
  flush(path: string): number {
    const db = connect(path);
    // A checkpoint flushes the WAL only if it has pages to copy. SQLite holds no lock on this file.
    const wal = openSync(`${path}-wal`, "r+");
    try {
      fsyncSync(wal);
    } finally {
      closeSync(wal);
    }
    return (db.pragma("wal_checkpoint(PASSIVE)") as [{ log: number }])[0].log;
  },

  /** Starts the WAL afresh. The serving thread must have no transaction open. */
  restartWal(path: string): void {
    const db = connect(path);
    db.pragma("wal_checkpoint(RESTART)");
    // The first write to a fresh WAL flushes its header, so that write is made here.
    rewriteHeader(db);
  },

  close(): void {
    connection?.close();
    connection = undefined;
  },
};

export type DiskTasks = typeof tasks;

export type DiskReply = { value: unknown } | { error: string; damaged: boolean };

parentPort?.on("message", ([name, ...args]: [keyof DiskTasks, string]) => {
  let reply: DiskReply;
  try {
    reply = { value: tasks[name](...args) };
  } catch (error) {
    reply = { error: (error as Error).message, damaged: isCorruption(error) };
  }
  parentPort?.postMessage(reply);
});
