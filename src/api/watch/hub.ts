import { IntervalTree } from "../../store/kv/interval-tree.js";
import type { Store } from "../../store/store.js";
import type { Core } from "../core.js";
import { eventsFor } from "./events.js";
import type { Watcher } from "./watcher.js";

const CATCH_UP_SLICE_MS = 2;
/** How many lagging watchers share one read of history. More would make a slice of it take too long. */
const PARTY_SIZE = 32;

/**
 * Delivers changes to watchers, always from history. Live watchers are matched by an index as entries are
 * applied. One that starts in the past, or whose client is slow, lags: it holds nothing but a revision, and
 * is read up to the present when its client has room.
 */
export class Hub {
  readonly #live = new Set<Watcher>();
  readonly #index = new IntervalTree<Watcher>();
  readonly #lagging = new Set<Watcher>();
  /** The lagging watchers whose turn is coming. The others wait for `resume`. */
  readonly #runnable = new Set<Watcher>();
  #store: Store;
  #revision: number;
  #scheduled = false;
  /** Set while applied changes wait to be delivered. Until it is called, compaction leaves their rows. */
  #unpin: (() => void) | undefined;

  constructor(private readonly core: Core) {
    this.#store = core.replica.store;
    this.#revision = this.#store.progress.revision;
  }

  /** Live watchers have had everything up to this. It is the store's after `deliver`. */
  get revision(): number {
    return this.#revision;
  }

  get counts(): { watchers: number; slowWatchers: number } {
    return { watchers: this.#live.size + this.#lagging.size, slowWatchers: this.#lagging.size };
  }

  isLive(watcher: Watcher): boolean {
    return this.#live.has(watcher);
  }

  add(watcher: Watcher): void {
    this.#lagging.add(watcher);
    this.#advance([watcher]);
  }

  remove(watcher: Watcher): void {
    if (this.#live.delete(watcher)) this.#index.delete(watcher.interval, watcher);
    this.#lagging.delete(watcher);
    this.#runnable.delete(watcher);
  }

  /** Call when the watcher's sink has room again. */
  resume(watcher: Watcher): void {
    if (!this.#lagging.has(watcher)) return;
    this.#runnable.add(watcher);
    this.#scheduleCatchUp();
  }

  /** Call after entries are applied, before the store can be tidied. */
  applied(): void {
    const { progress, cluster, keys } = this.#store;
    if (cluster.jump_revision > this.#revision) this.#lagAll();
    if (this.#live.size === 0) this.#revision = progress.revision;
    if (this.#revision === progress.revision || this.#unpin) return;
    this.#unpin = keys.sweeper.pin(this.#revision);
    // The first turn lets the next append leave, so that delivery fills the wait for it.
    setImmediate(() => setImmediate(() => this.deliver()));
  }

  /** Brings the live watchers up to the store's revision. */
  deliver(): void {
    const unpin = this.#unpin;
    if (!unpin || !this.core.replica.serving) return;
    this.#unpin = undefined;
    try {
      while (this.#revision < this.#store.progress.revision) this.#deliverSlice();
    } catch (error) {
      this.core.replica.reportFault(error);
    }
    unpin();
  }

  /** Every watcher goes on in the new store from where it was, or learns that it cannot. */
  rebuilt(): void {
    this.#lagAll();
    this.#unpin = undefined;
    this.#store = this.core.replica.store;
    this.#revision = this.#store.progress.revision;
    for (const watcher of this.#lagging) {
      watcher.abandonGathered();
      this.resume(watcher);
    }
  }

  #deliverSlice(): void {
    const { keys, progress } = this.#store;
    const { runs, through } = keys.changes.slice(this.#revision + 1, progress.revision);
    const touched = new Set<Watcher>();
    for (const run of runs) {
      const wanted = run.filter((change) => this.#index.covers(change[3]));
      for (const event of eventsFor(keys.changes, wanted)) {
        for (const watcher of this.#index.around(event.change[3])) {
          // A compaction since the last delivery has removed nothing yet.
          watcher.offer(event, 0);
          touched.add(watcher);
        }
      }
    }
    for (const watcher of touched) {
      watcher.flush();
      if (watcher.stalled && this.#live.has(watcher)) this.#lag(watcher);
    }
    this.#revision = through;
  }

  #lagAll(): void {
    for (const watcher of this.#live) {
      if (!watcher.stalled) watcher.next = Math.max(watcher.next, this.#revision + 1);
      this.#lag(watcher);
    }
  }

  #lag(watcher: Watcher): void {
    this.remove(watcher);
    this.#lagging.add(watcher);
    this.resume(watcher);
  }

  #catchUp(): void {
    this.#scheduled = false;
    const untilMs = performance.now() + CATCH_UP_SLICE_MS;
    let party: Watcher[] = [];
    for (const watcher of this.#runnable) {
      if (party[0] && (party.length === PARTY_SIZE || !watcher.isAbreastOf(party[0]))) {
        this.#advance(party);
        party = [];
        if (performance.now() > untilMs) {
          this.#scheduleCatchUp();
          return;
        }
      }
      if (this.#runnable.delete(watcher)) party.push(watcher);
    }
    this.#advance(party);
  }

  #scheduleCatchUp(): void {
    if (!this.#scheduled) setImmediate(() => this.#catchUp());
    this.#scheduled = true;
  }

  /** Moves lagging watchers, which are abreast of each other, on by one slice of history. */
  #advance(party: readonly Watcher[]): void {
    if (!this.core.replica.serving) return;
    const boundary = this.#store.progress.compact_revision;
    const readers: Watcher[] = [];
    for (const watcher of party) {
      if (watcher.next < boundary) {
        this.remove(watcher);
        watcher.sink.compacted(boundary);
      } else if (watcher.next > this.#revision) this.#revive(watcher);
      else if (!watcher.sink.congested) readers.push(watcher);
    }
    try {
      this.#replaySlice(readers);
    } catch (error) {
      this.core.replica.reportFault(error);
      return;
    }
    for (const watcher of readers) {
      if (watcher.next > this.#revision) this.#revive(watcher);
      else this.resume(watcher);
    }
  }

  #replaySlice(readers: readonly Watcher[]): void {
    const [first] = readers;
    if (!first) return;
    const { keys, progress } = this.#store;
    const { runs, through } = keys.changes.slice(first.next, this.#revision, first.interest.range);
    for (const watcher of readers) watcher.stalled = false;
    for (const run of runs) {
      const wanted = run.filter((change) => readers.some((watcher) => !watcher.stalled && watcher.wants(change)));
      for (const event of eventsFor(keys.changes, wanted)) {
        for (const watcher of readers) watcher.offer(event, progress.compact_revision);
        if (readers.every((watcher) => watcher.stalled)) break;
      }
    }
    for (const watcher of readers) {
      watcher.flush(through);
      if (!watcher.stalled) watcher.next = through + 1;
    }
  }

  #revive(watcher: Watcher): void {
    if (!this.#lagging.delete(watcher)) return;
    this.#live.add(watcher);
    this.#index.add(watcher.interval, watcher);
  }
}
