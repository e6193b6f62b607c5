import { Unavailable } from "./failures.js";
import type { Runtime } from "./runtime.js";
import { type Deferred, deferred } from "./waiting.js";

interface Group {
  readonly done: Deferred<void>;
  readonly ticket: number;
  readonly deadlineMs: number;
}

/** Linearizable reads that wait. One read of the log serves all that were waiting before it was sent. */
export class Barrier {
  /** Called when a read begins to wait that no request under way will serve. */
  onWaiting: () => void = () => {};
  readonly #groups: Group[] = [];
  #open: Group | undefined;
  #lastTicket = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly timeoutMs: number,
  ) {}

  get waiting(): boolean {
    return this.#groups.length > 0;
  }

  wait(): Promise<void> {
    if (!this.#open) {
      this.#open = { done: deferred(), ticket: ++this.#lastTicket, deadlineMs: this.runtime.nowMs() + this.timeoutMs };
      this.#groups.push(this.#open);
      this.onWaiting();
    }
    return this.#open.done.promise;
  }

  /** Call before reading the log. The ticket stands for every read that waits now, and no later one. */
  seal(): number {
    this.#open = undefined;
    return this.#lastTicket;
  }

  release(ticket: number): void {
    while ((this.#groups[0]?.ticket ?? Number.POSITIVE_INFINITY) <= ticket) this.#groups.shift()?.done.resolve();
  }

  /** Fails the reads whose deadline is at or before `deadlineMs`. */
  failUntil(deadlineMs: number, why: Unavailable["why"]): void {
    // Later reads must not inherit the deadline of a group that has been open for long.
    this.seal();
    while (this.#groups[0] && this.#groups[0].deadlineMs <= deadlineMs)
      this.#groups.shift()?.done.reject(new Unavailable(why));
  }
}
