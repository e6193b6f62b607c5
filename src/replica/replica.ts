import {
  type Command,
  commands,
  isDamage,
  JumpCause,
  makeCommand,
  type Reply,
  type Store,
  Superseded,
} from "../store/index.js";
import { AutoCompaction } from "./auto-compaction.js";
import { Backend } from "./backend.js";
import { Barrier } from "./barrier.js";
import { Departure, Disagreement, HistoryLost, Sealed, Unavailable, ViewFarBehind, ViewTrimmed } from "./failures.js";
import { appendJump, type Seen, seenBy } from "./jumps.js";
import type { Environment, Observer, ReplicaOptions } from "./options.js";
import { Proposals } from "./proposals.js";
import { Session, type Shared } from "./session.js";
import { ViewSource } from "./view-source.js";
import { deferred, sleep } from "./waiting.js";

const PULSES_PER_HEARTBEAT = 40;
const LEAVE_WITHIN_MS = 2000;

export interface ReplicaListener {
  /** Entries were applied, and nothing else has touched the store since. */
  applied(): void;
  /** `store` is a new one. */
  rebuilt(): void;
  leaderLost(): void;
  sealed(): void;
}

/** One node's copy of a cluster. It joins the log to the store, and rebuilds the view when it has to. */
export class Replica {
  /** Resolves once the node serves. Rejects if it stops first. */
  readonly ready: Promise<void>;
  /** Resolves once the node has stopped and closed its view, with the cause unless that was in good order. */
  readonly stopped: Promise<Error | undefined>;
  listener: ReplicaListener = { applied() {}, rebuilt() {}, leaderLost() {}, sealed() {} };
  memberId = 0n;
  readonly #shared: Shared;
  readonly #stopping = new AbortController();
  readonly #becameReady = deferred();
  readonly #totals = { historyLossesTotal: 0, viewRebuildsTotal: 0, leaderChangesTotal: 0 };
  /** The newest session, and the newest that has served. They differ during a rebuild. */
  #latest: Session | undefined;
  #current: Session | undefined;
  #noted = { term: 0, jumpRevision: 0, away: false };
  #sealed = false;
  #cancelPulse = (): void => {};

  constructor(env: Environment, options: ReplicaOptions) {
    this.#shared = {
      env,
      options,
      incarnation: env.runtime.uniqueId(),
      backend: new Backend(env),
      proposals: new Proposals(env.runtime, options.requestTimeoutMs),
      barrier: new Barrier(env.runtime, options.requestTimeoutMs),
      autoCompaction: new AutoCompaction(),
      rebuiltToAgree: false,
    };
    this.#shared.barrier.onWaiting = () => this.#latest?.follower.bell.ring();
    env.log.shared?.subscribe?.((head) => this.#latest?.follower.hint(head));
    this.ready = this.#becameReady.promise;
    this.#schedulePulse();
    this.stopped = this.#run().catch((cause: Error) => this.#finish(cause));
  }

