import { Command } from "commander";
import { addConnectionFlags, type ConnectionFlags, clientOptions } from "../../client/flags.js";
import type { OldCluster } from "../../migrate/etcd/old-cluster.js";
import { importKine, importSnapshot } from "../../migrate/import.js";
import { readWithOperand } from "../arguments.js";
import { type GivenFlags, own } from "../flag.js";
import { asksForHelp, commandHelp } from "../help.js";
import { BUMP_FLAGS, bumpOf, printSummary, progressReporter } from "../migration.js";
import { prepare } from "../prepare.js";
import { readFrom, UsageError } from "../usage-error.js";
import { boolean, requiredText } from "../values.js";

const DESCRIPTION = `Makes a cluster of a snapshot of etcd 3.4 to 3.7, or of kine's table, keeping revisions and history. It is all
or nothing. FILE may also be a stopped member's member/snap/db, but that file can lag the member's WAL.`;

/** As etcdctl spells them. */
const CONNECTION_FLAGS = {
  cacert: own(requiredText("FILE"), "The authority that signed the old etcd's certificate"),
  cert: own(requiredText("FILE"), "A client certificate for the old etcd"),
  key: own(requiredText("FILE"), "Its private key"),
  user: own(requiredText("NAME[:PASSWORD]"), "Log in to the old etcd. The password may be in ETCDCTL_PASSWORD"),
};

const IMPORT_FLAGS = {
  "from-kine": own(requiredText("URL"), "Kine's database: a SQLite file, postgres://... or mysql://..."),
  force: own(boolean, "Replace a cluster that holds data"),
  ...BUMP_FLAGS,
  "verify-against": own(requiredText("ENDPOINTS"), "Fail if the old etcd has taken writes since the snapshot"),
  ...CONNECTION_FLAGS,
};

export async function run(argv: string[]): Promise<number> {
  if (asksForHelp(argv)) {
    console.log(commandHelp("import (FILE | --from-kine URL) [FLAGS]", DESCRIPTION, IMPORT_FLAGS));
    return 0;
  }
  const { operand: file, flags, commandLine } = readWithOperand(argv, IMPORT_FLAGS);
  const { "from-kine": kine, "verify-against": endpoints, force = false } = flags;
  if (!file === !kine) throw new UsageError("import needs either a FILE or --from-kine URL");
  if (kine && endpoints) throw new UsageError("--verify-against is for a snapshot; kine's table is always checked");
  const verifyAgainst = endpoints ? readFrom("--verify-against", () => oldCluster(endpoints, commandLine)) : undefined;
  const warn = (message: string): void => console.error(`warning: ${message}`);
  const options = { force, ...bumpOf(flags), verifyAgainst, progress: progressReporter(), warn };

  const { config, logger } = await prepare(commandLine);
  const summary = await (kine ? importKine : importSnapshot)(kine ?? (file as string), config, logger, options);
  const place = config.backendUrl ? `cluster "${config.cluster}"` : config.dataDir;
  printSummary(`Imported into ${place}, and verified against ${file ?? "kine's table"}.`, summary);
  return 0;
}

/** Goes through the parser of the client commands, so that etcdctl's variables count here too. */
function oldCluster(endpoints: string, commandLine: GivenFlags): OldCluster {
  const given = Object.keys(CONNECTION_FLAGS).filter((name) => commandLine.has(name));
  const flags = addConnectionFlags(new Command().exitOverride().configureOutput({ writeErr() {} }), "required")
    .parse([`--endpoints=${endpoints}`, ...given.map((name) => `--${name}=${commandLine.get(name)?.value}`)], {
      from: "user",
    })
    .opts<ConnectionFlags>();
  return { endpoints: flags.endpoints, options: clientOptions(flags) };
}
