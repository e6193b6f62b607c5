import {
  describeMoment,
  forceJump,
  type RestorePoint,
  restorableRange,
  restoreAs,
  restoreInPlace,
} from "../../migrate/restore.js";
import { readArguments } from "../arguments.js";
import { own } from "../flag.js";
import { asksForHelp, commandHelp } from "../help.js";
import { BUMP_FLAGS, bumpOf, printSummary, progressReporter } from "../migration.js";
import { prepare } from "../prepare.js";
import { UsageError } from "../usage-error.js";
import { boolean, expected, integer, requiredText, valueType } from "../values.js";

const DESCRIPTION = `Brings a cluster on a shared backend back to a revision or a time, under a new name or in place. Without
flags, shows the range that can be restored, which --backup-retention sets. The revision then jumps past any that
clients have seen, so that they list again. This undoes mistakes; it is no backup against losing the database.

With --in-place alone, keeps the keys and only jumps. Run that after the backend has been restored from a backup,
before starting nodes.`;

const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

const time = valueType("TIME", (text) => {
  const day = RFC_3339.exec(text)?.[1];
  // Date.parse takes 30 February for a day in March.
  const isReal = day !== undefined && Date.parse(text) > 0 && new Date(day).toISOString().startsWith(day);
  return isReal ? Date.parse(text) : expected("a time with its zone, such as 2027-01-31T14:05:00Z", text);
});

const RESTORE_FLAGS = {
  "to-revision": own(integer(1), "The last revision to keep"),
  "to-time": own(time, "The last moment to keep, on the backend's clock"),
  as: own(requiredText("NAME"), "Make a new cluster of this name in the same backend"),
  "in-place": own(boolean, "Change the cluster itself. Its nodes may be running"),
  force: own(boolean, "Drop the later writes with --in-place, or replace a cluster that holds data with --as"),
  ...BUMP_FLAGS,
};

export async function run(argv: string[]): Promise<number> {
  if (asksForHelp(argv)) {
    const usage = "restore [--to-revision N | --to-time TIME] [--as NAME | --in-place] [FLAGS]";
    console.log(commandHelp(usage, DESCRIPTION, RESTORE_FLAGS));
    return 0;
  }
  const { flags, commandLine } = readArguments(argv, RESTORE_FLAGS);
  const { as: name, "in-place": inPlace, force = false } = flags;
  const point = pointOf(flags["to-revision"], flags["to-time"]);
  const bump = bumpOf(flags);
  if (name && inPlace) throw new UsageError("give only one of --as and --in-place");
  if (name && !point) throw new UsageError("--as needs --to-revision or --to-time");
  if (point && !name && !inPlace) throw new UsageError("say where to restore to: --as NAME or --in-place");
  if (point && inPlace && !force) throw new UsageError("--in-place drops every later write, so it needs --force");
  if (!name && bump.bumpRevision !== undefined) throw new UsageError("--bump-revision goes with --as");
  const { config, logger } = await prepare(commandLine);
  if (name === config.cluster) throw new UsageError("--as names the cluster itself; for that, use --in-place");

  if (point) {
    const progress = progressReporter();
    const restored = await (name
      ? restoreAs(config, { ...config, cluster: name }, point, logger, { force, ...bump, progress })
      : restoreInPlace(config, point, logger, progress));
    const headline = `Cluster "${name ?? config.cluster}" now holds the keys of revision ${restored.restoredRevision}`;
    printSummary(`${headline}, verified against the log.`, restored);
  } else if (inPlace) {
    const revision = await forceJump(config, logger);
    console.log(`Cluster "${config.cluster}" is now at revision ${revision}. Its clients will list again.`);
  } else {
    const { from, to } = await restorableRange(config, logger);
    console.log(`Cluster "${config.cluster}" can be restored from ${describeMoment(from)} to ${describeMoment(to)}.`);
  }
  return 0;
}

function pointOf(revision: number | undefined, timeMs: number | undefined): RestorePoint | undefined {
  if (revision !== undefined && timeMs !== undefined)
    throw new UsageError("give only one of --to-revision and --to-time");
  if (revision !== undefined) return { revision };
  return timeMs === undefined ? undefined : { timeMs };
}
