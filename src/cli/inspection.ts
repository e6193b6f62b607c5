// What status and doctor share: they take etcdctl's flags and a node's, and ask a node or the backend.
import { Command } from "commander";
import type { Logger } from "pino";
import { addConnectionFlags, type ConnectionFlags, clientOptions } from "../client/flags.js";
import type { Config } from "../node/config.js";
import { Code, RpcError } from "../protocol/errors.js";
import type { Overview } from "../protocol/generated/messages.js";
import { type Arguments, readArguments } from "./arguments.js";
import type { FlagTable } from "./flag.js";
import { commandHelp, helpSection } from "./help.js";
import { prepare } from "./prepare.js";
import { readFrom, UsageError } from "./usage-error.js";

export interface Inspection<Table extends FlagTable> {
  readonly flags: Arguments<Table>["flags"];
  readonly config: Config;
  readonly logger: Logger;
  overview(): Promise<Overview>;
}

function connectionFlags(): Command {
  return addConnectionFlags(new Command(), "optional")
    .helpOption(false)
    .allowUnknownOption()
    .allowExcessArguments()
    .configureOutput({ writeErr() {} })
    .exitOverride(({ message }) => {
      throw new UsageError(message.replace(/^error: /, ""));
    });
}

export function inspectionHelp(usage: string, description: string, table: FlagTable): string {
  const rows = connectionFlags().options.map(({ flags, description }) => [flags, description] as const);
  return `${commandHelp(usage, description, table)}\n${helpSection("How to reach a node (or ETCDCTL_SOME_FLAG)", rows)}`;
}

export async function beginInspection<Table extends FlagTable>(
  argv: string[],
  table: Table,
): Promise<Inspection<Table>> {
  const parsed = connectionFlags().parse(argv, { from: "user" });
  const connection = parsed.opts<Partial<ConnectionFlags> & Omit<ConnectionFlags, "endpoints">>();
  const { flags, commandLine } = readArguments(parsed.args, table);
  const { config, logger } = await prepare(commandLine, process.env, "error");
  const options = readFrom("the flags", () => clientOptions(connection));
  const namesBackend = commandLine.has("backend") || commandLine.has("backend-file");
  const endpoints =
    namesBackend && parsed.getOptionValueSource("endpoints") === "env" ? undefined : connection.endpoints;
  const ownUrls = config.server.listenClientUrls.map((url) => url.replace(/\/\/(0\.0\.0\.0|\[::\])?:/, "//localhost:"));
  const overview = (): Promise<Overview> =>
    config.backendUrl && !endpoints ? askBackend(config, logger) : askNodes(endpoints ?? ownUrls, options);
  return { flags, config, logger, overview };
}

/** The first answer of a node that can reach its backend, or else of any. */
async function askNodes(endpoints: readonly string[], options: ReturnType<typeof clientOptions>): Promise<Overview> {
  const { Client } = await import("../client/client.js");
  const failures: string[] = [];
  let outdated: Overview | undefined;
  for (const endpoint of endpoints) {
    const client = new Client(endpoint, options);
    try {
      await client.login();
      const overview = (await client.call("Operator.Overview", {})).overview as Overview;
      if (overview.current) return overview;
      outdated = overview;
    } catch (error) {
      const isForeign = error instanceof RpcError && error.code === Code.Unimplemented;
      failures.push(
        `${endpoint}: ${isForeign ? "it is not a Raftless node that has this command" : (error as Error).message}`,
      );
    } finally {
      client.close();
    }
  }
  if (outdated) return outdated;
  throw new Error(`cannot ask ${failures.join("; nor ")}`);
}

async function askBackend(config: Config, logger: Logger): Promise<Overview> {
  const { readOverview } = await import("../clusters/overview.js");
  return readOverview(config, logger);
}
