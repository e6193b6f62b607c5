import type { ChangeAction, ListResourceRecordSetsRequest, ResourceRecordSet, Route53 } from "@aws-sdk/client-route-53";
import { inTime } from "../log/conditional/requests.js";
import { loadSdk } from "../log/sdk.js";
import {
  type Change,
  createdBy,
  keyOf,
  type RecordKey,
  type RecordSet,
  shortestIpv6,
  type Zone,
  type ZoneAddress,
} from "./zone.js";

/** Finding credentials counts too. */
const TIMEOUT_MS = 15_000;
/** The service is global, and the region only chooses a partition such as China's. */
const DEFAULT_REGION = "us-east-1";
const ZONE_ID = /^[A-Z\d]+$/;
/** InvalidChangeBatch is also the answer to a malformed record or a full zone. Only its text tells them apart. */
const FAILED_CONDITION = /already exists|not found|do not match|conflicts with|is not permitted/i;

export async function route53Opener({
  zone,
  endpoint,
}: ZoneAddress & { kind: "route53" }): Promise<() => Promise<Zone>> {
  const sdk = await loadSdk("@aws-sdk/client-route-53", () => import("@aws-sdk/client-route-53"));
  return async () => {
    // The publisher backs off by itself, under Throttling and PriorRequestNotComplete as under any error.
    const client = new sdk.Route53({ endpoint, region: process.env.AWS_REGION || DEFAULT_REGION, maxAttempts: 1 });
    try {
      const { Id = "", Name = "" } = await inTime((signal) => findZone(client, zone, signal), TIMEOUT_MS);
      return new Route53Zone(client, Id, withoutFinalDot(Name));
    } catch (error) {
      client.destroy();
      throw error;
    }
  };
}

async function findZone(
  client: Route53,
  zone: string,
  abortSignal: AbortSignal,
): Promise<{ Id?: string; Name?: string }> {
  if (ZONE_ID.test(zone)) return (await client.getHostedZone({ Id: zone }, { abortSignal })).HostedZone ?? {};
  const name = zone.toLowerCase();
  // The list starts at the name, and goes on past it.
  const { HostedZones = [] } = await client.listHostedZonesByName({ DNSName: name, MaxItems: 2 }, { abortSignal });
  const [found, other] = HostedZones.filter(({ Name = "" }) => withoutFinalDot(Name) === name);
  if (!found) throw new Error(`the account has no hosted zone ${name}`);
  if (other) throw new Error(`the account has several hosted zones named ${name}; give --dns route53://ZONE_ID`);
  return found;
}

class Route53Zone implements Zone {
  constructor(
    private readonly client: Route53,
    private readonly HostedZoneId: string,
    readonly name: string,
  ) {}

  async read(domain: string, keys: readonly RecordKey[]): Promise<RecordSet[]> {
    // Aliases and sets with a routing policy are never ours.
    return (await this.#find(domain, keys))
      .filter((set) => set.ResourceRecords?.length && !set.SetIdentifier)
      .map(fromService);
  }

  /** A batch is atomic. DELETE must repeat a set exactly and CREATE needs it absent, so the guard is its condition. */
  async change(domain: string, guard: Change, changes: readonly Change[]): Promise<boolean> {
    // Not left to CREATE, on which imitations of the service differ both ways.
    if ((await this.#find(domain, createdBy([guard, ...changes]))).length > 0) return false;
    const act = (Action: ChangeAction, set: RecordSet | undefined) =>
      set ? [{ Action, ResourceRecordSet: toService(set) }] : [];
    const Changes = [
      ...act("DELETE", guard.before),
      ...act("CREATE", guard.after),
      ...changes.flatMap(({ before, after }) => (after ? act("UPSERT", after) : act("DELETE", before))),
    ];
    const batch = { HostedZoneId: this.HostedZoneId, ChangeBatch: { Changes } };
    try {
      await inTime((abortSignal) => this.client.changeResourceRecordSets(batch, { abortSignal }), TIMEOUT_MS);
      return true;
    } catch (error) {
      const { name, message, messages = [] } = error as Error & { messages?: string[] };
      if (name === "InvalidChangeBatch" && FAILED_CONDITION.test([message, ...messages].join())) return false;
      throw error;
    }
  }

  close(): void {
    this.client.destroy();
  }

  /** Sets are listed by their labels in reverse, so those under one domain come together. */
  async #find(domain: string, keys: readonly RecordKey[]): Promise<ResourceRecordSet[]> {
    const wanted = new Set(keys.map(keyOf));
    const found: ResourceRecordSet[] = [];
    let query: ListResourceRecordSetsRequest = { HostedZoneId: this.HostedZoneId, StartRecordName: domain };
    while (wanted.size > 0) {
      const page = await inTime(
        (abortSignal) => this.client.listResourceRecordSets(query, { abortSignal }),
        TIMEOUT_MS,
      );
      found.push(...(page.ResourceRecordSets ?? []).filter((set) => wanted.delete(keyOf(fromService(set)))));
      const { NextRecordName: StartRecordName = "", NextRecordType, NextRecordIdentifier } = page;
      if (!page.IsTruncated || !`.${withoutFinalDot(StartRecordName)}`.endsWith(`.${domain}`)) break;
      query = {
        ...query,
        StartRecordName,
        StartRecordType: NextRecordType,
        StartRecordIdentifier: NextRecordIdentifier,
      };
    }
    return found;
  }
}

function toService({ name, type, ttlSeconds, values }: RecordSet): ResourceRecordSet {
  const ResourceRecords = values.map((value) => ({ Value: type === "TXT" ? `"${value}"` : value }));
  return { Name: `${name}.`, Type: type, TTL: ttlSeconds, ResourceRecords };
}

function fromService({ Name = "", Type, TTL = 0, ResourceRecords = [] }: ResourceRecordSet): RecordSet {
  const read = (value: string): string => {
    if (Type === "TXT") return value.slice(1, -1);
    return Type === "AAAA" ? shortestIpv6(value) : value;
  };
  const values = ResourceRecords.map(({ Value = "" }) => read(Value));
  return { name: withoutFinalDot(Name), type: Type as RecordSet["type"], ttlSeconds: TTL, values };
}

function withoutFinalDot(name: string): string {
  return name.replace(/\.$/, "");
}
