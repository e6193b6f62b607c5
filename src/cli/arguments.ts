// The command line of a subcommand, which has flags of its own and takes all of a node's.
import { readCommandLine } from "./command-line.js";
import { type FlagTable, findFlag, type GivenFlags } from "./flag.js";
import { FLAGS } from "./flags.js";

export type Values<Table extends FlagTable> = { [Name in keyof Table]?: ReturnType<Table[Name]["type"]["parse"]> };

export interface Arguments<Table extends FlagTable> {
  /** The command's own flags. */
  readonly flags: Values<Table>;
  /** Those and a node's. */
  readonly commandLine: GivenFlags;
}

export function readArguments<Table extends FlagTable>(argv: readonly string[], table: Table): Arguments<Table> {
  const commandLine = readCommandLine(argv, { ...FLAGS, ...table });
  const flags = Object.fromEntries(Object.keys(table).map((name) => [name, commandLine.get(name)?.value]));
  return { flags: flags as Values<Table>, commandLine };
}

/** The same for a command that takes one operand, such as a file, before its flags or after them. */
export function readWithOperand<Table extends FlagTable>(
  argv: readonly string[],
  table: Table,
): Arguments<Table> & { operand: string | undefined } {
  const { operand, rest } = splitOperand(argv, table);
  return { operand, ...readArguments(rest, table) };
}

/** Takes out the first argument that is neither a flag nor a flag's value. */
export function splitOperand(
  argv: readonly string[],
  table: FlagTable,
): { operand: string | undefined; rest: string[] } {
  const takesNext = (argument: string): boolean =>
    findFlag({ ...FLAGS, ...table }, argument.replace(/^--?/, ""))?.flag.type.placeholder !== undefined;
  let at = 0;
  while (argv[at]?.startsWith("-")) at += takesNext(argv[at] as string) ? 2 : 1;
  return { operand: argv[at] || undefined, rest: argv.toSpliced(at, 1) };
}
