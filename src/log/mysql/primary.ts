// What every new connection does: check that the server can keep the promises, and find out which one it is.
import type { QueryError } from "mysql2";
import { BackendRefusal } from "../contract.js";
import type { Primary } from "../sql/connections.js";
import { CHORE_EXTRA_MS } from "../sql/session.js";
import { PART_BYTES, PROCEDURES, SESSION_SETTINGS, TABLES } from "./schema.js";
import { Session } from "./session.js";
import type { Target } from "./url.js";

const SMALLEST_PACKET_BYTES = 2 * PART_BYTES;

const VARIABLES = [
  "binlog_format",
  "group_replication_group_name",
  "group_replication_single_primary_mode",
  "innodb_flush_log_at_trx_commit",
  "innodb_read_only",
  "log_bin",
  "max_allowed_packet",
  "read_only",
  "server_id",
  "server_uuid",
  "sync_binlog",
  "wsrep_on",
] as const;

/** One that a server does not have is undefined. */
type Variables = Partial<Record<(typeof VARIABLES)[number], string>>;

const TABLE_NAMES = Object.keys(TABLES);
const quoted = (names: readonly string[]): string => names.map((name) => `'${name}'`).join(", ");

/** Wrong credentials, a missing database, a missing right, or a server that insists on TLS. */
const REFUSING_CODES = /ACCESS_DENIED|^ER_(BAD_DB_ERROR|HOST_NOT_PRIVILEGED|SECURE_TRANSPORT_REQUIRED)$/;

/** `createTables` runs if the database has none of our tables, or only some. */
export function connectToPrimary(
  target: Target,
  closing: AbortSignal,
  createTables: (session: Session) => Promise<void>,
): Promise<Primary<Session>> {
  return connectToServer(target, closing, async (session) => {
    if ((await tablesOf(session)).length < TABLE_NAMES.length) await createTables(session);
    session.identity = await identify(session);
    await createMissingProcedures(session);
  });
}

/** Connects, checks the server, and runs `prepare`. */
export async function connectToServer(
  target: Target,
  closing: AbortSignal,
  prepare: (session: Session) => Promise<void>,
): Promise<Primary<Session>> {
  closing.throwIfAborted();
  const session = new Session(target);
  const abort = () => session.end(closing.reason);
  closing.addEventListener("abort", abort);
  try {
    await session.connect();
    for (const setting of SESSION_SETTINGS) await session.query(setting);
    await checkServer(session);
    await prepare(session);
    return { session, server: session.identity };
  } catch (error) {
    session.end();
    throw explain(error as QueryError, target);
  } finally {
    closing.removeEventListener("abort", abort);
  }
}

async function variablesOf(session: Session): Promise<Variables> {
  const rows = await session.query<{ Variable_name: string; Value: string }[]>(
    `SHOW GLOBAL VARIABLES WHERE Variable_name IN (${quoted(VARIABLES)})`,
  );
  return Object.fromEntries(rows.map((row) => [row.Variable_name, row.Value]));
}

async function checkServer(session: Session): Promise<void> {
  const problem = problemWith(await variablesOf(session));
  if (problem) throw new BackendRefusal(problem);
  // Most users may not ask, and for them read_only is the only sign of a replica.
  const sources = await session.attempt<Record<string, unknown>[]>("SHOW REPLICA STATUS", [
    "ER_SPECIFIC_ACCESS_DENIED_ERROR",
  ]);
  if (sources?.some((source) => (source.Replica_SQL_Running ?? source.Slave_SQL_Running) === "Yes")) {
    throw new BackendRefusal("it is a replica; name the writable primary in the URL");
  }
}

export function problemWith(server: Variables): string | undefined {
  if (server.wsrep_on === "ON") {
    return "it is part of a Galera cluster, which can serve stale reads and lose commits; use a server with one primary";
  }
  if (server.group_replication_group_name && server.group_replication_single_primary_mode === "OFF") {
    return "it is one of several primaries; switch the group to single-primary mode";
  }
  if (server.read_only !== "OFF" || server.innodb_read_only === "ON") {
    return "it is read-only; name the writable primary in the URL";
  }
  const unflushed = (name: keyof Variables) =>
    `it runs with ${name}=${server[name]}, so a power cut would lose acknowledged writes; set it to 1`;
  if (["0", "2"].includes(server.innodb_flush_log_at_trx_commit ?? "")) {
    return unflushed("innodb_flush_log_at_trx_commit");
  }
  if (server.log_bin === "ON" && server.sync_binlog !== "1") return unflushed("sync_binlog");
  if (server.log_bin === "ON" && server.binlog_format === "STATEMENT") return "set binlog_format to ROW or MIXED";
  if (Number(server.max_allowed_packet) < SMALLEST_PACKET_BYTES) {
    return `set max_allowed_packet to at least ${SMALLEST_PACKET_BYTES}`;
  }
  return undefined;
}

export function tablesOf(session: Session): Promise<{ name: string; engine: string; created: string }[]> {
  return session.query(
    `SELECT table_name AS name, engine AS engine, DATE_FORMAT(create_time, '%Y%m%dT%H%i%s') AS created
      FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name IN (${quoted(TABLE_NAMES)})`,
  );
}

/** A failover changes the server's ID, and loading a dump changes when the entries' table was created. */
export async function identify(session: Session): Promise<string> {
  const tables = await tablesOf(session);
  for (const name of TABLE_NAMES) {
    const table = tables.find((found) => found.name === name);
    if (!table) {
      throw new BackendRefusal(`table ${name} is missing; wait for any restore to finish, or restore the database`);
    }
    if (table.engine !== "InnoDB") {
      throw new BackendRefusal(`table ${name} must use InnoDB, not ${table.engine}; ALTER TABLE ${name} ENGINE=InnoDB`);
    }
  }
  const { server_uuid, server_id } = await variablesOf(session);
  return `${server_uuid ?? server_id}/${tables.find(({ name }) => name === "raftless_entries")?.created}`;
}

/** They hold no data, and a dump leaves them out unless it is asked. */
async function createMissingProcedures(session: Session): Promise<void> {
  const present = await session.query<{ name: string }[]>(
    "SELECT routine_name AS name FROM information_schema.routines WHERE routine_schema = DATABASE()",
  );
  for (const [name, definition] of Object.entries(PROCEDURES)) {
    if (present.some((routine) => routine.name === name)) continue;
    await session.attempt(`CREATE PROCEDURE ${name} ${definition}`, ["ER_SP_ALREADY_EXISTS"], CHORE_EXTRA_MS);
  }
}

/** Tells a wrong set-up from a database that is away. */
function explain(error: QueryError, { host, port, socketPath }: Target): Error {
  const { message, code = "" } = error;
  const where = `MySQL at ${socketPath ?? `${host}:${port}`}`;
  if (error instanceof BackendRefusal || REFUSING_CODES.test(code)) {
    return new BackendRefusal(`${where}: ${message}`);
  }
  if (code === "HANDSHAKE_NO_SSL_SUPPORT") {
    return new BackendRefusal(
      `${where}: it offers no TLS; turn TLS on, or put ssl-mode=DISABLED in the URL if the network is trusted`,
    );
  }
  if (code === "HANDSHAKE_SSL_ERROR" && /certificate/i.test(message)) {
    return new BackendRefusal(
      `${where}: a certificate cannot be verified (${message}); name the CA's file with ssl-ca=, or choose a weaker ssl-mode`,
    );
  }
  // Node reports a name with several addresses as an error that has a code but no message.
  return new Error(`${where}: ${message || code}`);
}
