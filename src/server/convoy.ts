/**
 * Calls that arrive together take each step together: all are parsed, then all are served, then all are answered.
 * Run between two reads of the socket, each step would find the processor's caches and branch history cold, and
 * take several times as long.
 */
export class Convoy {
  readonly #steps: (() => void)[] = [];

  /** Runs `step`, which must not throw, once the sockets have been read and all earlier steps have run. */
  add(step: () => void): void {
    if (this.#steps.push(step) === 1) setImmediate(() => this.#run());
  }

  #run(): void {
    for (const step of this.#steps) step();
    this.#steps.length = 0;
  }
}
