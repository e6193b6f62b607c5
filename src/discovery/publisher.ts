import { lookup } from "node:dns/promises";
import type { Logger } from "pino";
import type { Runtime } from "../replica/runtime.js";
import { sleep } from "../replica/waiting.js";
import { domainOf, NamesTaken, readClaim, replaceRecords } from "./ownership.js";
import { type Member, type Resolve, wantedRecords } from "./records.js";
import type { Zone } from "./zone.js";

/** Changes to the members within this time go in one batch. */
const LOOK_EVERY_MS = 1000;
/** The leader goes first. The others look later, in case it has no `--dns` or cannot reach the service. */
const OTHERS_WAIT_MS = 5000;
/** Finds records that somebody has edited, and addresses that have changed. */
const RECHECK_MS = { leader: 60_000, other: 300_000 };
const BACKOFF_MS = { first: 1000, longest: 60_000 };

/** What the publisher sees of its node. */
export interface Cluster {
  readonly name: string;
  /** As this node last knew them. */
  state(): { readonly id: string; readonly members: readonly Member[]; readonly leading: boolean };
  /** Resolves once `state` holds all that happened before the call. Rejects if the backend is away. */
  catchUp(): Promise<void>;
}

const systemResolver: Resolve = async (host) => (await lookup(host, { all: true })).map(({ address }) => address);

/** Keeps a cluster's DNS records equal to its live members. It is safe if several nodes do so, and it never throws. */
export class Publisher {
  failuresTotal = 0;
  readonly #stopping = new AbortController();
  #zone: Zone | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly openZone: () => Promise<Zone>,
    private readonly runtime: Runtime,
    private readonly logger: Pick<Logger, "info" | "warn" | "error">,
    private readonly resolve: Resolve = systemResolver,
  ) {
    // It ends only when it is stopped.
    this.#run().catch(() => this.#zone?.close());
  }

  /** The records stay: the other members withdraw this node's, and the last node's are never withdrawn. */
  stop(): void {
    this.#stopping.abort();
    this.#zone?.close();
  }

  async #run(): Promise<never> {
    for (let backoffMs = BACKOFF_MS.first; ; ) {
      if (!this.cluster.state().leading) await this.#pause(OTHERS_WAIT_MS);
      const published = await this.#publish().catch((error) => this.#report(error));
      if (published === undefined) {
        await this.#pause(backoffMs);
        backoffMs = Math.min(2 * backoffMs, BACKOFF_MS.longest);
      } else {
        backoffMs = BACKOFF_MS.first;
        await this.#awaitChange(published);
      }
    }
  }

  /** Returns the members that it has published, or undefined if it must try again. */
  async #publish(): Promise<string | undefined> {
    this.#zone ??= await this.openZone();
    const claim = await readClaim(this.#zone, domainOf(this.cluster.name, this.#zone));
    // In this order, members that are out of date can only meet a claim that has changed.
    await this.cluster.catchUp();
    const { id, members } = this.cluster.state();
    const { sets, unresolved } = await wantedRecords(claim.domain, members, this.resolve);
    this.#stopping.signal.throwIfAborted();
    // No reason to back off: that would also put off withdrawing a member that dies.
    if (unresolved.length > 0)
      this.#report(new Error(`cannot resolve ${unresolved.join(", ")}; advertise an address too`));
    if (!sets.some(({ type }) => type === "SRV")) throw new Error("no member has an http or https URL to publish");
    const outcome = await replaceRecords(this.#zone, claim, id, sets);
    if (outcome === "overtaken") return undefined;
    if (outcome === "changed") this.logger.info({ domain: claim.domain, members: members.length }, "updated DNS");
    return JSON.stringify(members);
  }

  async #awaitChange(published: string): Promise<void> {
    for (let waitedMs = 0; ; waitedMs += LOOK_EVERY_MS) {
      await sleep(this.runtime, LOOK_EVERY_MS, this.#stopping.signal);
      const { members, leading } = this.cluster.state();
      if (JSON.stringify(members) !== published || waitedMs >= RECHECK_MS[leading ? "leader" : "other"]) return;
    }
  }

  /** Up to half as long again, so that nodes which share a request limit spread out. */
  #pause(ms: number): Promise<void> {
    return sleep(this.runtime, ms * (1 + this.runtime.randomBytes(1).readUInt8() / 512), this.#stopping.signal);
  }

  #report(error: Error): undefined {
    this.#stopping.signal.throwIfAborted();
    this.failuresTotal++;
    if (error instanceof NamesTaken) this.logger.error(`refusing to publish in DNS: ${error.message}`);
    else this.logger.warn({ error: error.message }, "cannot update DNS, and will try again");
  }
}
