import type { Catalog, Finding, Listing } from "../catalog.js";
import { Chain } from "./chain.js";
import { clusterIn, folderOf, SUBFOLDERS } from "./folders.js";
import { mapInGroups, Requests } from "./requests.js";
import { isCondemned, ROOT_NAME, Root } from "./root.js";
import type { ItemStore } from "./store.js";

const CLUSTERS_AT_ONCE = 8;
/** Above every name. */
const END = "~";

/** A store that can be searched for clusters. */
export interface SearchableStore extends ItemStore {
  /** The folders without a slash that may hold an item of this name. It may be slow, and must end by itself. */
  foldersWith(name: string): Promise<string[]>;
}

/** The catalog of a store that holds conditional logs. It closes the store. */
export function conditionalCatalog(store: SearchableStore, findings: Finding[] = []): Catalog {
  const requests = new Requests(store);

  async function describe(folder: string): Promise<Listing | undefined> {
    const root = new Root(requests, folder);
    if (!(await root.exists())) return undefined;
    const state = await root.read();
    const chain = new Chain(requests, folder);
    const head = isCondemned(state) ? 0 : (await chain.findRecent(state.floor)).position;
    const lastWriteMs = (await chain.get(head))?.timeMs ?? 0;
    return { name: clusterIn(folder), head, lastWriteMs, heartbeatMs: state.heartbeatMs };
  }

  return {
    async list() {
      const found = await mapInGroups(await store.foldersWith(ROOT_NAME), CLUSTERS_AT_ONCE, describe);
      return found.filter((listing) => listing !== undefined);
    },
    async delete(cluster, head) {
      const folder = folderOf(cluster);
      const listing = await describe(folder);
      if (listing?.head !== head) return listing === undefined;
      // The root says that the cluster exists, so it is the first to tell nodes off and the last to go.
      await new Root(requests, folder).condemn();
      for (const part of Object.values(SUBFOLDERS)) await requests.deleteBetween(`${folder}/${part}`, "", END);
      await requests.delete({ folder, name: ROOT_NAME });
      return true;
    },
    nowMs: async () => store.nowMs?.() ?? Date.now(),
    inspect: async () => findings,
    close: () => requests.close(),
  };
}
