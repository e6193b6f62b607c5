import type { ApiOptions } from "../api/options.js";
import type { Config } from "../node/config.js";
import { tokenOptions } from "./auth-token.js";
import { zoneAddress } from "./dns.js";
import { serverOptions } from "./server-options.js";
import type { Settings } from "./settings.js";
import { readTextFile } from "./text-file.js";
import { readFrom, UsageError } from "./usage-error.js";
import { backendUrl, goDurationMs, integer } from "./values.js";

const HOUR_MS = 3_600_000;
const SHORTEST_PROGRESS_NOTIFY_MS = 100;

/** Fills in the defaults that depend on other flags, and refuses flags that do not go together. */
export function nodeConfig(settings: Settings): Config {
  const { get } = settings;
  const backendUrl = backendUrlSource(settings);
  const isEmbedded = backendUrl === undefined;
  if (isEmbedded) refuseSeveralMembers(settings);
  const name = get("name") ?? (isEmbedded ? "default" : undefined);
  const quotaBytes = get("quota-backend-bytes");
  return {
    name,
    zone: get("zone") ?? "",
    cluster: get("cluster"),
    dataDir: get("data-dir") ?? (isEmbedded ? `${name}.etcd` : undefined),
    backendUrl,
    severalMembers: flagOfSeveralMembers(settings) !== undefined,
    mustExist: get("initial-cluster-state") === "existing",
    clusterToken: get("initial-cluster-token"),
    peerUrls: get("initial-advertise-peer-urls") ?? [],
    requestTimeoutMs: 5000 + 2 * get("election-timeout"),
    shared: {
      backupRetentionMs: get("backup-retention"),
      quotaBytes: quotaBytes === undefined ? undefined : Math.max(quotaBytes, 0),
      autoCompaction: readFrom(settings.origin("auto-compaction-retention"), () => autoCompaction(settings)),
    },
    checkpointEntries: get("checkpoint-entries"),
    dns: zoneAddress(settings),
    console: get("console") && get("enable-grpc-gateway"),
    api: apiOptions(settings),
    server: serverOptions(settings),
  };
}

function backendUrlSource({ get, origin }: Settings): Config["backendUrl"] {
  const url = get("backend");
  const path = get("backend-file");
  if (path === undefined) return url === undefined ? undefined : () => url;
  if (url !== undefined) throw new UsageError(`give only one of ${origin("backend")} and ${origin("backend-file")}`);
  const read = () => readFrom(origin("backend-file"), () => backendUrl.parse(readTextFile(path)));
  read(); // A wrong file stops the start, rather than look like a backend that is away.
  return read;
}

function flagOfSeveralMembers({ get }: Settings) {
  const members = new Set(get("initial-cluster")?.map((member) => member.split("=")[0]));
  const discovery = (["discovery", "discovery-srv", "discovery-endpoints"] as const).find((name) => get(name));
  return members.size > 1 ? "initial-cluster" : discovery;
}

/** Each of those members would start a cluster of its own, and clients would see whichever they reached. */
function refuseSeveralMembers(settings: Settings): void {
  const flag = flagOfSeveralMembers(settings);
  if (flag === undefined) return;
  throw new UsageError(
    `${settings.origin(flag)} describes a cluster of several members, but the embedded log serves only one. ` +
      "Give every member the same --backend, or run one member without that flag",
  );
}

function autoCompaction({ get }: Settings): Config["shared"]["autoCompaction"] {
  const mode = get("auto-compaction-mode");
  const text = get("auto-compaction-retention");
  if (text === undefined) return undefined;
  if (mode === "revision") return { mode, retention: integer(0).parse(text) };
  const hours = /^\d+$/.test(text) ? integer(0, 1_000_000).parse(text) : undefined;
  return { mode, retention: hours === undefined ? Math.ceil(goDurationMs(text)) : hours * HOUR_MS };
}

function apiOptions({ get, origin }: Settings): ApiOptions {
  return {
    maxRequestBytes: get("max-request-bytes"),
    maxTxnOps: get("max-txn-ops"),
    maxResponseBytes: get("max-response-bytes"),
    progressNotifyMs: Math.max(get("watch-progress-notify-interval"), SHORTEST_PROGRESS_NOTIFY_MS),
    minLeaseTtlSeconds: Math.ceil((1.5 * get("election-timeout")) / 1000),
    leaseClock: get("lease-clock"),
    bcryptCost: get("bcrypt-cost"),
    tokens: readFrom(origin("auth-token"), () => tokenOptions(get("auth-token"), get("auth-token-ttl"))),
  };
}
