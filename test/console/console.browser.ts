// The console in Chromium. SCREENSHOTS=DIRECTORY also saves each page, in light and in dark.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { PermissionType } from "../../src/protocol/generated/messages.js";
import { addUser, enableAuth, eventually, ROOT, serve } from "../blackbox/support.js";
import { prefixRange } from "../support/client.js";
import { startPostgres } from "../support/postgres.js";

const executablePath = process.env.PATH.split(delimiter)
  .map((directory) => join(directory, "chromium"))
  .find(existsSync);
assert(executablePath, "chromium is not on PATH: run .ci/install-console");
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
after(() => browser.close());

/** Fails the test on an exception in the page, a breach of its policy, a request elsewhere, or a call that writes. */
async function open(t, url, path = "/console") {
  const page = await browser.newPage({ viewport: { width: 1240, height: 704 } });
  const faults = [];
  const READS =
    /^\/(console|metrics|v3\/(kv\/range|watch|lease\/(leases|timetolive)|raftless\/overview|auth\/(authenticate|user\/get|role\/get))$)/;
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  page.on(
    "request",
    (request) =>
      (request.url().startsWith(url) && READS.test(request.url().slice(url.length))) || faults.push(request.url()),
  );
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  page.setDefaultTimeout(60_000);
  const response = await page.goto(url + path);
  const follow = (name) =>
    page
      .getByRole("link", { name, exact: typeof name === "string" })
      .first()
      .click();
  const sees = (text) => page.getByText(text).first().waitFor();
  return Object.assign(page, { response, follow, sees });
}

