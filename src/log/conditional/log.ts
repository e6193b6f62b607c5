// A log on conditional puts. An append creates the item at the next position, and the first to do so wins.
//
// A trim makes a position look free again. So a trim raises the floor before it deletes, and readers and writers
// read the floor after all else: if it has not passed them by then, what they saw or made is the real entry.
import type {
  AppendOutcome,
  Cursor,
  Discontinuity,
  Entry,
  Log,
  NewEntry,
  Origin,
  Position,
  ReadOutcome,
  SharedLog,
} from "../contract.js";
import { Chain, type End, type Link, MAX_DRIFT } from "./chain.js";
import { Checkpoints } from "./checkpoints.js";
import { SUBFOLDERS } from "./folders.js";
import { Lookout } from "./lookout.js";
import type { Requests } from "./requests.js";
import type { Root, RootState } from "./root.js";
import { Turns } from "./turns.js";

const MAX_PAGE_ENTRIES = 4096;
const MAX_RACES = 64;
/** Enough for a writer that lost a race to find the end in one round trip, as a rule. */
const GETS_AFTER_A_RACE = 3;

export class ConditionalLog implements Log {
  readonly shared: SharedLog;
  readonly #chain: Chain;
  readonly #lookout: Lookout;
  readonly #turns: Turns;
  /** Appends through one log take turns rather than race. */
  #appending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly requests: Requests,
    private readonly root: Root,
    folder: string,
    heartbeatMs: number,
  ) {
    this.#chain = new Chain(requests, folder);
    this.#lookout = new Lookout(this.#chain, heartbeatMs);
    this.#turns = new Turns(root);
    this.shared = {
      heartbeatMs,
      pollMs: heartbeatMs,
      subscribe: (hint) => this.#lookout.subscribe(hint),
      checkpoints: new Checkpoints(requests, `${folder}/${SUBFOLDERS.checkpoints}`, (cursor) => this.#holds(cursor)),
    };
  }

  append(entry: NewEntry, seen: Cursor | "anywhere"): Promise<AppendOutcome> {
    const outcome = this.#appending.then(() => this.#append(entry, seen));
    this.#appending = outcome.catch(() => this.#lookout.forget());
    return outcome;
  }

  async read(after: Cursor, maxBytes: number): Promise<ReadOutcome> {
    const links: Link[] = [];
    let bytes = 0;
    const end = await this.#chain.walk(after, 1, (link) => {
      bytes += link.bodyBytes;
      const fits = links.length === 0 || (bytes <= maxBytes && links.length < MAX_PAGE_ENTRIES);
      if (fits) links.push(link);
      return fits;
    });
    const entries: Entry[] = [];
    for (const link of links) {
      const payload = await this.#chain.payloadOf(link);
      if (payload) entries.push({ position: link.position, tag: link.tag, timeMs: link.timeMs, payload });
    }
    const declined = end?.next?.previousTag === end?.last.tag ? end?.next : undefined;
    const head = declined && (await this.#chain.findHead(declined.position));

    const state = await this.root.read();
    if (!end || after.position < state.floor) return this.#discontinuity(after, state);
    if (entries.length < links.length) throw new Error(`the backend has lost part of an entry after ${after.position}`);
    this.#lookout.saw(end.last, entries.length);
    return { kind: "entries", entries, head: head ?? end.last.position, origin: originOf(state) };
  }

  async trim(floor: Position, seen?: Cursor): Promise<void> {
    if (seen && !(await this.#holds(seen))) return;
    const limit = seen && seen.position >= floor ? seen : await this.#findRecent();
    const state = await this.root.raiseFloor(Math.min(floor, limit.position));
    await this.#chain.deleteBelow(state.floor);
  }

  close(): Promise<void> {
    this.#lookout.subscribe(undefined);
    return this.requests.close();
  }

  async #append(entry: NewEntry, seen: Cursor | "anywhere"): Promise<AppendOutcome> {
    await this.#turns.giveWay();
    // The usual case takes two round trips: the put, and then the checks.
    if (seen !== "anywhere" && this.#lookout.isTip(seen)) return this.#race(entry, { last: seen });
    const from = seen === "anywhere" ? await this.#findRecent() : seen;
    const end = await this.#chain.walk(from, 1);
    const state = await this.root.read();
    if (end && from.position >= state.floor) return this.#race(entry, end);
    if (seen === "anywhere") throw new Error("the log was trimmed or restored while its end was sought");
    return this.#discontinuity(seen, state);
  }

  /** Once a put is sent, the entry may be in the log whatever is seen later, so this commits or rejects. */
  async #race({ tag, payload }: NewEntry, start: End): Promise<AppendOutcome> {
    const body = await this.#chain.prepare(start.last.position + 1, tag, payload);
    let end: End | undefined = start;
    for (let race = 0; end && race < MAX_RACES; race++) {
      const { last }: End = end;
      if (body.parts && last.position - start.last.position > MAX_DRIFT) break;
      // An item that does not follow `last` may be replaced only if `last` is a real entry.
      if (end.next && !(await this.#holds(last))) break;
      const timeMs = Math.floor(this.requests.store.nowMs?.() ?? Date.now());
      const sentAtMs = performance.now();
      if (await this.#chain.extend(end, tag, timeMs, body)) return this.#confirm(last, tag, timeMs);

      await this.#turns.afterLosing(race + 1, performance.now() - sentAtMs);
      end = await this.#chain.walk(last, GETS_AFTER_A_RACE, (link) => link.tag !== tag);
      // The winner was this very put, whose first answer was lost.
      if (end?.next?.tag === tag) return this.#confirm(end.last, tag, end.next.timeMs);
    }
    throw new Error("the log moved on before an append could be placed");
  }

  async #confirm(previous: Cursor, tag: string, timeMs: number): Promise<AppendOutcome> {
    const position = previous.position + 1;
    const [state, linked] = await Promise.all([this.root.read(), this.#chain.holds(previous)]);
    if (!linked || position < state.floor) throw new Error("the log was trimmed or restored during an append");
    this.#lookout.saw({ position, tag });
    this.#turns.hear(state.plea);
    return { kind: "committed", position, timeMs, origin: originOf(state) };
  }

  async #holds(cursor: Cursor): Promise<boolean> {
    return (await this.#chain.holds(cursor)) && cursor.position >= (await this.root.read()).floor;
  }

  async #findRecent(): Promise<Cursor> {
    return this.#chain.findRecent((await this.root.read()).floor);
  }

  #discontinuity({ position }: Cursor, state: RootState): Discontinuity {
    this.#lookout.forget();
    return position < state.floor ? { kind: "trimmed" } : { kind: "history-lost", origin: originOf(state) };
  }
}

/** The identity changes only with a restore, for which no standby can vouch. */
function originOf({ identity }: RootState): Origin {
  return { identity, synchronous: false };
}
