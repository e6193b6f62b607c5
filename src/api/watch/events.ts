import { codecs } from "../../protocol/codec.js";
import { EventType } from "../../protocol/generated/messages.js";
import { fieldBody, joinAsField } from "../../protocol/pieces.js";
import type { Change, Changes } from "../../store/kv/changes.js";
import { moveToField3 } from "../../store/kv/records.js";

const EVENTS_FIELD = 11;
const IS_DELETE = codecs.Event.encode({ type: EventType.DELETE });
/** The records that are fetched together, and encoded before any is sent. */
const BATCH_BYTES = 2 ** 20;

/** A change that some watcher wants. Each of its two forms is encoded once, for all of them. */
export class WatchEvent {
  readonly #plain: Buffer;
  #withPrevious: Buffer | undefined;

  constructor(
    private readonly changes: Changes,
    readonly change: Change,
    record: Buffer,
  ) {
    this.#plain = joinAsField(EVENTS_FIELD, change[2] < 0 ? [IS_DELETE, record] : [record]);
  }

  /** As a field of a WatchResponse. */
  encode(withPrevious: boolean): Buffer {
    if (!withPrevious) return this.#plain;
    if (!this.#withPrevious) {
      const previous = this.changes.previous(this.change);
      this.#withPrevious = previous
        ? joinAsField(EVENTS_FIELD, [fieldBody(this.#plain), moveToField3(previous)])
        : this.#plain;
    }
    return this.#withPrevious;
  }
}

/** The events for these changes, in order. Records are fetched only as far as the caller goes on. */
export function* eventsFor(changes: Changes, wanted: readonly Change[]): Generator<WatchEvent> {
  for (let first = 0, end = 0; first < wanted.length; first = end) {
    for (let bytes = 0; end < wanted.length && bytes < BATCH_BYTES; end++) bytes += (wanted[end] as Change)[4];
    let next = first;
    for (const record of changes.records(wanted.slice(first, end)))
      yield new WatchEvent(changes, wanted[next++] as Change, record);
  }
}
