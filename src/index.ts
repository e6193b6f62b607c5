// `raftless`: a node inside a Node program. docs/library.md is the guide.
import { readCommandLine } from "./cli/command-line.js";
import { FLAGS, type FlagName } from "./cli/flags.js";
import { prepareToServe } from "./cli/prepare.js";
import { UsageError } from "./cli/usage-error.js";
import { startNode } from "./node/start.js";

type CamelCase<Name extends string> = Name extends `${infer First}-${infer Rest}`
  ? `${First}${Capitalize<CamelCase<Rest>>}`
  : Name;

type ServedFlag = {
  [Name in FlagName]: (typeof FLAGS)[Name]["treatment"] extends "own" | "honoured" ? Name : never;
}[FlagName];

/** The flags of `raftless serve` in camel case, such as `dataDir` and `backend`. A list may be an array. */
export type ServeOptions = {
  readonly [Name in ServedFlag as CamelCase<Name>]?: string | number | boolean | readonly string[] | undefined;
} & {
  /** Short for `listenClientUrls: "http://127.0.0.1:PORT"`. 0 picks a free port. */
  readonly port?: number | undefined;
  /** Gives up a start that is still waiting for its backend. */
  readonly signal?: AbortSignal | undefined;
};

export interface Server {
  /** The first client URL, with the port that was bound. */
  readonly endpoint: string;
  readonly endpoints: readonly string[];
  /** Lets calls in flight finish, leaves the cluster, and closes every socket and file. It may be called again. */
  close(): Promise<void>;
  /** Resolves once the node has stopped, with the cause if that was a fault. It never rejects. */
  readonly stopped: Promise<Error | undefined>;
}

/** Starts a node, and resolves once it serves. It reads no `ETCD_*` or `RAFTLESS_*` variable, and logs only errors. */
export async function serve({
  port,
  signal = new AbortController().signal,
  ...flags
}: ServeOptions = {}): Promise<Server> {
  if (port !== undefined && flags.listenClientUrls !== undefined) {
    throw new UsageError("give only one of port and listenClientUrls");
  }
  const given = port === undefined ? flags : { ...flags, listenClientUrls: `http://127.0.0.1:${port}` };
  const argv = Object.entries(given)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}=${value}`);
  const { config, logger } = await prepareToServe(readCommandLine(argv, FLAGS), {}, "error");
  const node = await startNode(config, logger, signal);
  const stopped = node.stopped.catch((failure: Error) => failure);
  void stopped.then((fault) => fault && logger.fatal(fault.message));
  return { endpoint: node.urls[0] as string, endpoints: node.urls, close: node.close, stopped };
}
