// One connection. It runs one call at a time, never waits for ever, and ends at its first failure.
import type { Socket } from "node:net";

export const HEARTBEAT_MS = 1000;

/** The server waits this long for a lock, and we a little longer for the server. */
export const LOCK_TIMEOUT_MS = 2000;
const ANSWER_TIMEOUT_MS = LOCK_TIMEOUT_MS + 500;
/** Chores can afford to be patient. */
export const CHORE_EXTRA_MS = 10_000;
/** Deleting a cluster is one transaction, which may remove gigabytes. */
export const DELETION_EXTRA_MS = 3_600_000;
/** The slowest link on which a large append still gets through. */
const UPLOAD_BYTES_PER_MS = 1000;

export function uploadMs(payload: Uint8Array): number {
  return Math.floor(payload.length / UPLOAD_BYTES_PER_MS);
}

export abstract class SqlSession {
  #queue: Promise<unknown> = Promise.resolve();
  #pending = 0;
  #failure: Error | undefined;
  readonly #onEnd: ((failure: Error) => void)[] = [];

  /** Whether the server reported `failure`, which shows that the network works. */
  abstract isFromServer(failure: Error): boolean;
  protected abstract get socket(): Socket;
  /** Closes the socket at once, and makes the call in flight reject. */
  protected abstract hangUp(): void;

  get idle(): boolean {
    return this.#pending === 0;
  }

  onEnd(listener: (failure: Error) => void): void {
    if (this.#failure) listener(this.#failure);
    else this.#onEnd.push(listener);
  }

  /** Fails every call. The server is never asked to cancel: that would cut short a wait for a standby. */
  end(failure: Error = new Error("the connection was closed")): void {
    if (this.#failure) return;
    this.#failure = failure;
    this.hangUp();
    for (const listener of this.#onEnd) listener(failure);
  }

  protected run<T>(start: () => Promise<T>, extraMs: number): Promise<T> {
    this.#pending++;
    const result = this.#queue.then(async () => {
      const stopWatching = this.#endAfterSilence(ANSWER_TIMEOUT_MS + extraMs);
      try {
        const value = this.#failure ? undefined : await start();
        if (this.#failure) throw this.#failure;
        return value as T;
      } catch (error) {
        this.end(error as Error);
        throw this.#failure;
      } finally {
        stopWatching();
        this.#pending--;
      }
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  /** A long answer may take as long as it keeps coming. */
  #endAfterSilence(silenceMs: number): () => void {
    let bytesRead = this.socket.bytesRead;
    let verdict: NodeJS.Immediate | undefined;
    const timer = setTimeout(() => {
      // If it was this process that stood still, the answer is waiting in the socket: let it be read first.
      verdict = setImmediate(() => {
        if (this.socket.bytesRead === bytesRead) return this.end(new Error(`no answer in ${silenceMs} ms`));
        bytesRead = this.socket.bytesRead;
        timer.refresh();
      });
    }, silenceMs);
    return () => {
      clearTimeout(timer);
      clearImmediate(verdict);
    };
  }
}
