import { START } from "../log/contract.js";
import { clusterFoundedBy, isDamage, type Store } from "../store/index.js";
import type { Backend } from "./backend.js";
import { CheckpointShelf, outweighsView } from "./checkpoint-shelf.js";
import { ViewFarBehind, ViewTrimmed } from "./failures.js";
import type { Environment } from "./options.js";
import type { View } from "./views/contract.js";
import { sleep } from "./waiting.js";

const RETRY_AFTER_MS = 1000;

/** Finds a node a view to start from: its own, a checkpoint, or an empty one. */
export class ViewSource {
  readonly #shelf: CheckpointShelf | undefined;
  /** Checkpoints that did not lead to a serving view. */
  readonly #passedOver = new Set<string>();
  #installed: string | undefined;
  /** Until the view that the node started with is gone. */
  #hasOwnView = true;

  constructor(
    private readonly env: Environment,
    private readonly backend: Backend,
    private readonly signal: AbortSignal,
  ) {
    const chunks = env.log.shared?.checkpoints;
    this.#shelf = chunks && new CheckpointShelf(chunks, backend, signal);
  }

  async open(): Promise<View> {
    const { views, logger } = this.env;
    for (;;) {
      try {
        if (this.#shelf && !views.exists()) await this.#installCheckpoint(this.#shelf);
        return await views.open();
      } catch (error) {
        if (!(this.#shelf && isDamage(error))) throw error;
        logger.error({ error: error.message }, "the view is damaged, and will be rebuilt");
        this.passOver();
        await views.setAside();
      }
    }
  }

  /** Throws `ViewFarBehind`, once at most, if the newest checkpoint is a quicker way to catch up. */
  async checkWorthReplaying(store: Store): Promise<void> {
    const { position, tag, log_bytes } = store.progress;
    const newest = this.#hasOwnView ? await this.#shelf?.newest() : undefined;
    if (!outweighsView((newest?.manifest.logBytes ?? 0) - log_bytes, store)) return;
    // Only this view can tell that the backend has lost history.
    await this.backend.read({ position, tag }, 1, this.signal);
    throw new ViewFarBehind();
  }

  /** The checkpoint that the last view came from was of no use. */
  passOver(): void {
    if (this.#installed) this.#passedOver.add(this.#installed);
    this.#installed = undefined;
  }

  /** The ID of the cluster that the log belongs to, or undefined if it is empty, or cannot tell `"at once"`. */
  async clusterInLog(when?: "at once"): Promise<bigint | undefined> {
    for (;;) {
      const newest = await this.#shelf?.newest();
      if (newest) return BigInt(newest.manifest.clusterId);
      const start = await this.#readStart();
      if (start !== "trimmed") return start && clusterFoundedBy(start);
      if (when) return undefined;
      await this.#waitForCheckpoint();
    }
  }

  async #installCheckpoint(shelf: CheckpointShelf): Promise<void> {
    this.#hasOwnView = false;
    for (;;) {
      const newest = await shelf.newest(this.#passedOver);
      this.#installed = newest?.id;
      if (newest) {
        this.env.logger.info({ id: newest.id, chunks: newest.manifest.chunks }, "fetching a checkpoint");
        return this.env.views.install(shelf.download(newest.id, newest.manifest));
      }
      this.#passedOver.clear();
      if ((await this.#readStart()) !== "trimmed") return;
      await this.#waitForCheckpoint();
    }
  }

  async #readStart(): Promise<Uint8Array | undefined | "trimmed"> {
    try {
      return (await this.backend.read(START, 1, this.signal)).entries[0]?.payload;
    } catch (error) {
      if (error instanceof ViewTrimmed) return "trimmed";
      throw error;
    }
  }

  #waitForCheckpoint(): Promise<void> {
    this.env.logger.error("the log is trimmed and the backend holds no usable checkpoint; waiting for one");
    return sleep(this.env.runtime, RETRY_AFTER_MS, this.signal);
  }
}
