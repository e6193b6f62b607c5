import pg from "pg";
import { broken, type Catalog, type Finding, type Listing, ok, transportFinding, warning } from "../catalog.js";
import { SqlConnections } from "../sql/connections.js";
import { DELETION_EXTRA_MS, HEARTBEAT_MS } from "../sql/session.js";
import { writeChore } from "./chores.js";
import { connectToPrimary } from "./primary.js";
import { appendLock } from "./schema.js";
import type { Connections } from "./session.js";
import { inspectServer } from "./setup.js";
import { protectionOf } from "./tls.js";
import { parseTarget } from "./url.js";

const LIST = `SELECT name, coalesce(pos, 0)::float8 AS head, coalesce(time_ms, 0)::float8 AS "lastWriteMs"
  FROM raftless_clusters LEFT JOIN LATERAL (
    SELECT pos, time_ms FROM raftless_entries WHERE cluster = name ORDER BY pos DESC LIMIT 1) last ON true`;

/** Any role sees a row for each standby, though not its columns. A slot stands for one that is away for now. */
const REPLICATION = `SELECT current_setting('synchronous_standby_names') <> '' AS synchronous,
  (SELECT count(*) FROM pg_stat_replication WHERE pid NOT IN (
    SELECT active_pid FROM pg_replication_slots WHERE slot_type = 'logical' AND active))::integer AS standbys`;

export async function openCatalog(url: () => string): Promise<Catalog> {
  const target = parseTarget(url(), process.env);
  const connections = new SqlConnections((closing) => connectToPrimary(target, closing));
  await connections.start(() => connections.for("chores"));
  const query = async <Row>(text: string): Promise<Row[]> => (await connections.for("chores")).query<Row>(text);
  return {
    async list() {
      if ((await query("SELECT WHERE to_regclass('raftless_clusters') IS NOT NULL")).length === 0) return [];
      return (await query<Listing>(LIST)).map((row) => ({ ...row, heartbeatMs: HEARTBEAT_MS }));
    },
    delete: (cluster, head) => deleteCluster(connections, cluster, head),
    async nowMs() {
      const [row] = await query<{ ms: number }>("SELECT date_part('epoch', clock_timestamp()) * 1000 AS ms");
      return (row as { ms: number }).ms;
    },
    async inspect() {
      const [replication] = await query<Replication>(REPLICATION);
      return [
        transportFinding(protectionOf(target), "put sslmode=verify-full in the URL, with sslrootcert for a private CA"),
        ...(await inspectServer(connections)),
        replicationFinding(replication as Replication),
      ];
    },
    close: async () => connections.close(),
  };
}

/** One transaction, under the lock that appends take. */
async function deleteCluster(connections: Connections, cluster: string, head: number): Promise<boolean> {
  const name = pg.escapeLiteral(cluster);
  const listed = `SELECT FROM raftless_clusters WHERE name = ${name}`;
  const statements = `SELECT ${appendLock(name)};
    DELETE FROM raftless_clusters WHERE name = ${name}
      AND (SELECT coalesce(max(pos), 0) FROM raftless_entries WHERE cluster = ${name}) = ${head};
    DELETE FROM raftless_entries WHERE cluster = ${name} AND NOT EXISTS (${listed});
    DELETE FROM raftless_chunks WHERE cluster = ${name} AND NOT EXISTS (${listed});
    ${listed}`;
  return (await writeChore(connections, statements, DELETION_EXTRA_MS)).length === 0;
}

interface Replication {
  readonly synchronous: boolean;
  readonly standbys: number;
}

function replicationFinding({ synchronous, standbys }: Replication): Finding {
  const check = "replication";
  if (synchronous && standbys > 0) return ok(check, "a commit waits for a synchronous standby");
  if (synchronous) {
    return broken(
      check,
      "commits wait for a standby, and none is connected",
      "start a standby that is named in synchronous_standby_names",
    );
  }
  if (standbys > 0) {
    return broken(
      check,
      "the standbys are asynchronous, so a failover can lose acknowledged writes",
      "set synchronous_standby_names; if none of them is ever promoted, give --accept replication",
    );
  }
  return warning(
    check,
    "PostgreSQL has no standby, so the cluster is as durable as that server's storage",
    "add a synchronous standby in another zone, unless the provider replicates the storage",
  );
}
