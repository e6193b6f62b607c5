import type { Change } from "../../store/kv/changes.js";
import { type Interval, type KeyRange, toInterval } from "../../store/kv/key-range.js";
import type { WatchEvent } from "./events.js";

/** A response is closed at the first end of a revision past this size. */
export const RESPONSE_BYTES = 512 * 1024;

/** Where a watcher's events go. */
export interface Sink {
  /** While true, nothing more is delivered. The sink calls `Hub.resume` when that ends. */
  readonly congested: boolean;
  /** Whole revisions, up to `revision`. */
  deliver(events: Buffer[], revision: number): void;
  /** The watcher has ended, because history before `boundary` is gone. */
  compacted(boundary: number): void;
}

export interface Interest {
  readonly range: KeyRange;
  readonly puts: boolean;
  readonly deletes: boolean;
  readonly previous: boolean;
}

/** Gathers one watch's events into responses. What a congested sink cannot take is read again later. */
export class Watcher {
  readonly interval: Interval;
  /** Set when events were dropped. The watcher then takes no more until it is caught up from `next`. */
  stalled = false;
  #gathered: Buffer[] = [];
  #gatheredBytes = 0;
  #firstRevision = 0;
  #lastRevision = 0;

  /** `next` is the first revision that it wants. While the watcher is live, the hub does not keep it current. */
  constructor(
    readonly interest: Interest,
    public next: number,
    readonly sink: Sink,
  ) {
    this.interval = toInterval(interest.range);
  }

  /** Whether one read of history serves both. */
  isAbreastOf({ next, interval }: Watcher): boolean {
    return next === this.next && interval.start === this.interval.start && interval.end === this.interval.end;
  }

  /** For a change in its range. */
  wants(change: Change): boolean {
    return change[1] >= this.next && (change[2] < 0 ? this.interest.deletes : this.interest.puts);
  }

  /** Takes an event in its range. `boundary` is the compaction boundary, at which `prev_kv` is gone. */
  offer(offered: WatchEvent, boundary: number): void {
    if (!this.wants(offered.change)) return;
    const revision = offered.change[1];
    if (revision !== this.#lastRevision && this.#gatheredBytes > RESPONSE_BYTES) this.flush();
    if (this.stalled) return;
    if (this.#gathered.length === 0) this.#firstRevision = revision;
    this.#lastRevision = revision;
    const event = offered.encode(this.interest.previous && revision > boundary);
    this.#gathered.push(event);
    this.#gatheredBytes += event.length;
  }

  flush(revision = this.#lastRevision): void {
    const events = this.#gathered;
    if (events.length === 0) return;
    this.#gathered = [];
    this.#gatheredBytes = 0;
    if (this.sink.congested) {
      this.stalled = true;
      this.next = this.#firstRevision;
    } else {
      this.next = this.#lastRevision + 1;
      this.sink.deliver(events, revision);
    }
  }

  /** Forgets what was gathered from a view that has failed. */
  abandonGathered(): void {
    this.#gathered = [];
    this.#gatheredBytes = 0;
  }
}
