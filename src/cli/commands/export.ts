import { exportCluster } from "../../migrate/export.js";
import { readWithOperand } from "../arguments.js";
import { own } from "../flag.js";
import { asksForHelp, commandHelp } from "../help.js";
import { printSummary, progressReporter } from "../migration.js";
import { prepare } from "../prepare.js";
import { UsageError } from "../usage-error.js";
import { boolean, oneOf } from "../values.js";

const DESCRIPTION = `Writes a cluster at one revision to a snapshot that etcd 3.4 to 3.7 can restore. A cluster on a shared backend
may be serving. For a node that is running on its embedded log, use "etcdctl snapshot save".`;

const EXPORT_FLAGS = {
  format: own(oneOf("etcd", "jsonl"), "`etcd` (the default), or `jsonl` for the current keys alone, one a line"),
  force: own(boolean, "Replace a file that exists"),
};

export async function run(argv: string[]): Promise<number> {
  if (asksForHelp(argv)) {
    console.log(commandHelp("export FILE [FLAGS]", DESCRIPTION, EXPORT_FLAGS));
    return 0;
  }
  const { operand: file, flags, commandLine } = readWithOperand(argv, EXPORT_FLAGS);
  if (!file) throw new UsageError("export needs the FILE to write");
  const { format = "etcd", force = false } = flags;
  const { config, logger } = await prepare(commandLine);
  const summary = await exportCluster(config, file, logger, { format, force, progress: progressReporter() });
  const what = format === "jsonl" ? "the current keys " : "";
  printSummary(`Exported ${what}to ${file}, and verified against the cluster.`, summary);
  return 0;
}
