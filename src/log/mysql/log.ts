// The log on MySQL and MariaDB. The procedures that it calls are in schema.ts.
import { createHash } from "node:crypto";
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
import { CHORE_EXTRA_MS, HEARTBEAT_MS, uploadMs } from "../sql/session.js";
import { MysqlCheckpoints } from "./checkpoints.js";
import { identify } from "./primary.js";
import { PART_BYTES, ROWS_PER_TRIM, stagedPart } from "./schema.js";
import { asBuffer, type Session, type Statement, type Value } from "./session.js";
import { type Connections, connectToCluster } from "./setup.js";
import { parseTarget } from "./url.js";

export { openCatalog as catalog } from "./catalog.js";

/** MySQL has no notifications. */
const POLL_MS = 20;

interface Status {
  readonly verdict: "ok" | Discontinuity["kind"];
  readonly head: Position;
}

interface PartRow {
  readonly pos: Position;
  readonly time_ms: number;
  readonly tag: Buffer;
  readonly payload: Buffer;
}

/** `url` is called at each connection, so that credentials and hosts can change under a running node. */
export async function open(url: () => string, options: OpenOptions): Promise<Log> {
  const { database } = parseTarget(url());
  return new MysqlLog(await connectToCluster(url, options), database, options.cluster);
}

class MysqlLog implements Log {
  readonly shared: SharedLog;
  readonly #connections: Connections;
  readonly #cluster: string;
  /** Named locks span the server, and a name holds at most 64 characters. */
  readonly #lockPrefix: string;

  constructor(connections: Connections, database: string, cluster: string) {
    const scope = createHash("sha256").update(JSON.stringify([database.toLowerCase(), cluster]));
    this.#connections = connections;
    this.#cluster = cluster;
    this.#lockPrefix = `raftless_${scope.digest("hex").slice(0, 32)}_`;
    const checkpoints = new MysqlCheckpoints(connections, cluster);
    this.shared = { heartbeatMs: HEARTBEAT_MS, pollMs: POLL_MS, checkpoints };
  }

  async append({ tag, payload }: NewEntry, seen: Cursor | "anywhere"): Promise<AppendOutcome> {
    const session = await this.#connections.for("appends");
    const partAt = (part: number) => asBuffer(payload.subarray(part * PART_BYTES, (part + 1) * PART_BYTES));
    const statements: Statement[] = [];
    for (let part = 1; part * PART_BYTES < payload.length; part++) {
      statements.push([`SET ${stagedPart(part)} = CAST(? AS BINARY)`, [partAt(part)]]);
    }
    const cursor = seen === "anywhere" ? undefined : seen;
    statements.push(this.#call("raftless_append", cursor, this.#lockPrefix, tag, payload.length, partAt(0)));
    const [[status]] = await session.execute<[[Status & { now_ms: number }]]>(statements, uploadMs(payload));
    if (status.verdict !== "ok") return discontinuity(status.verdict, session);
    return { kind: "committed", position: status.head, timeMs: status.now_ms, origin: originOf(session) };
  }

  async read(after: Cursor, maxBytes: number): Promise<ReadOutcome> {
    const session = await this.#connections.for("reads");
    const limit = Math.floor(Math.min(maxBytes, Number.MAX_SAFE_INTEGER));
    const call = this.#call("raftless_read", after, this.#lockPrefix, limit);
    const [[{ verdict, head }], rows] = await session.execute<[[Status], PartRow[]]>([call]);
    if (verdict !== "ok") return discontinuity(verdict, session);
    return { kind: "entries", entries: head > after.position ? joinParts(rows) : [], head, origin: originOf(session) };
  }

  async trim(floor: Position, seen?: Cursor): Promise<void> {
    const session = await this.#connections.for("chores");
    const call = this.#call("raftless_trim", seen, floor);
    for (let deleted = ROWS_PER_TRIM; deleted === ROWS_PER_TRIM; ) {
      [[{ deleted }]] = await session.execute<[[{ deleted: number }]]>([call], CHORE_EXTRA_MS);
    }
  }

  async close(): Promise<void> {
    this.#connections.close();
  }

  #call(procedure: string, seen: Cursor | undefined, ...rest: Value[]): Statement {
    const values = [this.#cluster, seen?.position ?? null, seen?.tag ?? null, ...rest];
    return [`CALL ${procedure}(${values.map(() => "?")})`, values];
  }
}

/** Semi-synchronous replication turns asynchronous after a time-out, so it vouches for no failover. */
function originOf(session: Session): Origin {
  return { identity: session.identity, synchronous: false };
}

async function discontinuity(kind: Discontinuity["kind"], session: Session): Promise<Discontinuity> {
  if (kind === "trimmed") return { kind };
  // A dump can be loaded under open connections.
  if ((await identify(session).catch(() => undefined)) === session.identity) return { kind, origin: originOf(session) };
  const restored = new Error("the database has been restored");
  session.end(restored);
  throw restored;
}

function joinParts(rows: readonly PartRow[]): Entry[] {
  const entries: Entry[] = [];
  let parts: Buffer[] = [];
  for (const [index, { pos, time_ms, tag, payload }] of rows.entries()) {
    parts.push(payload);
    if (rows[index + 1]?.pos === pos) continue;
    const whole = parts.length === 1 ? payload : Buffer.concat(parts);
    entries.push({ position: pos, timeMs: time_ms, tag: tag.toString(), payload: whole });
    parts = [];
  }
  return entries;
}
