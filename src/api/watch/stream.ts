import { codecs, type Init } from "../../protocol/codec.js";
import { codeNames, errors, RpcError } from "../../protocol/errors.js";
import {
  type Caller,
  FilterType,
  type WatchCreateRequest,
  type WatchRequest,
  type WatchResponse,
} from "../../protocol/generated/messages.js";
import { type Pieces, sizeOf } from "../../protocol/pieces.js";
import { isOpenEnded, isSingleKey, type KeyRange, ZERO_BYTE } from "../../store/kv/key-range.js";
import type { StreamService } from "../calls.js";
import type { Outbound } from "../contract.js";
import { type Core, type Eventually, then } from "../core.js";
import type { Hub } from "./hub.js";
import { RESPONSE_BYTES, type Sink, Watcher } from "./watcher.js";

const NO_WATCH_ID = -1n;
/** How much may queue behind a full connection before watchers fall back to history. */
const BACKLOG_BYTES = 2 * 2 ** 20;
/** What etcd allows a message beyond `--max-request-bytes`. */
const OVERHEAD_BYTES = 512 * 1024;
const MORE_FRAGMENTS = codecs.WatchResponse.encode({ fragment: true });

interface Watch {
  readonly watcher: Watcher;
  readonly startRevision: number;
  readonly wantsProgress: boolean;
  /** Since the last progress notification was due. */
  hadEvents: boolean;
}

