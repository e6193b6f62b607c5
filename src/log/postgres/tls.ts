// What libpq's sslmode means, in Node's terms.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type ConnectionOptions, createSecureContext, type SecureContext } from "node:tls";
import { BackendRefusal } from "../contract.js";
import { isLoopback } from "../loopback.js";
import type { Parameters, Target } from "./url.js";

export type Transport = ConnectionOptions | false;

/** The ways to connect to `host`, in the order in which to try them. */
export function transportsFor(host: string, parameters: Parameters): Transport[] {
  const mode = parameters.sslmode ?? defaultMode(host, parameters);
  if (mode === "disable" || host.startsWith("/")) return [false];
  const systemRoots = parameters.sslrootcert === "system";
  const ca = systemRoots ? undefined : readPem(parameters, "sslrootcert", "root.crt");
  if (systemRoots && mode !== "verify-full") {
    throw new BackendRefusal("sslrootcert=system needs sslmode=verify-full");
  }
  if (mode === "verify-ca" && !ca) {
    throw new BackendRefusal("sslmode=verify-ca needs sslrootcert, the file with the database's CA certificate");
  }
  const secureContext = contextFor(parameters, ca);
  if (mode === "verify-full") return [{ secureContext, rejectUnauthorized: true }];
  // As in libpq, a root certificate is used whenever there is one.
  const tls = { secureContext, rejectUnauthorized: ca !== undefined, checkServerIdentity: () => undefined };
  if (mode === "allow") return [false, tls];
  return mode === "prefer" ? [tls, false] : [tls];
}

/** How well the least protected of a URL's hosts is protected. */
export function protectionOf({ addresses, parameters }: Target): "local" | "verified" | "unverified" {
  const remote = addresses.filter(({ host }) => !host.startsWith("/") && !isLoopback(host));
  if (remote.length === 0) return "local";
  const transports = remote.flatMap(({ host }) => transportsFor(host, parameters));
  return transports.every((tls) => tls !== false && tls.rejectUnauthorized) ? "verified" : "unverified";
}

/** libpq's default lets anyone on the path read and change the cluster's data, so it is kept for this machine only. */
function defaultMode(host: string, { sslrootcert }: Parameters): "prefer" | "verify-full" {
  return isLoopback(host) && sslrootcert !== "system" ? "prefer" : "verify-full";
}

function contextFor(parameters: Parameters, ca: Buffer | undefined): SecureContext {
  const crl = readPem(parameters, "sslcrl", "root.crl");
  const cert = readPem(parameters, "sslcert", "postgresql.crt");
  const key = cert && readPem(parameters, "sslkey", "postgresql.key");
  try {
    return createSecureContext({ ca, crl, cert, key, passphrase: parameters.sslpassword });
  } catch (error) {
    throw new BackendRefusal(`cannot use the backend's sslcert, sslkey or sslcrl: ${(error as Error).message}`);
  }
}

function readPem(parameters: Parameters, name: keyof Parameters, defaultFile: string): Buffer | undefined {
  const path = parameters[name] ?? join(homedir(), ".postgresql", defaultFile);
  if (parameters[name] === undefined && !existsSync(path)) return undefined;
  try {
    return readFileSync(path);
  } catch (error) {
    throw new BackendRefusal(`cannot read the backend's ${name}: ${(error as NodeJS.ErrnoException).code}`);
  }
}
