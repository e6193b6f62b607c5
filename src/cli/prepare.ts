import type { Logger } from "pino";
import { addBackendPlugin } from "../log/backends.js";
import type { Config } from "../node/config.js";
import type { GivenFlags } from "./flag.js";
import { FLAGS } from "./flags.js";
import { createLogger } from "./logger.js";
import { nodeConfig } from "./node-config.js";
import { resolveSettings } from "./settings.js";
import { UsageError } from "./usage-error.js";

interface Prepared {
  readonly config: Config;
  readonly logger: Logger;
}

/** What every subcommand that works on a cluster's data starts with, so that all take a node's own configuration. */
export async function prepare(
  commandLine: GivenFlags,
  env: NodeJS.ProcessEnv = process.env,
  quietLevel?: "error",
): Promise<Prepared> {
  const settings = await resolveSettings(commandLine, env);
  const config = nodeConfig(settings);
  for (const module of settings.get("backend-plugin") ?? []) await addBackendPlugin(module);
  const logger = await createLogger(settings, quietLevel);
  for (const warning of settings.warnings) logger.warn(warning);
  if (settings.ignored.length > 0) {
    logger.info({ flags: settings.ignored }, "ignoring flags of etcd's that have no meaning here");
  }
  return { config, logger };
}

export async function prepareToServe(
  commandLine: GivenFlags,
  env: NodeJS.ProcessEnv,
  quietLevel?: "error",
): Promise<Prepared> {
  const { config, logger } = await prepare(commandLine, env, quietLevel);
  // Two names on one directory would look like two clusters. With --dns the name has a use: it names the records.
  if (!config.backendUrl && !config.dns && config.cluster !== FLAGS.cluster.default) {
    throw new UsageError("--cluster needs a --backend: the embedded log holds only one cluster");
  }
  return { config, logger };
}
