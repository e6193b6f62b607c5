import { findFlag, type GivenFlags } from "./flag.js";
import { FLAGS, type FlagName } from "./flags.js";
import { didYouMean, suggest } from "./suggest.js";
import { readFrom, UsageError } from "./usage-error.js";

function variableOf(name: string): string {
  const prefix = FLAGS[name as FlagName].treatment === "own" ? "RAFTLESS" : "ETCD";
  return `${prefix}_${name.toUpperCase().replaceAll("-", "_")}`;
}

/** Kubernetes sets these in every pod for a Service called `etcd` or `raftless-client`, say. */
const SERVICE_LINK = /_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT|PORT_\d+_\w+)$/;

/** Reads `ETCD_SOME_FLAG` for etcd's flags and `RAFTLESS_SOME_FLAG` for ours. An empty variable is not set. */
export function readEnvironment(env: NodeJS.ProcessEnv, warn: (message: string) => void): GivenFlags {
  const given: GivenFlags = new Map();
  for (const [origin, raw] of Object.entries(env)) {
    const [, prefix, rest] = /^(ETCD|RAFTLESS)_(.+)$/.exec(origin) ?? [];
    // An environment file saved on Windows leaves a carriage return on each value.
    const text = raw?.trim();
    if (rest === undefined || !text) continue;

    const spelling = rest.toLowerCase().replaceAll("_", "-");
    const found = findFlag(FLAGS, spelling);
    if (found !== undefined && variableOf(found.name).startsWith(`${prefix}_`)) {
      given.set(found.name, { origin, value: readFrom(origin, () => found.flag.type.parse(text)) });
    } else if (!SERVICE_LINK.test(origin)) {
      const meant = suggest(spelling, Object.keys(FLAGS));
      const problem = `unknown variable ${origin}${didYouMean(meant && variableOf(meant))}`;
      // A backend that is lost leaves a cluster of one, which looks healthy.
      if (found?.flag.guardsSafety || (prefix === "RAFTLESS" && /^backend/.test(meant ?? spelling)))
        throw new UsageError(problem);
      warn(problem);
    }
  }
  return given;
}
