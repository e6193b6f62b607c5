import { broken, type Catalog, type Finding, ok, transportFinding, warning } from "../catalog.js";
import { isLoopback } from "../loopback.js";
import { CHORE_EXTRA_MS, DELETION_EXTRA_MS, HEARTBEAT_MS } from "../sql/session.js";
import { connectToServer, tablesOf } from "./primary.js";
import { TABLES } from "./schema.js";
import type { Session } from "./session.js";
import { parseTarget, type Target } from "./url.js";

const last = (column: string): string => `COALESCE((SELECT ${column} FROM raftless_entries
  WHERE cluster = name ORDER BY pos DESC, part DESC LIMIT 1), 0)`;

export async function openCatalog(url: () => string): Promise<Catalog> {
  const target = parseTarget(url());
  const { session } = await connectToServer(target, new AbortController().signal, async () => {});
  return {
    async list() {
      if ((await tablesOf(session)).length < Object.keys(TABLES).length) return [];
      const rows = await session.query<{ name: Buffer; head: number; lastWriteMs: number }[]>(
        `SELECT name, ${last("pos")} AS head, ${last("time_ms")} AS lastWriteMs FROM raftless_clusters`,
      );
      return rows.map((row) => ({ ...row, name: row.name.toString(), heartbeatMs: HEARTBEAT_MS }));
    },
    delete: (cluster, head) => deleteCluster(session, cluster, head),
    async nowMs() {
      const [{ ms }] = await session.query<[{ ms: string }]>("SELECT UNIX_TIMESTAMP(NOW(3)) * 1000 AS ms");
      return Number(ms);
    },
    inspect: async () => [
      transportFinding(protectionOf(target), "put ssl-mode=VERIFY_IDENTITY in the URL, with ssl-ca for a private CA"),
      ...(await inspectServer(session)),
    ],
    close: async () => session.end(),
  };
}

/** One transaction, under the row lock that appends take. */
async function deleteCluster(session: Session, cluster: string, head: number): Promise<boolean> {
  await session.query("START TRANSACTION");
  const [found] = await session.execute<{ head: number }[]>([
    ["SELECT 1 FROM raftless_clusters WHERE name = ? FOR UPDATE", [cluster]],
    [`SELECT ${last("pos")} AS head FROM raftless_clusters WHERE name = ?`, [cluster]],
  ]);
  const unchanged = (found?.head ?? head) === head;
  const rows = ["raftless_entries WHERE cluster", "raftless_chunks WHERE cluster", "raftless_clusters WHERE name"];
  if (unchanged)
    await session.execute(
      rows.map((each) => [`DELETE FROM ${each} = ?`, [cluster]]),
      DELETION_EXTRA_MS,
    );
  await session.query("COMMIT", DELETION_EXTRA_MS);
  return unchanged;
}

function protectionOf({ host, socketPath, ssl }: Target): "local" | "verified" | "unverified" {
  if (socketPath || isLoopback(host)) return "local";
  return ssl?.rejectUnauthorized ? "verified" : "unverified";
}

async function inspectServer(session: Session): Promise<Finding[]> {
  const show = async (what: string): Promise<string | undefined> =>
    (await session.query<{ Value: string }[]>(`SHOW GLOBAL ${what}`, CHORE_EXTRA_MS))[0]?.Value;
  const tornPages = warning(
    "torn-pages",
    "it runs with innodb_doublewrite=OFF",
    "turn it on, unless the storage never tears a page",
  );
  const replication = replicationFinding({
    group: Boolean(await show("VARIABLES LIKE 'group_replication_group_name'")),
    semiSynchronous: (await show("STATUS WHERE Variable_name RLIKE '^Rpl_semi_sync_(source|master)_status$'")) === "ON",
    replicas: await countReplicas(session),
  });
  return [...((await show("VARIABLES LIKE 'innodb_doublewrite'")) === "OFF" ? [tornPages] : []), replication];
}

/** Undefined if the user may not ask. MySQL 8.4 knows only the first statement, and MariaDB only the second. */
async function countReplicas(session: Session): Promise<number | undefined> {
  const refusals = ["ER_PARSE_ERROR", "ER_SPECIFIC_ACCESS_DENIED_ERROR", "ER_ACCESS_DENIED_ERROR"];
  const ask = (statement: string) => session.attempt<unknown[]>(statement, refusals);
  return ((await ask("SHOW REPLICAS")) ?? (await ask("SHOW REPLICA HOSTS")))?.length;
}

function replicationFinding(server: { group: boolean; semiSynchronous: boolean; replicas?: number }): Finding {
  const check = "replication";
  if (server.group) return ok(check, "a commit waits for a majority of the replication group");
  if (server.semiSynchronous) {
    return warning(
      check,
      "semi-synchronous replication turns asynchronous after its time-out, and a failover can then lose writes",
      "set that time-out very high, and the wait point to AFTER_SYNC",
    );
  }
  if (server.replicas) {
    return broken(
      check,
      "the replicas are asynchronous, so a failover can lose acknowledged writes",
      "use semi-synchronous or group replication; if none of them is ever promoted, give --accept replication",
    );
  }
  const seen =
    server.replicas === 0 ? "it has no replica" : "this user may not see its replicas, and no commit waits for one";
  return warning(
    check,
    `${seen}, so the cluster is as durable as that server's storage`,
    "add a semi-synchronous replica in another zone, unless the provider replicates the storage",
  );
}
