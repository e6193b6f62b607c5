import { type Api, ETCD_CLUSTER_VERSION, ETCD_VERSION, type Probes } from "../../api/contract.js";
import { Code, errors, RpcError } from "../../protocol/errors.js";
import { refuse, serveGateway } from "../gateway/call.js";
import { GATEWAY_PREFIXES } from "../gateway/paths.js";
import type { Metrics } from "../metrics/metrics.js";
import type { Peer } from "../net/peer.js";
import type { ServerOptions } from "../options.js";
import { type Routes, starting } from "../routes.js";
import { BrowserPolicy } from "./browsers.js";
import { healthPages, type Page, type Subject } from "./health.js";
import { JSON_TYPE, type Request, type Response, reply, replyLine } from "./messages.js";

const VERSION = JSON.stringify({
  etcdserver: ETCD_VERSION,
  etcdcluster: ETCD_CLUSTER_VERSION,
  storage: ETCD_CLUSTER_VERSION,
});
const NOT_FOUND = "404 page not found";
const UNLISTED_HOST = "raftless: the request's Host is not in --host-whitelist";
const COMMON_NAME_IGNORED =
  "CommonName of client sending a request against gateway will be ignored and not used as expected";
const foreignOrigin = new RpcError(Code.PermissionDenied, "raftless: the request's Origin is not in --cors");

/** Finds the file that is served at a path, with all of its headers. */
export type Assets = (path: string) => Promise<{ headers: Record<string, string>; body: Buffer } | undefined>;

/** Everything that is served over HTTP and is not gRPC. */
export class Site {
  readonly #options: ServerOptions;
  readonly #routes: Routes;
  readonly #browsers: BrowserPolicy;
  readonly #assets: Assets | undefined;
  #subject: Subject = starting;
  #metrics: Promise<Metrics> | undefined;

  readonly #monitoringPages = new Map<string, Page>([
    ...healthPages,
    ["/metrics", (response) => this.#scrape(response)],
  ]);
  readonly #clientPages = new Map<string, Page>([
    ...this.#monitoringPages,
    ["/version", (response) => reply(response, 200, JSON_TYPE, VERSION)],
    ["/members", members],
  ]);

  constructor(options: ServerOptions, routes: Routes, assets: Assets | undefined) {
    this.#assets = assets;
    this.#options = options;
    this.#routes = routes;
    this.#browsers = new BrowserPolicy(options);
  }

  serve(api: Api): void {
    this.#subject = api.probes;
    // prom-client takes about 50 ms to load, and the node is ready without it.
    this.#metrics = import("../metrics/metrics.js").then(
      ({ Metrics }) => new Metrics(api, this.#routes.all, this.#options.extensiveMetrics),
    );
  }

  drain(): void {
    this.#subject = errors.stopped;
  }

  async handle(request: Request, response: Response, peer: Peer): Promise<void> {
    try {
      const pending = this.#dispatch(request, response, peer);
      if (pending) await pending;
    } catch (error) {
      this.#routes.logger.error({ err: error }, "an HTTP request failed unexpectedly");
      if (response.headersSent) response.destroy();
      else replyLine(response, 500, "Internal Server Error");
    }
  }

  #dispatch(request: Request, response: Response, peer: Peer): void | Promise<void> {
    const target = request.url ?? "";
    const [path = "", query] = target.includes("?") ? target.split("?", 2) : [target];
    // The SRV records for peers name the client port, even where that serves nothing else over HTTP.
    if (peer.role === "grpc" && path !== "/members") return replyLine(response, 404, NOT_FOUND);
    if (peer.role === "metrics") return this.#show(this.#monitoringPages.get(path), query, request, response);

    if (!this.#browsers.allowsHost(request, peer.secure)) return replyLine(response, 421, UNLISTED_HOST);
    if (!this.#browsers.admit(request, response, peer.secure)) return refuse(response, foreignOrigin);
    if (request.method === "OPTIONS") return reply(response, 200, JSON_TYPE, "");
    if (!this.#options.gateway || !GATEWAY_PREFIXES.some((prefix) => path.startsWith(prefix))) {
      const page = this.#clientPages.get(path);
      if (!page && request.method === "GET") return this.#sendAsset(path, response);
      return this.#show(page, query, request, response);
    }
    if (peer.commonName && !(this.#subject instanceof Error) && this.#subject.authEnabled()) {
      return replyLine(response, 400, COMMON_NAME_IGNORED);
    }
    return serveGateway(this.#routes, path, request, response, peer);
  }

  #show(page: Page | undefined, query: string | undefined, request: Request, response: Response): void | Promise<void> {
    if (!page) return replyLine(response, 404, NOT_FOUND);
    if (request.method === "GET") return page(response, this.#subject, new URLSearchParams(query));
    response.setHeader("allow", "GET");
    return replyLine(response, 405, "Method Not Allowed");
  }

  async #sendAsset(path: string, response: Response): Promise<void> {
    const asset = await this.#assets?.(path);
    if (asset) response.writeHead(200, { ...asset.headers, "content-length": asset.body.length }).end(asset.body);
    else replyLine(response, 404, NOT_FOUND);
  }

  async #scrape(response: Response): Promise<void> {
    const metrics = await this.#metrics;
    if (metrics) reply(response, 200, metrics.contentType, await metrics.scrape());
    else replyLine(response, 503, starting.message);
  }
}

/** What etcd serves on its peer port, where Patroni looks after a DNS SRV lookup. */
function members(response: Response, subject: Subject): void {
  if (subject instanceof Error) replyLine(response, 503, subject.message);
  else reply(response, 200, JSON_TYPE, `[${subject.members().map(memberJson).join()}]\n`);
}

/** The ID is a bare 64-bit number, which `JSON.stringify` cannot write. */
function memberJson({ id, peerURLs, name, clientURLs }: ReturnType<Probes["members"]>[number]): string {
  return `{"id":${BigInt.asUintN(64, id)},${JSON.stringify({ peerURLs, name, clientURLs }).slice(1)}`;
}
