// Polls the cluster's overview and the node's metrics, on every page, so that the charts have no gaps.
import type { Overview } from "../../protocol/generated/messages.js";
import { call, metricsText } from "./gateway.js";
import { parseMetrics, type Reading, type Sample, sampleBetween } from "./samples.js";

export const POLL_MS = 2000;
/** Ten minutes. */
const SAMPLES_KEPT = 300;
const NUMBERS = [
  "revision",
  "compact_revision",
  "keys",
  "leases",
  "size_in_use_bytes",
  "quota_bytes",
  "jumped_to_revision",
] as const;

export interface Glance {
  readonly overview: Overview;
  /** The ID of the node that the samples are from. */
  readonly node: string;
  readonly samples: readonly Sample[];
}

export function monitor(): (signal: AbortSignal) => Promise<Glance> {
  let last: Reading | undefined;
  let samples: readonly Sample[] = [];
  return async (signal) => {
    const overview = fromWire((await call<{ overview: Partial<Overview> }>("raftless/overview", {}, signal)).overview);
    const reading = parseMetrics(await metricsText(signal), Date.now());
    // The charts stay with one node for as long as it lives.
    if (!overview.members.some(({ id }) => id === last?.node)) {
      [last, samples] = [reading, []];
    } else if (reading.node === last?.node) {
      samples = [...samples, sampleBetween(last, reading)].slice(-SAMPLES_KEPT);
      last = reading;
    }
    return { overview, node: last?.node ?? "", samples };
  };
}

/** The gateway leaves out zeros and empty lists, and writes numbers as strings. */
function fromWire({ members = [], alarms = [], ...rest }: Partial<Overview>): Overview {
  return {
    ...rest,
    ...Object.fromEntries(NUMBERS.map((name) => [name, Number(rest[name] ?? 0)])),
    alarms,
    members: members.map(({ zone = "", client_urls = [], lag_entries = 0, ...member }) => ({
      ...member,
      zone,
      client_urls,
      lag_entries: Number(lag_entries),
    })),
  } as Overview;
}
