import type { Logger } from "pino";
import { Publisher } from "../discovery/publisher.js";
import type { Zone } from "../discovery/zone.js";
import { idInHex } from "../protocol/integers.js";
import type { Replica } from "../replica/replica.js";
import { systemRuntime } from "../replica/runtime.js";

/** Starts publishing the members of a replica that is ready. */
export function publishMembers(
  replica: Replica,
  name: string,
  openZone: () => Promise<Zone>,
  logger: Logger,
): Publisher {
  const state = () => {
    const { clusterId, cluster, members } = replica.store;
    return {
      id: idInHex(clusterId),
      members: members.live.map((seat) => ({ id: idInHex(seat.id), name: seat.name, clientUrls: seat.client_urls })),
      leading: cluster.leader === replica.memberId,
    };
  };
  return new Publisher({ name, state, catchUp: async () => replica.barrier() }, openZone, systemRuntime, logger);
}
