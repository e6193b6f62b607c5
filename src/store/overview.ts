import type { Overview } from "../protocol/generated/messages.js";
import { idInHex } from "../protocol/integers.js";
import { alarmName } from "./alarms.js";
import type { Store } from "./store.js";

/** Two heartbeats, and the one that may be on its way. */
const SILENT_AFTER_BEATS = 3;

/** The cluster as one view has it. Nothing here scans. */
export function overviewOf(store: Store, reader: Pick<Overview, "cluster" | "shared" | "current">): Overview {
  const { progress, cluster, members, space, timing } = store;
  space.measure();
  return {
    ...reader,
    cluster_id: idInHex(store.clusterId),
    members: members.live
      .map((seat) => ({
        id: idInHex(seat.id),
        name: seat.name,
        zone: seat.zone,
        client_urls: seat.client_urls,
        leader: seat.id === cluster.leader,
        lag_entries: members.lagOf(seat),
        silent: progress.service_clock_ms - seat.heard_ms > SILENT_AFTER_BEATS * timing.heartbeatMs,
      }))
      .sort((a, b) => a.zone.localeCompare(b.zone) || a.name.localeCompare(b.name)),
    revision: progress.revision,
    compact_revision: Math.max(0, progress.compact_revision),
    keys: progress.keys,
    leases: progress.leases,
    size_bytes: space.sizeBytes,
    size_in_use_bytes: space.inUseBytes,
    quota_bytes: cluster.settings?.quota?.bytes ?? 0,
    alarms: [...new Set(cluster.alarms.map(alarmName))],
    jumped_to_revision: store.jumpedRecently ? cluster.jump_revision : 0,
    auth_enabled: store.accounts.state.enabled,
    wall_clock_ms: progress.wall_clock_ms,
  };
}