async function screenshot(page, name) {
  for (const colorScheme of process.env.SCREENSHOTS ? ["light", "dark"] : []) {
    await page.emulateMedia({ colorScheme });
    await page.waitForTimeout(2200);
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`) });
  }
}

test("members by zone, live charts, keys with their history, a watch, and leases", async (t) => {
  const postgres = await startPostgres();
  t.after(() => postgres.stop());
  const start = (name) =>
    serve(t, ["--backend", postgres.url(), "--cluster", "prod", "--name", `node-${name}`, "--zone", name[0]]);
  const [{ node, client }, , doomed] = [await start("a1"), ...(await Promise.all(["b1", "c1"].map(start)))];
  const { ID: lease } = await client.call("Lease.LeaseGrant", { TTL: 600, ID: 0xabcn });
  await client.put("/service/db/leader", "db-1", { lease });
  for (const replicas of [1, 2, 3])
    await client.put("/config/web", JSON.stringify({ replicas, image: "web:4.2" }, undefined, 2));
  let busy = true;
  const work = async (worker) => {
    for (let step = 0; busy; step++)
      await (step % 3 ? client.get("/config/web") : client.put(`/jobs/${worker}/${step % 999}`, "queued"));
  };
  const load = Promise.all([0, 1].map(work));

  const page = await open(t, node.url);
  for (const zone of "abc")
    await page
      .locator(".card", { hasText: `Zone ${zone}` })
      .getByText(`node-${zone}1`)
      .waitFor();
  for (const line of ["Reads", "Writes", "p99"]) {
    const value = page.locator(".u-series", { hasText: new RegExp(`^${line}(?! waiting)`) }).locator(".u-value");
    await eventually(async () => Number.parseFloat(await value.textContent()) > 0);
  }
  if (process.env.SCREENSHOTS) await page.waitForTimeout(30_000);
  await screenshot(page, "cluster");
  busy = false;
  await load;

  for (const name of ["api", "cache", "queue", "tls/ca", "tls/issuer"]) await client.put(`/config/${name}`, "{}");
  await page.follow("Keys");
  for (const name of [/^\/ /, /^config\//, "web"]) await page.follow(name);
  await page.sees("The key was created here");
  const values = await page.locator("details pre").allTextContents();
  assert.deepEqual(
    values.map((text) => JSON.parse(text).replicas),
    [3, 2, 1],
  );
  await page.getByRole("button", { name: "Watch" }).click();
  await page.sees("Nothing has changed yet");
  const revision = await client.put("/config/web", "scaled down");
  await page.sees("scaled down");
  await page.sees("version 4");
  await screenshot(page, "keys");
  await client.call("KV.DeleteRange", { key: "/config/web" });
  await page.sees(/^deleted at/);
  await page.sees("There is no such key");
  await client.put("/config/web", "1");
  await client.call("KV.Compact", { revision: Math.max(revision, await client.put("/config/web", "2")) });
  await page.reload();
  await page.sees("Older revisions have been compacted");

  await page.follow("Leases");
  await page.follow("0000000000000abc");
  await page.sees("/service/db/leader");
  await page.sees(/\d+ of 600 s/);
  await screenshot(page, "leases");

  await doomed.node.stop("SIGKILL");
  await page.sees("member node-c1 has stopped sending heartbeats");
  await postgres.kill();
  await page.sees("cannot reach the backend");
});

test("markup, and bytes that are no text, are shown as text", async (t) => {
  const markup = `<img src=x onerror="alert(1)"><script>alert(2)<script>&amp;`;
  const { node, client } = await serve(t, ["--name", markup, "--zone", markup]);
  await client.put(markup, markup);
  await client.put("javascript:alert(3)#?&%", "a\u202eb\u0000é");
  await client.put(Buffer.of(0xff, 0xff), Buffer.of(0x6b, 0x38, 0x73, 0x00, 0xc3, 0x28));
  const page = await open(t, node.url, "/console/");
  assert.match(
    page.response.headers()["content-security-policy"],
    /^default-src 'none'; script-src 'self' 'sha256-[^ ]+'; style-src 'self';/,
  );
  await page.sees(`Zone ${markup}`);
  await page.follow("Keys");
  for (const [key, value] of [
    [markup, markup],
    ["javascript:alert(3)#?&%", "a\\u{202e}b\\x00é"],
    ["\\xff\\xff", "k8s\\x00\\xc3("],
  ]) {
    await page.follow(key);
    await eventually(async () => (await page.locator("pre").textContent()) === value);
  }
  await page.follow("All keys");
  await page.getByRole("button", { name: "Watch" }).click();
  await page.sees("Nothing has changed yet");
  await client.put(`${markup}2`, `<b>bold</b>`);
  await page.sees("<b>bold</b>");
  assert.equal(await page.locator("body img, body script, body b").count(), 0);
  await page.removeAllListeners("console", { behavior: "wait" });
  await assert.rejects(page.evaluate('document.body.innerHTML = "<b>"'), /TrustedHTML/);
});

test("with auth on, a user sees only what its roles allow", async (t) => {
  const { node, client } = await serve(t);
  await client.put("/team/plan", "ours");
  await client.put("/secret/plan", "theirs");
  await addUser(
    client,
    { name: "member", password: "open" },
    { permType: PermissionType.READ, ...prefixRange("/team/") },
  );
  const root = await enableAuth(t, client);
  const page = await open(t, node.url);
  const logIn = async (name, password) => {
    await page.getByLabel("User").fill(name);
    await page.getByLabel("Password").fill(password);
    await page.getByRole("button", { name: "Log in" }).click();
  };
  await logIn("member", "wrong");
  await page.sees("authentication failed");
  assert.doesNotMatch(await page.textContent("body"), /Members|Revision/);
  await screenshot(page, "login");
  await logIn("member", "open");
  await page.follow("Keys");
  await page.sees("You may not read all of these keys");
  for (const name of ["/team/", "plan"]) await page.follow(name);
  await page.sees("ours");
  await page.goto(`${node.url}/console#keys?key=/secret/plan`);
  await page.sees("permission denied");
  assert.doesNotMatch(await page.textContent("body"), /theirs/);

  await root.call("Auth.UserChangePassword", { name: "member", password: "changed" });
  await logIn(ROOT.name, ROOT.password);
  await page.sees("theirs");
  await page.getByRole("button", { name: "Log out" }).click();
  await page.getByLabel("Password").waitFor();
  assert.doesNotMatch(await page.textContent("body"), /theirs/);
});

test("a million keys take a few small requests a page", async (t) => {
  const { node, client } = await serve(t, ["--max-txn-ops", "10000"]);
  const keyAt = (index) => `/big/${String(index).padStart(7, "0")}`;
  for (let first = 0; first < 1e6; first += 10_000) {
    await client.call("KV.Txn", {
      success: Array.from({ length: 10_000 }, (_, index) => ({ request_put: { key: keyAt(first + index) } })),
    });
  }
  await client.put("/small/key", "");
  const page = await open(t, node.url, "/console#keys?prefix=/");
  const sizes = [];
  page.on(
    "response",
    (response) => response.url().endsWith("/range") && sizes.push(Number(response.headers()["content-length"])),
  );
  await page.sees("small/");
  await page.follow(/^big\/ 1,000,000$/);
  await page.sees("0000099");
  await page.follow("Next page");
  await page.sees("0000100");
  assert.equal(await page.locator(".list li").count(), 100);
  await page.getByLabel("Key prefix").fill("/big/099999");
  await page.keyboard.press("Enter");
  await page.sees(/^10 in all/);
  assert(sizes.length > 0 && sizes.length <= 12 && Math.max(...sizes) < 20_000, String(sizes));
});
