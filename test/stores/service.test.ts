import assert from "node:assert/strict";
import { test } from "node:test";
import { openSharedLog } from "../../src/log/backends.js";
import { parseServiceUrl, requireTls, ServiceClock } from "../../src/log/conditional/service.js";
import { loadSdk } from "../../src/log/sdk.js";
import { assertRefused } from "../log/opening.js";
import { DUMMY_CREDENTIALS } from "./emulators.js";

Object.assign(process.env, DUMMY_CREDENTIALS);

test("a bad URL is refused before any request, and is not quoted", async () => {
  for (const [url, pattern] of [
    ["s3://", /must look like s3:/],
    ["s3://id:secret@bucket?endpoint=nowhere", /must look like/],
    ["s3://bucket?secret=1&endpoint=nowhere", /parameter other than region, endpoint, heartbeat, tls/],
    ["s3://bucket?endpoint=secret", /starts with https/],
    ["s3://b--az1--x-s3?endpoint=nowhere", /directory bucket/],
    ["dynamodb://table/secret?endpoint=nowhere", /must look like dynamodb:/],
    ["dynamodb://table?heartbeat=0.1&endpoint=nowhere", /from 1 to 600/],
    ["dynamodb://table?tls=secret&endpoint=nowhere", /tls must be disable/],
    ["cosmos://:secret@127.0.0.1/database", /must look like cosmos:/],
  ]) {
    await assertRefused(
      openSharedLog(() => url, { cluster: "c", create: true, warn() {} }),
      pattern,
    );
  }
});

test("a remote endpoint needs TLS unless the URL says otherwise", () => {
  const check = (endpoint, query = "") => requireTls(new URL(endpoint), parseServiceUrl(`s3://b${query}`, "", []));
  assert.throws(() => check("http://store.invalid"), /tls=disable/);
  check("http://store.invalid", "?tls=disable");
  for (const endpoint of ["https://store.invalid", "http://127.0.0.1:1", "http://[::1]:1"]) check(endpoint);
});

test("a missing SDK gets the command that installs it", () =>
  assertRefused(
    loadSdk("absent-sdk", () => import("absent-sdk")),
    /npm install absent-sdk$/,
  ));

test("the clock follows the service's best reading, and a step back", () => {
  const clock = new ServiceClock();
  const secondsAfter = (seconds) => {
    clock.observe(new Date(seconds * 1000).toUTCString());
    return Math.floor(clock.nowMs() / 5000) * 5;
  };
  assert.deepEqual([1000, 995, 2000, 500].map(secondsAfter), [1000, 1000, 2000, 500]);
});
