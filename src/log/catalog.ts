// What an operator's commands need of a backend, beyond the log of one cluster. A plug-in may leave it out.
import type { Position } from "./contract.js";

export interface Catalog {
  /** Every cluster, in any order. */
  list(): Promise<Listing[]>;

  /**
   * Deletes all of a cluster, unless its log no longer ends at `head`, in which case it gives false.
   * If it is cut short, no node can use what is left, and a second call finishes the job.
   */
  delete(cluster: string, head: Position): Promise<boolean>;

  /** The backend's clock, in milliseconds since 1970. */
  nowMs(): Promise<number>;

  /** Judges the settings that opening a log lets pass, but on which durability or secrecy may depend. */
  inspect(): Promise<Finding[]>;

  close(): Promise<void>;
}

export interface Listing {
  readonly name: string;
  /** 0 for an empty log. */
  readonly head: Position;
  /** When the last entry was appended, on the backend's clock, or 0. */
  readonly lastWriteMs: number;
  readonly heartbeatMs: number;
}

export interface Finding {
  /** A word or two in lower case, joined by a hyphen. Operators name it in `doctor --accept`. */
  readonly check: string;
  /** `broken` if the setting breaks a promise, and `warning` if it may. */
  readonly level: "ok" | "warning" | "broken";
  readonly message: string;
  readonly remedy?: string;
}

export const ok = (check: string, message: string): Finding => ({ check, level: "ok", message });

export function warning(check: string, message: string, remedy: string): Finding {
  return { check, level: "warning", message, remedy };
}

export function broken(check: string, message: string, remedy: string): Finding {
  return { check, level: "broken", message, remedy };
}

/** The finding about the way to the backend. */
export function transportFinding(transport: "local" | "verified" | "unverified", remedy: string): Finding {
  const check = "backend-tls";
  if (transport === "local") return ok(check, "the backend is on this machine");
  if (transport === "verified") return ok(check, "the backend is reached over verified TLS");
  return broken(check, "anyone on the way to the backend can read and change the cluster's data", remedy);
}
