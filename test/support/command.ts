import { execFile } from "node:child_process";

/** Runs a program to its end. `status` is its exit code, or the name of the signal that ended it. */
export function run(program, args, { input = "", env = {}, cwd = undefined } = {}) {
  return new Promise((resolve) => {
    const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 2 ** 26 };
    const child = execFile(program, args.map(String), options, (error, stdout, stderr) =>
      resolve({ status: error ? (error.signal ?? error.code) : 0, stdout, output: stderr + stdout }),
    );
    // It may end without reading.
    child.stdin.on("error", () => {}).end(input);
  });
}
