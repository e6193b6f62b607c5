import { examine } from "../../doctor/examine.js";
import type { Finding } from "../../log/catalog.js";
import { withoutCredentials } from "../credentials.js";
import { own } from "../flag.js";
import { asksForHelp } from "../help.js";
import { beginInspection, inspectionHelp } from "../inspection.js";
import { table } from "../table.js";
import { boolean, list } from "../values.js";

const DESCRIPTION = `Checks that the backend, TLS, clocks, zones and DNS are set up to keep the promises, and exits with 1 if one is
broken. Give it a node's own flags, variables or configuration file, on that node's machine.`;

const DOCTOR_FLAGS = {
  accept: own(list("CHECK,..."), "Checks that are your own choice. If they are broken, that is only a warning"),
  json: own(boolean, "Print JSON"),
};

export async function run(argv: string[]): Promise<number> {
  if (asksForHelp(argv)) {
    console.log(inspectionHelp("doctor [FLAGS]", DESCRIPTION, DOCTOR_FLAGS));
    return 0;
  }
  const { flags, config, overview } = await beginInspection(argv, DOCTOR_FLAGS);
  const findings = (await examine(config, overview)).map(
    (finding): Finding =>
      finding.level === "broken" && flags.accept?.includes(finding.check) ? { ...finding, level: "warning" } : finding,
  );
  console.log(withoutCredentials(flags.json ? JSON.stringify(findings, undefined, 2) : describe(findings)));
  return findings.some(({ level }) => level === "broken") ? 1 : 0;
}

function describe(findings: readonly Finding[]): string {
  const rows = findings.flatMap(({ level, check, message, remedy }) => [
    [level === "broken" ? "BROKEN" : level, check, message],
    ...(remedy ? [["", "", `Remedy: ${remedy}`]] : []),
  ]);
  const counted = (level: Finding["level"]): number => findings.filter((each) => each.level === level).length;
  return `${table(rows)}\n\nBroken: ${counted("broken")}. Warnings: ${counted("warning")}.`;
}
