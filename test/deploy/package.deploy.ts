// Installs the package outside the checkout, as users do, on this Node and on the newest.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { connect } from "../support/client.js";
import { startNode, temporaryDirectory } from "../support/node.js";
import { CHECKOUT, installed, succeeds } from "./support.js";

const NODES = { "this Node": process.execPath, "the newest Node": installed("newest-node/bin/node") };
const DRIVER = join(CHECKOUT, "node_modules/better-sqlite3");
const BINARY = "build/Release/better_sqlite3.node";

// A repository of the files as they are now, so that nothing ignored or already built can help.
const repository = temporaryDirectory();
for (const file of (
  await succeeds("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: CHECKOUT })
).split("\0")) {
  if (file && existsSync(join(CHECKOUT, file))) cpSync(join(CHECKOUT, file), join(repository, file));
}
for (const step of ["init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm test"]) {
  await succeeds("git", step.split(" "), { cwd: repository });
}
symlinkSync(join(CHECKOUT, "node_modules"), join(repository, "node_modules"));
const packed = temporaryDirectory();
const [{ filename }] = JSON.parse(
  await succeeds("npm", ["pack", "--json", "--silent", "--pack-destination", packed], { cwd: repository }),
);
const SOURCES = { "npm pack": join(packed, filename), "a git URL": `git+${pathToFileURL(repository)}` };

/** The driver downloads its binary, or takes minutes to compile it. So each Node's is made once, and offered as the download. */
async function environmentFor(node) {
  const env = { PATH: `${dirname(node)}${delimiter}${process.env.PATH}`, npm_config_nodedir: dirname(dirname(node)) };
  const { version } = JSON.parse(readFileSync(join(DRIVER, "package.json"), "utf8"));
  const target = (
    await succeeds(node, ["-p", '["v" + process.versions.modules, process.platform, process.arch].join("-")'])
  ).trim();
  const prebuilds = installed("prebuilds");
  const archive = join(prebuilds, `better-sqlite3-v${version}-node-${target}.tar.gz`);
  if (!existsSync(archive)) {
    let built = DRIVER;
    if (node !== process.execPath) {
      const cwd = newProject();
      await succeeds("npm", ["install", `better-sqlite3@${version}`], { cwd, env: { ...env, JOBS: "2" } });
      built = join(cwd, "node_modules/better-sqlite3");
    }
    mkdirSync(prebuilds, { recursive: true });
    await succeeds("tar", ["-czf", archive, "-C", built, BINARY]);
  }
  return { ...env, npm_config_better_sqlite3_local_prebuilds: prebuilds };
}

function newProject() {
  const directory = temporaryDirectory();
  writeFileSync(join(directory, "package.json"), JSON.stringify({ type: "module" }));
  return directory;
}

async function servesKeysAndConsole(t, command, env) {
  const node = await startNode([], { command: [command], env });
  const client = await connect(t, node.url);
  await client.put("key", "value");
  assert.equal(await client.get("key"), "value");
  const html = await (await fetch(`${node.url}/console`)).text();
  const links = [...html.matchAll(/"(\.\/console\/[^"]+)"/g)].map(([, link]) => link);
  assert(links.length >= 8, html);
  for (const link of links) assert.equal((await fetch(new URL(link, node.url))).status, 200, link);
  assert.match(await succeeds(command, ["status", "--endpoints", node.url], { env }), /^Keys +1$/m);
  assert.equal(await node.stop(), 0);
}

for (const [nodeName, node] of Object.entries(NODES)) {
  for (const [sourceName, source] of Object.entries(SOURCES)) {
    test(`from ${sourceName}, on ${nodeName}`, async (t) => {
      const [cwd, env] = [newProject(), await environmentFor(node)];
      await succeeds("npm", ["install", "--no-audit", "--prefer-offline", source], { cwd, env });
      await servesKeysAndConsole(t, join(cwd, "node_modules/.bin/raftless"), env);
      copyFileSync(join(CHECKOUT, "examples/library/index.mjs"), join(cwd, "example.mjs"));
      assert.equal(await succeeds(node, ["example.mjs"], { cwd, env }), "hello\n");

      writeFileSync(
        join(cwd, "typed.ts"),
        `import { serve } from "raftless";
        export const endpoint: string = (await serve({ dataDir: "data", port: 0 })).endpoint;
        // @ts-expect-error
        await serve({ dataDirectory: "data" });`,
      );
      await succeeds(
        join(CHECKOUT, "node_modules/.bin/tsc"),
        ["--noEmit", "--strict", "--module", "nodenext", "typed.ts"],
        { cwd },
      );
    });
  }
}

test("the Dockerfile's step makes a directory that serves, of the files that the Dockerfile copies", async (t) => {
  const [context, target, env] = [temporaryDirectory(), temporaryDirectory(), await environmentFor(process.execPath)];
  for (const [, paths] of readFileSync(join(CHECKOUT, "Dockerfile"), "utf8").matchAll(/^COPY (?!--from)(.+) \S+$/gm)) {
    for (const path of paths.split(" ")) cpSync(join(repository, path), join(context, path), { recursive: true });
  }
  await succeeds("deploy/docker/install", [target, "@aws-sdk/client-route-53"], { cwd: context, env });
  await servesKeysAndConsole(t, join(target, "dist/cli/main.js"), env);
  const has = (name) => existsSync(join(target, "node_modules", name));
  assert.deepEqual(["@aws-sdk/client-route-53", "@aws-sdk/client-s3", "typescript"].map(has), [true, false, false]);
  t.diagnostic(`with that SDK it takes ${(await succeeds("du", ["-sh", target])).split("\t")[0]}`);
});
