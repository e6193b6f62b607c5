import type { Logger } from "pino";
import { type Place, withCluster } from "../migrate/source.js";
import type { Overview } from "../protocol/generated/messages.js";
import { overviewOf } from "../store/overview.js";
import { describeSeal } from "../store/seals.js";

/** Reads a cluster from its shared backend, which takes as long as starting an ephemeral node. */
export function readOverview(place: Place, logger: Logger): Promise<Overview> {
  return withCluster(place, logger, "refuse", async ({ onlooker }) => {
    const { seal } = (await onlooker.catchUp()).cluster;
    if (seal) throw new Error(describeSeal(seal));
    // Members are dropped by other members, so the last ones to die are still listed.
    const alive = await onlooker.hearsMembers();
    const overview = overviewOf(await onlooker.catchUp(), { cluster: place.cluster, shared: true, current: true });
    return alive ? overview : { ...overview, members: [] };
  });
}
