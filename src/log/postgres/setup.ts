// What opening a log does once: check that the database can keep the promises, and create what is missing.
import pg from "pg";
import { type Finding, warning } from "../catalog.js";
import { BackendRefusal, type OpenOptions } from "../contract.js";
import { checkClusterName, noSuchCluster } from "../sql/clusters.js";
import { CHORE_EXTRA_MS } from "../sql/session.js";
import { writeChore } from "./chores.js";
import { CREATE_SCHEMA, TABLES } from "./schema.js";
import type { Connections } from "./session.js";

const OLDEST_MAJOR_VERSION = 13;
const RIGHTS = ["SELECT", "INSERT", "UPDATE", "DELETE"];

/** Another node created the same object first. */
const ALREADY_EXISTS = ["23505", "42P07", "42710", "42723"];
/** No right to create, or no schema to create in. */
const CANNOT_CREATE = ["42501", "3F000"];

const INSPECT_SERVER = `SELECT current_setting('server_version_num')::integer / 10000 AS version,
  current_setting('fsync')::boolean AS fsync, current_setting('full_page_writes')::boolean AS "fullPageWrites",
  current_setting('autovacuum')::boolean AS autovacuum,
  has_function_privilege('pg_control_system()', 'EXECUTE') AS identifiable`;

const INSPECT_TABLES = `SELECT relname AS name, relnamespace::regnamespace::text AS schema, relpersistence = 'p' AS logged,
  ${RIGHTS.map((right) => `has_table_privilege(oid, '${right}')`).join(" AND ")} AS usable,
  EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary) AS keyed
  FROM pg_class WHERE relname = ANY ($1) AND pg_table_is_visible(oid)`;

const TORN_PAGES = warning(
  "torn-pages",
  "PostgreSQL runs with full_page_writes=off",
  "turn it on, unless the storage never tears a page",
);
const NO_VACUUM = warning(
  "autovacuum",
  "PostgreSQL runs with autovacuum=off, so the log's tables grow",
  "turn it on, or vacuum them yourself",
);

interface Server {
  version: number;
  fsync: boolean;
  fullPageWrites: boolean;
  autovacuum: boolean;
  identifiable: boolean;
}

interface Table {
  name: string;
  schema: string;
  logged: boolean;
  usable: boolean;
  keyed: boolean;
}

/** Returns the name of the schema that holds the log. */
export async function setUp(connections: Connections, { cluster, create, warn }: OpenOptions): Promise<string> {
  checkClusterName(cluster);
  const query = async <Row>(text: string, values?: unknown[]) =>
    (await connections.for("chores")).query<Row>(text, values, CHORE_EXTRA_MS);

  for (const { message, remedy } of await inspectServer(connections)) warn(`${message}; ${remedy}`);

  let tables = await query<Table>(INSPECT_TABLES, [TABLES]);
  if (tables.length === 0) {
    if (!create) throw noSuchCluster(cluster);
    await query(CREATE_SCHEMA).catch(explainFailureToCreate);
    tables = await query<Table>(INSPECT_TABLES, [TABLES]);
  }
  checkTables(tables);

  const name = pg.escapeLiteral(cluster);
  if ((await query(`SELECT FROM raftless_clusters WHERE name = ${name}`)).length === 0) {
    if (!create) throw noSuchCluster(cluster);
    await writeChore(connections, `INSERT INTO raftless_clusters VALUES (${name}) ON CONFLICT DO NOTHING`);
  }
  return (tables[0] as Table).schema;
}

/** Refuses a server that cannot keep the promises, and returns warnings about one that may not. */
export async function inspectServer(connections: Connections): Promise<Finding[]> {
  const session = await connections.for("chores");
  const [server] = (await session.query<Server>(INSPECT_SERVER, undefined, CHORE_EXTRA_MS)) as [Server];
  if (server.version < OLDEST_MAJOR_VERSION) {
    throw new BackendRefusal(`PostgreSQL ${server.version} is too old; use ${OLDEST_MAJOR_VERSION} or later`);
  }
  if (!server.fsync) {
    throw new BackendRefusal(
      "PostgreSQL runs with fsync=off, so a power cut would lose acknowledged writes; turn it on",
    );
  }
  if (!server.identifiable) {
    throw new BackendRefusal("the role cannot detect a restore; GRANT EXECUTE ON FUNCTION pg_control_system() to it");
  }
  return [...(server.fullPageWrites ? [] : [TORN_PAGES]), ...(server.autovacuum ? [] : [NO_VACUUM])];
}

function checkTables(tables: readonly Table[]): void {
  for (const name of TABLES) {
    const table = tables.find((found) => found.name === name);
    if (!table?.keyed) {
      throw new BackendRefusal(
        `table ${name} or its primary key is missing, though other parts of the log exist; ` +
          "wait for any restore to finish, or restore the database",
      );
    }
    if (!table.logged) {
      throw new BackendRefusal(`table ${name} is unlogged, so a crash would empty it; ALTER TABLE ${name} SET LOGGED`);
    }
    if (!table.usable) {
      throw new BackendRefusal(
        `the role cannot use table ${table.schema}.${name}; GRANT ${RIGHTS.join(", ")} on it, ` +
          "or take that schema out of the role's search_path to keep a separate log",
      );
    }
  }
}

function explainFailureToCreate(error: pg.DatabaseError): void {
  if (ALREADY_EXISTS.includes(error.code ?? "")) return;
  if (!CANNOT_CREATE.includes(error.code ?? "")) throw error;
  throw new BackendRefusal(
    `cannot create the log's tables (${error.message}); give the role a schema: CREATE SCHEMA AUTHORIZATION its_name`,
  );
}
