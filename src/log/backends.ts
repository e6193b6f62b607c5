// Chooses a shared backend by the scheme of its URL. A driver is loaded only if it is used.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Catalog } from "./catalog.js";
import { BackendRefusal, type Log, type OpenOptions } from "./contract.js";

/** `url` is called again at each reconnect, so that credentials and addresses can change under a running node. */
export interface Backend {
  open(url: () => string, options: OpenOptions): Promise<Log>;
  /** For `raftless clusters` and `raftless doctor`. It creates nothing. */
  catalog?(url: () => string): Promise<Catalog>;
}

const BACKENDS = new Map<string, () => Promise<Backend>>([
  ["mysql", () => import("./mysql/log.js")],
  ["postgres", () => import("./postgres/log.js")],
  ["postgresql", () => import("./postgres/log.js")],
  ["s3", () => import("./s3/log.js")],
  ["dynamodb", () => import("./dynamodb/log.js")],
  ["cosmos", () => import("./cosmos/log.js")],
]);

/** The default export of a module that is named in `--backend-plugin`. */
export interface BackendPlugin extends Backend {
  /** Lower-case letters and digits, without `://`. */
  readonly scheme: string;
}

const plugins = new Set<unknown>();

/** `module` is a path or the name of a package, and is looked for from the working directory. */
export async function addBackendPlugin(module: string): Promise<void> {
  let plugin: Partial<BackendPlugin> | undefined;
  try {
    const path = createRequire(resolve("index.js")).resolve(module);
    plugin = (await import(pathToFileURL(path).href)).default;
  } catch (error) {
    const [reason] = String((error as Error).message).split("\n");
    throw new BackendRefusal(`cannot load the backend plug-in ${module}: ${reason}`);
  }
  // Several nodes in one process may each name it.
  if (plugins.has(plugin)) return;
  const { scheme, open } = plugin ?? {};
  if (typeof scheme !== "string" || !/^[a-z][a-z\d]*$/.test(scheme) || typeof open !== "function") {
    throw new BackendRefusal(`${module} must export by default { scheme, open }, with a scheme such as "level"`);
  }
  if (BACKENDS.has(scheme))
    throw new BackendRefusal(`${module} is for ${scheme}:// URLs, which have a backend already`);
  plugins.add(plugin);
  BACKENDS.set(scheme, async () => plugin as Backend);
}

export async function openSharedLog(url: () => string, options: OpenOptions): Promise<Log> {
  return (await backendFor(url())).open(url, options);
}

/** Undefined for a plug-in that has none. */
export async function openCatalog(url: () => string): Promise<Catalog | undefined> {
  return (await backendFor(url())).catalog?.(url);
}

function backendFor(url: string): Promise<Backend> {
  // Only the scheme may be quoted: the rest can hold a password.
  const scheme = /^\s*([a-z][a-z0-9+.-]*):\/\//i.exec(url)?.[1]?.toLowerCase();
  const load = BACKENDS.get(scheme ?? "");
  if (load) return load();
  const problem = scheme === undefined ? "the backend is not a URL" : `there is no backend for ${scheme}:// URLs`;
  const known = [...BACKENDS.keys()].map((name) => `${name}://`).join(" or ");
  throw new BackendRefusal(`${problem}; give a URL that starts with ${known}, or none to use the data directory`);
}
