import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { test } from "node:test";
import { serve } from "../blackbox/support.js";

/** Sends the path as it is, which `fetch` would tidy. */
async function statusOf(url, path) {
  const [response] = await once(get(url, { path, agent: false }), "response");
  return response.resume().statusCode;
}

test("the console's own files are served, and no others", async (t) => {
  const { node } = await serve(t);
  for (const name of ["", "/", "/style.css", "/lib/preact/hooks.js", "/js/console/app/main.js"]) {
    assert.equal(await statusOf(node.url, `/console${name}`), 200, name);
  }
  for (const name of [
    "x",
    "/js/cli/main.js",
    "/js/console/app/../assets.js",
    "/js/console/app/absent.js",
    "/lib/pg.js",
  ]) {
    assert.equal(await statusOf(node.url, `/console${name}`), 404, name);
  }
});

test("the console is off when it is told to be, or the gateway is", async (t) => {
  for (const flag of ["--console=false", "--enable-grpc-gateway=false"]) {
    assert.equal(await statusOf((await serve(t, [flag])).node.url, "/console"), 404);
  }
});
