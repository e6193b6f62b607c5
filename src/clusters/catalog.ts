// Lists and deletes the clusters of a backend. Neither needs a view, so both are quick however large a cluster is.
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { domainOf, readClaim, replaceRecords } from "../discovery/ownership.js";
import type { ZoneAddress } from "../discovery/zone.js";
import { withZone, zoneOpener } from "../discovery/zones.js";
import { openCatalog } from "../log/backends.js";
import type { Catalog, Listing } from "../log/catalog.js";
import { BackendRefusal } from "../log/contract.js";
import { openStorage } from "../node/storage.js";
import { idInHex } from "../protocol/integers.js";
import { MISSED_HEARTBEATS } from "../replica/backend.js";
import { Onlooker } from "../replica/onlooker.js";

export interface ClusterSummary {
  readonly name: string;
  /** In hex. Undefined if no node has joined yet, or if a deletion was cut short. */
  readonly id: string | undefined;
  /** Whether it was written to more recently than a member that serves must. */
  readonly live: boolean;
  readonly lastWrite: Date | undefined;
}

export interface Deletion {
  readonly name: string;
  readonly dns: ZoneAddress | undefined;
  /** Asked once the cluster is known to have no live member. It throws to decline. */
  confirm(cluster: ClusterSummary): Promise<void>;
}

export class Clusters {
  private constructor(
    private readonly backendUrl: () => string,
    private readonly catalog: Catalog,
    private readonly logger: Logger,
  ) {}

  static async with<T>(backendUrl: () => string, logger: Logger, use: (clusters: Clusters) => Promise<T>): Promise<T> {
    const catalog = await openCatalog(backendUrl);
    if (!catalog) throw new Error("This backend's plug-in cannot list or delete clusters.");
    return use(new Clusters(backendUrl, catalog, logger)).finally(() => catalog.close());
  }

  async list(): Promise<ClusterSummary[]> {
    const listings = (await this.catalog.list()).sort((a, b) => a.name.localeCompare(b.name));
    const nowMs = await this.catalog.nowMs();
    const summaries: ClusterSummary[] = [];
    for (const listing of listings) summaries.push(await this.#summarize(listing, nowMs));
    return summaries;
  }

  /** Returns the domain whose records it has withdrawn, if any. */
  async delete({ name, dns, confirm }: Deletion): Promise<string | undefined> {
    const listing = await this.#find(name);
    await this.#awaitSilence(listing);
    const cluster = await this.#summarize(listing, await this.catalog.nowMs());
    await confirm(cluster);
    await this.#checkUnchanged(listing);
    // The records go first, since only the cluster's ID shows that they are its own.
    const domain = dns && cluster.id ? await withdrawRecords(dns, name, cluster.id) : undefined;
    if (!(await this.catalog.delete(name, listing.head))) throw hasLiveMembers(name);
    return domain;
  }

  /** A node that has not written for this long has stopped serving. Clocks can step, so it listens in any case. */
  async #awaitSilence(listing: Listing): Promise<void> {
    if (listing.head === 0) return;
    const idleBeats = ((await this.catalog.nowMs()) - listing.lastWriteMs) / listing.heartbeatMs;
    for (let beats = MISSED_HEARTBEATS - Math.min(Math.max(idleBeats, 0), 3); beats > 0; beats--) {
      await sleep(listing.heartbeatMs);
      await this.#checkUnchanged(listing);
    }
  }

  async #checkUnchanged({ name, head }: Listing): Promise<void> {
    if ((await this.#find(name)).head !== head) throw hasLiveMembers(name);
  }

  async #find(name: string): Promise<Listing> {
    const listing = (await this.catalog.list()).find((each) => each.name === name);
    if (!listing) throw new Error(`The backend holds no cluster "${name}".`);
    return listing;
  }

  async #summarize({ name, head, lastWriteMs, heartbeatMs }: Listing, nowMs: number): Promise<ClusterSummary> {
    return {
      name,
      id: head > 0 ? await this.#idOf(name) : undefined,
      live: nowMs - lastWriteMs < MISSED_HEARTBEATS * heartbeatMs,
      lastWrite: head > 0 ? new Date(lastWriteMs) : undefined,
    };
  }

  async #idOf(cluster: string): Promise<string | undefined> {
    const place = { backendUrl: this.backendUrl, cluster, dataDir: undefined, mustExist: true };
    // It may have been deleted since it was listed.
    const storage = await openStorage(place, this.logger).catch((error) => {
      if (!(error instanceof BackendRefusal)) throw error;
    });
    const id = storage && (await new Onlooker(storage.env).clusterId().finally(() => storage.close()));
    return id ? idInHex(id) : undefined;
  }
}

/** Records that another cluster of this name has published stay. */
async function withdrawRecords(dns: ZoneAddress, name: string, id: string): Promise<string | undefined> {
  return withZone(await zoneOpener(dns), async (zone) => {
    const claim = await readClaim(zone, domainOf(name, zone));
    if (claim.owner !== id) return undefined;
    if ((await replaceRecords(zone, claim, id, [])) === "overtaken") throw hasLiveMembers(name);
    return claim.domain;
  });
}

function hasLiveMembers(name: string): Error {
  return new Error(`Cluster "${name}" has live members, and was not deleted. Stop them first.`);
}
