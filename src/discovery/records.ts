// The records that a cluster's members call for.
import { isIP, isIPv4 } from "node:net";
import { isLabel, keyOf, type RecordKey, type RecordSet, shortestIpv6 } from "./zone.js";

export const TTL_SECONDS = 10;
/** Clients need only a few. BIND takes 100 records in a set, and Route 53 takes 32,000 characters in a batch. */
export const MAX_MEMBERS = 32;

const SERVICES = ["_etcd-client", "_etcd", "_etcd-server"];
const ALL_HOSTS = "etcd-server";
const DEFAULT_PORTS: Record<string, string> = { "http:": "80", "https:": "443" };

export interface Member {
  /** In hex. */
  readonly id: string;
  readonly name: string;
  readonly clientUrls: readonly string[];
}

/** The addresses of a host name. Rejects if it has none. */
export type Resolve = (host: string) => Promise<string[]>;

export interface Wanted {
  readonly sets: RecordSet[];
  /** Names that could not be resolved. What depends on them is left out. */
  readonly unresolved: string[];
}

export async function wantedRecords(domain: string, members: readonly Member[], resolve: Resolve): Promise<Wanted> {
  const sets = new Map<string, RecordSet>();
  const unresolved: string[] = [];
  const add = (key: RecordKey, value: string): void => {
    const values = [...new Set([...(sets.get(keyOf(key))?.values ?? []), value])].sort();
    sets.set(keyOf(key), { ...key, ttlSeconds: TTL_SECONDS, values });
  };
  const addHost = (name: string, addresses: readonly string[]): void => {
    for (const address of addresses) {
      if (isIPv4(address)) add({ name, type: "A" }, address);
      else add({ name, type: "AAAA" }, shortestIpv6(address));
    }
  };
  const lookUp = (host: string): Promise<string[]> =>
    resolve(host).catch(() => {
      unresolved.push(host);
      return [];
    });

  for (const member of members.slice(0, MAX_MEMBERS)) {
    const urls = member.clientUrls
      .filter((url) => /^https?:/.test(url) && URL.canParse(url))
      .map((url) => new URL(url));
    const hosts = [...new Set(urls.map(hostOf))];
    const literals = hosts.filter((host) => isIP(host));
    const addresses = literals.length > 0 ? literals : (await Promise.all(hosts.map(lookUp))).flat();
    addHost(`${ALL_HOSTS}.${domain}`, addresses);

    for (const url of urls) {
      const secure = url.protocol === "https:";
      // A client checks the certificate against the target, so under TLS a member's own name is kept.
      const certified = secure ? urls.find((each) => each.protocol === url.protocol && isFullName(each)) : undefined;
      const target = certified ? hostOf(certified) : `${labelOf(member)}.${domain}`;
      if (!certified && addresses.length === 0) continue;
      if (!certified || (literals.length > 0 && target.endsWith(`.${domain}`))) addHost(target, addresses);
      for (const service of SERVICES) {
        const name = `${service}${secure ? "-ssl" : ""}._tcp.${domain}`;
        add({ name, type: "SRV" }, `0 0 ${url.port || DEFAULT_PORTS[url.protocol]} ${target}.`);
      }
    }
  }
  return { sets: [...sets.values()], unresolved };
}

function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$|\.$/g, "");
}

function isFullName(url: URL): boolean {
  return hostOf(url).includes(".") && !isIP(hostOf(url));
}

function labelOf({ name, id }: Member): string {
  if (isLabel(name) && name !== ALL_HOSTS) return name;
  const words =
    name
      .toLowerCase()
      .slice(0, 40)
      .match(/[a-z\d]+/g) ?? [];
  return [...words, id].join("-");
}
