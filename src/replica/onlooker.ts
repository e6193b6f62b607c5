import type { Cursor, Entry, Origin } from "../log/contract.js";
import { type Command, encodeEntry, JumpCause, NO_WRITER, type Store, Superseded } from "../store/index.js";
import { Backend } from "./backend.js";
import { CheckpointShelf } from "./checkpoint-shelf.js";
import { HistoryLost, ViewTrimmed } from "./failures.js";
import { Follower, PAGE_BYTES } from "./follower.js";
import { appendJump, seenBy } from "./jumps.js";
import type { Environment } from "./options.js";
import { ViewSource } from "./view-source.js";
import type { View } from "./views/contract.js";
import { sleep } from "./waiting.js";

/** An operator is waiting, so a backend that stays away this long is an error. */
const PATIENCE_MS = 30_000;

/** A member that lets this many heartbeats pass is taken for dead. */
const SILENT_BEATS = 2.5;
const LOOK_EVERY_BEATS = 0.125;

const NO_HOOKS = { recipient: () => undefined, entryApplied() {}, entriesApplied() {}, serving: () => false };

/** Follows a cluster without joining it, for the commands that work on a backend. */
export class Onlooker {
  readonly heartbeatMs: number;
  /** Absent for the embedded log. */
  readonly shelf: CheckpointShelf | undefined;
  readonly #backend: Backend;
  readonly #source: ViewSource;
  readonly #signal = new AbortController().signal;
  #open: { readonly view: View; readonly follower: Follower } | undefined;

  constructor(private readonly env: Environment) {
    this.#backend = new Backend(env, PATIENCE_MS);
    this.#source = new ViewSource(env, this.#backend, this.#signal);
    this.heartbeatMs = this.#backend.heartbeatMs;
    const chunks = env.log.shared?.checkpoints;
    this.shelf = chunks && new CheckpointShelf(chunks, this.#backend, this.#signal);
  }

  /** The database that answered the last `catchUp`. */
  get origin(): Origin {
    return this.#open?.follower.origin as Origin;
  }

  /** Found without a view. Undefined if the log is empty, or has lost both its start and its checkpoints. */
  clusterId(): Promise<bigint | undefined> {
    return this.#source.clusterInLog("at once");
  }

  /** The store may be another one each time. */
  async catchUp(): Promise<Store> {
    for (;;) {
      if (!this.#open) {
        const view = await this.#source.open();
        this.#open = { view, follower: new Follower(this.env, this.#backend, view, NO_HOOKS, this.#signal) };
      }
      try {
        await this.#open.follower.catchUp();
        return this.#open.view.store;
      } catch (error) {
        // A checkpoint that was uploaded across a restore belongs to the history that was lost.
        const useless = error instanceof Superseded || (error instanceof HistoryLost && !this.#open.follower.origin);
        if (!this.shelf || !(useless || error instanceof ViewTrimmed)) throw error;
        if (useless) this.#source.passOver();
        await this.closeView();
        await this.env.views.discard();
      }
    }
  }

  /** Whether a member of a shared log shows that it is alive. If none does, that takes a few heartbeats to tell. */
  async hearsMembers(): Promise<boolean> {
    const { members, progress, timing } = await this.catchUp();
    const { position } = progress;
    if (members.live.length === 0) return false;
    for (let beats = 0; beats < SILENT_BEATS; beats += LOOK_EVERY_BEATS) {
      await sleep(this.env.runtime, LOOK_EVERY_BEATS * timing.heartbeatMs, this.#signal);
      if ((await this.catchUp()).progress.position > position) return true;
    }
    return false;
  }

  /** The commands must need no writer, and be harmless twice. */
  async append(commands: readonly Command[]): Promise<void> {
    const payload = encodeEntry(NO_WRITER, 0, commands);
    await this.#backend.append(() => ({ payload, seen: "anywhere" }), this.#signal);
  }

  /** The next few entries, or none at the head. */
  async read(after: Cursor): Promise<readonly Entry[]> {
    return (await this.#backend.read(after, PAGE_BYTES, this.#signal)).entries;
  }

  /** Makes the cluster jump, for a restore that left no trace. */
  async jump(): Promise<Store> {
    const seen = seenBy(await this.catchUp());
    await appendJump(this.#backend, JumpCause.HISTORY_LOST, seen, this.origin, this.#signal);
    return this.catchUp();
  }

  /** Leaves the view whole in its file. `catchUp` opens it again. */
  async closeView(): Promise<void> {
    await this.#open?.view.close();
    this.#open = undefined;
  }
}
