import { once } from "node:events";
import { type FileHandle, open, rm, statfs } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import type { Host, Spooled } from "../api/options.js";
import { Code, RpcError } from "../protocol/errors.js";
import type { Replica } from "../replica/replica.js";
import { VIEW_FILE } from "../replica/views/file-views.js";
import { ViewDamaged } from "../store/schema.js";
import type { SpoolJob, SpoolResult } from "./spool-worker.js";

const SPOOL_FILE = "snapshot.spool";
/** Beside the snapshot, the view's WAL grows while it is read. A full disk would stop the node. */
const ROOM_NEEDED = 1.5;
const SHRINK_BYTES = 4 * 2 ** 20;
const SHRINK_EVERY_MS = 10;
const NO_ROOM = new RpcError(Code.ResourceExhausted, "raftless: the node's disk has no room for a snapshot");

/** Makes snapshots of a running node's view, one at a time, off the serving thread. */
export function snapshotSpooler(replica: Replica, directory: string): Host["spoolSnapshot"] {
  const spool = async (signal: AbortSignal): Promise<Spooled> => {
    signal.throwIfAborted();
    const { bavail, bsize } = await statfs(directory);
    if (bavail * bsize < replica.store.space.inUseBytes * ROOM_NEEDED) throw NO_ROOM;
    const path = join(directory, SPOOL_FILE);
    const file = await open(path, "w+", 0o600);
    const discard = (): void => void shrinkAndClose(file).catch(() => {});
    try {
      // Without a name, the file cannot outlive the process.
      await rm(path);
      await replica.whileViewIsRead(() => runWorker(join(directory, VIEW_FILE), file.fd, signal));
      return { file, discard };
    } catch (error) {
      discard();
      throw signal.aborted ? signal.reason : error;
    }
  };
  let last: Promise<unknown> = Promise.resolve();
  return (signal) => {
    const spooled = last.then(() => spool(signal));
    last = spooled.catch(() => {});
    return spooled;
  };
}

/** While a file system frees gigabytes at once, it holds up the log's flushes. */
async function shrinkAndClose(file: FileHandle): Promise<void> {
  try {
    for (let bytes = (await file.stat()).size - SHRINK_BYTES; bytes > 0; bytes -= SHRINK_BYTES) {
      await file.truncate(bytes);
      await file.datasync();
      await sleep(SHRINK_EVERY_MS, undefined, { ref: false });
    }
  } finally {
    await file.close();
  }
}

/** The worker is asked to stop, and never terminated: that could abort the process inside the SQLite driver. */
async function runWorker(viewPath: string, fd: number, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const job: SpoolJob = { viewPath, fd, cancelled: new Int32Array(new SharedArrayBuffer(4)) };
  const cancel = (): void => void Atomics.store(job.cancelled, 0, 1);
  signal.addEventListener("abort", cancel);
  const worker = new Worker(new URL("./spool-worker.js", import.meta.url), { workerData: job, execArgv: [] });
  const replied = once(worker, "message").finally(() => signal.removeEventListener("abort", cancel));
  const [{ damage }] = (await replied) as [SpoolResult];
  if (damage !== undefined) throw new ViewDamaged(damage);
}
