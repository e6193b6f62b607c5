// What the doors (gRPC, the JSON gateway, health and metrics) see of a node.
import type { RpcError } from "../protocol/errors.js";
import type { methods } from "../protocol/generated/messages.js";
import type { Pieces } from "../protocol/pieces.js";
import type { Measure } from "../replica/options.js";

export type { Measure, Pieces };

export type MethodName = keyof typeof methods;

/** The etcd release whose behaviour we offer. Clients parse it strictly, so it takes no suffix. */
export const ETCD_VERSION = "3.7.1";
export const ETCD_CLUSTER_VERSION = "3.7.0";

export interface Call {
  /** The value of a request metadata field, by its lower-case name. */
  metadata(name: string): string | undefined;
  /** The Common Name of a verified client certificate, where that may name the user. */
  readonly commonName: string | undefined;
  /** Aborts when the client goes away or its deadline passes. Few handlers read it, so make it on first use. */
  readonly signal: AbortSignal;
}

/** The server's half of a stream. After its end, or `Inbound.closed`, these do nothing. */
export interface Outbound {
  /** Always takes the message. False asks the caller to hold further ones until `Inbound.drained`. */
  send(message: Pieces): boolean;
  end(error?: RpcError): void;
}

/** The client's half of a stream. The door stops reading requests while the client is not reading replies. */
export interface Inbound {
  /** If it returns a promise, the door delivers nothing more, the half-close included, until that resolves. */
  message(request: Buffer): undefined | Promise<void>;
  halfClosed(): void;
  drained(): void;
  /** Called exactly once, however the stream ended. */
  closed(): void;
}

/**
 * Handlers take and return encoded messages, and refuse by throwing or rejecting with an `RpcError`; on a
 * stream that ends it. A door reports any other exception to the log, and to the client as Internal.
 */
export type Handler =
  | { readonly kind: "unary"; readonly handle: (request: Buffer, call: Call) => Pieces | Promise<Pieces> }
  | { readonly kind: "stream"; readonly open: (out: Outbound, call: Call) => Inbound };

export interface Api {
  /** A method that is missing here is Unimplemented. */
  readonly handlers: { readonly [Name in MethodName]?: Handler };
  readonly probes: Probes;
  stats(): Stats;
  /** Sets the receiver of the figures that belong in histograms. */
  observe(observer: (measure: Measure, value: number) => void): void;
  /** Ends every stream, and every call that waits for a lock, with Unavailable, so that clients move on. */
  drain(): void;
}

/** What the health endpoints are made of. None needs credentials. */
export interface Probes {
  hasLeader(): boolean;
  authEnabled(): boolean;
  alarms(): readonly ("NOSPACE" | "CORRUPT")[];
  /** Throws if the local view cannot be read. Never depends on the backend. */
  serializableRead(): void;
  /** Rejects, within the request timeout, if the node cannot serve a linearizable read. */
  linearizableRead(): Promise<void>;
  /** The members that this node knows, without asking the backend. */
  members(): readonly { id: bigint; name: string; peerURLs: readonly string[]; clientURLs: readonly string[] }[];
}

/** Cheap to take: nothing here scans. Totals count from the start of the process. */
export interface Stats {
  readonly memberId: bigint;
  readonly clusterId: bigint;
  readonly hasLeader: boolean;
  readonly isLeader: boolean;
  readonly leaderChangesTotal: number;
  readonly members: number;
  readonly zones: number;
  readonly alarms: number;
  readonly diskIsFull: boolean;
  readonly dnsFailuresTotal: number;

  readonly headPosition: number;
  readonly appliedPosition: number;
  readonly proposalsPending: number;
  readonly proposalsFailedTotal: number;
  readonly backendErrorsTotal: number;
  readonly historyLossesTotal: number;
  readonly viewRebuildsTotal: number;
  /** The position of the newest published checkpoint, or 0. */
  readonly checkpointPosition: number;

  readonly revision: number;
  readonly compactRevision: number;
  readonly keys: number;
  readonly leases: number;
  /** How long the most overdue lease has been waiting to be removed. */
  readonly expiryLagSeconds: number;
  readonly sizeBytes: number;
  readonly sizeInUseBytes: number;
  /** Infinity where no quota is set. */
  readonly quotaBytes: number;

  readonly rangesTotal: number;
  readonly putsTotal: number;
  readonly deletesTotal: number;
  readonly txnsTotal: number;
  readonly watchers: number;
  readonly slowWatchers: number;
}
