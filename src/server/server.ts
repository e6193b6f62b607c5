import { Http2ServerRequest, Http2ServerResponse } from "node:http2";
import type { Logger } from "pino";
import type { Api } from "../api/contract.js";
import { errors } from "../protocol/errors.js";
import { isGrpc, serveGrpc } from "./grpc/call.js";
import { GrpcHealth } from "./grpc/health.js";
import type { Request, Response } from "./http/messages.js";
import { type Assets, Site } from "./http/site.js";
import { Connections, type Doors } from "./net/connections.js";
import { isSecure, type Listener, listen } from "./net/listen.js";
import type { Role } from "./net/peer.js";
import type { ServerOptions } from "./options.js";
import { Routes, starting } from "./routes.js";

/** etcd reads this much past its request limit, so that a write just over it gets `request is too large`. */
const GRPC_OVERHEAD_BYTES = 512 * 1024;

export interface Server {
  /** The client URLs as they were given, but with the ports that were bound. So are the next two. */
  readonly urls: string[];
  readonly httpUrls: string[];
  readonly metricsUrls: string[];
  /** Until this is called the server is live but not ready, and answers calls with Unavailable. */
  serve(api: Api): void;
  /** Stops accepting, sends clients away, lets calls in flight finish for a few seconds, and closes every socket. */
  close(): Promise<void>;
}

/** Binds every listener, or none. A node needs its URLs to join, so this comes before there is one. */
export async function startServer(options: ServerOptions, logger: Logger, assets?: Assets): Promise<Server> {
  const routes = new Routes(logger, options.maxRequestBytes + GRPC_OVERHEAD_BYTES, options.slowRequestMs);
  const health = new GrpcHealth();
  routes.assign(health.handlers, starting);
  const site = new Site(options, routes, assets);
  const connections = new Connections(options, logger, doors(routes, site));
  const listeners: Listener[] = [];
  let served: Api | undefined;
  let closing: Promise<void> | undefined;

  async function bind(urls: readonly string[], role: Role): Promise<string[]> {
    const first = listeners.length;
    for (const url of urls) {
      const listener = await listen(url, connections.acceptor(role, isSecure(url)));
      listener.server.on("error", (error) => logger.warn({ err: error, url }, "cannot accept a connection"));
      listeners.push(listener);
    }
    return listeners.slice(first).map(({ url }) => url);
  }

  function serve(api: Api): void {
    if (closing) return;
    served = api;
    routes.assign({ ...api.handlers, ...health.handlers });
    health.serve();
    site.serve(api);
  }

  async function drain(): Promise<void> {
    for (const { server } of listeners) server.close();
    connections.goAway();
    routes.assign({}, errors.stopped);
    health.drain();
    site.drain();
    served?.drain();
    await connections.close();
  }

  const close = (): Promise<void> => (closing ??= drain());

  try {
    const urls = await bind(options.listenClientUrls, options.listenClientHttpUrls.length > 0 ? "grpc" : "all");
    const httpUrls = await bind(options.listenClientHttpUrls, "http");
    const metricsUrls = await bind(options.listenMetricsUrls, "metrics");
    return { urls, httpUrls, metricsUrls, serve, close };
  } catch (error) {
    await close();
    throw error;
  }
}

function doors(routes: Routes, site: Site): Doors {
  return {
    onRequest: (request, response, peer) => site.handle(request, response, peer),
    onStream: (stream, headers, rawHeaders, peer) => {
      if (isGrpc(headers) && (peer.role === "all" || peer.role === "grpc")) {
        serveGrpc(routes, stream, headers, peer);
      } else if (!stream.destroyed) {
        const request = new Http2ServerRequest(stream, headers, {}, rawHeaders);
        site.handle(request as unknown as Request, new Http2ServerResponse(stream) as unknown as Response, peer);
      }
    },
  };
}
