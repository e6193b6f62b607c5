import { BlockList, isIPv6 } from "node:net";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** Whether traffic to a host stays on this machine, and so may go without TLS. */
export function isLoopback(hostOrBracketed: string): boolean {
  const host = hostOrBracketed.replace(/^\[|\]$/g, "");
  return host === "localhost" || LOOPBACK.check(host, isIPv6(host) ? "ipv6" : "ipv4");
}
