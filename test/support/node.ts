import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const MAIN = fileURLToPath(new URL("../../src/cli/main.js", import.meta.url));

const directories = [];
const running = new Set();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
  for (const directory of directories) rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
});

/** A directory that is removed when the test process ends. */
export function temporaryDirectory() {
  directories.push(mkdtempSync(join(tmpdir(), "raftless-test-")));
  return directories.at(-1);
}

/**
 * Starts a real node and waits until it serves. Without flags that say otherwise, it has a fresh data
 * directory and a free port. Rejects with the node's output if it exits instead.
 */
export async function startNode(flags = [], { env = {}, command = [process.execPath, MAIN] } = {}) {
  const has = (name) => flags.some((flag) => flag.startsWith(name));
  const args = [
    ...flags,
    ...(has("--data-dir") || has("--backend") ? [] : ["--data-dir", temporaryDirectory()]),
    ...(has("--listen-client-urls") ? [] : ["--listen-client-urls", "http://127.0.0.1:0"]),
  ];
  const child = spawn(command[0], [...command.slice(1), ...args], {
    env: { ...process.env, ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  running.add(child);
  const lines = [];
  const exited = once(child, "close").then(([code, signal]) => {
    running.delete(child);
    return code ?? signal;
  });
  const urls = await new Promise((resolve, reject) => {
    createInterface({ input: child.stderr }).on("line", (line) => {
      lines.push(line);
      if (line.includes('"msg":"ready to serve client requests"')) resolve(JSON.parse(line).urls);
    });
    exited.then((status) => reject(new Error(`the node exited with ${status}:\n${lines.join("\n")}`)));
  });
  return {
    url: urls[0],
    urls,
    pid: child.pid,
    /** Resolves to the exit code, or the name of the signal. */
    exited,
    output: () => lines.join("\n"),
    signal: (signal) => child.kill(signal),
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
    /** Starts the stopped node again, on the same directory and URLs. */
    restart: () => startNode([...args, "--listen-client-urls", urls.join(",")], { env, command }),
  };
}
