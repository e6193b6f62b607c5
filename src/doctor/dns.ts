import { checkOwner, domainOf, NamesTaken, readClaim } from "../discovery/ownership.js";
import type { ZoneAddress } from "../discovery/zone.js";
import { withZone, zoneOpener } from "../discovery/zones.js";
import { broken, type Finding, ok, warning } from "../log/catalog.js";

/** `clusterId` is undefined if the cluster does not exist, or could not be asked. */
export async function examineDns(
  address: ZoneAddress,
  cluster: string,
  clusterId: string | undefined,
): Promise<Finding> {
  const check = "dns";
  try {
    const claim = await withZone(await zoneOpener(address), (zone) => readClaim(zone, domainOf(cluster, zone)));
    const { domain, owner } = claim;
    if (!owner)
      return warning(check, `nothing is published under ${domain}`, "start a node with --dns, and see its log");
    if (!clusterId) return warning(check, `${domain} belongs to cluster ${owner}`, "make sure that this is the one");
    checkOwner(claim, clusterId);
    return ok(check, `${domain} belongs to this cluster`);
  } catch (error) {
    if (error instanceof NamesTaken) return broken(check, error.problem, error.remedy);
    return broken(check, `cannot read the zone: ${(error as Error).message}`, "check --dns and its credentials");
  }
}
