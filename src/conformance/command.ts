import { writeFileSync } from "node:fs";
import { Command, CommanderError, InvalidArgumentError } from "commander";
import { Client } from "../client/client.js";
import { addConnectionFlags, type ConnectionFlags, clientOptions, commaList } from "../client/flags.js";
import { HAZARDS, type Hazard } from "./case.js";
import { describeError } from "./expect.js";
import { json, junit, table } from "./report.js";
import { runCases } from "./runner.js";
import { suite } from "./suite.js";

interface Flags extends ConnectionFlags {
  readonly prefix: string;
  readonly allow?: Hazard[];
  readonly only?: string[];
  readonly skip?: string[];
  readonly json?: string;
  readonly junit?: string;
}

const EXIT = { passed: 0, failed: 1, notRun: 2 } as const;
const FEATURES = [...new Set(suite.map(({ feature }) => feature))];

/** `argv` is what follows the subcommand's name. Resolves to the exit code. */
export async function runConformance(argv: string[]): Promise<number> {
  try {
    return await run(command().parse(argv, { from: "user" }).opts<Flags>());
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.passed : EXIT.notRun;
    console.error(`error: ${describeError(error)}`);
    return EXIT.notRun;
  }
}

function command(): Command {
  const hazards = Object.entries(HAZARDS).map(([name, effect]) => `  ${name.padEnd(12)}${effect}`);
  return addConnectionFlags(new Command("raftless conformance"), "required")
    .description("Checks that a server behaves as etcd 3.7 does. Without --allow, it is safe on a live cluster.")
    .option("--prefix <prefix>", "where the run keeps its keys", "/raftless-conformance/")
    .option("--allow <kinds>", "also run cases that act on the whole cluster", someOf(Object.keys(HAZARDS)))
    .option("--only <features>", `run only some of ${FEATURES.join(", ")}`, someOf(FEATURES))
    .option("--skip <features>", "leave these features out", someOf(FEATURES))
    .option("--json <file>", "also write the results as JSON")
    .option("--junit <file>", "also write the results as JUnit XML")
    .addHelpText("after", `\n--allow takes "all", or any of these, which let cases:\n${hazards.join("\n")}`)
    .exitOverride();
}

function someOf(choices: readonly string[]): (text: string, earlier?: string[]) => string[] {
  const choose = (name: string) => {
    const chosen = choices.filter((choice) => ["all", choice.toLowerCase()].includes(name.toLowerCase()));
    if (chosen.length === 0) throw new InvalidArgumentError(`Expected any of ${choices.join(", ")}, or all.`);
    return chosen;
  };
  return (text, earlier = []) => [...earlier, ...commaList(text).flatMap(choose)];
}

async function run(flags: Flags): Promise<number> {
  const { only = FEATURES, skip = [], allow = [], prefix, commandTimeout: timeoutMs } = flags;
  const chosen = suite.filter(({ feature }) => only.includes(feature) && !skip.includes(feature));
  if (chosen.every(({ hazard }) => hazard && !allow.includes(hazard))) {
    throw new Error("these flags leave no case to run: see --only, --skip and --allow");
  }
  const options = clientOptions(flags);
  // A file that cannot be written is found now, and an earlier run's report cannot pass for this one's.
  for (const path of [flags.json, flags.junit]) if (path) writeFileSync(path, "");

  const clients = flags.endpoints.map((endpoint) => new Client(endpoint, options));
  const interrupted = new AbortController();
  const interrupt = () => interrupted.abort();
  try {
    await checkEndpoints(clients, prefix);
    process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
    const results = await runCases(chosen, { clients, prefix, allowed: allow, timeoutMs, signal: interrupted.signal });
    console.log(table(results).trimEnd());
    if (flags.json) writeFileSync(flags.json, `${json(results)}\n`);
    if (flags.junit) writeFileSync(flags.junit, `${junit(results)}\n`);
    return interrupted.signal.aborted || results.some(({ status }) => status === "failed") ? EXIT.failed : EXIT.passed;
  } finally {
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    for (const client of clients) client.close();
  }
}

/** A run writes through every endpoint and cleans up through one, so they must be one cluster. */
async function checkEndpoints(clients: readonly Client[], prefix: string): Promise<void> {
  const clusterOf = async (client: Client) => {
    try {
      await client.login();
      return (await client.call("KV.Range", { key: `${prefix}probe` })).header?.cluster_id;
    } catch (error) {
      throw new Error(`cannot read from ${client.endpoint}: ${describeError(error)}`);
    }
  };
  const clusters = new Set(await Promise.all(clients.map(clusterOf)));
  if (clusters.size > 1) throw new Error("the endpoints belong to different clusters");
}
