// Turns two readings of a node's /metrics into one point of each chart.

export interface Reading {
  /** A load balancer may send each request to another node, and counters compare only within one. */
  readonly node: string;
  readonly atMs: number;
  /** By the series' name with its labels. */
  readonly values: ReadonlyMap<string, number>;
}

export interface Sample {
  readonly atSeconds: number;
  readonly reads: number;
  readonly writes: number;
  readonly failures: number;
  /** Null where there was no request. */
  readonly medianMs: number | null;
  readonly p99Ms: number | null;
  readonly lagEntries: number;
  readonly pending: number;
}

const READS = /^grpc_server_handled_total\{.*grpc_method="Range"/;
const WRITES = /^grpc_server_handled_total\{.*grpc_method="(Put|DeleteRange|Txn|LeaseGrant|LeaseRevoke)"/;
/** Those that are the server's fault. */
const FAILURES =
  /^grpc_server_handled_total\{.*grpc_code="(Unavailable|DeadlineExceeded|Internal|ResourceExhausted|DataLoss)"/;
const LATENCY_BUCKET = /^raftless_request_duration_seconds_bucket\{le="(.+)"/;

export function parseMetrics(text: string, atMs: number): Reading {
  const values = new Map(
    [...text.matchAll(/^([^#\s].*) (\S+)$/gm)].map(([, series = "", value]) => [series, Number(value)]),
  );
  return { node: /server_id="(\w+)"/.exec(text)?.[1] ?? "", atMs, values };
}

export function sampleBetween(before: Reading, now: Reading): Sample {
  // A counter starts again when its node does.
  const growthOf = (series: string): number =>
    Math.max(0, (now.values.get(series) ?? 0) - (before.values.get(series) ?? 0));
  const named = (pattern: RegExp): string[] => [...now.values.keys()].filter((series) => pattern.test(series));
  const rate = (pattern: RegExp): number =>
    (1000 * named(pattern).reduce((sum, series) => sum + growthOf(series), 0)) / (now.atMs - before.atMs);
  const buckets = named(LATENCY_BUCKET).map((series) => ({
    upToMs: 1000 * Number(LATENCY_BUCKET.exec(series)?.[1]),
    calls: growthOf(series),
  }));
  return {
    atSeconds: now.atMs / 1000,
    reads: rate(READS),
    writes: rate(WRITES),
    failures: rate(FAILURES),
    medianMs: quantile(buckets, 0.5),
    p99Ms: quantile(buckets, 0.99),
    lagEntries: now.values.get("raftless_apply_lag_entries") ?? 0,
    pending: now.values.get("etcd_server_proposals_pending") ?? 0,
  };
}

/** As Prometheus does it. Each bucket holds those before it, and the last has no bound. */
function quantile(buckets: readonly { upToMs: number; calls: number }[], share: number): number | null {
  const rank = share * (buckets.at(-1)?.calls ?? 0);
  const index = buckets.findIndex(({ calls }) => calls >= rank);
  const [below = { upToMs: 0, calls: 0 }, bucket] = [buckets[index - 1], buckets[index]];
  if (!bucket || rank === 0) return null;
  if (index === buckets.length - 1) return below.upToMs;
  return below.upToMs + ((bucket.upToMs - below.upToMs) * (rank - below.calls)) / (bucket.calls - below.calls);
}
