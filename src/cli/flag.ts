import { text, type ValueType } from "./values.js";

export interface Flag<T = unknown> {
  /** `own` flags are Raftless's. The rest are etcd's. */
  readonly treatment: "own" | "honoured" | "ignored" | "refused";
  readonly type: ValueType<T>;
  /** What the flag does, or why it is ignored or refused. */
  readonly help: string;
  /** Written as on the command line. */
  readonly default?: string;
  /** Losing this flag would expose or split the cluster, so it is never dropped with a mere warning. */
  readonly guardsSafety?: boolean;
}

export type FlagTable = Readonly<Record<string, Flag>>;

/** A flag's value, and where it came from in words fit for an error. */
export interface Given {
  readonly value: unknown;
  readonly origin: string;
}

/** By the flag's present name. */
export type GivenFlags = Map<string, Given>;

type Extras = Pick<Flag, "default" | "guardsSafety">;

const served =
  <Treatment extends "own" | "honoured">(treatment: Treatment) =>
  <T, E extends Extras = object>(type: ValueType<T>, help: string, extras?: E) =>
    ({ treatment, type, help, ...extras }) as Flag<T> & E & { readonly treatment: Treatment };

export const own = served("own");
export const honoured = served("honoured");

const unserved =
  (treatment: "ignored" | "refused") =>
  <const Name extends string>(help: string, names: Name[], type: ValueType<unknown> = text("VALUE")) =>
    Object.fromEntries(names.map((name) => [name, { treatment, type, help }])) as Record<Name, Flag>;

export const ignored = unserved("ignored");
/** A refused flag is accepted while its value is false or empty, as it is in etcd's sample file. */
export const refused = unserved("refused");

/** Finds a flag by its name, or by the `experimental-` spelling that older releases of etcd gave it. */
export function findFlag(table: FlagTable, spelling: string): { name: string; flag: Flag } | undefined {
  const name = [spelling, spelling.replace(/^experimental-/, "")].find((name) => Object.hasOwn(table, name));
  return name === undefined ? undefined : { name, flag: table[name] as Flag };
}
