// etcdctl's flags for reaching a cluster, for any subcommand that is a client.
import { readFileSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import parseDuration from "parse-duration";
import type { ClientOptions, Credentials } from "./client.js";
import { parseEndpoint } from "./endpoint.js";

export interface ConnectionFlags {
  readonly endpoints: readonly string[];
  readonly cacert?: Buffer;
  readonly cert?: Buffer;
  readonly key?: Buffer;
  readonly insecureSkipTlsVerify?: boolean;
  readonly user?: string;
  readonly password?: string;
  readonly commandTimeout: number;
}

const HOUR_MS = 3_600_000;

export function commaList(text: string): string[] {
  const items = text.split(",").map((item) => item.trim());
  if (items.includes("")) throw new InvalidArgumentError("An item is empty.");
  return items;
}

/** Makes a parser's complaint into a usage error. */
function parser<T>(parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError((error as Error).message);
    }
  };
}

function endpoints(text: string): string[] {
  for (const endpoint of commaList(text)) parseEndpoint(endpoint, undefined);
  return commaList(text);
}

function timeoutMs(text: string): number {
  const ms = /[a-z]$/.test(text) ? parseDuration(text) : null;
  if (!ms || ms < 1 || ms > HOUR_MS) throw new Error("Expected a duration such as 30s, of at most 1h.");
  return ms;
}

function pemFile(path: string): Buffer {
  const pem = readFileSync(path);
  if (!pem.includes("-----BEGIN ")) throw new Error("The file holds no PEM block.");
  return pem;
}

export function addConnectionFlags(command: Command, endpointsAre: "required" | "optional"): Command {
  for (const option of [
    new Option("--endpoints <urls>", "members of one cluster, separated by commas")
      .argParser(parser(endpoints))
      .makeOptionMandatory(endpointsAre === "required"),
    new Option("--cacert <file>", "the authority that signed the servers' certificates").argParser(parser(pemFile)),
    new Option("--cert <file>", "a client certificate").argParser(parser(pemFile)),
    new Option("--key <file>", "the client certificate's key").argParser(parser(pemFile)),
    new Option("--user <name[:password]>", "log in as this user"),
    new Option("--password <password>", "the user's password"),
    new Option("--command-timeout <duration>", "the longest wait for one reply")
      .argParser(parser(timeoutMs))
      .default(10_000, "10s"),
  ]) {
    command.addOption(option.env(`ETCDCTL_${option.name().toUpperCase().replaceAll("-", "_")}`));
  }
  // Commander would take any value of a switch's variable for true, even "false", so this one has none.
  return command.option("--insecure-skip-tls-verify", "accept any server certificate");
}

/** Throws if the flags contradict each other. */
export function clientOptions(flags: Omit<ConnectionFlags, "endpoints">): ClientOptions {
  const { cacert: ca, cert, key, insecureSkipTlsVerify: skipVerify } = flags;
  if (!cert !== !key) throw new Error("--cert and --key go together");
  return {
    tls: ca || cert || skipVerify ? { ca, cert, key, skipVerify } : undefined,
    credentials: credentials(flags),
    timeoutMs: flags.commandTimeout,
  };
}

function credentials({ user, password }: Pick<ConnectionFlags, "user" | "password">): Credentials | undefined {
  if (!user && !password) return undefined;
  if (!user) throw new Error("--password needs --user");
  if (password) return { name: user, password };
  const colon = user.indexOf(":");
  if (colon < 0) throw new Error("--user needs a password: give NAME:PASSWORD, --password or ETCDCTL_PASSWORD");
  return { name: user.slice(0, colon), password: user.slice(colon + 1) };
}
