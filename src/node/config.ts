import type { ApiOptions } from "../api/options.js";
import type { ZoneAddress } from "../discovery/zone.js";
import type { ServerOptions } from "../server/options.js";

/** Everything that a node is told, with defaults filled in and already validated. */
export interface Config {
  /** Undefined only on a shared backend, where the node then makes up one of its own. */
  readonly name: string | undefined;
  readonly zone: string;
  readonly cluster: string;
  /** Undefined only on a shared backend, where it makes the node ephemeral. */
  readonly dataDir: string | undefined;
  /** Gives the shared backend's URL, read afresh where it comes from a file. Undefined is the embedded log. */
  readonly backendUrl: (() => string) | undefined;
  /** Whether the flags describe a cluster of several members. */
  readonly severalMembers?: boolean;
  /** `--initial-cluster-state existing`. */
  readonly mustExist: boolean;
  /** Undefined if none was given. */
  readonly clusterToken: string | undefined;
  /** Only ever reported in the member list. May be empty. */
  readonly peerUrls: readonly string[];
  readonly requestTimeoutMs: number;
  /** Settings that all nodes share. One that was not given is undefined, and leaves the cluster's as it is. */
  readonly shared: {
    /** How far back `restore` can go, on a shared backend. */
    readonly backupRetentionMs?: number | undefined;
    /** 0 is no quota. */
    readonly quotaBytes: number | undefined;
    /** Milliseconds for `periodic` and revisions for `revision`. A retention of 0 is off. */
    readonly autoCompaction: { readonly mode: "periodic" | "revision"; readonly retention: number } | undefined;
  };
  /** A shared log gets a checkpoint at least once in this many entries. */
  readonly checkpointEntries: number;
  /** Where the members are published, if anywhere. */
  readonly dns: ZoneAddress | undefined;
  readonly console: boolean;
  readonly api: ApiOptions;
  /** Empty `advertiseClientUrls` are filled in from the listeners. */
  readonly server: ServerOptions;
}
