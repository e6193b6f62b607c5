import { broken, type Finding, ok, warning } from "../log/catalog.js";
import type { Overview } from "../protocol/generated/messages.js";
import { problemsIn } from "../protocol/overview.js";
import { CLOCK_TOLERANCE_MS } from "./backend.js";

/** `backendNowMs` is the clock that wall leases follow. The embedded log's is this machine's. */
export function examineCluster(overview: Overview, backendNowMs = Date.now()): Finding[] {
  const problems = problemsIn(overview).map(({ kind, message, remedy }) =>
    (kind === "alarm" || kind === "backend" ? broken : warning)(kind, message, remedy),
  );
  const aheadMs = overview.wall_clock_ms - backendNowMs;
  const clockWentBack = broken(
    "clocks",
    `the backend's clock was once at least ${Math.round(aheadMs / 1000)} s further on, and no wall lease ends until it is there again`,
    "use the service clock for new leases until then",
  );
  return [
    ...(problems.length > 0 ? problems : [ok("cluster", "every member is heard, and no alarm is raised")]),
    ...(aheadMs > CLOCK_TOLERANCE_MS ? [clockWentBack] : []),
    ...(overview.members.length > 0 ? [zoneFinding(overview)] : []),
  ];
}

function zoneFinding({ shared, members }: Overview): Finding {
  const check = "zones";
  const zones = [...new Set(members.map(({ zone }) => zone))];
  if (!shared)
    return warning(check, "the embedded log has one node and one disk", "take snapshots, or move to a shared backend");
  if (members.length === 1) return warning(check, "the cluster has one member", "start another, in another zone");
  if (zones.includes(""))
    return warning(check, "some members report no zone, so their spread is unknown", "give each node --zone");
  if (zones.length > 1) return ok(check, `the ${members.length} members are in ${zones.length} zones`);
  return broken(
    check,
    `every member is in zone ${zones[0]}, and the cluster goes down with it`,
    "start a node in another zone",
  );
}
