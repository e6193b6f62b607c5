import { existsSync, realpathSync, statfsSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, resolve, sep } from "node:path";
import { broken, type Finding, ok } from "../log/catalog.js";
import type { Config } from "../node/config.js";
import { spaceUnder } from "../node/disk-guard.js";
import { VIEW_FILE } from "../replica/views/file-views.js";

/** Linux's numbers for the file systems that will not do. */
const IN_MEMORY = [0x01021994, 0x858458f6];
const ON_A_NETWORK = [0x6969, 0x517b, 0xfe534d42, 0xff534d42];

/** Looks at the data directory, or at where it will be. */
export async function examineDirectory({ dataDir, backendUrl }: Config): Promise<Finding[]> {
  const check = "data-dir";
  const path = resolve(dataDir ?? tmpdir());
  let nearest = path;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  const { type } = statfsSync(nearest);
  const isTemporary =
    IN_MEMORY.includes(type) || (realpathSync(nearest) + sep).startsWith(realpathSync(tmpdir()) + sep);

  const findings: Finding[] = [];
  if (isTemporary && !backendUrl) {
    findings.push(
      broken(check, `${path} is temporary storage, and holds the only copy`, "put --data-dir on a lasting disk"),
    );
  }
  if (ON_A_NETWORK.includes(type)) {
    findings.push(broken(check, `${path} is on a network file system, where SQLite's locks fail`, "use a local disk"));
  }
  if (dataDir !== undefined && nearest === path && isOpenToOthers(path) && isOpenToOthers(resolve(path, VIEW_FILE))) {
    findings.push(broken(check, `other users can read the data in ${path}`, `chmod -R go= ${path}`));
  }
  if ((await spaceUnder(nearest)).full) {
    findings.push(broken(check, `the disk under ${path} is nearly full, so writes are refused`, "free some space"));
  }
  return findings.length > 0 ? findings : [ok(check, `${path} is on a local disk that has room`)];
}

export function isOpenToOthers(path: string): boolean {
  return ((statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o007) !== 0;
}
