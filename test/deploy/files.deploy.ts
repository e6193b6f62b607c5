// What can be checked of deploy/ with no container engine, no systemd running and no Grafana.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "yaml";
import { eventually, fileWith, serve } from "../blackbox/support.js";
import { configure, saved } from "../cli/configure.js";
import { run } from "../support/command.js";
import { CHECKOUT, installed, succeeds } from "./support.js";

const ALERTS = join(CHECKOUT, "deploy/helm/raftless/files/alerts.yaml");
const PROMTOOL = installed("deploy/prometheus/usr/bin/promtool");
const read = (path) => readFileSync(join(CHECKOUT, path), "utf8");
const { rules } = parse(readFileSync(ALERTS, "utf8")).groups[0];

test("the alert rules pass promtool, and each has an entry in the runbook", async () => {
  await succeeds(PROMTOOL, ["check", "rules", ALERTS]);
  assert.deepEqual(
    read("docs/runbook.md").match(/(?<=^## )\w+$/gm),
    rules.map(({ alert }) => alert),
  );
});

test("each alert fires on its fault, and none on a sound cluster or on etcd", async () => {
  const SOUND = {
    raftless_members: "3x60",
    raftless_zones: "3x60",
    etcd_server_has_leader: "1x60",
    raftless_history_losses_total: "0x60",
    raftless_alarms: "0x60",
    raftless_disk_full: "0x60",
    raftless_view_rebuilds_total: "0x60",
    'etcd_disk_wal_fsync_duration_seconds_bucket{le="0.1"}': "0+100x60",
    'etcd_disk_wal_fsync_duration_seconds_bucket{le="2"}': "0+100x60",
    'etcd_disk_wal_fsync_duration_seconds_bucket{le="+Inf"}': "0+100x60",
    raftless_apply_lag_entries: "2x60",
    raftless_lease_expiry_lag_seconds: "0x60",
    etcd_mvcc_db_total_size_in_use_in_bytes: "90x60",
    etcd_server_quota_backend_bytes: "1000x60",
    raftless_dns_failures_total: "0x60",
  };
  const FAULTS = {
    RaftlessDown: { raftless_members: "3x20 stale" },
    RaftlessBackendUnreachable: { etcd_server_has_leader: "0x60" },
    RaftlessHistoryLost: { raftless_history_losses_total: "_x30 1x30" },
    RaftlessAlarm: { raftless_alarms: "1x60" },
    RaftlessDiskFull: { raftless_disk_full: "1x60" },
    RaftlessViewRebuilt: { raftless_view_rebuilds_total: "0x30 1x30" },
    RaftlessSlowBackend: { 'etcd_disk_wal_fsync_duration_seconds_bucket{le="0.1"}': "0+50x60" },
    RaftlessNodeLagging: { raftless_apply_lag_entries: "5000x60" },
    RaftlessLeasesOverdue: { raftless_lease_expiry_lag_seconds: "60x60" },
    RaftlessQuotaNearlyUsed: { etcd_server_quota_backend_bytes: "100x60" },
    RaftlessOneZone: { raftless_zones: "3x20 1x40" },
    RaftlessDnsFailing: { raftless_dns_failures_total: "0+1x60" },
  };
  const expect = (series, ...firing) => ({
    interval: "1m",
    input_series: Object.entries(series).map(([name, values]) => ({ series: name, values })),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: "50m",
        exp_samples: firing.map((name) => ({ labels: `{alertname="${name}"}`, value: 1 })),
      },
    ],
  });
  const tests = [
    expect(SOUND),
    expect({ etcd_server_has_leader: "0x60" }),
    ...rules.map(({ alert }) => expect({ ...SOUND, ...FAULTS[alert] }, alert)),
  ];
  await succeeds(PROMTOOL, ["test", "rules", fileWith(JSON.stringify({ rule_files: [ALERTS], tests }))]);
});

test("the alerts and the dashboard parse, and use only metrics that a node has", async (t) => {
  const { panels } = JSON.parse(read("deploy/helm/raftless/files/dashboard.json"));
  const queries = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr.replaceAll("$__rate_interval", "1m")));
  const asRules = {
    groups: [{ name: "dashboard", rules: queries.map((expr, index) => ({ record: `q${index}`, expr })) }],
  };
  await succeeds(PROMTOOL, ["check", "rules", fileWith(JSON.stringify(asRules))]);
  const { node } = await serve(t);
  const page = await eventually(async () => (await fetch(`${node.url}/metrics`)).text());
  const used = [...queries, ...rules.map(({ expr }) => expr)].join().match(/\b(raftless|etcd|grpc_server|nodejs)_\w+/g);
  assert(used.length > 20);
  for (const name of used) assert.match(page, new RegExp(`^${name}[ {]`, "m"));
});

test("Compose takes the file, and a node takes each command line in it", async () => {
  const config = ["-f", join(CHECKOUT, "deploy/compose/compose.yaml"), "config", "--format", "json"];
  const compose = installed("deploy/bin/docker-compose");
  assert.match((await run(compose, config, { env: { POSTGRES_PASSWORD: "" } })).output, /choose a password/);
  const { postgres, ...nodes } = JSON.parse(
    await succeeds(compose, config, { env: { POSTGRES_PASSWORD: "p" } }),
  ).services;
  assert.equal(postgres.ports, undefined);
  assert.equal(Object.keys(nodes).length, 3);
  for (const [name, { command, environment, ports }] of Object.entries(nodes)) {
    const { warnings, ...node } = await configure(command, environment);
    assert.deepEqual([node.name, warnings, ports[0].host_ip], [name, [], "127.0.0.1"]);
    assert.deepEqual(node.server.advertiseClientUrls, [`http://localhost:${ports[0].published}`]);
  }
});

test("systemd takes the unit without a complaint", async () => {
  const unit = saved(read("deploy/systemd/raftless.service"), "raftless.service");
  const { status, output } = await run("systemd-analyze", ["verify", unit]);
  assert.deepEqual([status, output.split("\n").filter((line) => line.includes("raftless"))], [0, []]);
});
