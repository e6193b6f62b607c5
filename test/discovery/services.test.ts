// What BIND and moto never do: answer falsely, hang, throttle, or page.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { test } from "node:test";
import { decodeName } from "../../src/discovery/rfc2136/message.js";
import { zoneOpener } from "../../src/discovery/zones.js";
import { eventually, fileWith, serve } from "../blackbox/support.js";
import { DUMMY_CREDENTIALS } from "../stores/emulators.js";

const KEY = { name: "k", hash: "sha256", secret: Buffer.from("secret") };
const TEXT = { name: "_raftless.prod.example.com", type: "TXT" };

async function listen(t, server) {
  const sockets = [];
  await once(
    server.on("connection", (socket) => sockets.push(socket.on("error", () => {}))).listen(0, "127.0.0.1"),
    "listening",
  );
  t.after(() => [server.close(), sockets.map((socket) => socket.destroy())]);
  return server.address().port;
}

test("an answer that is not signed with the key is not believed", async (t) => {
  let answer = (request) => request;
  const port = await listen(
    t,
    net.createServer((socket) => socket.on("data", (request) => socket.end(answer(request)))),
  );
  const zone = await (
    await zoneOpener({ kind: "rfc2136", zone: "example.com", host: "127.0.0.1", port, key: () => KEY })
  )();
  await assert.rejects(zone.read("prod.example.com", [TEXT]), /wrong signature/);
  answer = () => Buffer.from("000c000084000000000000000000", "hex");
  await assert.rejects(zone.read("prod.example.com", [TEXT]), /did not sign/);
  answer = () => Buffer.from("00ff00", "hex");
  await assert.rejects(zone.read("prod.example.com", [TEXT]), /closed the connection/);
  assert.throws(() => decodeName(Buffer.from("0161c000", "hex"), 0), /loops/);
});

test("a node serves, counts the failures and stops in good order while its DNS server hangs up or hangs", async (t) => {
  let connections = 0;
  const port = await listen(
    t,
    net.createServer((socket) => connections++ === 0 && socket.destroy()),
  );
  const { node, client } = await serve(t, [
    "--dns",
    `rfc2136://127.0.0.1:${port}/example.com`,
    "--dns-key-file",
    fileWith("hmac-sha256:k:AAAA"),
    "--cluster",
    "dev",
  ]);
  await eventually(() => connections > 1);
  await client.put("key", "value");
  assert.equal(await client.get("key"), "value");
  assert.match(await (await fetch(`${node.url}/metrics`)).text(), /^raftless_dns_failures_total [1-9]/m);
  assert.equal(await node.stop(), 0);
});

test("Route 53: pages end with the domain, throttling is an error, and only a failed condition is false", async (t) => {
  Object.assign(process.env, DUMMY_CREDENTIALS);
  const set = (name, type, value) =>
    `<ResourceRecordSet><Name>${name}.</Name><Type>${type}</Type><TTL>10</TTL><ResourceRecords><ResourceRecord><Value>${value}</Value></ResourceRecord></ResourceRecords></ResourceRecordSet>`;
  const page = (sets, next) => [
    200,
    `<R><ResourceRecordSets>${sets}</ResourceRecordSets><IsTruncated>true</IsTruncated><NextRecordName>${next}.</NextRecordName><NextRecordType>A</NextRecordType></R>`,
  ];
  const refusal = (code, message) => [
    400,
    `<ErrorResponse><Error><Type>Sender</Type><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`,
  ];
  const answers = [
    [200, "<R><HostedZone><Id>/hostedzone/Z1</Id><Name>example.com.</Name></HostedZone></R>"],
    page(set(TEXT.name, "TXT", '"text"'), "n1.prod.example.com"),
    page(set("n1.prod.example.com", "AAAA", "2001:db8:0:0:0:0:0:1"), "preprod.example.com"),
    refusal("Throttling", "Rate exceeded"),
    refusal(
      "PriorRequestNotComplete",
      "The request was rejected because Route 53 was still processing a prior request.",
    ),
    refusal("InvalidChangeBatch", "[Tried to create resource record set but it already exists]"),
    refusal("InvalidChangeBatch", "[RRSet limit exceeded]"),
  ];
  const port = await listen(
    t,
    http.createServer((request, response) => {
      const [status, body] = answers.shift();
      request.resume().on("end", () => response.writeHead(status, { "content-type": "text/xml" }).end(body));
    }),
  );
  const zone = await (await zoneOpener({ kind: "route53", zone: "Z1", endpoint: `http://127.0.0.1:${port}` }))();
  t.after(() => zone.close());
  const keys = [TEXT, { name: "n1.prod.example.com", type: "AAAA" }, { name: "n2.prod.example.com", type: "A" }];
  assert.deepEqual(
    (await zone.read("prod.example.com", keys)).map(({ values }) => values),
    [["text"], ["2001:db8::1"]],
  );
  const text = { ...TEXT, ttlSeconds: 10, values: ["text"] };
  const change = () => zone.change("prod.example.com", { before: text, after: text }, []);
  await assert.rejects(change(), { name: "Throttling" });
  await assert.rejects(change(), { name: "PriorRequestNotComplete" });
  assert.equal(await change(), false);
  await assert.rejects(change(), /limit exceeded/);
});
