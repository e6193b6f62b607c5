import type { FileHandle } from "node:fs/promises";

export interface ApiOptions {
  readonly maxRequestBytes: number;
  readonly maxTxnOps: number;
  /** A reply that would be larger is refused. */
  readonly maxResponseBytes: number;
  readonly progressNotifyMs: number;
  readonly minLeaseTtlSeconds: number;
  readonly leaseClock: "service" | "wall";
  readonly bcryptCost: number;
  readonly tokens: TokenOptions;
}

export type TokenOptions =
  /** Signed with the cluster's own key. A token lapses after `ttlSeconds` without use. */
  | { readonly kind: "simple"; readonly ttlSeconds: number }
  /** Keys are PEM text, or the secret itself for the HS methods. Without a private key nobody can log in here. */
  | {
      readonly kind: "jwt";
      readonly ttlSeconds: number;
      readonly signMethod: string;
      readonly privateKey: Buffer | undefined;
      readonly publicKey: Buffer | undefined;
    };

/** A file without a name. */
export interface Spooled {
  readonly file: FileHandle;
  discard(): void;
}

/** What the services need of the node that they run on. */
export interface Host {
  /** The cluster's name, and whether its log is shared. */
  readonly place: { readonly cluster: string; readonly shared: boolean };
  readonly diskIsFull: () => boolean;
  readonly dnsFailuresTotal: () => number;
  /** Writes etcd's snapshot of the view to a file, which the caller must discard. */
  readonly spoolSnapshot: (signal: AbortSignal) => Promise<Spooled>;
}
