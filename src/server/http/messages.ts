import type { IncomingMessage, ServerResponse } from "node:http";
import { Http2ServerResponse } from "node:http2";

// HTTP/2 requests that are not gRPC arrive through Node's compatibility classes, which have the same shape.
export type Request = IncomingMessage;
export type Response = ServerResponse;

export const JSON_TYPE = "application/json";
const TEXT_TYPE = "text/plain; charset=utf-8";

/** Closing on a client that is still sending can cost it the answer, so it gets this long to finish. */
const LINGER_MS = 5000;

export function reply(response: Response, status: number, type: string, body: string): void {
  response.writeHead(status, {
    "content-type": type,
    "content-length": Buffer.byteLength(body),
    "x-content-type-options": "nosniff",
  });
  endResponse(response, body);
}

export function replyLine(response: Response, status: number, line: string): void {
  reply(response, status, TEXT_TYPE, `${line}\n`);
}

export function endResponse(response: Response, text: string): void {
  response.end(text);
  const request = response.req;
  if (request.complete) return;
  request.resume();
  setTimeout(() => request.complete || request.destroy(), LINGER_MS).unref();
}

export function isGone(response: Response): boolean {
  if (response instanceof Http2ServerResponse) return response.stream.closed || response.stream.destroyed;
  return response.req.socket.destroyed;
}
