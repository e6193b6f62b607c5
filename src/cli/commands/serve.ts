import { once } from "node:events";
import type { Logger } from "pino";
import type { Config } from "../../node/config.js";
import { readCommandLine } from "../command-line.js";
import { COMMANDS } from "../commands.js";
import { own } from "../flag.js";
import { FLAGS } from "../flags.js";
import { asksForHelp, flagSection, helpSection } from "../help.js";
import { prepareToServe } from "../prepare.js";
import { shutdownSignal } from "../signals.js";
import { notifySystemd } from "../systemd.js";
import { boolean } from "../values.js";
import { versionText } from "../version.js";

const SERVE_FLAGS = { ...FLAGS, version: own(boolean, "Print the version") };

export async function run(argv: string[]): Promise<number> {
  if (asksForHelp(argv)) {
    console.log(helpText());
    return 0;
  }
  const commandLine = readCommandLine(argv, SERVE_FLAGS);
  if (commandLine.get("version")?.value) {
    console.log(versionText());
    return 0;
  }
  const { config, logger } = await prepareToServe(commandLine, process.env);
  const shutdown = shutdownSignal(logger);
  try {
    await serve(config, logger, shutdown);
    return 0;
  } catch (error) {
    logger.fatal((error as Error).message);
    logger.debug({ err: error }, "the error in full");
    return 1;
  }
}

async function serve(config: Config, logger: Logger, shutdown: AbortSignal): Promise<void> {
  const asked = once(shutdown, "abort").then(() => undefined);
  const { startNode } = await import("../../node/start.js");
  const node = await startNode(config, logger, shutdown).catch((error) => {
    if (!shutdown.aborted) throw error;
  });
  if (!node) return;
  logger.info({ urls: node.urls }, "ready to serve client requests");
  notifySystemd(logger);
  const fault = await Promise.race([node.stopped, asked]);
  if (fault) throw fault;
  await node.close();
}

function helpText(): string {
  return [
    "Usage: raftless [COMMAND] [FLAGS]\n",
    "An etcd v3 server that keeps its data in a database you already run.\n",
    helpSection("Examples", [
      ["raftless", "One node on SQLite, at http://localhost:2379"],
      ["raftless --backend postgres://HOST/DB", "One of any number of nodes on PostgreSQL"],
    ]),
    helpSection(
      "Commands (each has its own --help)",
      Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary]),
    ),
    flagSection("Flags (or RAFTLESS_SOME_FLAG)", SERVE_FLAGS, ({ treatment }) => treatment === "own"),
    flagSection("etcd's flags (or ETCD_SOME_FLAG)", FLAGS, ({ treatment }) => treatment === "honoured"),
    "etcd's flags for Raft, peers and bbolt are accepted and ignored. docs/configuration.md lists them all.",
  ].join("\n");
}
