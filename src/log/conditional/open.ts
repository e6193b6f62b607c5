import { randomUUID } from "node:crypto";
import { BackendRefusal, type Log, type OpenOptions } from "../contract.js";
import { folderOf, SUBFOLDERS } from "./folders.js";
import { ConditionalLog } from "./log.js";
import { Requests, range } from "./requests.js";
import { isCondemned, Root } from "./root.js";
import type { ItemStore } from "./store.js";

/** The quickest at which an idle node stays under 200,000 requests a day while a lease is alive. */
export const DEFAULT_HEARTBEAT_MS = 20_000;
const RACING_WRITES = 4;

export interface ConditionalOptions extends OpenOptions {
  /** The pace of a new cluster: every timer and poll is a share of it. One that exists keeps its own. */
  readonly heartbeatMs?: number;
}

/** Makes a shared log of a store. The log closes the store, as does a failure to open. */
export async function openConditionalLog(store: ItemStore, options: ConditionalOptions): Promise<Log> {
  const { cluster, create, warn, heartbeatMs } = options;
  const requests = new Requests(store);
  const folder = folderOf(cluster);
  const root = new Root(requests, folder);
  try {
    const exists = await root.exists();
    if (!exists && !create) {
      throw new BackendRefusal(`the backend has no cluster named '${cluster}'; check --backend and --cluster`);
    }
    await checkConditions(requests, `${folder}/${SUBFOLDERS.checks}`);
    if (!exists) await root.create(heartbeatMs ?? DEFAULT_HEARTBEAT_MS);
    const state = await root.adopt();
    if (isCondemned(state)) {
      throw new BackendRefusal(`the cluster '${cluster}' is partly deleted; run 'raftless clusters delete' again`);
    }
    if (heartbeatMs !== undefined && heartbeatMs !== state.heartbeatMs) {
      warn(`the cluster keeps the heartbeat of ${state.heartbeatMs / 1000} s that it was created with`);
    }
    return new ConditionalLog(requests, root, folder, state.heartbeatMs);
  } catch (error) {
    await requests.close();
    throw error;
  }
}

/** Exposes a store that ignores conditions or serves stale reads. It cannot prove that one is sound. */
async function checkConditions(requests: Requests, folder: string): Promise<void> {
  const key = { folder, name: randomUUID() };
  const put = (byte: number, expected?: string): Promise<boolean> => requests.putIf(key, Uint8Array.of(byte), expected);
  const demand = (holds: boolean, fault: string): void => {
    if (!holds) throw new BackendRefusal(`the backend ${fault}, so it would lose writes; use a service that does not`);
  };
  try {
    const wins = await Promise.all(range(0, RACING_WRITES).map((byte) => put(byte)));
    demand(wins.filter(Boolean).length <= 1, "ignores conditional writes when it creates an item");
    const first = await requests.get(key);
    demand(first !== undefined || !wins.includes(true), "serves stale reads");
    if (!first) throw new Error("the backend took none of several racing writes");
    await put(RACING_WRITES, first.version);
    demand((await requests.get(key))?.value[0] === RACING_WRITES, "serves stale reads, or cannot replace an item");
    demand(!(await put(0, first.version)), "ignores conditional writes when it replaces an item");
  } finally {
    await requests.delete(key);
  }
}
