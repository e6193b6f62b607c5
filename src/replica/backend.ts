import type { Cursor, Discontinuity, Entry, Origin, Position } from "../log/contract.js";
import { HistoryLost, ViewTrimmed } from "./failures.js";
import type { Environment, Observer } from "./options.js";
import { sleep } from "./waiting.js";

const EMBEDDED_HEARTBEAT_MS = 1000;
/** A node that has appended nothing for this many heartbeats stops serving. */
export const MISSED_HEARTBEATS = 5;
const WARNING_EVERY_MS = 5000;

export interface Appended {
  readonly entry: Entry;
  /** What the append was conditional on. */
  readonly seen: Cursor | "anywhere";
  readonly origin: Origin;
}

export interface Page {
  readonly entries: readonly Entry[];
  readonly head: Position;
  readonly origin: Origin;
}

/** The log, with patience: calls are repeated until the backend answers. It knows how long that has taken. */
export class Backend {
  readonly heartbeatMs: number;
  errorsTotal = 0;
  observer: Observer = () => {};
  /** When the last append that succeeded was sent. */
  #provenAtMs = Number.NEGATIVE_INFINITY;
  /** The time that this process has run since. Time spent frozen is not the backend's fault. */
  #silenceMs = 0;
  #warnedAtMs: number | undefined;

  constructor(
    private readonly env: Environment,
    private readonly patienceMs = Number.POSITIVE_INFINITY,
  ) {
    this.heartbeatMs = env.log.shared?.heartbeatMs ?? EMBEDDED_HEARTBEAT_MS;
  }

  get away(): boolean {
    return this.#silenceMs > MISSED_HEARTBEATS * this.heartbeatMs;
  }

  /** Only a recent append shows that the database which answers reads has not been deposed. */
  get proven(): boolean {
    return !this.env.log.shared || this.env.runtime.nowMs() - this.#provenAtMs < MISSED_HEARTBEATS * this.heartbeatMs;
  }

  noteElapsed(ms: number): void {
    if (this.env.log.shared) this.#silenceMs += ms;
  }

  /** Each attempt may land, so the payload must be one that the store applies only once. */
  async append(next: () => { payload: Uint8Array; seen: Cursor | "anywhere" }, signal: AbortSignal): Promise<Appended> {
    const { log, runtime } = this.env;
    const { outcome, sentAtMs, tag, payload, seen } = await this.retry(signal, async () => {
      const { payload, seen } = next();
      const [tag, sentAtMs] = [runtime.uniqueId(), runtime.nowMs()];
      return { outcome: await log.append({ tag, payload }, seen), sentAtMs, tag, payload, seen };
    });
    if (outcome.kind !== "committed") throw failureFor(outcome);
    this.observer("appendSeconds", (runtime.nowMs() - sentAtMs) / 1000);
    this.#provenAtMs = Math.max(this.#provenAtMs, sentAtMs);
    this.#silenceMs = 0;
    if (this.#warnedAtMs !== undefined) this.env.logger.info("the backend answers again");
    this.#warnedAtMs = undefined;
    return {
      entry: { position: outcome.position, timeMs: outcome.timeMs, tag, payload },
      seen,
      origin: outcome.origin,
    };
  }

  async read(after: Cursor, maxBytes: number, signal: AbortSignal): Promise<Page> {
    const startedAtMs = this.env.runtime.nowMs();
    const outcome = await this.retry(signal, () => this.env.log.read(after, maxBytes));
    if (outcome.kind !== "entries") throw failureFor(outcome);
    this.observer("readSeconds", (this.env.runtime.nowMs() - startedAtMs) / 1000);
    return outcome;
  }

  /** Repeats a call to a shared backend. On the embedded log a failure is a local I/O error, and is thrown. */
  async retry<T>(signal: AbortSignal, call: () => Promise<T>): Promise<T> {
    const giveUpAtMs = this.env.runtime.nowMs() + this.patienceMs;
    for (let delayMs = 10; ; delayMs = Math.min(2 * delayMs, this.heartbeatMs / 5)) {
      signal.throwIfAborted();
      try {
        const result = await call();
        signal.throwIfAborted();
        return result;
      } catch (error) {
        signal.throwIfAborted();
        if (!this.env.log.shared || this.env.runtime.nowMs() > giveUpAtMs) throw error;
        this.noteError(error);
      }
      await sleep(this.env.runtime, delayMs, signal);
    }
  }

  noteError(error: unknown): void {
    this.errorsTotal++;
    const nowMs = this.env.runtime.nowMs();
    if (this.#warnedAtMs !== undefined && nowMs - this.#warnedAtMs < WARNING_EVERY_MS) return;
    this.#warnedAtMs = nowMs;
    this.env.logger.warn({ error: (error as Error).message }, "a call to the backend failed, and will be tried again");
  }
}

function failureFor(discontinuity: Discontinuity): Error {
  return discontinuity.kind === "trimmed" ? new ViewTrimmed() : new HistoryLost(discontinuity.origin);
}
