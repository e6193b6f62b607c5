import type { Cursor } from "../log/contract.js";
import { commands, isDamage, makeCommand } from "../store/index.js";
import { type CheckpointShelf, checkpointId, outweighsView } from "./checkpoint-shelf.js";
import { Unavailable } from "./failures.js";
import type { Shared } from "./session.js";
import type { View } from "./views/contract.js";
import { sleep } from "./waiting.js";

const RETRY_AFTER_MS = 30_000;

/** Keeps a shared backend bounded: stores checkpoints, then frees what they make needless. */
export class Checkpointer {
  constructor(
    private readonly shared: Shared,
    private readonly view: View,
    private readonly shelf: CheckpointShelf,
    private readonly signal: AbortSignal,
  ) {}

  async checkpointIfDue(): Promise<void> {
    const { progress, checkpoints, alarms } = this.view.store;
    const last = checkpoints.published.at(-1);
    const outweighs = outweighsView(progress.log_bytes - (last?.log_bytes ?? 0), this.view.store);
    const tooLong = progress.position - (last?.position ?? 0) > this.shared.options.checkpointEntries;
    if (alarms.corrupt || !(outweighs || tooLong)) return;
    try {
      await this.#checkpoint();
      await this.#free();
    } catch (error) {
      if (this.signal.aborted || isDamage(error) || error instanceof Unavailable) throw error;
      // Most likely there is no room for the copy. The view itself is sound, so the node serves on.
      this.shared.env.logger.error({ error: (error as Error).message }, "could not make a checkpoint");
      await sleep(this.shared.env.runtime, RETRY_AFTER_MS, this.signal);
    }
  }

  async #checkpoint(): Promise<void> {
    const { env, proposals, backend } = this.shared;
    const { store } = this.view;
    const startedAtMs = env.runtime.nowMs();
    const id = checkpointId(store.progress.position, env.runtime.uniqueId());
    await proposals.addFirst(makeCommand(commands.beginCheckpoint, { id }));
    this.signal.throwIfAborted();
    await this.shelf.upload(id, store.clusterId, this.view.copy(), store.progress.log_bytes);
    await proposals.addFirst(makeCommand(commands.publishCheckpoint, { id }));
    const seconds = (env.runtime.nowMs() - startedAtMs) / 1000;
    backend.observer("checkpointSeconds", seconds);
    env.logger.info({ id, seconds }, "published a checkpoint");
  }

  async #free(): Promise<void> {
    const { env, backend, barrier } = this.shared;
    const { checkpoints, alarms, progress } = this.view.store;
    const stored = await this.shelf.list();
    // Each of those was begun before it was listed, so past the barrier an unknown one is a retired one.
    await barrier.wait();
    this.signal.throwIfAborted();
    if (alarms.corrupt) return;
    // By the time a call arrives, the backend may hold another history. What fails is left for the next time.
    const cursor = (): Cursor => ({ position: progress.position, tag: progress.tag });
    try {
      await env.log.trim(checkpoints.floor, cursor());
      for (const id of stored) if (checkpoints.isRetired(id)) await this.shelf.delete(id, cursor());
    } catch (error) {
      backend.noteError(error);
    }
  }
}
