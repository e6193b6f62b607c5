import { setMaxListeners } from "node:events";
import { codecs } from "../protocol/codec.js";
import { errors } from "../protocol/errors.js";
import { AlarmType } from "../protocol/generated/messages.js";
import type { Replica } from "../replica/replica.js";
import { authHandlers } from "./auth/service.js";
import { Tokens } from "./auth/tokens.js";
import { Calls } from "./calls.js";
import { clusterHandlers } from "./cluster.js";
import type { Api, Probes, Stats } from "./contract.js";
import { Core } from "./core.js";
import { kvHandlers } from "./kv.js";
import { leaseHandlers } from "./lease.js";
import { maintenanceHandlers } from "./maintenance.js";
import type { ApiOptions, Host } from "./options.js";
import { recipeHandlers } from "./recipes/services.js";
import { snapshotHandler } from "./snapshot.js";
import { Hub } from "./watch/hub.js";
import { WatchStream } from "./watch/stream.js";

const PROBED_KEY = Buffer.from("health");

/** etcd's services over a replica that is ready. */
export function createApi(replica: Replica, options: ApiOptions, host: Host): Api {
  const core = new Core(replica, options, host.diskIsFull);
  const tokens = new Tokens(core);
  const calls = new Calls(core, tokens);
  const hub = new Hub(core);
  const draining = new AbortController();
  setMaxListeners(0, draining.signal);
  replica.listener = {
    applied() {
      tokens.noteApplied();
      hub.applied();
    },
    rebuilt: () => hub.rebuilt(),
    sealed: () => calls.endStreams(errors.sealed),
    leaderLost: () => calls.endStreamsThatNeedLeader(),
  };

  return {
    handlers: {
      ...kvHandlers(core, calls),
      "Watch.Watch": calls.stream(codecs.WatchRequest, (out) => new WatchStream(core, hub, out)),
      ...leaseHandlers(core, calls),
      ...clusterHandlers(core, calls),
      ...maintenanceHandlers(core, calls, host),
      "Maintenance.Snapshot": snapshotHandler(core, calls, host),
      ...authHandlers(core, calls, tokens),
      ...recipeHandlers(core, calls, hub, draining.signal),
    },
    probes: probesOf(core),
    stats: () => statsOf(core, hub, host),
    observe: (observer) => replica.observe(observer),
    drain() {
      draining.abort(errors.stopped);
      calls.endStreams(errors.stopped);
    },
  };
}

function probesOf(core: Core): Probes {
  const { replica } = core;
  return {
    hasLeader: () => replica.hasLeader,
    authEnabled: () => replica.store.accounts.state.enabled,
    alarms: () =>
      (["NOSPACE", "CORRUPT"] as const).filter((name) => replica.store.alarms.list(AlarmType[name]).length > 0),
    serializableRead() {
      // A node that is rebuilding its view is alive, and a restart would only set it back.
      if (replica.serving) replica.store.keys.reader.numbersOf(PROBED_KEY);
    },
    linearizableRead: async () =>
      replica.barrier()?.catch((error) => {
        throw core.refusalFor(error);
      }),
    members: () => replica.store.members.list().map(({ ID, ...member }) => ({ id: ID, ...member })),
  };
}

function statsOf({ replica, totals }: Core, hub: Hub, host: Host): Stats {
  const { progress, cluster, space, members, checkpoints, leases, clusterId } = replica.store;
  return {
    ...replica.stats,
    ...totals,
    ...hub.counts,
    memberId: replica.memberId,
    clusterId,
    hasLeader: replica.hasLeader,
    isLeader: replica.hasLeader && cluster.leader === replica.memberId,
    members: members.live.length,
    zones: new Set(members.live.map(({ zone }) => zone).filter(Boolean)).size,
    alarms: cluster.alarms.length,
    diskIsFull: host.diskIsFull(),
    dnsFailuresTotal: host.dnsFailuresTotal(),
    appliedPosition: progress.position,
    checkpointPosition: checkpoints.published.at(-1)?.position ?? 0,
    revision: progress.revision,
    compactRevision: progress.compact_revision,
    keys: progress.keys,
    leases: progress.leases,
    expiryLagSeconds: replica.serving ? Math.max(0, leases.overdueMs()) / 1000 : 0,
    sizeBytes: space.sizeBytes,
    sizeInUseBytes: space.inUseBytes,
    quotaBytes: cluster.settings?.quota?.bytes || Number.POSITIVE_INFINITY,
  };
}
