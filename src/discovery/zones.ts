import type { Zone, ZoneAddress } from "./zone.js";

/** Loads the service's driver, which fails if an SDK is missing. The function that it gives makes the first request. */
export async function zoneOpener(address: ZoneAddress): Promise<() => Promise<Zone>> {
  if (address.kind === "route53") return (await import("./route53.js")).route53Opener(address);
  const { Rfc2136Zone } = await import("./rfc2136/zone.js");
  return async () => new Rfc2136Zone(address);
}

export async function withZone<T>(open: () => Promise<Zone>, use: (zone: Zone) => Promise<T>): Promise<T> {
  const zone = await open();
  return use(zone).finally(() => zone.close());
}
