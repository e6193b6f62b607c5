import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Logger } from "pino";
import { createApi } from "../api/api.js";
import type { Host } from "../api/options.js";
import { consoleAssets } from "../console/assets.js";
import type { Publisher } from "../discovery/publisher.js";
import { zoneOpener } from "../discovery/zones.js";
import { snapshotSpooler } from "../migrate/spool.js";
import type { ReplicaOptions } from "../replica/options.js";
import { Replica } from "../replica/replica.js";
import { startServer } from "../server/server.js";
import type { Config } from "./config.js";
import { holdsEtcdData } from "./directory.js";
import { DiskGuard } from "./disk-guard.js";
import { publishMembers } from "./dns.js";
import { openStorage } from "./storage.js";

export interface RunningNode {
  /** The client URLs, as bound. */
  readonly urls: string[];
  /** Drains, leaves the cluster and closes everything. */
  close(): Promise<void>;
  /** Resolves once everything is closed, with the cause if the node stopped through a fault. */
  readonly stopped: Promise<Error | undefined>;
}

/** Resolves once the node serves. `signal` gives up a start that is still under way. */
export async function startNode(config: Config, logger: Logger, signal: AbortSignal): Promise<RunningNode> {
  const openZone = config.dns && (await zoneOpener(config.dns));
  // Listening comes first, so that probes can tell a node that waits for its backend from a dead one.
  const server = await startServer(config.server, logger, config.console ? consoleAssets : undefined);
  const storage = await openStorage(config, logger, signal).catch(async (error) => {
    await server.close();
    throw error;
  });
  const disk = new DiskGuard(storage.directory, logger);
  const replica = new Replica(storage.env, replicaOptions(config, server.urls));

  let publisher: Publisher | undefined;
  let draining: Promise<void> | undefined;
  const drain = (): Promise<void> => (draining ??= server.close());
  const stopped = replica.stopped.then(async (cause) => {
    disk.stop();
    publisher?.stop();
    await drain();
    await storage.close();
    return cause;
  });
  const close = async (): Promise<void> => {
    publisher?.stop();
    await drain();
    await replica.stop();
    await stopped;
  };

  const giveUp = (): void => void replica.stop();
  signal.addEventListener("abort", giveUp);
  if (signal.aborted) giveUp();
  try {
    await replica.ready;
  } catch (error) {
    await stopped;
    throw error;
  } finally {
    signal.removeEventListener("abort", giveUp);
  }
  const host: Host = {
    place: { cluster: config.cluster, shared: storage.env.log.shared !== undefined },
    diskIsFull: () => disk.full,
    dnsFailuresTotal: () => publisher?.failuresTotal ?? 0,
    spoolSnapshot: snapshotSpooler(replica, storage.directory),
  };
  server.serve(createApi(replica, config.api, host));
  publisher = openZone && publishMembers(replica, config.cluster, openZone, logger);
  return { urls: server.urls, close, stopped };
}

function replicaOptions(config: Config, listenUrls: readonly string[]): ReplicaOptions {
  const { quotaBytes, autoCompaction, backupRetentionMs } = config.shared;
  const { advertiseClientUrls } = config.server;
  return {
    name: config.name ?? `${hostname()}-${randomBytes(4).toString("hex")}`,
    zone: config.zone,
    clientUrls: advertiseClientUrls.length > 0 ? advertiseClientUrls : listenUrls.map(reachable),
    peerUrls: config.peerUrls,
    // An import that was killed can leave an empty view beside etcd's data.
    mustExist: config.mustExist || (config.dataDir !== undefined && holdsEtcdData(config.dataDir)),
    clusterToken: config.clusterToken,
    settings: {
      backup_retention: backupRetentionMs === undefined ? null : { ms: backupRetentionMs },
      quota: quotaBytes === undefined ? null : { bytes: quotaBytes },
      auto_compaction: autoCompaction
        ? { periodic: autoCompaction.mode === "periodic", retention: autoCompaction.retention }
        : null,
    },
    requestTimeoutMs: config.requestTimeoutMs,
    maxResponseBytes: config.api.maxResponseBytes,
    checkpointEntries: config.checkpointEntries,
  };
}

/** Clients replace their endpoints with the advertised ones, and "every interface" is not an address. */
function reachable(url: string): string {
  return url.replace(/\/\/(0\.0\.0\.0|\[::\]):/, `//${hostname()}:`);
}