  /** Available once ready. Unless `serving`, only what it holds in memory may be read. */
  get store(): Store {
    return (this.#current as Session).store;
  }

  get serving(): boolean {
    return this.#current?.serving ?? false;
  }

  get hasLeader(): boolean {
    return !this.#shared.backend.away && !this.#sealed && !this.#stopping.signal.aborted;
  }

  /** Rejects with the store's refusal, or with `Unavailable`. */
  propose(command: Command): Promise<Reply> {
    return this.hasLeader ? this.#shared.proposals.add(command) : this.#refuse();
  }

  /** What a linearizable read must wait for, if anything. The owner of an embedded log is never behind it. */
  barrier(): Promise<void> | undefined {
    if (!this.#shared.env.log.shared && this.serving) return undefined;
    return this.hasLeader ? this.#shared.barrier.wait() : this.#refuse();
  }

  /** Resolves once compacted rows are gone, and free pages that were asked for are returned. */
  tidy(): Promise<void> {
    return (this.#current as Session).view.tidy();
  }

  /** See `View.whileRead`. */
  whileViewIsRead<T>(read: () => Promise<T>): Promise<T> {
    return (this.#current as Session).view.whileRead(read);
  }

  /** For a fault that a read of the store ran into. The node rebuilds its view if that can help, or else stops. */
  reportFault(error: unknown): void {
    this.#current?.end(error);
  }

  observe(observer: Observer): void {
    this.#shared.backend.observer = observer;
  }

  get stats() {
    const { proposals, backend } = this.#shared;
    return {
      ...this.#totals,
      headPosition: this.#latest?.follower.head ?? 0,
      proposalsPending: proposals.queued + proposals.inFlight,
      proposalsFailedTotal: proposals.failedTotal,
      backendErrorsTotal: backend.errorsTotal,
    };
  }

  /** Leaves the cluster, if the backend can be told in a moment, and stops. */
  async stop(): Promise<void> {
    const { env, proposals } = this.#shared;
    if (this.#current?.serving && this.hasLeader) {
      this.#current.writer.leaving = true;
      const left = proposals.add(makeCommand(commands.leave, {}));
      await Promise.any([left, sleep(env.runtime, LEAVE_WITHIN_MS, this.#stopping.signal)]).catch(() => {});
    }
    this.#stopping.abort(new Departure("the node was told to stop"));
    this.#latest?.end(this.#stopping.signal.reason);
    await this.stopped;
  }

  async #run(): Promise<never> {
    const { env, backend, proposals } = this.#shared;
    const { signal } = this.#stopping;
    const source = new ViewSource(env, backend, signal);
    for (let seen: Seen | undefined; ; ) {
      const view = await source.open();
      view.onCommit = (seconds) => backend.observer("viewCommitSeconds", seconds);
      const session: Session = new Session(this.#shared, view, {
        starting: () => source.checkWorthReplaying(view.store),
        ready: () => this.#publish(session),
        applied: () => this.#noteApplied(),
      });
      this.#latest = session;
      const cause = signal.aborted ? signal.reason : await session.run(seen);
      proposals.failBatch("outcome-unknown");
      if (cause instanceof Sealed) this.#noteSealed();
      await view.close();
      if (!session.served) source.passOver();
      // A sealed view may be a candidate that was never adopted.
      const { founding, seal } = view.store.cluster;
      if (session.served || (founding && !seal && !seen)) seen = seenBy(view.store);
      if (seen && cause instanceof HistoryLost) seen = { ...seen, lost: true };
      if (!(cause instanceof Sealed)) await this.#prepareRebuild(cause, seen, source);
    }
  }

  /** Throws the cause, unless a new view can cure it. */
  async #prepareRebuild(cause: unknown, seen: Seen | undefined, source: ViewSource): Promise<void> {
    const { env, backend } = this.#shared;
    const outdated = cause instanceof ViewTrimmed || cause instanceof ViewFarBehind || cause instanceof Superseded;
    const discontinuous = outdated || cause instanceof HistoryLost;
    if (!env.log.shared && discontinuous) {
      throw new Error(
        "The log and the view in the data directory do not belong together. Restore both from one backup.",
      );
    }
    if (!env.log.shared || !(discontinuous || isDamage(cause) || cause instanceof Disagreement)) throw cause;
    if (seen && (await source.clusterInLog()) !== seen.clusterId) {
      throw new Error(
        `This node's data belongs to another cluster (${seen.clusterId.toString(16)}) than the one in the backend. Check --backend and --cluster, or use an empty --data-dir.`,
      );
    }

    this.#totals.viewRebuildsTotal++;
    this.#shared.rebuiltToAgree ||= cause instanceof Disagreement;
    env.logger[outdated ? "warn" : "error"](`${cause.message}; rebuilding the view`);
    if (seen && cause instanceof HistoryLost) {
      await appendJump(backend, JumpCause.HISTORY_LOST, seen, cause.origin, this.#stopping.signal);
    }
    await (outdated ? env.views.discard() : env.views.setAside());
  }

  #publish(session: Session): void {
    const { cluster, clusterId } = session.store;
    const first = !this.#current;
    this.#current = session;
    this.#sealed = false;
    this.memberId = session.writer.seat?.id ?? this.memberId;
    const ids = { clusterId: clusterId.toString(16), memberId: this.memberId.toString(16) };
    this.#shared.env.logger.info({ ...ids, name: this.#shared.options.name }, "joined the cluster");
    this.#becameReady.resolve();
    if (first) this.#noted.term = cluster.term;
    else this.listener.rebuilt();
    this.#noteApplied();
  }

  #noteSealed(): void {
    this.#sealed = true;
    this.#failWaiting(Number.POSITIVE_INFINITY, "sealed");
    this.listener.sealed();
  }

  #noteApplied(): void {
    const { term, jump_revision: revision } = this.store.cluster;
    if (term !== this.#noted.term) this.#totals.leaderChangesTotal++;
    if (revision !== this.#noted.jumpRevision && this.store.jumpedRecently) {
      this.#totals.historyLossesTotal++;
      this.#shared.env.logger.error({ revision }, "the backend may have lost history, so the revision has jumped");
    }
    this.#noted.term = term;
    this.#noted.jumpRevision = revision;
    this.listener.applied();
  }

  #schedulePulse(): void {
    const { env, backend } = this.#shared;
    const periodMs = backend.heartbeatMs / PULSES_PER_HEARTBEAT;
    const scheduledAtMs = env.runtime.nowMs();
    this.#cancelPulse = env.runtime.after(periodMs, () => {
      this.#schedulePulse();
      backend.noteElapsed(Math.min(env.runtime.nowMs() - scheduledAtMs, 4 * periodMs));
      this.#pulse();
    });
  }

  #pulse(): void {
    const { env, backend } = this.#shared;
    if (backend.away && !this.#noted.away && this.#current && !this.#sealed) {
      env.logger.error("the backend has taken no write for five heartbeats; reporting no leader");
      this.#failWaiting(Number.POSITIVE_INFINITY, "no-leader");
      this.listener.leaderLost();
    }
    this.#noted.away = backend.away;
    this.#failWaiting(env.runtime.nowMs(), "timeout");
    this.#current?.pulse();
  }

  #failWaiting(deadlineMs: number, why: Unavailable["why"]): void {
    this.#shared.proposals.failUntil(deadlineMs, why);
    this.#shared.barrier.failUntil(deadlineMs, why);
  }

  #refuse(): Promise<never> {
    return Promise.reject(
      new Unavailable(this.#stopping.signal.aborted ? "stopped" : this.#sealed ? "sealed" : "no-leader"),
    );
  }

  #finish(cause: Error): Error | undefined {
    this.#stopping.abort(cause);
    this.#cancelPulse();
    this.#failWaiting(Number.POSITIVE_INFINITY, "stopped");
    this.#becameReady.reject(cause);
    if (!(cause instanceof Departure)) return cause;
    this.#shared.env.logger.info(cause.message);
    return undefined;
  }
}
