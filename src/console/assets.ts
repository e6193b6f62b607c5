// The console's files. It is a page like any other client's: all that it shows, it asks the gateway for.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { extname } from "node:path";
import type { Assets } from "../server/http/site.js";

/** Each bare import of the app, and the module that stands for it. */
const LIBRARIES = {
  preact: "preact",
  "preact/hooks": "preact/hooks",
  "preact/jsx-runtime": "preact/jsx-runtime",
  uplot: "uplot/dist/uPlot.esm.js",
};

const FILES = new Map([
  ...Object.entries(LIBRARIES).map(([name, module]) => [`lib/${name}.js`, module] as const),
  ["lib/uplot.css", "uplot/dist/uPlot.min.css"],
  ["style.css", "#console/style.css"],
  ["icon.svg", "#console/icon.svg"],
]);

/** Compiled modules keep their paths, so that they find each other. */
const OWN_MODULE = /^js\/(console\/app\/[a-z-]+|protocol\/overview)\.js$/;

const TYPES: Record<string, string> = { ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

const HEADERS = {
  "cache-control": "no-cache",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

export const consoleAssets: Assets = async (path) => {
  // Links are relative, so the console also works under a proxy's prefix.
  if (path === "/console") return page("./console/");
  if (path === "/console/") return page("./");
  const name = /^\/console\/(.+)$/.exec(path)?.[1] ?? "";
  const module = FILES.get(name) ?? (OWN_MODULE.test(name) ? `../${name.slice("js/".length)}` : undefined);
  const body = module && (await readModule(module));
  if (!body) return undefined;
  return { headers: { ...HEADERS, "content-type": `${TYPES[extname(name)]}; charset=utf-8` }, body };
};

async function readModule(module: string): Promise<Buffer | undefined> {
  try {
    return await readFile(createRequire(import.meta.url).resolve(module));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw error;
  }
}

function page(base: string): Awaited<ReturnType<Assets>> {
  const imports = Object.fromEntries(Object.keys(LIBRARIES).map((name) => [name, `${base}lib/${name}.js`]));
  const importMap = JSON.stringify({ imports });
  const policy = [
    "default-src 'none'",
    `script-src 'self' 'sha256-${createHash("sha256").update(importMap).digest("base64")}'`,
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // With no policy allowed, the browser refuses every attempt to parse a string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ];
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Raftless</title>
<link rel="icon" href="${base}icon.svg">
<link rel="stylesheet" href="${base}lib/uplot.css">
<link rel="stylesheet" href="${base}style.css">
<script type="importmap">${importMap}</script>
<script type="module" src="${base}js/console/app/main.js"></script>
<body><noscript>The console needs JavaScript.</noscript></body>
</html>
`;
  const headers = {
    ...HEADERS,
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": policy.join("; "),
  };
  return { headers, body: Buffer.from(html) };
}
