import { after } from "node:test";
import { startPostgres } from "../support/postgres.js";

export const postgres = await startPostgres();
after(() => postgres.stop());
let clusters = 0;

/** A name that is not in use, on this file's PostgreSQL. */
export function sharedCluster() {
  const [url, cluster] = [postgres.url(), `cluster${++clusters}`];
  return { url, cluster, flags: ["--backend", url, "--cluster", cluster] };
}
