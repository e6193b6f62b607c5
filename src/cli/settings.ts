import { isDeepStrictEqual } from "node:util";
import { readEnvironment } from "./environment.js";
import type { Flag, GivenFlags } from "./flag.js";
import { FLAGS, type FlagName } from "./flags.js";
import { UsageError } from "./usage-error.js";

type Parsed<N extends FlagName> = ReturnType<(typeof FLAGS)[N]["type"]["parse"]>;
type Value<N extends FlagName> = (typeof FLAGS)[N] extends { default: string }
  ? NonNullable<Parsed<N>>
  : Parsed<N> | undefined;

/** The value of every flag, wherever it was given. */
export interface Settings {
  get<N extends FlagName>(name: N): Value<N>;
  /** Whether it was given at all. */
  has(name: FlagName): boolean;
  /** Where a flag was given, to name it in an error as the user wrote it. */
  origin(name: FlagName): string;
  /** The flags that were given and have no effect. */
  readonly ignored: readonly string[];
  /** To be logged once there is a logger. Those who read the settings may add to them. */
  readonly warnings: string[];
}

const flagOf = (name: string): Flag => FLAGS[name as FlagName];
const isOff = (value: unknown): boolean => !value || (Array.isArray(value) && value.length === 0);

/**
 * Joins the command line with the environment and the configuration file, by etcd's rules: a flag and its variable
 * must not disagree, and a file takes the place of both. Our own flags go by flag, then variable, then file.
 */
export async function resolveSettings(commandLine: GivenFlags, env: NodeJS.ProcessEnv): Promise<Settings> {
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message);
  const variables = readEnvironment(env, warn);
  // A subcommand's own flags are no settings.
  const flags = new Map([...commandLine].filter(([name]) => name in FLAGS));
  let given = new Map([...variables, ...flags]);

  const path = given.get("config-file")?.value as string | undefined;
  if (path === undefined) refuseConflicts(flags, variables);
  else {
    const { readConfigFile } = await import("./config-file.js");
    given = underFile(given, readConfigFile(path, warn), warn);
  }

  for (const [name, { origin, value }] of given) {
    const { treatment, help } = flagOf(name);
    if (treatment === "refused" && !isOff(value)) throw new UsageError(`${origin} is not supported: ${help}`);
  }
  return {
    get<N extends FlagName>(name: N) {
      const { type, default: fallback } = flagOf(name);
      return (given.get(name)?.value ?? (fallback === undefined ? undefined : type.parse(fallback))) as Value<N>;
    },
    has: (name) => given.has(name),
    origin: (name) => given.get(name)?.origin ?? `--${name}`,
    ignored: [...given.keys()].filter((name) => flagOf(name).treatment === "ignored"),
    warnings,
  };
}

function refuseConflicts(flags: GivenFlags, variables: GivenFlags): void {
  for (const [name, flag] of flags) {
    const variable = variables.get(name);
    if (variable && flagOf(name).treatment !== "own" && !isDeepStrictEqual(variable.value, flag.value)) {
      throw new UsageError(`${flag.origin} and ${variable.origin} disagree; give only one of them`);
    }
  }
}

function underFile(outside: GivenFlags, file: GivenFlags, warn: (message: string) => void): GivenFlags {
  const given = new Map(file);
  const silenced: string[] = [];
  for (const [name, flag] of outside) {
    const { treatment, guardsSafety } = flagOf(name);
    if (treatment === "own" || name === "config-file") given.set(name, flag);
    else if (isDeepStrictEqual(file.get(name)?.value, flag.value)) continue;
    else if (guardsSafety && !isOff(flag.value)) {
      throw new UsageError(`${flag.origin} would have no effect beside a configuration file; move it into the file`);
    } else silenced.push(flag.origin);
  }
  if (silenced.length > 0) warn(`the configuration file takes the place of ${silenced.join(", ")}`);
  return given;
}
