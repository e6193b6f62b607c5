import { parseKeyFile } from "../discovery/rfc2136/key-file.js";
import { isLabel, type TsigKey, type ZoneAddress } from "../discovery/zone.js";
import { isLoopback } from "../log/loopback.js";
import type { Settings } from "./settings.js";
import { readTextFile } from "./text-file.js";
import { readFrom, UsageError } from "./usage-error.js";

const DNS_PORT = 53;
/** A name holds 253 characters, and the longest label below the cluster's takes 64 of them. */
const MAX_DOMAIN_LENGTH = 189;

/** Where the cluster's records go, if anywhere. */
export function zoneAddress({ get, origin }: Settings): ZoneAddress | undefined {
  const [text, keyFile, cluster] = [get("dns"), get("dns-key-file"), get("cluster")];
  const url = text !== undefined && URL.canParse(text) ? new URL(text) : undefined;
  const isRfc2136 = url?.protocol === "rfc2136:";
  if (keyFile && !isRfc2136) throw new UsageError(`${origin("dns-key-file")} goes with --dns rfc2136://SERVER/ZONE`);
  if (text === undefined) return undefined;
  // The text is not quoted, in case somebody has put a secret in it.
  const malformed = new UsageError(`${origin("dns")}: expected route53://ZONE or rfc2136://SERVER[:PORT]/ZONE`);
  if (!url?.hostname || url.username || url.password) throw malformed;
  const zone = (isRfc2136 ? url.pathname.slice(1) : url.host + url.pathname).replace(/\.?\/?$/, "");
  if (!zone.toLowerCase().split(".").every(isLabel)) throw malformed;
  if (!isLabel(cluster.toLowerCase()) || `${cluster}.${zone}`.length > MAX_DOMAIN_LENGTH) {
    throw new UsageError(
      `with ${origin("dns")}, a cluster's name must be up to 63 letters, digits and hyphens, and ${MAX_DOMAIN_LENGTH} characters with the zone's`,
    );
  }
  if (url.protocol === "route53:")
    return { kind: "route53", zone, endpoint: readFrom(origin("dns"), () => endpointOf(url)) };
  if (!isRfc2136 || url.search) throw malformed;
  if (!keyFile) throw new UsageError(`${origin("dns")} needs --dns-key-file, with the key that tsig-keygen writes`);
  const key = (): TsigKey => readFrom(origin("dns-key-file"), () => parseKeyFile(readTextFile(keyFile)));
  key(); // A wrong file stops the start, rather than look like a server that is away.
  return { kind: "rfc2136", zone, host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || DNS_PORT), key };
}

function endpointOf({ searchParams }: URL): string | undefined {
  if ([...searchParams.keys()].some((name) => name !== "endpoint")) throw new Error("the only parameter is endpoint");
  const endpoint = searchParams.get("endpoint");
  if (endpoint === null) return undefined;
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url.hostname))) return endpoint;
  throw new Error("the endpoint must be an https URL, or an http URL on this machine");
}
