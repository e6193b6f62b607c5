// The entries of a log, one item to a position. Each names the tag of the one before it.
//
// An item is not always an entry. A writer that was paused across a trim can fill a freed position, so nothing
// read here counts until a later look at the floor has cleared it. A writer that missed a restore can leave an item
// that follows an entry which is no more: it is not linked to its predecessor, and the next writer replaces it.
import { type Cursor, type Position, START } from "../contract.js";
import { SUBFOLDERS } from "./folders.js";
import { type Body, decodeRecord, encodeRecord, fetchBody, prepareBody } from "./records.js";
import { type Requests, range } from "./requests.js";
import type { Key } from "./store.js";

/** How far past the position in their name the entry of some parts may land. It tells when they are garbage. */
export const MAX_DRIFT = 1000;
const MAX_GETS_AT_ONCE = 32;

interface Fields {
  readonly tag: string;
  readonly previousTag: string;
  readonly timeMs: number;
}

export interface Link extends Fields, Body, Cursor {
  readonly version: string;
}

/** Where a walk ended. */
export interface End {
  readonly last: Cursor;
  /** The item after `last`, if there is one: an entry that the visitor declined, or an item that is not linked. */
  readonly next?: Link;
}

export class Chain {
  readonly #entries: string;
  readonly #parts: string;

  constructor(
    private readonly requests: Requests,
    folder: string,
  ) {
    this.#entries = `${folder}/${SUBFOLDERS.entries}`;
    this.#parts = `${folder}/${SUBFOLDERS.parts}`;
  }

  async get(position: Position): Promise<Link | undefined> {
    const item = await this.requests.get(this.#key(position));
    return item && { ...decodeRecord<Fields>(item.value), position, version: item.version };
  }

  async holds({ position, tag }: Cursor): Promise<boolean> {
    return position === 0 || (await this.get(position))?.tag === tag;
  }

  /**
   * Shows `visit` the entries after `from` until it declines one. Undefined if `from` is not there.
   * The first round trip looks `firstGets` positions ahead, and each later one as far again as the walk has come.
   */
  async walk(from: Cursor, firstGets: number, visit: (link: Link) => boolean = () => true): Promise<End | undefined> {
    const getAfter = ({ position }: Cursor, count: number): Promise<(Link | undefined)[]> =>
      Promise.all(range(position + 1, count).map((each) => this.get(each)));
    let [held, links] = await Promise.all([this.holds(from), getAfter(from, firstGets)]);
    if (!held) return undefined;
    for (let last = from; ; ) {
      for (const next of links) {
        if (next?.previousTag !== last.tag || !visit(next)) return { last, next };
        last = { position: next.position, tag: next.tag };
      }
      links = await getAfter(last, Math.min(last.position - from.position, MAX_GETS_AT_ONCE));
    }
  }

  /** A position with an item, and with none after it, found by bisection from one that is known to have one. */
  async findHead(known: Position): Promise<Position> {
    let [head, step] = [known, 1];
    for (; await this.get(head + step); step *= 2) head += step;
    for (step /= 2; step >= 1; step /= 2) if (await this.get(head + step)) head += step;
    return head;
  }

  /** A recent entry, found without a cursor. */
  async findRecent(floor: Position): Promise<Cursor> {
    for (let position = await this.findHead(floor); position > 0; position--) {
      const link = await this.get(position);
      const linked = link && (await this.holds({ position: position - 1, tag: link.previousTag }));
      if (link && (linked || position === floor)) return { position, tag: link.tag };
      if (position === floor) throw new Error(`the backend no longer holds entry ${floor}`);
    }
    return START;
  }

  /** `earliest` is the first position at which the entry may land. */
  prepare(earliest: Position, tag: string, payload: Uint8Array): Promise<Body> {
    return prepareBody(this.requests, { folder: this.#parts, name: `${nameOf(earliest)}.${tag}` }, payload);
  }

  /** Tries to put an entry at the end that a walk found. */
  extend({ last, next }: End, tag: string, timeMs: number, body: Body): Promise<boolean> {
    const fields: Fields = { tag, previousTag: last.tag, timeMs };
    return this.requests.putIf(this.#key(last.position + 1), encodeRecord(fields, body), next?.version);
  }

  payloadOf(link: Link): Promise<Uint8Array | undefined> {
    return fetchBody(this.requests, this.#parts, link);
  }

  /** The entry at the floor stays, for its tag. */
  async deleteBelow(floor: Position): Promise<void> {
    await this.requests.deleteBetween(this.#entries, "", nameOf(floor));
    if (floor > MAX_DRIFT) await this.requests.deleteBetween(this.#parts, "", nameOf(floor - MAX_DRIFT));
  }

  #key(position: Position): Key {
    return { folder: this.#entries, name: nameOf(position) };
  }
}

function nameOf(position: Position): string {
  return String(position).padStart(16, "0");
}
