import { broken, type Finding, warning } from "../log/catalog.js";
import type { Config } from "../node/config.js";
import { errors } from "../protocol/errors.js";
import type { Overview } from "../protocol/generated/messages.js";
import { examineBackend } from "./backend.js";
import { examineCluster } from "./cluster.js";
import { examineDirectory } from "./directory.js";
import { examineDns } from "./dns.js";
import { examineListeners, examineMembers } from "./tls.js";

/** Looks at all that it can reach. It creates no cluster, and changes no key and no record. */
export async function examine(config: Config, readOverview: () => Promise<Overview>): Promise<Finding[]> {
  const backend = config.backendUrl && (await examineBackend(config.backendUrl, config.cluster));
  const findings = [...(backend?.findings ?? []), ...(await examineDirectory(config))];

  let overview: Overview | undefined;
  let authEnabled = false;
  if (backend?.holdsCluster !== false) {
    try {
      overview = await readOverview();
      authEnabled = overview.auth_enabled;
      findings.push(...examineCluster(overview, backend?.nowMs?.()), ...(await examineMembers(overview)));
    } catch (error) {
      const { message } = error as Error;
      authEnabled = message.includes(errors.userEmpty.message);
      const remedy = authEnabled ? "give --user" : "start a node, or give --endpoints and the flags to reach one";
      // A node on the embedded log may simply not have been started yet.
      findings.push((backend ? broken : warning)("cluster", `the cluster was not examined: ${message}`, remedy));
    }
  }
  findings.push(...examineListeners(config.server, authEnabled));
  if (config.dns) findings.push(await examineDns(config.dns, config.cluster, overview?.cluster_id));
  return findings;
}
