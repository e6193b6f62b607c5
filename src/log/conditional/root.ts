import { randomUUID } from "node:crypto";
import { BackendRefusal, type Position } from "../contract.js";
import type { Requests } from "./requests.js";
import type { Key } from "./store.js";

export const ROOT_NAME = "root";
const FORMAT = 1;
/** The floor of a cluster that is being deleted. No cursor reaches it, so no node can read or append. */
const CONDEMNED_FLOOR = Number.MAX_SAFE_INTEGER;
const MAX_RACES = 20;

export interface RootState {
  readonly format: number;
  readonly identity: string;
  /** The store's own identity, when a node last opened the log. */
  readonly storeIdentity: string;
  readonly heartbeatMs: number;
  /** Only rises, and does so before anything below it is deleted. */
  readonly floor: Position;
  /** The latest plea of a writer that keeps losing races. Each other writer that sees it waits, once. */
  readonly plea?: Plea;
}

export interface Plea {
  readonly id: string;
  readonly waitMs: number;
}

/** The one item of a cluster that is ever rewritten. */
export class Root {
  readonly #key: Key;

  constructor(
    private readonly requests: Requests,
    folder: string,
  ) {
    this.#key = { folder, name: ROOT_NAME };
  }

  async exists(): Promise<boolean> {
    return (await this.requests.get(this.#key)) !== undefined;
  }

  /** Does nothing if another node was first. */
  async create(heartbeatMs: number): Promise<void> {
    await this.requests.putIf(this.#key, encode({ format: FORMAT, ...this.#newIdentity(), heartbeatMs, floor: 0 }));
  }

  /** Gives the log a new identity if it now lies in another store, which means that it was restored. */
  adopt(): Promise<RootState> {
    const fresh = this.#newIdentity();
    return this.#update((state) => (state.storeIdentity === fresh.storeIdentity ? undefined : fresh));
  }

  raiseFloor(floor: Position): Promise<RootState> {
    return this.#update((state) => (state.floor >= floor ? undefined : { floor }));
  }

  condemn(): Promise<RootState> {
    return this.raiseFloor(CONDEMNED_FLOOR);
  }

  plead(plea: Plea): Promise<RootState> {
    return this.#update((state) => (state.plea?.id === plea.id ? undefined : { plea }));
  }

  async read(): Promise<RootState> {
    return (await this.#fetch()).state;
  }

  async #update(changesTo: (state: RootState) => Partial<RootState> | undefined): Promise<RootState> {
    for (let race = 0; race < MAX_RACES; race++) {
      const { state, version } = await this.#fetch();
      const changes = changesTo(state);
      if (!changes) return state;
      const changed = { ...state, ...changes };
      if (await this.requests.putIf(this.#key, encode(changed), version)) return changed;
    }
    throw new Error(`the backend keeps refusing to update ${this.#key.folder}/root`);
  }

  async #fetch(): Promise<{ state: RootState; version: string }> {
    const item = await this.requests.get(this.#key);
    if (!item) throw new Error(`${this.#key.folder}/root is gone from the backend; restore the cluster from a backup`);
    const state: RootState = JSON.parse(Buffer.from(item.value).toString());
    if (state.format !== FORMAT) {
      throw new BackendRefusal(`the backend holds a log of format ${state.format}; upgrade Raftless to read it`);
    }
    return { state, version: item.version };
  }

  #newIdentity(): Pick<RootState, "identity" | "storeIdentity"> {
    return { identity: randomUUID(), storeIdentity: this.requests.store.identity ?? "" };
  }
}

export function isCondemned({ floor }: RootState): boolean {
  return floor === CONDEMNED_FLOOR;
}

function encode(state: RootState): Uint8Array {
  return Buffer.from(JSON.stringify(state));
}
