import { abortCopy, copyCluster } from "../../migrate/copy.js";
import type { Place } from "../../migrate/source.js";
import { readArguments } from "../arguments.js";
import { own } from "../flag.js";
import { asksForHelp, flagSection } from "../help.js";
import { printSummary, progressReporter } from "../migration.js";
import { prepare } from "../prepare.js";
import { UsageError } from "../usage-error.js";
import { boolean, requiredText } from "../values.js";

const USAGE = `Usage: raftless copy --from URL --to URL [FLAGS]

Moves a cluster to another backend or name, keeping its ID. Each end is a backend's URL, or the data directory
of a stopped node. A source on a shared backend serves until the cut-over, and is then sealed. The target serves
nothing until it is complete. If the copy is interrupted, run it again, or with --abort.
`;

const COPY_FLAGS = {
  from: own(requiredText("URL|DIR"), "Where the cluster is"),
  to: own(requiredText("URL|DIR"), "Where it goes"),
  "from-cluster": own(requiredText("NAME"), "Its name in the source. Without one, that of --cluster"),
  "to-cluster": own(requiredText("NAME"), "Its name in the target. Without one, the same as in the source"),
  abort: own(boolean, "Unseal the source of a copy that did not finish"),
  force: own(boolean, "Replace a target that holds data. With --abort, unseal the source though the target is lost"),
};

export async function run(argv: string[]): Promise<number> {
  if (asksForHelp(argv)) {
    console.log(`${USAGE}\n${flagSection("Flags", COPY_FLAGS, () => true)}`);
    return 0;
  }
  const { flags, commandLine } = readArguments(argv, COPY_FLAGS);
  if (!flags.from || !flags.to) throw new UsageError("copy needs --from and --to");
  const { config, logger } = await prepare(commandLine);
  const from = placeAt(flags.from, flags["from-cluster"] ?? config.cluster);
  const to = placeAt(flags.to, flags["to-cluster"] ?? from.cluster);

  if (flags.abort) {
    const unsealed = await abortCopy(from, to, logger, flags.force ?? false);
    console.log(unsealed ? "The source is unsealed, and can serve again." : "The source is not sealed.");
    return 0;
  }
  const summary = await copyCluster(from, to, logger, { force: flags.force ?? false, onStep: progressReporter() });
  printSummary("Copied, and verified against the source, which is now sealed. Start nodes on the target.", summary);
  return 0;
}

function placeAt(end: string, cluster: string): Place {
  const directory = end.replace(/^sqlite:\/\//, "");
  const isShared = directory.includes("://");
  return { cluster, dataDir: isShared ? undefined : directory, backendUrl: isShared ? () => end : undefined };
}
