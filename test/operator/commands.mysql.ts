import { describe, test } from "node:test";
import { FLAVOURS, startMysql } from "../support/mysql.js";
import { expectFindings, listsAndDeletes } from "./commands.js";

describe("clusters and doctor", { concurrency: true }, () => {
  for (const flavour of Object.keys(FLAVOURS)) {
    test(`on ${flavour}`, async (t) => {
      const server = await startMysql(flavour);
      t.after(() => server.kill());
      const database = await server.createDatabase();
      const backend = ["--backend", database.url, "--cluster", "dev"];
      const names =
        "SELECT cluster FROM raftless_entries UNION ALL SELECT cluster FROM raftless_chunks UNION ALL SELECT name FROM raftless_clusters";
      const leftovers = async (name) =>
        (await database.sql(names)).filter(({ cluster }) => String(cluster) === name).length;
      await listsAndDeletes(t, database.url, leftovers);

      await expectFindings(backend, /replication|backend/, [/^warning replication/]);
      await server.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 2");
      await expectFindings(backend, /backend/, [/^broken backend.*innodb_flush_log_at_trx_commit=2/]);
    });
  }
});
