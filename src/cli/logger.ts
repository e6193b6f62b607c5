import { isatty } from "node:tty";
import { type DestinationStream, type Logger, pino } from "pino";
import { withoutCredentials } from "./credentials.js";
import type { Settings } from "./settings.js";
import { readFrom } from "./usage-error.js";

/** systemd sends stderr to the journal. */
const DESCRIPTORS = new Map([
  ["stdout", 1],
  ["stderr", 2],
  ["default", 2],
  ["systemd/journal", 2],
]);

/** `quietLevel` takes the place of the default level, for a caller whose own output is what matters. */
export async function createLogger(settings: Settings, quietLevel?: "error"): Promise<Logger> {
  const byFlag = quietLevel && !settings.has("log-level") ? quietLevel : settings.get("log-level");
  const asked = settings.get("debug") ? "debug" : byFlag;
  const level = asked === "panic" ? "fatal" : asked;
  const outputs = settings.get("log-output") ?? settings.get("log-outputs");
  const targets = new Set(outputs.map((output) => DESCRIPTORS.get(output) ?? output));
  const streams = await Promise.all([...(targets.size > 0 ? targets : [2])].map((dest) => openOutput(dest, settings)));
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: withoutCredentials },
    },
    pino.multistream(streams.map((stream) => ({ level, stream }))),
  );
}

async function openOutput(dest: number | string, settings: Settings): Promise<DestinationStream> {
  // Synchronous, so that the last line before an exit is never lost.
  const destination = readFrom(settings.origin("log-outputs"), () => pino.destination({ dest, sync: true }));
  const isTerminal = typeof dest === "number" && isatty(dest);
  if ((settings.get("log-format") ?? (isTerminal ? "console" : "json")) === "json") return destination;
  const { prettyFactory } = await import("pino-pretty");
  const pretty = prettyFactory({ singleLine: true, ...(isTerminal ? {} : { colorize: false }) });
  return { write: (line) => destination.write(pretty(line)) };
}
