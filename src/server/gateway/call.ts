import { STATUS_CODES } from "node:http";
import type { Pieces } from "../../api/contract.js";
import { Code, RpcError } from "../../protocol/errors.js";
import { Exchange } from "../exchange.js";
import { isTimeout, timeoutMs } from "../grpc/timeout.js";
import { endResponse, isGone, JSON_TYPE, type Request, type Response, reply } from "../http/messages.js";
import type { Peer } from "../net/peer.js";
import type { Route, Routes } from "../routes.js";
import { BadJson, JsonReader } from "./body.js";
import { toJson } from "./mapping.js";
import { methodsByGatewayPath } from "./paths.js";

const HTTP_STATUS: Record<Code, number> = {
  [Code.OK]: 200,
  [Code.Canceled]: 499,
  [Code.Unknown]: 500,
  [Code.InvalidArgument]: 400,
  [Code.DeadlineExceeded]: 504,
  [Code.NotFound]: 404,
  [Code.AlreadyExists]: 409,
  [Code.PermissionDenied]: 403,
  [Code.ResourceExhausted]: 429,
  [Code.FailedPrecondition]: 400,
  [Code.Aborted]: 409,
  [Code.OutOfRange]: 400,
  [Code.Unimplemented]: 501,
  [Code.Internal]: 500,
  [Code.Unavailable]: 503,
  [Code.DataLoss]: 500,
  [Code.Unauthenticated]: 401,
};

const notFound = new RpcError(Code.NotFound, "Not Found");
const notPost = new RpcError(Code.Unimplemented, "Method Not Allowed");
const noWebSocket = new RpcError(
  Code.Unimplemented,
  "raftless: the gateway has no WebSocket; POST the requests and read the reply line by line",
);

export function serveGateway(routes: Routes, path: string, request: Request, response: Response, peer: Peer): void {
  const name = methodsByGatewayPath.get(path);
  const timeout = request.headers["grpc-timeout"] as string | undefined;
  if (!name) {
    refuse(response, notFound);
  } else if (request.method !== "POST") {
    refuse(response, request.headers.upgrade?.toLowerCase() === "websocket" ? noWebSocket : notPost);
  } else if (timeout !== undefined && !isTimeout(timeout)) {
    refuse(response, new RpcError(Code.InvalidArgument, `invalid grpc-timeout: ${timeout}`));
  } else {
    new GatewayCall(routes, routes.named(name), request, response, peer).start();
  }
}

/** `error` is where clients of etcd 3.4 and 3.5 look for the text. */
export function refuse(response: Response, { code, message }: RpcError): void {
  reply(response, HTTP_STATUS[code], JSON_TYPE, JSON.stringify({ error: message, code, message }));
}

/** The fields after the first two are those of etcd 3.4 and 3.5. */
function errorLine({ code, message }: RpcError): string {
  const status = HTTP_STATUS[code];
  const error = { code, message, grpc_code: code, http_code: status, http_status: STATUS_CODES[status] ?? "" };
  return `${JSON.stringify({ error })}\n`;
}

class GatewayCall extends Exchange {
  /** As in etcd, a certificate never names the user of the gateway. */
  readonly commonName = undefined;
  readonly #request: Request;
  readonly #response: Response;
  readonly #peer: Peer;

  constructor(routes: Routes, route: Route, request: Request, response: Response, peer: Peer) {
    super(routes, route, request, response, new JsonReader(route.method, routes.maxMessageBytes));
    this.#request = request;
    this.#response = response;
    this.#peer = peer;
  }

  metadata(name: string): string | undefined {
    const { headers } = this.#request;
    const plain = name === "authorization" ? headers.authorization : undefined;
    return plain ?? (headers[`grpc-metadata-${name}`] as string | undefined);
  }

  protected get remote(): string | undefined {
    return this.#peer.address;
  }

  protected get timeoutMs(): number {
    return timeoutMs(this.#request.headers["grpc-timeout"] as string | undefined);
  }

  protected get gone(): boolean {
    return isGone(this.#response);
  }

  protected writeReply(message: Pieces, bytes: number): void {
    // Replies that go out together wake a client once, where one at a time would wake it for each.
    this.together(this.#reply, this.#json(message, bytes));
  }

  protected writeMessage(message: Pieces, bytes: number): void {
    const line = `{"result":${this.#json(message, bytes)}}\n`;
    this.#beginStream(200);
    // Patroni takes each chunk for a message. Left to itself, newer Node joins the writes of one tick in a chunk.
    this.#response.cork();
    this.#response.write(line);
    this.#response.uncork();
  }

  protected writeStatus(error: RpcError | undefined): void {
    const { requestStream, responseStream } = this.route.method;
    if (error && (!responseStream || (!requestStream && error instanceof BadJson))) {
      refuse(this.#response, error);
    } else {
      this.#beginStream(HTTP_STATUS[error?.code ?? Code.OK]);
      endResponse(this.#response, error ? errorLine(error) : "");
    }
  }

  #reply(json: string): void {
    if (!this.gone) reply(this.#response, 200, JSON_TYPE, json);
  }

  #beginStream(status: number): void {
    if (!this.#response.headersSent) this.#response.writeHead(status, { "content-type": JSON_TYPE });
  }

  #json(message: Pieces, bytes: number): string {
    return toJson(this.route.method.response, Buffer.concat(message, bytes));
  }
}
