import { describeSeal, type Store } from "../store/index.js";
import { Agreement } from "./agreement.js";
import type { AutoCompaction } from "./auto-compaction.js";
import type { Backend } from "./backend.js";
import type { Barrier } from "./barrier.js";
import { Chores } from "./chores.js";
import { Sealed } from "./failures.js";
import { Follower } from "./follower.js";
import type { Seen } from "./jumps.js";
import type { Environment, ReplicaOptions } from "./options.js";
import type { Proposals } from "./proposals.js";
import type { View } from "./views/contract.js";
import { Writer } from "./writer.js";

/** What outlasts a view, when the node has to rebuild it. */
export interface Shared {
  readonly env: Environment;
  readonly options: ReplicaOptions;
  /** Tells this process from any other that uses its name. */
  readonly incarnation: string;
  readonly backend: Backend;
  readonly proposals: Proposals;
  readonly barrier: Barrier;
  readonly autoCompaction: AutoCompaction;
  /** Whether the view was rebuilt over a disagreement, and no agreement has been seen since. */
  rebuiltToAgree: boolean;
}

export interface SessionHooks {
  /** Rejects if the view should not be used. */
  starting(): Promise<void>;
  /** The view has caught up and the node has its seat. */
  ready(): void;
  applied(): void;
}

/** The life of one view: it catches up, joins, and serves until something ends it. */
export class Session {
  readonly store: Store;
  readonly follower: Follower;
  readonly writer: Writer;
  /** Whether it ever got as far as serving. */
  served = false;
  readonly #ending = new AbortController();
  readonly #agreement: Agreement;
  #chores: Chores | undefined;
  #unsealed = false;

  constructor(
    private readonly shared: Shared,
    readonly view: View,
    private readonly hooks: SessionHooks,
  ) {
    const { signal } = this.#ending;
    this.store = view.store;
    this.#agreement = new Agreement(view.store);
    this.follower = new Follower(
      shared.env,
      shared.backend,
      view,
      {
        recipient: () => this.writer.recipient,
        entryApplied: (outcomes) => {
          this.#agreement.record();
          this.writer.noteApplied(outcomes);
        },
        entriesApplied: () => this.#noteApplied(),
        serving: () => this.serving,
      },
      signal,
    );
    this.writer = new Writer(shared, view.store, this.follower, signal);
  }

  get serving(): boolean {
    return this.served && !this.#ending.signal.aborted;
  }

  /** Resolves with what ended the session. Nothing touches the store after that. */
  run(seen: Seen | undefined): Promise<unknown> {
    const { signal } = this.#ending;
    return new Promise((resolve) => {
      signal.addEventListener("abort", () => resolve(signal.reason));
      this.view.onFailure = this.end;
      this.#serve(seen).catch(this.end);
    });
  }

  /** Only the first reason counts. */
  readonly end = (reason: unknown): void => this.#ending.abort(reason);

  pulse(): void {
    if (this.serving) this.#chores?.pulse(this.end);
  }

  #noteApplied(): void {
    const { seal } = this.store.cluster;
    if (this.served) this.hooks.applied();
    if (this.#unsealed && seal) this.end(new Sealed(describeSeal(seal)));
  }

  async #catchUpUnsealed(seen: Seen | undefined): Promise<void> {
    const { env, backend } = this.shared;
    for (let told = false; ; told = true) {
      await this.follower.catchUp(seen);
      const { seal } = this.store.cluster;
      if (!seal) return;
      // Nobody can lift the seal of an embedded log while this node holds it.
      if (!env.log.shared) throw new Error(describeSeal(seal));
      if (!told) env.logger.warn(`${describeSeal(seal)} Waiting for the seal to be lifted.`);
      await this.follower.bell.wait(backend.heartbeatMs);
    }
  }

  async #serve(seen: Seen | undefined): Promise<never> {
    const { barrier } = this.shared;
    await this.hooks.starting();
    await this.#catchUpUnsealed(seen);
    this.#unsealed = true;
    this.follower.run(barrier).catch(this.end);
    const memberId = await this.writer.join();
    this.#chores = new Chores(this.shared, this.view, this.#agreement, memberId, this.#ending.signal);
    this.served = true;
    this.hooks.ready();
    this.follower.bell.ring();
    return this.writer.run();
  }
}
