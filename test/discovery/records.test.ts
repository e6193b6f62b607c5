import assert from "node:assert/strict";
import { test } from "node:test";
import { MAX_MEMBERS, wantedRecords } from "../../src/discovery/records.js";
import { parseKeyFile } from "../../src/discovery/rfc2136/key-file.js";
import { fileWith } from "../blackbox/support.js";
import { configure } from "../cli/configure.js";

const ADDRESSES = { "db.example.net": ["192.0.2.9"], localhost: ["127.0.0.1"] };

async function recordsOf(...members) {
  const resolve = async (host) => ADDRESSES[host] ?? Promise.reject(new Error("no such host"));
  const listed = members.map(([name, ...clientUrls], index) => ({ id: `a${index}`, name, clientUrls }));
  const { sets, unresolved } = await wantedRecords("prod.example.com", listed, resolve);
  const records = Object.fromEntries(
    sets.map(({ type, name, values }) => [`${type} ${name.replace(".prod.example.com", "")}`, values]),
  );
  return unresolved.length > 0 ? { ...records, unresolved } : records;
}

const services = (suffix, ...values) =>
  Object.fromEntries(["_etcd-client", "_etcd", "_etcd-server"].map((name) => [`SRV ${name}${suffix}._tcp`, values]));

test("members with addresses get host records, and every service names their client port", async () => {
  assert.deepEqual(
    await recordsOf(
      ["n1", "http://192.0.2.1:2379", "http://[2001:DB8:0::1]:2379"],
      ["n2", "http://localhost:80", "unix://socket"],
    ),
    {
      ...services("", "0 0 2379 n1.prod.example.com.", "0 0 80 n2.prod.example.com."),
      "A etcd-server": ["127.0.0.1", "192.0.2.1"],
      "AAAA etcd-server": ["2001:db8::1"],
      "A n1": ["192.0.2.1"],
      "AAAA n1": ["2001:db8::1"],
      "A n2": ["127.0.0.1"],
    },
  );
});

test("under TLS the target is the name that the certificate covers", async () => {
  assert.deepEqual(
    await recordsOf(
      ["n1", "https://db.example.net:2379"],
      ["n2", "https://b.prod.example.com:2379", "https://192.0.2.2:2379"],
    ),
    {
      ...services("-ssl", "0 0 2379 b.prod.example.com.", "0 0 2379 db.example.net."),
      "A etcd-server": ["192.0.2.2", "192.0.2.9"],
      "A b": ["192.0.2.2"],
    },
  );
});

test("a name that is no label, or is taken, gets one of its own", async () => {
  const records = await recordsOf(
    ...["Node_1.local", "etcd-server", "__", "x".repeat(64)].map((name) => [name, "http://192.0.2.1:1"]),
  );
  const hosts = Object.keys(records).filter((key) => key.startsWith("A "));
  assert.deepEqual(hosts, ["A etcd-server", "A node-1-local-a0", "A etcd-server-a1", "A a2", `A ${"x".repeat(40)}-a3`]);
});

test("a member without an address is left out and reported, and a set stays within the services' limits", async () => {
  assert.deepEqual(await recordsOf(["n1", "http://nowhere:2379"]), { unresolved: ["nowhere"] });
  const many = await recordsOf(
    ...Array.from({ length: 200 }, (_, index) => [`n${index}`, `http://192.0.2.${index}:2379`]),
  );
  assert.equal(many["SRV _etcd-client._tcp"].length, MAX_MEMBERS);
});

test("a key file is read as people save it, and an error never quotes it", () => {
  const secret = "c2VjcmV0//c2VjcmV0c2VjcmV0cw==";
  const forms = [
    `key "Raftless" {\n\talgorithm hmac-sha256;\n\tsecret "${secret}";\n};\n`,
    `# secret "old";\r\nkey raftless{algorithm "HMAC-SHA256"; /* key "x" { */ secret "${secret}"; }; // done\r\n`,
    `hmac-sha256:raftless:${secret}\n`,
  ];
  for (const form of forms)
    assert.deepEqual(parseKeyFile(form), { name: "raftless", hash: "sha256", secret: Buffer.from(secret, "base64") });
  const refusals = [
    [secret, /expected key/],
    ["", /expected key/],
    [forms[0] + forms[0], /more than one/],
    [`hmac-md5:k:${secret}`, /algorithm must/],
    [`hmac-sha256:k:${secret}!`, /expected key/],
  ];
  for (const [form, message] of refusals)
    assert.throws(
      () => parseKeyFile(form),
      (error) => message.test(error.message) && !error.message.includes("c2Vj"),
    );
});

test("mistakes in the DNS flags stop the start", async () => {
  const key = ["--dns-key-file", fileWith("hmac-sha256:k:AAAA")];
  const mistakes = [
    [["--dns", "example.com"], /expected route53/],
    [["--dns", "rfc2136://127.0.0.1", ...key], /expected route53/],
    [["--dns", "rfc2136://k:hunter2@127.0.0.1/example.com", ...key], /^--dns: expected route53[^2]*2136[^2]*$/],
    [["--dns", "rfc2136://127.0.0.1/example.com"], /needs --dns-key-file/],
    [["--dns", "route53://example.com", ...key], /goes with/],
    [["--dns", "route53://example.com?endpoint=http://192.0.2.1"], /https URL/],
    [["--dns", "route53://example.com", "--cluster", "a.b"], /letters, digits and hyphens/],
  ];
  for (const [flags, message] of mistakes) await assert.rejects(configure(flags), { message });
});
