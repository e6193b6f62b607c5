import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import pg from "pg";
import { openCatalog } from "../../src/log/backends.js";
import { eventually, serve } from "../blackbox/support.js";
import { startPostgres } from "../support/postgres.js";
import { expectFindings, json, listsAndDeletes } from "./commands.js";

const postgres = await startPostgres();
after(() => postgres.stop());

describe("on PostgreSQL", { concurrency: true }, () => {
  test("clusters lists and deletes", async (t) => {
    const database = await postgres.createDatabase();
    assert.deepEqual(await json("clusters", "--backend", postgres.url(database)), []);
    const names =
      "SELECT cluster FROM raftless_entries UNION ALL SELECT cluster FROM raftless_chunks UNION ALL SELECT name FROM raftless_clusters";
    const leftovers = async (name) =>
      (await postgres.sql(`SELECT FROM (${names}) n WHERE cluster = ${pg.escapeLiteral(name)}`, database)).length;
    await listsAndDeletes(t, postgres.url(database), leftovers);

    // As if a node had written since the cluster was seen to be silent.
    const catalog = await openCatalog(() => postgres.url(database));
    t.after(() => catalog.close());
    assert.equal(await catalog.delete("dev", 1), false);
    assert((await leftovers("dev")) > 2);
  });

  test("status and doctor follow the members and their zones", async (t) => {
    const backend = ["--backend", postgres.url(await postgres.createDatabase())];
    const start = (name, zone) => serve(t, [...backend, "--name", name, "--zone", zone]);
    await expectFindings(backend, /backend|zones/, [/^warning backend.*no cluster/]);
    const [first, second] = [await start("n1", "a"), await start("n2", "a")];
    await expectFindings(backend, /zones/, [/^broken zones.*zone a/]);
    const third = await start("n3", "b");
    assert.equal(await expectFindings(backend, /./, [/^warning replication.*no standby/]), 0);

    const members = async (...flags) =>
      (await json("status", ...flags)).members.map(({ name, zone, silent }) => [name, zone, silent].join(" "));
    assert.deepEqual(await members(...backend), ["n1 a false", "n2 a false", "n3 b false"]);
    await third.node.stop("SIGKILL");
    await eventually(async () => (await members("--endpoints", first.node.url)).includes("n3 b true"));
    await Promise.all([first, second].map(({ node }) => node.stop("SIGKILL")));
    assert.deepEqual(await members(...backend), []);
  });

  test("doctor finds each unsafe setting of the database, and a wrong clock", async (t) => {
    const primary = await startPostgres();
    t.after(() => primary.stop());
    const backend = ["--backend", primary.url()];
    await (await serve(t, backend)).node.stop();
    const SETTINGS = /backend|torn|vacuum|clocks/;
    await expectFindings(backend, SETTINGS, []);
    const planted = {
      fsync: /^broken backend.*fsync=off/,
      full_page_writes: /^warning torn-pages/,
      autovacuum: /^warning autovacuum/,
    };
    for (const [setting, finding] of Object.entries(planted)) {
      await primary.set(setting, "off");
      await expectFindings(backend, SETTINGS, [finding]);
      await primary.set(setting, "on");
    }
    await primary.sql("ALTER TABLE raftless_entries SET UNLOGGED");
    await expectFindings(backend, SETTINGS, [/^broken backend.*unlogged/]);
    await primary.sql("ALTER TABLE raftless_entries SET LOGGED");
    const slowClock = ["--import", "data:text/javascript,const { now } = Date; Date.now = () => now() - 60000"];
    await expectFindings(backend, SETTINGS, [/^broken clocks.*60 s ahead/], { node: slowClock });

    const standby = await primary.startStandby();
    t.after(() => standby.stop());
    await eventually(async () => (await primary.sql("SELECT FROM pg_stat_replication")).length === 1);
    await primary.sql("CREATE ROLE plain LOGIN");
    const asPlainRole = ["--backend", primary.url("postgres", "plain"), "--cluster", "none"];
    await expectFindings(asPlainRole, /replication/, [/^broken replication.*asynchronous/]);
    await expectFindings(["--backend", standby.url()], /backend/, [/^broken backend.*standby/]);
    await primary.set("synchronous_standby_names", "*");
    await expectFindings(backend, /replication/, []);
    await standby.kill();
    await eventually(async () => (await primary.sql("SELECT FROM pg_stat_replication")).length === 0);
    await expectFindings([...backend, "--cluster", "none"], /replication/, [/^broken replication.*none is connected/]);
  });
});