/** One client's stream, and the watches on it. */
export class WatchStream implements StreamService<WatchRequest> {
  readonly #watches = new Map<bigint, Watch>();
  #nextId = 0n;
  #backlogBytes = 0;
  #progressTimer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(
    private readonly core: Core,
    private readonly hub: Hub,
    private readonly out: Outbound,
  ) {}

  request(request: WatchRequest, caller: Caller | null): Eventually<void> {
    const { create_request: create, cancel_request: cancel } = request;
    if (create) return then(this.#upToDate(), () => this.#create(create, caller));
    // An answer comes after the events of every write that was acknowledged before the request.
    this.hub.deliver();
    if (cancel) this.#cancel(cancel.watch_id);
    else if (request.progress_request) this.#reportProgress();
  }

  /** Watches outlive a half-close. */
  halfClosed(): void {}

  drained(): void {
    const wasCongested = this.#backlogBytes > BACKLOG_BYTES;
    this.#backlogBytes = 0;
    if (wasCongested) for (const { watcher } of this.#watches.values()) this.hub.resume(watcher);
  }

  closed(): void {
    this.#closed = true;
    clearInterval(this.#progressTimer);
    for (const { watcher } of this.#watches.values()) this.hub.remove(watcher);
    this.#watches.clear();
  }

  /** "Now", and the caller's permissions, should be the cluster's. Without a backend, the view's have to do. */
  #upToDate(): Eventually<void> {
    return this.core.replica.barrier()?.catch(() => {});
  }

  #create(request: WatchCreateRequest, caller: Caller | null): void {
    if (this.#closed) return;
    this.hub.deliver();
    // Copies, because the request shares its memory with whatever else arrived with it.
    const key = request.key.length === 0 ? ZERO_BYTE : Buffer.from(request.key);
    const range = { key, range_end: Buffer.from(request.range_end) };
    const refusal = this.#refusal(request, range, caller);
    if (refusal) {
      this.#respond({ watch_id: NO_WATCH_ID, created: true, canceled: true, cancel_reason: refusal });
      return;
    }

    const id = request.watch_id || this.#unusedId();
    const interest = {
      range,
      puts: !request.filters.includes(FilterType.NOPUT),
      deletes: !request.filters.includes(FilterType.NODELETE),
      previous: request.prev_kv,
    };
    const { start_revision: startRevision, progress_notify: wantsProgress } = request;
    const watcher = new Watcher(interest, startRevision || this.hub.revision + 1, this.#sinkFor(id, request.fragment));
    this.#watches.set(id, { watcher, startRevision, wantsProgress, hadEvents: false });
    if (wantsProgress)
      this.#progressTimer ??= setInterval(() => this.#notifyProgress(), this.core.options.progressNotifyMs);
    this.#respond({ watch_id: id, created: true });
    this.hub.add(watcher);
  }

  #refusal(request: WatchCreateRequest, range: KeyRange, caller: Caller | null): string | undefined {
    if (request.start_revision < 0) return errors.compacted.message;
    const { access } = this.core.store;
    try {
      access.of(caller).read(range);
    } catch (error) {
      if (error instanceof RpcError) return `rpc error: code = ${codeNames[error.code]} desc = ${error.message}`;
      throw error;
    }
    if (!isSingleKey(range) && !isOpenEnded(range) && range.key.compare(range.range_end) >= 0) {
      return "mvcc: watcher range is empty";
    }
    if (request.watch_id !== 0n && this.#watches.has(request.watch_id)) {
      return "mvcc: duplicate watch ID provided on the WatchStream";
    }
    return undefined;
  }

  #unusedId(): bigint {
    while (this.#watches.has(this.#nextId)) this.#nextId++;
    return this.#nextId++;
  }

  #sinkFor(id: bigint, mayFragment: boolean): Sink {
    const stream = this;
    const idField = codecs.WatchResponse.encode({ watch_id: id });
    const fragmentBytes = this.core.options.maxRequestBytes + OVERHEAD_BYTES;
    return {
      get congested(): boolean {
        return stream.#backlogBytes > BACKLOG_BYTES;
      },
      deliver: (events, revision) => {
        const watch = this.#watches.get(id);
        if (!watch) return;
        watch.hadEvents = true;
        const head = [this.core.header(revision), idField];
        if (mayFragment) {
          const parts = fragments(events, fragmentBytes - sizeOf(head) - MORE_FRAGMENTS.length);
          for (const part of parts) this.#send([...head, ...(part === parts.at(-1) ? [] : [MORE_FRAGMENTS]), ...part]);
        } else if (sizeOf(events) > this.core.options.maxResponseBytes + RESPONSE_BYTES) {
          // Only the last revision can have made it this large.
          this.#cancel(id, `raftless: the events of revision ${revision} are larger than --max-response-bytes`);
        } else {
          this.#send([...head, ...events]);
        }
      },
      compacted: (boundary) => {
        this.#watches.delete(id);
        this.#respond({ watch_id: id, canceled: true, compact_revision: boundary }, 0);
      },
    };
  }

  #cancel(id: bigint, reason = ""): void {
    const watch = this.#watches.get(id);
    if (!watch) return;
    this.#watches.delete(id);
    this.hub.remove(watch.watcher);
    this.#respond({ watch_id: id, canceled: true, cancel_reason: reason });
  }

  /** Clients resume after a progress revision, so it must never overtake an event. */
  #isCurrent({ watcher, startRevision }: Watch): boolean {
    return this.hub.isLive(watcher) && startRevision <= this.hub.revision;
  }

  #reportProgress(): void {
    const watches = [...this.#watches.values()];
    if (watches.length > 0 && watches.every((watch) => this.#isCurrent(watch)))
      this.#respond({ watch_id: NO_WATCH_ID });
  }

  #notifyProgress(): void {
    for (const [id, watch] of this.#watches) {
      const due = watch.wantsProgress && !watch.hadEvents && !watch.watcher.sink.congested;
      if (due && this.#isCurrent(watch)) this.#respond({ watch_id: id });
      watch.hadEvents = false;
    }
  }

  #respond(response: Init<WatchResponse>, revision = this.hub.revision): void {
    this.#send([this.core.header(revision), codecs.WatchResponse.encode(response)]);
  }

  #send(message: Pieces): void {
    if (!this.out.send(message)) this.#backlogBytes += sizeOf(message);
  }
}

/** Splits events into runs of under `maxBytes`, or of one event where that is larger. */
function fragments(events: readonly Buffer[], maxBytes: number): Buffer[][] {
  const runs: Buffer[][] = [];
  let bytes = maxBytes;
  for (const event of events) {
    if (bytes + event.length >= maxBytes) {
      runs.push([]);
      bytes = 0;
    }
    runs.at(-1)?.push(event);
    bytes += event.length;
  }
  return runs;
}
