// Doctor only reads flags and files here: nothing listens on the addresses that they name.
import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { protectionOf } from "../../src/log/postgres/tls.js";
import { parseTarget } from "../../src/log/postgres/url.js";
import { AlarmAction, AlarmType } from "../../src/protocol/generated/messages.js";
import { enableAuth, fileWith, serve } from "../blackbox/support.js";
import { authority } from "../support/certificates.js";
import { temporaryDirectory } from "../support/node.js";
import { freePort } from "../support/postgres.js";
import { expectFindings } from "./commands.js";

const ca = authority();
const noNode = ["--endpoints", `127.0.0.1:${await freePort()}`];
const LISTENERS = /^(tls|access|certificate|private-key)$/;

function tls({ keyMode = 0o600, clients = true, ...issued } = {}) {
  const { cert, key } = ca.issue({ validDays: 90, ...issued });
  const keyFile = fileWith(key);
  chmodSync(keyFile, keyMode);
  return [
    "--cert-file",
    fileWith(cert),
    "--key-file",
    keyFile,
    ...(clients ? ["--trusted-ca-file", fileWith(ca.cert)] : []),
  ];
}

describe("doctor", { concurrency: 2 }, () => {
  const secure = ["--listen-client-urls", "https://0.0.0.0:2379", "--advertise-client-urls", "https://localhost:2379"];
  const planted = {
    "nothing on loopback": [[]],
    "nothing with client certificates": [[...secure, ...tls()]],
    "a plain listener": [["--listen-client-urls", "http://0.0.0.0:2379"], /^broken tls/, /^broken access/],
    "TLS that admits anybody": [[...secure, ...tls({ clients: false })], /^broken access/],
    "an expired certificate": [[...secure, ...tls({ validDays: -1 })], /^broken certificate.*expired/],
    "one that soon expires": [[...secure, ...tls({ validDays: 3 })], /^warning certificate.*expires/],
    "one for another name": [[...secure, ...tls({ hosts: ["other.test"] })], /^broken certificate.*cover localhost/],
    "one without its key": [
      [...secure, ...tls(), "--key-file", fileWith(ca.issue().key)],
      /^broken certificate.*belong/,
    ],
    "a key that all can read": [[...secure, ...tls({ keyMode: 0o644 })], /^broken private-key/],
  };
  for (const [name, [flags, ...expected]] of Object.entries(planted)) {
    test(`finds ${name}`, () => expectFindings([...noNode, ...flags], LISTENERS, expected));
  }

  test("finds an embedded log in temporary storage, and data that others can read, unless that is accepted", async (t) => {
    const directory = temporaryDirectory();
    const { node } = await serve(t, ["--data-dir", directory]);
    const flags = ["--endpoints", node.url, "--data-dir", directory];
    assert.equal(await expectFindings(flags, /data-dir/, [/^broken data-dir.*temporary/]), 1);
    for (const path of [directory, join(directory, "view.db")]) chmodSync(path, 0o755);
    assert.equal(
      await expectFindings([...flags, "--accept", "data-dir"], /data-dir/, [/^warning/, /^warning.*other users/]),
      0,
    );
  });

  test("finds an alarm and a member without TLS, and takes auth as a guard", async (t) => {
    const { node, client } = await serve(t, ["--advertise-client-urls", "http://node.test:2379"]);
    await client.call("Maintenance.Alarm", { action: AlarmAction.ACTIVATE, memberID: 1n, alarm: AlarmType.NOSPACE });
    await expectFindings(["--endpoints", node.url], /alarm|tls/, [/^broken alarm.*NOSPACE/, /^broken tls.*node.test/]);
    await enableAuth(t, client);
    await expectFindings(["--endpoints", node.url, ...secure, ...tls({ clients: false })], /access|cluster/, [
      /^warning cluster/,
    ]);
  });

  test("finds the wrong certificate on another member", async (t) => {
    const [plain, other] = [await freePort(), await freePort()];
    const urls = ["--listen-client-urls", `http://127.0.0.1:${plain},https://127.0.0.1:${other}`];
    const { node } = await serve(t, [
      ...urls,
      "--advertise-client-urls",
      `https://127.0.0.1:${other}`,
      ...tls({ hosts: ["other.test"] }),
    ]);
    await expectFindings(["--endpoints", node.url], /certificate/, [/^broken certificate.*at https.*cover 127.0.0.1/]);
  });

  test("judges the way to a remote PostgreSQL by its URL", () => {
    const judge = (rest) => protectionOf(parseTarget(`postgres://${rest}`, {}));
    assert.deepEqual(
      [
        "localhost/d?sslmode=disable",
        "db.test/d",
        "db.test/d?sslmode=require",
        "localhost,db.test/d?sslmode=prefer",
      ].map(judge),
      ["local", "verified", "unverified", "unverified"],
    );
  });
});
