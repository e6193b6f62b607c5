// One TXT set says whose records these are, and which. Every change depends on that set and rewrites it, so of two
// nodes that race one loses, and a record that is not listed is never touched.
//
//   _raftless.prod.example.com  TXT  "raftless cluster=3f9a51c07be2d844 serial=7"
//                               TXT  "raftless owns SRV _etcd-client._tcp"
import { TTL_SECONDS } from "./records.js";
import { type Change, createdBy, keyOf, RECORD_TYPES, type RecordKey, type RecordSet, type Zone } from "./zone.js";

const CLAIM = /^raftless cluster=([\da-f]+) serial=(\d+)$/;
const OWNS = new RegExp(`^raftless owns (${RECORD_TYPES.join("|")}) (\\S+)$`);

/** A domain's records, as far as any cluster has claimed them. */
export interface Claim {
  readonly domain: string;
  /** The ID of the cluster, in hex. Undefined if there is no claim. */
  readonly owner: string | undefined;
  readonly serial: number;
  readonly marker: RecordSet | undefined;
  readonly owned: readonly RecordKey[];
}

/** Waiting will not mend this. */
export class NamesTaken extends Error {
  constructor(
    readonly problem: string,
    readonly remedy: string,
  ) {
    super(`${problem}; ${remedy}`);
  }
}

export function domainOf(cluster: string, zone: Zone): string {
  return `${cluster.toLowerCase()}.${zone.name}`;
}

export async function readClaim(zone: Zone, domain: string): Promise<Claim> {
  const [found] = await zone.read(domain, [markerKey(domain)]);
  const matches = (pattern: RegExp): RegExpExecArray[] =>
    (found?.values ?? []).map((text) => pattern.exec(text)).filter((match) => match !== null);
  const [, owner, serial = "0"] = matches(CLAIM)[0] ?? [];
  const owned = matches(OWNS).map(([, type, name]) => ({ type, name: `${name}.${domain}` }) as RecordKey);
  // A text without a claim may come from a wildcard. If it does not, the first change fails.
  return { domain, owner, serial: Number(serial), marker: owner ? found : undefined, owned: owner ? owned : [] };
}

export function checkOwner({ domain, owner }: Claim, clusterId: string): void {
  if (owner === undefined || owner === clusterId) return;
  throw new NamesTaken(
    `${domain} belongs to another cluster (${owner})`,
    `give this one another name or zone, or if that one is gone, delete ${markerKey(domain).name} and the records that it lists`,
  );
}

/** Makes `wanted` all that the cluster has in the domain. Without any, it gives up the claim too. */
export async function replaceRecords(
  zone: Zone,
  claim: Claim,
  clusterId: string,
  wanted: readonly RecordSet[],
): Promise<"unchanged" | "changed" | "overtaken"> {
  checkOwner(claim, clusterId);
  const { domain, marker, owned, serial } = claim;
  const changes = changesBetween(await zone.read(domain, owned), wanted);
  if (changes.length === 0 && owned.length === wanted.length) return "unchanged";

  const values = [
    `raftless cluster=${clusterId} serial=${serial + 1}`,
    ...wanted.map(({ type, name }) => `raftless owns ${type} ${name.slice(0, -domain.length - 1)}`),
  ];
  const after = wanted.length > 0 ? { ...markerKey(domain), ttlSeconds: TTL_SECONDS, values } : undefined;
  const guard = { before: marker, after };
  if (await zone.change(domain, guard, changes)) return "changed";
  const now = await readClaim(zone, domain);
  if (now.owner !== claim.owner || now.serial !== serial) return "overtaken";

  const foreign = await zone.read(domain, createdBy([guard, ...changes]));
  throw new NamesTaken(
    `${domain} has records that this cluster did not make (${foreign.map(keyOf).join(", ") || "an alias"})`,
    "delete them, or give the cluster another name or zone",
  );
}

function changesBetween(present: readonly RecordSet[], wanted: readonly RecordSet[]): Change[] {
  const index = (sets: readonly RecordSet[]): Map<string, RecordSet> => new Map(sets.map((set) => [keyOf(set), set]));
  const contents = (set?: RecordSet): string | undefined => set && `${set.ttlSeconds} ${set.values.toSorted()}`;
  const [before, after] = [index(present), index(wanted)];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((key) => ({ before: before.get(key), after: after.get(key) }))
    .filter((change) => contents(change.before) !== contents(change.after));
}

function markerKey(domain: string): RecordKey {
  return { name: `_raftless.${domain}`, type: "TXT" };
}
