// What import, export, copy and restore share.
import type { Progress } from "../migrate/contents.js";
import type { Summary } from "../migrate/rebirth.js";
import type { Bump } from "../migrate/target.js";
import { idInHex } from "../protocol/integers.js";
import type { Values } from "./arguments.js";
import { own } from "./flag.js";
import { UsageError } from "./usage-error.js";
import { boolean, integer } from "./values.js";

const REPORT_EVERY_MS = 2000;

export const BUMP_FLAGS = {
  "bump-revision": own(integer(0), "Add this to the revision, so that no client sees one twice"),
  "mark-compacted": own(boolean, "Compact at the new revision, so that clients list again"),
};

export function bumpOf({
  "bump-revision": bumpRevision,
  "mark-compacted": markCompacted,
}: Values<typeof BUMP_FLAGS>): Bump {
  if (bumpRevision && !markCompacted) {
    throw new UsageError(
      "--bump-revision needs --mark-compacted, or a watch could resume across the gap and miss events",
    );
  }
  return { bumpRevision, markCompacted };
}

/** A line on stderr for each step, and another every few seconds of a long one. */
export function progressReporter(): Progress {
  let current = "";
  let reportedAtMs = 0;
  return (step, done = 0, total = 0) => {
    if (step === current && performance.now() - reportedAtMs < REPORT_EVERY_MS) return;
    console.error(step === current && total > 0 ? `${step}: ${Math.floor((100 * done) / total)}%` : `${step}...`);
    current = step;
    reportedAtMs = performance.now();
  };
}

export function printSummary(headline: string, summary: Summary): void {
  const rows = {
    "cluster ID": idInHex(summary.clusterId),
    revision: summary.revision,
    "compacted at": summary.compactRevision < 0 ? "never" : summary.compactRevision,
    keys: summary.keys,
    leases: summary.leases,
    users: summary.users,
    roles: summary.roles,
  };
  console.log([headline, ...Object.entries(rows).map(([name, value]) => `  ${name.padEnd(14)}${value}`)].join("\n"));
}
