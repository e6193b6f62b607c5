import { withDefaults } from "../../protocol/codec.js";
import type { Overview } from "../../protocol/generated/messages.js";
import { byteSize, count, problemsIn, stateOf } from "../../protocol/overview.js";
import { own } from "../flag.js";
import { asksForHelp } from "../help.js";
import { beginInspection, inspectionHelp } from "../inspection.js";
import { table } from "../table.js";
import { boolean } from "../values.js";

const DESCRIPTION = `Shows a cluster's members, zones, lag, revision, size, leases and alarms. It asks one of --endpoints. Without
any it reads --backend, which first copies the cluster's data to scratch space, or else asks the node on this machine.`;

const STATUS_FLAGS = { json: own(boolean, "Print JSON") };

export async function run(argv: string[]): Promise<number> {
  if (asksForHelp(argv)) {
    console.log(inspectionHelp("status [FLAGS]", DESCRIPTION, STATUS_FLAGS));
    return 0;
  }
  const inspection = await beginInspection(argv, STATUS_FLAGS);
  const overview = await inspection.overview();
  console.log(
    inspection.flags.json ? JSON.stringify(withDefaults("Overview", overview), undefined, 2) : describe(overview),
  );
  return 0;
}

function describe(overview: Overview): string {
  const { revision, compact_revision: compacted, quota_bytes: quota, members } = overview;
  const zones = new Set(members.map(({ zone }) => zone).filter(Boolean));
  const facts = table([
    ["Cluster", `${overview.cluster} (${overview.cluster_id})`],
    ["Revision", `${revision}${compacted ? `, compacted at ${compacted}` : ""}`],
    ["Keys", count(overview.keys)],
    ["Leases", count(overview.leases)],
    ["Size", `${byteSize(overview.size_in_use_bytes)}${quota ? ` of a quota of ${byteSize(quota)}` : ""}`],
    ["Members", `${members.length}${zones.size > 0 ? `, in zones ${[...zones].join(", ")}` : ""}`],
    ["Alarms", overview.alarms.join(", ") || "none"],
  ]);
  const rows = members.map((each) => [
    each.name,
    each.zone || "-",
    stateOf(each),
    each.lag_entries,
    each.id,
    each.client_urls.join(),
  ]);
  const problems = problemsIn(overview).map(({ message }) => [`! ${message}.`]);
  const parts = [
    facts,
    rows.length > 0 && table([["MEMBER", "ZONE", "STATE", "LAG", "ID", "CLIENT URLS"], ...rows]),
    table(problems),
  ];
  return parts.filter(Boolean).join("\n\n");
}
