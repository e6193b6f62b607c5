import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from "prom-client";
import { type Api, ETCD_CLUSTER_VERSION, ETCD_VERSION, type Measure, type Stats } from "../../api/contract.js";
import { idInHex } from "../../protocol/integers.js";

type Table = Record<string, readonly [figure: keyof Stats, help: string]>;

// Names and types are etcd's wherever the meaning holds, even where it calls a gauge `_total`.
const GAUGES: Table = {
  etcd_server_has_leader: ["hasLeader", "1 while this node can reach the backend."],
  etcd_server_is_leader: ["isLeader", "1 if this node is the one named leader."],
  etcd_server_proposals_committed_total: ["headPosition", "The newest log position that this node knows of."],
  etcd_server_proposals_applied_total: ["appliedPosition", "The log position that this node has applied."],
  etcd_server_proposals_pending: ["proposalsPending", "Commands that wait to be appended or applied."],
  etcd_server_quota_backend_bytes: ["quotaBytes", "The size quota; +Inf if there is none."],
  etcd_mvcc_db_total_size_in_bytes: ["sizeBytes", "Size of the view."],
  etcd_mvcc_db_total_size_in_use_in_bytes: ["sizeInUseBytes", "Size of the view, less its free pages."],
  etcd_debugging_mvcc_current_revision: ["revision", "The current revision."],
  etcd_debugging_mvcc_compact_revision: ["compactRevision", "The revision of the last compaction."],
  etcd_debugging_mvcc_keys_total: ["keys", "Keys."],
  etcd_debugging_mvcc_watcher_total: ["watchers", "Watchers on this node."],
  etcd_debugging_mvcc_slow_watcher_total: ["slowWatchers", "Watchers that are catching up from history."],
  raftless_zones: ["zones", "Zones that the members report."],
  raftless_alarms: ["alarms", "NOSPACE and CORRUPT alarms that are raised."],
  raftless_disk_full: ["diskIsFull", "1 while this node refuses writes because its disk is nearly full."],
  raftless_members: ["members", "Members of the cluster."],
  raftless_leases: ["leases", "Leases."],
  raftless_lease_expiry_lag_seconds: ["expiryLagSeconds", "How long the most overdue lease has awaited removal."],
  raftless_checkpoint_position: ["checkpointPosition", "The log position of the newest checkpoint, or 0."],
};

const COUNTERS: Table = {
  etcd_server_leader_changes_seen_total: ["leaderChangesTotal", "Changes of the member named leader."],
  etcd_server_proposals_failed_total: ["proposalsFailedTotal", "Commands that were not confirmed as appended."],
  etcd_mvcc_range_total: ["rangesTotal", "Ranges."],
  etcd_mvcc_put_total: ["putsTotal", "Puts."],
  etcd_mvcc_delete_total: ["deletesTotal", "Deletes."],
  etcd_mvcc_txn_total: ["txnsTotal", "Transactions."],
  raftless_backend_errors_total: ["backendErrorsTotal", "Requests to the backend that failed."],
  raftless_history_losses_total: ["historyLossesTotal", "Times that the backend was found to have lost history."],
  raftless_dns_failures_total: ["dnsFailuresTotal", "Times that this node could not bring the DNS records up to date."],
  raftless_view_rebuilds_total: ["viewRebuildsTotal", "Times that this node set its view aside and rebuilt it."],
};

// etcd's buckets, 1 ms to 8 s, and two below them.
export const LATENCY_BUCKETS = exponentialBuckets(0.00025, 2, 16);

const HISTOGRAMS: Record<Measure, readonly [name: string, buckets: number[], help: string]> = {
  appendSeconds: ["etcd_disk_wal_fsync_duration_seconds", LATENCY_BUCKETS, "Time for a durable append to the log."],
  viewCommitSeconds: ["etcd_disk_backend_commit_duration_seconds", LATENCY_BUCKETS, "Time to commit the view."],
  readSeconds: ["raftless_backend_read_duration_seconds", LATENCY_BUCKETS, "Time for a read of the log."],
  checkpointSeconds: [
    "raftless_checkpoint_duration_seconds",
    exponentialBuckets(0.125, 2, 14),
    "Time to make a checkpoint.",
  ],
  batchCommands: ["raftless_batch_commands", exponentialBuckets(1, 2, 13), "Commands in each appended entry."],
  batchBytes: ["raftless_batch_bytes", exponentialBuckets(64, 4, 10), "Size of each appended entry."],
};

/** Registers the metrics of the node itself, and returns what brings them up to date. */
export function registerNodeMetrics(registry: Registry, api: Api): () => void {
  const registers = [registry];
  const histograms = new Map(
    Object.entries(HISTOGRAMS).map(([measure, [name, buckets, help]]) => [
      measure,
      new Histogram({ name, help, buckets, registers }),
    ]),
  );
  api.observe((measure, value) => histograms.get(measure)?.observe(value));

  let stats: Stats;
  for (const [name, [figure, help]] of Object.entries(GAUGES)) {
    const gauge: Gauge = new Gauge({ name, help, registers, collect: () => gauge.set(Number(stats[figure])) });
  }
  for (const [name, [figure, help]] of Object.entries(COUNTERS)) {
    const collect = (): void => {
      counter.reset();
      counter.inc(Number(stats[figure]));
    };
    const counter: Counter = new Counter({ name, help, registers, collect });
  }
  const label = (name: string, labelName: string, help: string, text: () => string): void => {
    const collect = (): void => {
      gauge.reset();
      gauge.set({ [labelName]: text() }, 1);
    };
    const gauge: Gauge = new Gauge({ name, help, labelNames: [labelName], registers, collect });
  };
  label("etcd_server_id", "server_id", "This member's ID.", () => idInHex(stats.memberId));
  label("raftless_cluster_id", "cluster_id", "The cluster's ID.", () => idInHex(stats.clusterId));
  label("etcd_server_version", "server_version", "The etcd release whose API is served.", () => ETCD_VERSION);
  label("etcd_cluster_version", "cluster_version", "Its minor version.", () =>
    ETCD_CLUSTER_VERSION.replace(/\.0$/, ""),
  );
  const lag: Gauge = new Gauge({
    name: "raftless_apply_lag_entries",
    help: "Log entries that this node knows of and has not applied.",
    registers,
    collect: () => lag.set(Math.max(0, stats.headPosition - stats.appliedPosition)),
  });

  return () => {
    stats = api.stats();
  };
}
