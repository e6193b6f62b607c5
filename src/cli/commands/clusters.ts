import { createInterface } from "node:readline/promises";
import { type ClusterSummary, Clusters } from "../../clusters/catalog.js";
import { readArguments, readWithOperand, splitOperand } from "../arguments.js";
import { own } from "../flag.js";
import { FLAGS } from "../flags.js";
import { asksForHelp, commandHelp } from "../help.js";
import { prepare } from "../prepare.js";
import { table } from "../table.js";
import { UsageError } from "../usage-error.js";
import { boolean } from "../values.js";

const DESCRIPTION = `Lists the clusters of a shared backend, or deletes one for good. A cluster with a live member is never
deleted. Give --dns as its nodes had it, so that its records go too.`;

const LIST_FLAGS = { json: own(boolean, "List as JSON") };
const DELETE_FLAGS = { yes: own(boolean, "Delete without asking") };

export async function run(argv: string[]): Promise<number> {
  if (asksForHelp(argv)) {
    const flags = { ...LIST_FLAGS, ...DELETE_FLAGS, dns: FLAGS.dns, "dns-key-file": FLAGS["dns-key-file"] };
    console.log(commandHelp("clusters [list | delete NAME] [FLAGS]", DESCRIPTION, flags));
    return 0;
  }
  const { operand: action = "list", rest } = splitOperand(argv, { ...LIST_FLAGS, ...DELETE_FLAGS });
  if (action === "list") await list(rest);
  else if (action === "delete") await remove(rest);
  else throw new UsageError(`expected list or delete, got "${action}"`);
  return 0;
}

async function list(argv: readonly string[]): Promise<void> {
  const { flags, commandLine } = readArguments(argv, LIST_FLAGS);
  const { config, logger } = await prepare(commandLine, process.env, "error");
  const clusters = await Clusters.with(config.backendUrl ?? needsBackend(), logger, (all) => all.list());
  const rows = clusters.map(({ name, id = "-", live, lastWrite }) => [
    name,
    id,
    live ? "live" : "stopped",
    lastWrite?.toISOString() ?? "-",
  ]);
  if (flags.json) console.log(JSON.stringify(clusters, undefined, 2));
  else
    console.log(
      rows.length > 0 ? table([["NAME", "ID", "STATE", "LAST WRITE"], ...rows]) : "The backend holds no cluster.",
    );
}

async function remove(argv: readonly string[]): Promise<void> {
  const { operand: name, flags, commandLine } = readWithOperand(argv, DELETE_FLAGS);
  if (!name) throw new UsageError("delete needs the NAME of a cluster");
  commandLine.set("cluster", { origin: "NAME", value: name });
  const { config, logger } = await prepare(commandLine, process.env, "error");
  const confirm = async (cluster: ClusterSummary): Promise<void> =>
    flags.yes ? undefined : ask(cluster, config.dns !== undefined);
  const domain = await Clusters.with(config.backendUrl ?? needsBackend(), logger, (all) =>
    all.delete({ name, dns: config.dns, confirm }),
  );
  const records = domain ? `, and its records under ${domain}` : config.dns ? ", which had no DNS records" : "";
  console.log(`Deleted cluster "${name}"${records}.`);
}

async function ask({ name, id, lastWrite }: ClusterSummary, withDns: boolean): Promise<void> {
  const about = id ? ` (${id}, last written at ${lastWrite?.toISOString()})` : "";
  console.error(`This deletes cluster "${name}"${about} with all of its keys and history. It cannot be undone.`);
  if (!withDns) console.error("Without --dns, any DNS records that it has will stay.");
  const lines = createInterface({ input: process.stdin, terminal: false });
  process.stderr.write("Type its name to go on: ");
  const { value: answer } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (answer?.trim() !== name)
    throw new Error("That is not its name, so nothing was deleted. A script can give --yes.");
}

function needsBackend(): never {
  throw new UsageError("clusters needs a --backend: a data directory holds only one cluster");
}
