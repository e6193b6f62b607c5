import { openCatalog, openSharedLog } from "../log/backends.js";
import { broken, type Catalog, type Finding, ok, warning } from "../log/catalog.js";
import { BackendRefusal } from "../log/contract.js";

/** Cloud services tell their time in whole seconds. */
export const CLOCK_TOLERANCE_MS = 2000;

export interface BackendReport {
  readonly findings: Finding[];
  /** False if the cluster is missing or cannot be opened. Undefined if a plug-in cannot say. */
  readonly holdsCluster?: boolean;
  /** The backend's clock. */
  readonly nowMs?: () => number;
}

export async function examineBackend(url: () => string, cluster: string): Promise<BackendReport> {
  const findings: Finding[] = [];
  let catalog: Catalog | undefined;
  try {
    catalog = await openCatalog(url);
    if (!catalog)
      return { findings: [warning("backend", "its plug-in cannot judge the backend", "see the plug-in's guide")] };
    findings.push(...(await catalog.inspect()));
    const holdsCluster = (await catalog.list()).some(({ name }) => name === cluster);
    // Opening the log checks its tables too. The catalog has already given the warnings.
    if (holdsCluster) await (await openSharedLog(url, { cluster, create: false, warn() {} })).close();
    findings.unshift(
      holdsCluster
        ? ok("backend", "the backend is a writable primary that flushes its commits")
        : warning("backend", `the backend holds no cluster "${cluster}"`, "check --cluster, or start the first node"),
    );
    const aheadMs = await measureClock(catalog);
    return { findings: [...findings, clockFinding(aheadMs)], holdsCluster, nowMs: () => Date.now() + aheadMs };
  } catch (error) {
    return { findings: [failureFinding(error as Error), ...findings], holdsCluster: false };
  } finally {
    await catalog?.close();
  }
}

/** How far the backend's clock is certainly ahead of this machine's, or behind it. */
async function measureClock(catalog: Catalog): Promise<number> {
  const sentMs = Date.now();
  const readingMs = await catalog.nowMs();
  return readingMs - Math.min(Math.max(readingMs, sentMs), Date.now());
}

function clockFinding(aheadMs: number): Finding {
  if (Math.abs(aheadMs) <= CLOCK_TOLERANCE_MS) return ok("clocks", "the backend's clock agrees with this machine's");
  const offset = `${Math.round(Math.abs(aheadMs) / 1000)} s ${aheadMs > 0 ? "ahead of" : "behind"}`;
  return broken(
    "clocks",
    `the backend's clock is ${offset} this machine's; when it is set right, wall leases end early or late`,
    "run NTP on the backend and the nodes. Leases on the service clock do not depend on it",
  );
}

/** A refusal's message ends in its remedy. */
function failureFinding(error: Error): Finding {
  const [, problem, remedy] = (error instanceof BackendRefusal && /^(.*); (.*)$/s.exec(error.message)) || [];
  return broken("backend", problem ?? error.message, remedy ?? "check the backend's URL, and that it is running");
}
