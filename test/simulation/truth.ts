// What really happened. A store that no fault touches applies each entry at the instant of its commit, and each
// state that it passes through is kept. Lost history makes the states a tree.
import { decodeEntry } from "../../src/store/entries.js";
import { decodeRecord } from "../../src/store/kv/records.js";
import { LeaseWatch } from "./leases.js";
import { PROMISES } from "./promises.js";
import { imageOf, openImage } from "./views.js";

/** The changes in `store` from revision `from` on, as a watch would deliver them. */
export function eventsFrom({ keys, progress }, from) {
  const events = [];
  for (let next = from; next <= progress.revision; ) {
    const { runs, through } = keys.changes.slice(next, progress.revision);
    for (const run of runs) for (const record of keys.changes.records(run)) events.push(eventOf(Buffer.from(record)));
    next = through + 1;
  }
  return events;
}

export function eventOf(record) {
  const { key, value, mod_revision: revision } = decodeRecord(record);
  return { key: key.toString(), value: value.toString(), revision };
}

export const describeEvent = (event) => (event ? `${event.key}=${event.value}@${event.revision}` : "nothing");

export class Truth {
  /** `keys` holds the event that wrote each live key, and `events` those of this entry. */
  head = { position: 0, revision: 1, keys: new Map(), events: [], lost: false };
  leases;
  #states = new Map([["", this.head]]);
  #writes = new Map();
  #view = openImage();

  constructor(world) {
    this.world = world;
    this.leases = new LeaseWatch(world);
  }

  get store() {
    return this.#view.store;
  }

  stateOf({ progress }) {
    return this.#states.get(progress.tag);
  }

  /** Every client's value is unique. It may be written again only if its first writing was lost. */
  writesOf(value) {
    return this.#writes.get(value) ?? [];
  }

  committed(entry) {
    const { store, head: parent } = this;
    const { writer, commands } = decodeEntry(entry.payload);
    const outcomes = store.apply(entry, { writer, maxResponseBytes: 2 ** 20 }) ?? [];
    const { position, revision, digest } = store.progress;
    const state = { parent, position, revision, digest, keys: parent.keys, lost: false };
    state.events = eventsFrom(store, parent.revision + 1);
    if (state.events.length > 0) state.keys = new Map(parent.keys);
    for (const event of state.events) this.#record(event, state);
    this.#states.set(entry.tag, state);
    this.head = state;
    this.leases.committed(entry, commands, outcomes);
  }

  /** Returns a function that goes back to this moment. */
  backUp() {
    const [head, image, restoreLeases] = [this.head, imageOf(this.#view), this.leases.backUp()];
    return () => {
      for (; this.head !== head; this.head = this.head.parent) this.head.lost = true;
      this.close();
      this.#view = openImage(image);
      restoreLeases();
    };
  }

  close() {
    this.#view.db.close();
  }

  #record(event, state) {
    Object.assign(event, { state, replaced: state.keys.get(event.key) });
    if (!event.value) return state.keys.delete(event.key);
    state.keys.set(event.key, event);
    const earlier = this.writesOf(event.value);
    const standing = earlier.find((write) => !write.state.lost);
    this.world.check(!standing, PROMISES.once, () => `${describeEvent(event)} repeats ${describeEvent(standing)}`);
    this.#writes.set(event.value, [...earlier, event]);
  }
}

export function descendsFrom(state, ancestor) {
  let step = state;
  while (step.position > ancestor.position) step = step.parent;
  return step === ancestor;
}
