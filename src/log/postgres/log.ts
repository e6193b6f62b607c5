// The log on PostgreSQL. The statements that it calls are in schema.ts.
import pg from "pg";
import type {
  AppendOutcome,
  Cursor,
  Discontinuity,
  Entry,
  Log,
  NewEntry,
  OpenOptions,
  Origin,
  Position,
  ReadOutcome,
  SharedLog,
} from "../contract.js";
import { SqlConnections } from "../sql/connections.js";
import { HEARTBEAT_MS, uploadMs } from "../sql/session.js";
import { PostgresCheckpoints } from "./checkpoints.js";
import { deleteInSlices, stillHolds, writeChore } from "./chores.js";
import type { Fields } from "./copy-out.js";
import { Hints } from "./hints.js";
import { connectToPrimary } from "./primary.js";
import type { Connections } from "./session.js";
import { setUp } from "./setup.js";
import { parseTarget } from "./url.js";

export { openCatalog as catalog } from "./catalog.js";

const POLL_WITH_HINTS_MS = 500;
const POLL_WITHOUT_HINTS_MS = 20;
const TRIM_SLICE = { entries: 5000, bytes: 32 * 2 ** 20 };

const APPEND = "CALL raftless_append($1, $2, $3, $4, $5, NULL, NULL, NULL)";

/** `url` is called at each connection, so that credentials and hosts can change under a running node. */
export async function open(url: () => string, options: OpenOptions): Promise<Log> {
  const { ignored } = parseTarget(url(), process.env);
  if (ignored.length > 0) options.warn(`ignoring these parameters of the backend URL: ${ignored.join(", ")}`);
  const connections = new SqlConnections((closing) => connectToPrimary(parseTarget(url(), process.env), closing));
  const schema = await connections.start(() => setUp(connections, options));
  return new PostgresLog(connections, schema, options.cluster);
}

class PostgresLog implements Log {
  readonly shared: SharedLog;
  readonly #connections: Connections;
  readonly #hints: Hints;
  readonly #cluster: string;
  readonly #clusterLiteral: string;

  constructor(connections: Connections, schema: string, cluster: string) {
    const hints = new Hints(connections, JSON.stringify([schema, cluster]));
    this.#connections = connections;
    this.#hints = hints;
    this.#cluster = cluster;
    this.#clusterLiteral = pg.escapeLiteral(cluster);
    this.shared = {
      heartbeatMs: HEARTBEAT_MS,
      get pollMs() {
        return hints.working ? POLL_WITH_HINTS_MS : POLL_WITHOUT_HINTS_MS;
      },
      subscribe: (hint) => hints.subscribe(hint),
      checkpoints: new PostgresCheckpoints(connections, cluster),
    };
  }

  async append({ tag, payload }: NewEntry, seen: Cursor | "anywhere"): Promise<AppendOutcome> {
    const session = await this.#connections.for("appends");
    const cursor = seen === "anywhere" ? [null, null] : [seen.position, seen.tag];
    const rows = await session.query(APPEND, [this.#cluster, ...cursor, tag, payload], uploadMs(payload));
    const row = rows[0] as { status: string; pos: string; time_ms: string };
    const status = parseStatus(row.status);
    if (status.kind !== "ok") return status;
    const position = Number(row.pos);
    this.#hints.announce(position);
    return { kind: "committed", position, timeMs: Number(row.time_ms), origin: status.origin };
  }

  async read(after: Cursor, maxBytes: number): Promise<ReadOutcome> {
    const session = await this.#connections.for("reads");
    const limit = Math.floor(Math.min(maxBytes, Number.MAX_SAFE_INTEGER));
    const [first, ...rows] = await session.copyOut(
      `SELECT * FROM raftless_read(${this.#clusterLiteral}, ${after.position}, ${pg.escapeLiteral(after.tag)}, ${limit})`,
    );
    const [statusField, head] = first as [Buffer, Buffer];
    const status = parseStatus(statusField.toString());
    if (status.kind !== "ok") return status;
    return { kind: "entries", entries: rows.map(entryOf), head: numberOf(head), origin: status.origin };
  }

  async trim(floor: Position, seen?: Cursor): Promise<void> {
    const cluster = this.#clusterLiteral;
    const entries = `raftless_entries WHERE cluster = ${cluster}`;
    await writeChore(
      this.#connections,
      `UPDATE raftless_clusters SET floor = greatest(floor, least(${floor}, (SELECT coalesce(max(pos), 0) FROM ${entries})))
        WHERE name = ${cluster} AND ${stillHolds(this.#cluster, seen)}`,
    );
    const trimmed = `${entries} AND pos < (SELECT floor FROM raftless_clusters WHERE name = ${cluster})`;
    await deleteInSlices(
      this.#connections,
      `DELETE FROM ${entries} AND pos <= (
        SELECT max(pos) FROM (
          SELECT pos, sum(octet_length(payload)) OVER (ORDER BY pos) - octet_length(payload) AS bytes_before
            FROM ${trimmed} ORDER BY pos LIMIT ${TRIM_SLICE.entries}
        ) oldest WHERE bytes_before < ${TRIM_SLICE.bytes})`,
      `SELECT FROM ${trimmed} ORDER BY pos`,
    );
  }

  async close(): Promise<void> {
    this.#connections.close();
  }
}

function parseStatus(status: string): Discontinuity | { kind: "ok"; origin: Origin } {
  const [kind, synchronous, identity] = status.split(" ") as ["ok" | Discontinuity["kind"], string, string];
  return kind === "trimmed" ? { kind } : { kind, origin: { identity, synchronous: synchronous === "true" } };
}

function entryOf(row: Fields): Entry {
  const [, position, timeMs, tag, payload] = row as [null, Buffer, Buffer, Buffer, Buffer];
  return { position: numberOf(position), timeMs: numberOf(timeMs), tag: tag.toString(), payload };
}

function numberOf(bigint: Buffer): number {
  return Number(bigint.readBigInt64BE());
}
