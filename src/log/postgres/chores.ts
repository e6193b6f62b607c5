// Writes that no client waits for.
import pg from "pg";
import type { Cursor } from "../contract.js";
import { CHORE_EXTRA_MS } from "../sql/session.js";
import type { Connections } from "./session.js";

/** Commits `statements` durably. They travel as one message, so the database holds no lock while it waits for us. */
export async function writeChore(
  connections: Connections,
  statements: string,
  extraMs = CHORE_EXTRA_MS,
): Promise<unknown[]> {
  const session = await connections.for("chores");
  const begin = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT raftless_begin_write()";
  return session.query(`${begin}; ${statements}`, undefined, extraMs);
}

/** A condition, evaluated once for a statement, that the cluster's log still holds `seen`. */
export function stillHolds(cluster: string, seen: Cursor | undefined): string {
  if (!seen) return "true";
  const cursor = `${seen.position}, ${pg.escapeLiteral(seen.tag)}`;
  return `(SELECT status LIKE 'ok %' FROM raftless_locate(${pg.escapeLiteral(cluster)}, ${cursor}))`;
}

/** Repeats `deletion` while the query `remaining` has rows. */
export async function deleteInSlices(connections: Connections, deletion: string, remaining: string): Promise<void> {
  while ((await writeChore(connections, `${deletion}; ${remaining} LIMIT 1`)).length > 0);
}
